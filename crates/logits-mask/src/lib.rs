#![doc = include_str!("../README.md")]

#[cfg(feature = "ndarray")]
mod array;
#[cfg(feature = "cuda")]
pub mod cuda;
mod error;
mod kernel;
mod layered;
mod logit;
mod mask;
mod plan;
mod rows;
#[cfg(feature = "candle")]
mod tensor;

pub use error::Error;
pub use kernel::Kernel;
pub use layered::LayeredMask;
pub use logit::Logit;
pub use mask::TokenMask;
pub use plan::{BatchPlan, RowPair};
pub use rows::{Bitmask, Logits};
