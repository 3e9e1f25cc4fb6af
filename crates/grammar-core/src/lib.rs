#![doc = include_str!("../README.md")]
// Only the two crates above call this one, so a name that explains itself gets no comment.
#![allow(missing_docs)]

// Each imports only from those above it.
mod fuel;

pub mod ir;

pub mod terms;

pub mod bytes;

pub use fuel::{Fuel, OutOfFuel};
