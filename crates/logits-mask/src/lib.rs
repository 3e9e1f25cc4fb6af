#![doc = include_str!("../README.md")]

mod logit;
mod mask;

pub use logit::Logit;
pub use mask::TokenMask;
