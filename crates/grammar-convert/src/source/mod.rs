//! What the readers of a grammar's text share.

mod scanner;
pub(crate) mod undefined;

pub(crate) use scanner::{Scanner, unix_lines};
