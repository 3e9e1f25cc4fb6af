#![doc = include_str!("../README.md")]

#[cfg(feature = "ndarray")]
mod array;
mod error;
mod kernel;
mod logit;
mod mask;
mod plan;
mod rows;
#[cfg(feature = "candle")]
mod tensor;

pub use error::Error;
pub use kernel::Kernel;
pub use logit::Logit;
pub use mask::TokenMask;
pub use plan::{BatchPlan, RowPair};
pub use rows::{Bitmask, Logits};
