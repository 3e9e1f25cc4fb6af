//! Finds the literals that Python's lark and llguidance both read, as different texts.

use grammar_core::Fuel;
use grammar_core::ir::Expr;

use super::literal;
use super::rule_terms::RuleTerms;
use super::tree::{Flavour, Literal};
use crate::regex::{self, python, rust};
use crate::source::Scanner;
use crate::{Reader, Warning};

pub(super) const FIRST_MATCH: &str = "it matches only what Python's `re` finds first, so an earlier \
                                      alternative or a lazy repeat hides a longer match";
pub(super) const PASTED: &str = "its parts are pasted together as text, so a `|` in one of its \
                                 regexes divides the whole terminal";
pub(super) const SPELLING: &str = "its escapes and classes are Python's";

/// Only a regex that contains one of these can differ, so only those are compared. They are the
/// escapes that lark replaces before it parses a regex, and the notations inside a class that only
/// the `regex` crate treats as special.
const SUSPECTS: [&str; 10] = [r"\x", r"\u", r"\U", r#"\\""#, "[:", "[[", "]]", "&&", "--", "~~"];
/// A comparison that takes more than this is given up.
const COMPARISON_WORK: u64 = 50_000;

pub(super) fn warning(place: &str, why: &str) -> Warning {
    let message = format!(
        "Python's lark and llguidance read this terminal differently. Here {why}; the syntax `llguidance` has the other meaning"
    );
    Warning::at(format!("`{place}`"), message)
}

/// Whether llguidance would read the literal at the start of `source` as other texts than `ours`.
pub(super) fn is_spelled_otherwise(
    ours: &Literal,
    source: &str,
    reader: &Reader,
    fuel: &Fuel,
) -> bool {
    let scanner = &mut Scanner::new(source);
    let Literal::Regex { text, flags } = ours else {
        return literal::string_or_range(scanner, Flavour::Llguidance)
            .is_ok_and(|theirs| theirs != *ours);
    };
    let Ok(Literal::Regex { text: raw, .. }) = literal::regex(scanner, Flavour::Llguidance) else {
        return false;
    };
    let compare = || {
        let mut python_flags = python::Flags::default();
        python_flags.set(flags, true).ok()?;
        let branches = python::parse(reader, text, python_flags, fuel).ok()?.branches;
        let ours =
            Expr::choice(branches.iter().map(|one| one.plain()).collect::<Option<Vec<_>>>()?);
        let rust_flags = rust::Flags::of_letters(flags, true).ok()?;
        let theirs = regex::whole_text_pattern(reader, &raw, rust_flags, fuel).ok()?.plain()?;
        if ours == theirs {
            return Some(false);
        }
        let mut terms = RuleTerms::new(fuel);
        let [ours, theirs] = [ours, theirs].map(|texts| terms.automaton(&texts, &[], fuel));
        fuel.spend(0).ok()?;
        Some(ours.ok()? != theirs.ok()?)
    };
    SUSPECTS.iter().any(|suspect| raw.contains(suspect))
        && fuel.at_most(COMPARISON_WORK, compare) == Some(true)
}
