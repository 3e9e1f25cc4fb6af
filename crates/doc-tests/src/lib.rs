//! Runs the Rust examples of the README and `docs/` as doctests.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/documents.rs"));
