#![doc = include_str!("../README.md")]

mod automaton;
mod compose;
mod error;
mod gbnf;
mod grammar;
mod json_schema;
mod lark;
mod pattern;
mod reachable;
mod reader;
mod regex;
mod scanner;
mod syntax;
mod undefined;
mod work;

// What `grammar-match` needs to run a grammar. It pins this crate's exact version, so these two
// modules can change in any release.
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod terms;

pub use compose::{CallCount, Marker, Tool};
pub use error::{Error, ErrorKind, Warning};
pub use grammar::Grammar;
pub use reader::{Reader, Syntax, Whitespace};
