#![doc = include_str!("../README.md")]

#[cfg(feature = "ckpt-store")]
pub use ckpt_store;
#[cfg(feature = "grammar-convert")]
pub use grammar_convert;
#[cfg(feature = "grammar-match")]
pub use grammar_match;
#[cfg(feature = "logits-mask")]
pub use logits_mask;
#[cfg(feature = "npu-errors")]
pub use npu_errors;
#[cfg(feature = "outlines-vocab")]
pub use outlines_vocab;
#[cfg(feature = "tb-logger")]
pub use tb_logger;
