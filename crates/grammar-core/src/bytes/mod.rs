//! Terms step by characters. This layer makes them step by UTF-8 bytes, as tokens are written.

mod heads;
mod set;

pub use heads::{Head, HeadKind, Heads, Partial, completions};
pub use set::ByteSet;
