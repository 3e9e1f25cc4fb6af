//! The tokenrail crates under one name, a feature each.

#[cfg(feature = "logits-mask")]
pub use logits_mask;
#[cfg(feature = "outlines-vocab")]
pub use outlines_vocab;
