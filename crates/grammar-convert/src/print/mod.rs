//! Prints a grammar for another engine.
//!
//! `expand` and `json_string` leave only what every dialect has, `left_recursion` and `fit` keep
//! within what the engine can load, and `names` and `write` make the text.

mod draft;
mod expand;
mod fit;
mod json_string;
mod left_recursion;
mod names;
mod unordered;
mod vllm;
mod write;

pub use vllm::{choice_as_grammar, convert_lark_to_ebnf, grammar_is_likely_lark};

use std::fmt;
use std::str::FromStr;

use grammar_core::ir::{Expr, Rule, RuleId, size};

use self::draft::Draft;
use self::expand::LongStrings;
use crate::languages::reachable::keep_reachable;
use crate::{Error, ErrorKind, Grammar, Warning};

/// A notation that a grammar can be printed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// llama.cpp's GBNF: no left recursion, no underscores in names, and small counts.
    Gbnf,
    /// xgrammar's EBNF.
    Ebnf,
    /// Python's lark, for its Earley parser.
    Lark,
}

/// Prints grammars with limits other than the defaults.
///
/// ```
/// use grammar_convert::{Dialect, ErrorKind, Grammar, Printer};
///
/// let grammar = Grammar::from_regex("yes|no")?;
/// let refusal = Printer::new(Dialect::Lark).max_bytes(10).print(&grammar).unwrap_err();
/// assert_eq!(refusal.kind(), ErrorKind::Limit);
/// # Ok::<(), grammar_convert::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Printer {
    dialect: Dialect,
    max_bytes: usize,
    max_work: u64,
}

/// What [`Printer::print_or_narrow`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Printed {
    /// The grammar in the dialect.
    pub text: String,
    /// How it differs from the grammar. Empty if it has just the same sentences.
    pub warnings: Vec<Warning>,
}

impl Grammar {
    /// The same language in a dialect, a rule to a line, with the start rule first. Rules that the
    /// start rule never reaches are left out.
    ///
    /// No dialect compares keys or has a free order, so a schema's grammar can differ a little, though
    /// it never gains an invalid document. [`Printer::print_or_narrow`] says how.
    ///
    /// ```
    /// use grammar_convert::{Dialect, Grammar};
    ///
    /// let grammar = Grammar::from_lark(r#"start: start "," "x" | "x""#)?;
    /// assert_eq!(grammar.print(Dialect::Gbnf)?, "root ::= \"x\" (\",\" \"x\")*\n");
    /// # Ok::<(), grammar_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// When the grammar has no sentence, uses tokens in a way that the dialect cannot say, or
    /// passes a limit of [`Printer`].
    pub fn print(&self, dialect: Dialect) -> Result<String, Error> {
        Printer::new(dialect).print(self)
    }
}

impl Printer {
    /// A printer with the default limits.
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, max_bytes: 16 << 20, max_work: 20_000_000 }
    }

    /// The size limit of the output. The default is 16 MiB.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// The limit on work that grows faster than the grammar, in steps of a few tens of
    /// nanoseconds. The default is 20 million.
    pub fn max_work(mut self, steps: u64) -> Self {
        self.max_work = steps;
        self
    }

    /// Like [`Grammar::print`].
    ///
    /// # Errors
    /// As there.
    pub fn print(&self, grammar: &Grammar) -> Result<String, Error> {
        self.print_with(grammar, LongStrings::Exact).map(|printed| printed.text)
    }

    /// Like [`print`](Self::print), but where a pattern with a large maximum length passes the
    /// limits, prints only some of its strings, with a warning. It never adds a sentence.
    ///
    /// ```no_run
    /// use grammar_convert::{Dialect, Grammar, Printer};
    ///
    /// let url = Grammar::from_json_schema(r#"{"format": "uri", "maxLength": 2083}"#)?;
    /// let printed = Printer::new(Dialect::Gbnf).print_or_narrow(&url)?;
    /// assert!(printed.warnings.iter().any(|warning| warning.narrows()));
    /// # Ok::<(), grammar_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Grammar::print`].
    pub fn print_or_narrow(&self, grammar: &Grammar) -> Result<Printed, Error> {
        self.print_with(grammar, LongStrings::Exact).or_else(|refusal| match refusal.kind() {
            ErrorKind::Limit => self.print_with(grammar, LongStrings::Narrowed),
            _ => Err(refusal),
        })
    }

    fn print_with(&self, grammar: &Grammar, strings: LongStrings) -> Result<Printed, Error> {
        let grammar = grammar.flattened();
        let start = grammar.start();
        let mut draft = self.plain(grammar.rules().to_vec(), &[start], strings)?;
        let warnings = std::mem::take(&mut draft.warnings);
        draft.drop_unproductive();
        if draft.rules[start.index()].body.is_nothing() {
            return Err(Error::invalid("the grammar has no sentence: no text matches it"));
        }
        let (rules, mut start) = keep_reachable(std::mem::take(&mut draft.rules), &[start], start);
        draft.restart(rules);
        if self.dialect == Dialect::Gbnf {
            start = left_recursion::remove(&mut draft, start)?;
        }
        Ok(Printed { text: self.finish(draft, &[start], start)?, warnings })
    }

    /// Prints every rule under its own name, after a start rule that only mentions the grammar's.
    pub(crate) fn print_each_rule(&self, grammar: &Grammar) -> Result<String, Error> {
        let mut rules = grammar.rules().to_vec();
        rules.push(Rule::new("root", Expr::Rule(grammar.start())));
        let all: Vec<RuleId> = (0..rules.len()).map(RuleId::new).collect();
        self.finish(self.plain(rules, &all, LongStrings::Exact)?, &all, all[all.len() - 1])
    }

    fn plain(
        &self,
        rules: Vec<Rule>,
        roots: &[RuleId],
        strings: LongStrings,
    ) -> Result<Draft, Error> {
        // Passes over what is already there are allowed on top of the limit.
        let nodes: usize = rules.iter().map(|rule| size(&rule.body)).sum();
        let mut draft = Draft::new(rules, self.max_work, 40 * nodes as u64);
        expand::expand(&mut draft, roots, strings)?;
        json_string::spell(&mut draft, roots)?;
        Ok(draft)
    }

    fn finish(&self, mut draft: Draft, roots: &[RuleId], start: RuleId) -> Result<String, Error> {
        fit::fit(&mut draft, roots, self.dialect);
        let (rules, start) = keep_reachable(draft.rules, roots, start);
        write::write(&rules, start, self.dialect, self.max_bytes)
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gbnf => "gbnf",
            Self::Ebnf => "ebnf",
            Self::Lark => "lark",
        })
    }
}

impl FromStr for Dialect {
    type Err = Error;

    /// Reads `gbnf`, `ebnf` or `lark`, in either case.
    fn from_str(name: &str) -> Result<Self, Error> {
        let mut all = [Self::Gbnf, Self::Ebnf, Self::Lark].into_iter();
        all.find(|dialect| dialect.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::invalid(format!("unknown dialect `{name}`: expected gbnf, ebnf or lark"))
        })
    }
}
