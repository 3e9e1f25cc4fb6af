//! Grammars around other grammars: tool calls in free text, and reasoning before an answer.
//!
//! A [`Format`] is a tree of combinators, which `lower` turns into rules. `tools`, `reasoning` and
//! the reader of structural tags only build such trees.

mod format;
mod harmony;
mod lower;
mod marker;
mod reasoning;
mod tools;

pub use format::Format;
pub use marker::Marker;
pub use reasoning::Reasoning;
pub use tools::{CallCount, Tool, ToolCalls, ToolChoice};
