//! The `regex` crate's syntax, matched against the whole text.

mod translate;

use crate::automaton::{Dfa, Semantics};
use crate::ir::{Expr, Rule, RuleId};
use crate::pattern::Pattern;
use crate::work::Work;
use crate::{Error, Grammar, Reader, Syntax};

impl Grammar {
    /// Reads a regex in the syntax of the `regex` crate, to be matched against the whole text.
    ///
    /// `\d`, `\w`, `\s` and `\b` are ASCII unless `(?u)` asks for Unicode.
    ///
    /// # Errors
    /// When the text is not a regex, can match invalid UTF-8, or passes a limit of [`Reader`].
    pub fn from_regex(text: &str) -> Result<Self, Error> {
        Reader::new().syntax(Syntax::Regex).read(text)
    }
}

pub(crate) fn whole_text_pattern(
    reader: &Reader,
    source: &str,
    work: &mut Work,
) -> Result<Pattern, Error> {
    let mut pattern = translate::parse(reader, source, work)?;
    drop_anchors(&mut pattern, End::First);
    drop_anchors(&mut pattern, End::Last);
    Ok(pattern)
}

pub(crate) fn read(reader: &Reader, source: &str, work: &mut Work) -> Result<Grammar, Error> {
    let pattern = whole_text_pattern(reader, source, work)?;
    let mut rules = vec![Rule::new("root", Expr::nothing())];
    rules[0].body = match pattern.plain() {
        Some(body) => body,
        None => Dfa::of_pattern(&pattern, Semantics::AnyMatch, work)
            .map_err(|_| reader.too_much_work())?
            .network()
            .spell("state", &mut rules),
    };
    Ok(Grammar::from_rules(rules, RuleId::new(0)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    First,
    Last,
}

/// Removes the assertions that hold because they stand at this end of the text.
fn drop_anchors(pattern: &mut Pattern, end: End) {
    let is_empty = |part: &Pattern| matches!(part, Pattern::Seq(parts) if parts.is_empty());
    match (&mut *pattern, end) {
        (Pattern::Behind(outside), End::First) | (Pattern::Ahead(outside), End::Last) => {
            *pattern =
                if outside.edge { Pattern::Seq(Vec::new()) } else { Pattern::Choice(Vec::new()) };
        }
        (Pattern::Choice(list), _) => list.iter_mut().for_each(|one| drop_anchors(one, end)),
        (Pattern::Repeat { body, max: Some(1), .. }, _) => drop_anchors(body, end),
        (Pattern::Seq(parts), _) => {
            for step in 0..parts.len() {
                let index = if end == End::First { step } else { parts.len() - 1 - step };
                drop_anchors(&mut parts[index], end);
                if !is_empty(&parts[index]) {
                    break;
                }
            }
            parts.retain(|part| !is_empty(part));
        }
        _ => {}
    }
}
