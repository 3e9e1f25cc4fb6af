#![doc = include_str!("../README.md")]

mod assertions;
mod automaton;
mod compose;
mod enclosing;
mod error;
mod free_text;
mod gbnf;
mod grammar;
mod json;
mod json_schema;
mod lark;
mod options;
mod pattern;
mod print;
mod reachable;
mod reader;
mod regex;
mod rule_limits;
mod scanner;
mod structural_tag;
mod style;
mod substrings;
mod syntax;
mod undefined;
mod vllm;
mod work;

// What `grammar-match` needs to run a grammar. It pins this crate's exact version, so these two
// modules can change in any release.
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod terms;

pub use compose::{CallCount, Format, Marker, Reasoning, Tool, ToolCalls, ToolChoice};
pub use error::{Error, ErrorKind, Warning};
pub use grammar::Grammar;
pub use options::{Options, Syntax, Whitespace};
pub use print::{Dialect, Printed, Printer};
pub use reader::Reader;
#[doc(hidden)]
pub use style::Parameter;
pub use style::Style;
pub use vllm::{choice_as_grammar, convert_lark_to_ebnf, grammar_is_likely_lark};
