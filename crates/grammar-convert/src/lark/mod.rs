//! Lark, as Python's lark reads it for Earley with `dynamic_complete`.
//!
//! `parse` reads one file, `load` joins it with its imports, and `lower` makes the rules. A
//! terminal is a Python regex (`python_regex`, `terminal`) and stands for the texts that
//! `first_match` works out; `ignore` says what may come between terminals.

mod first_match;
mod ignore;
mod library;
mod literal;
mod load;
mod lower;
mod parse;
mod python_regex;
mod terminal;
mod tree;

use crate::work::Work;
use crate::{Error, Grammar, Reader, Syntax};

impl Grammar {
    /// Reads a Lark grammar. The start rule is `start`, or else the first rule.
    ///
    /// Only `common` and `unicode` can be imported; other files need [`Reader::resolver`].
    ///
    /// # Errors
    /// When the text is not such a grammar, uses what cannot be enforced (back-references, general
    /// look-around, `%declare`), or passes a limit of [`Reader`].
    pub fn from_lark(text: &str) -> Result<Self, Error> {
        Reader::new().syntax(Syntax::Lark).read(text)
    }
}

pub(crate) fn read(reader: &Reader, source: &str, work: &mut Work) -> Result<Grammar, Error> {
    lower::lower(reader, &load::load(reader, source)?, work)
}
