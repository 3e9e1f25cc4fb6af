//! GBNF, as llama.cpp and xgrammar read it.

mod arguments;
mod macros;
mod parse;
mod text;

pub(crate) use arguments::is_at_definition;
pub(crate) use parse::read;

use crate::{Error, Grammar, Reader, Syntax};

impl Grammar {
    /// Reads llama.cpp's GBNF or xgrammar's EBNF. The start rule is `root`.
    ///
    /// # Errors
    /// When the text is not such a grammar, or passes a limit of [`Reader`].
    pub fn from_gbnf(text: &str) -> Result<Self, Error> {
        Reader::new().syntax(Syntax::Gbnf).read(text)
    }
}
