#![doc = include_str!("../README.md")]

// Each imports only from those above it.
mod error;

mod grammar;
mod source;
mod style;

mod reader;

mod automaton;
mod json;

mod assertions;
mod languages;

mod regex;

mod compose;
mod gbnf;
mod json_schema;
mod lark;
mod print;

mod structural_tag;

mod read;

pub use compose::{CallCount, Format, Marker, Reasoning, Tool, ToolCalls, ToolChoice};
pub use error::{Error, ErrorKind, Warning};
pub use grammar::Grammar;
pub use print::{
    Dialect, Printed, Printer, choice_as_grammar, convert_lark_to_ebnf, grammar_is_likely_lark,
};
pub use reader::{Options, ReadCache, Reader, Syntax, Whitespace};
#[doc(hidden)]
pub use style::Parameter;
pub use style::Style;
