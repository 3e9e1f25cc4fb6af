//! The header, and C programs against the libraries that cargo has just built.

mod header;
#[cfg(target_os = "linux")]
mod programs;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
