//! A *witness* is a text that shows that an intersection has a sentence.
//!
//! A search through a product of automata is costly, but its result often serves again: the text that
//! has all six words of a regex still has them after any other text. Each operand can check that alone.

use std::sync::Arc;

use smallvec::SmallVec;

use super::search::way_back;
use super::{Contents, Escape, Term, TermId, Terms};
use crate::OutOfFuel;

/// How many are kept, and the most characters of one.
const MAX_WITNESSES: usize = 4;
const MAX_CHARS: usize = 256;
/// The work that may go into the end of one, once its term is known to be live.
const FINISHING_WORK: u64 = 20_000;

impl Terms {
    /// `backwards` leads from some intersection to `rest`, which is live.
    pub(super) fn keep_witness(
        &mut self,
        backwards: impl Iterator<Item = u32>,
        rest: TermId,
    ) -> Result<(), OutOfFuel> {
        let (mut chars, facts) = (Vec::new(), self.facts(rest));
        if !facts.nullable {
            let is_end = |terms: &Self, term| terms.facts(term).nullable;
            let fuel = self.fuel.clone();
            let finish = || self.search_greedily(rest, is_end);
            let Some((trail, Some(end))) = fuel.attempt(FINISHING_WORK, finish)? else {
                return Ok(());
            };
            chars.extend(way_back(&trail, end).map(|step| step.1));
        }
        chars.extend(backwards.take(MAX_CHARS + 1));
        if chars.len() <= MAX_CHARS {
            let text: String = chars.into_iter().rev().filter_map(char::from_u32).collect();
            self.witnesses.truncate(MAX_WITNESSES - 1);
            self.witnesses.insert(0, text.into());
        }
        Ok(())
    }

    /// A sentence of the term that needs no search.
    pub fn witness(&mut self, term: TermId) -> Result<Option<Arc<str>>, OutOfFuel> {
        if let Term::Json { content, at: Escape::Outside } = self.get(term) {
            let is_plain = |text: &Arc<str>| !text.contains(|c| matches!(c, ..' ' | '"' | '\\'));
            return Ok(self
                .witness(content)?
                .filter(is_plain)
                .map(|text| format!("{text}\"").into()));
        }
        if let Some(digits) = self.digits_to_multiple(term)
            && self.surely_matches(term, &digits)?
        {
            return Ok(Some(digits.into()));
        }
        for index in 0..self.witnesses.len() {
            let text = self.witnesses[index].clone();
            if self.surely_matches(term, &text)? {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    /// The digits that complete a multiple which the term is in the middle of.
    fn digits_to_multiple(&self, term: TermId) -> Option<String> {
        match self.get(term) {
            _ if !self.facts(term).contents.has(Contents::MULTIPLE) => None,
            Term::Multiple(multiple) => multiple.completion().map(|(value, digits)| match digits {
                0 => String::new(),
                _ => format!("{value:0digits$}"),
            }),
            Term::Concat(head, _) => self.digits_to_multiple(head),
            Term::And(list) | Term::Or(list) => {
                list.iter().find_map(|&one| self.digits_to_multiple(one))
            }
            _ => None,
        }
    }

    /// Matches without making the derivatives of an intersection or a multiple. It may miss a match.
    pub fn surely_matches(&mut self, term: TermId, text: &str) -> Result<bool, OutOfFuel> {
        self.fuel.spend(1)?;
        let (facts, structure) = (self.facts(term), self.get(term));
        let has_multiple = facts.contents.has(Contents::MULTIPLE);
        let operands: SmallVec<[TermId; 8]> = match structure {
            _ if text.len() < facts.min_chars as usize => return Ok(false),
            Term::Multiple(start) => {
                return Ok(text
                    .chars()
                    .try_fold(start, |at, c| at.step(c))
                    .is_some_and(|end| end.is_reached()));
            }
            Term::Concat(head, tail) if has_multiple && self.facts(tail).nullable => {
                return self.surely_matches(head, text);
            }
            Term::And(list) => list.into(),
            Term::Or(list) if has_multiple => list.into(),
            _ => return self.fuel.spend(text.len() / 4).and_then(|()| self.matches(term, text)),
        };
        let needs_all = matches!(structure, Term::And(_));
        for operand in operands {
            if self.surely_matches(operand, text)? != needs_all {
                return Ok(!needs_all);
            }
        }
        Ok(needs_all)
    }
}
