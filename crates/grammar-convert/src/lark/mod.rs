//! Lark, in two flavours that look alike and mean different things.
//!
//! `parse` reads one file, `load` joins it with its imports, and `lower` makes the rules. `ignore`
//! says what may come between terminals.
//!
//! - In Python's lark, a terminal is one Python regex (`terminal`) and stands for the texts that
//!   `first_match` works out. Its assertions may look at its `neighbours`.
//! - In llguidance's, a terminal is a plain set of texts, such as `substrings`. Its `lexemes` differ
//!   with what else the parser expects at the same place (`rows`).
//!
//! Both `neighbours` and `lexemes` carry a state from one terminal to the next, through `product`.

mod differences;
mod first_match;
mod ignore;
mod lexemes;
mod library;
mod literal;
mod load;
mod lower;
mod neighbours;
mod options;
mod parse;
mod product;
mod rows;
mod rule_terms;
mod substrings;
mod terminal;
mod tree;

pub(crate) use self::parse::is_llguidance;
pub(crate) use self::tree::Flavour;
use crate::work::Work;
use crate::{Error, Grammar, Reader, Syntax};

impl Grammar {
    /// Reads a grammar as Python's lark does. The start rule is `start`, or else the first rule.
    ///
    /// Only `common`, `unicode` and `python` can be imported; other files need
    /// [`Reader::resolver`].
    ///
    /// # Errors
    /// When the text is not such a grammar, uses what cannot be enforced (back-references, a
    /// terminal of `%declare`), or passes a limit of [`Reader`].
    pub fn from_lark(text: &str) -> Result<Self, Error> {
        Reader::new().syntax(Syntax::Lark).read(text)
    }

    /// Reads llguidance's Lark, which OpenAI's grammar tools use too.
    ///
    /// ```
    /// use grammar_convert::Grammar;
    /// use grammar_match::Recognizer;
    ///
    /// let grammar = Grammar::from_llguidance(r#"
    ///     start: note VERDICT
    ///     note[suffix="."]: /.*/
    ///     VERDICT: /[a-z]+/ & ~"maybe"
    /// "#)?;
    /// let recognizer = Recognizer::new(&grammar)?;
    /// assert!(recognizer.mismatch("It rains.yes")?.is_none());
    /// assert!(recognizer.mismatch("It rains.maybe")?.is_some());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// When the text is not such a grammar, uses what cannot be enforced (parametric rules,
    /// `@grammar`), or passes a limit of [`Reader`].
    pub fn from_llguidance(text: &str) -> Result<Self, Error> {
        Reader::new().syntax(Syntax::Llguidance).read(text)
    }
}

pub(crate) fn read(
    reader: &Reader,
    source: &str,
    flavour: Flavour,
    work: &mut Work,
) -> Result<Grammar, Error> {
    let definitions = load::load(reader, source, flavour, work)?;
    lower::lower(reader, &definitions, work)
}
