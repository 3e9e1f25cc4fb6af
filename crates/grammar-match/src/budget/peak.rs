//! A bound on the bytes needed to end a term, wherever in it a token stops.
//!
//! It only decides whether a budget is ample, so too high a bound costs time and changes no mask.

use grammar_convert::terms::{OutOfFuel, Term, TermId, Terms, UNBOUNDED};

use crate::parser::Machine;
use crate::program::NEVER;

/// The longest spelling of a character in a JSON string: a surrogate pair.
const ESCAPED_CHAR: u64 = 12;
/// A term with more derivatives than this is not searched.
const MOST_DERIVATIVES: usize = 64;

impl Machine {
    /// With `in_json`, the term is the content of a JSON string, whose bytes are its spelling.
    pub(super) fn peak(&mut self, term: TermId, in_json: bool) -> Result<u64, OutOfFuel> {
        if let Some(&known) = self.costs.peaks.get(&(term, in_json)) {
            return Ok(known);
        }
        self.spend(1)?;
        let terms = &self.heads.terms;
        let widest_char = if in_json { 6 } else { 4 };
        let char_bytes = |c: u32| match c {
            0x20..0x80 if !in_json || (c != 0x22 && c != 0x5C) => 1,
            _ => widest_char,
        };
        let peak = match terms.get(term) {
            Term::Nothing | Term::Empty => 0,
            Term::Literal(text) => text.chars().map(|c| char_bytes(c.into())).sum(),
            Term::Class(ranges) => ranges
                .iter()
                .map(|&(low, high)| char_bytes(high.min(low.max(0x7E))))
                .min()
                .unwrap_or(0),
            Term::Concat(..) => {
                let (mut sum, mut rest) = (0u64, term);
                while let Term::Concat(head, tail) = self.heads.terms.get(rest) {
                    sum = sum.saturating_add(self.peak(head, in_json)?);
                    rest = tail;
                }
                sum.saturating_add(self.peak(rest, in_json)?)
            }
            Term::Or(list) => Vec::from(list)
                .into_iter()
                .try_fold(0, |most, one| Ok(self.peak(one, in_json)?.max(most)))?,
            Term::Repeat { body, min, .. } => {
                self.peak(body, in_json)?.saturating_mul(min.max(1).into())
            }
            Term::Json { content, .. } if !in_json => self.peak(content, true)? + ESCAPED_CHAR + 1,
            // Of the texts "", "a", "aa" and so on, one longer than all the excluded is not excluded.
            Term::Not(inner) if terms.facts(inner).max_chars != UNBOUNDED => {
                u64::from(terms.facts(inner).max_chars) + 1
            }
            _ if in_json => self.peak_chars(term)?.saturating_mul(widest_char),
            _ => most_chars(terms, term).saturating_mul(widest_char),
        };
        // A token may also stop inside a character.
        let peak = peak.min(NEVER) + if in_json { 0 } else { 3 };
        self.costs.peaks.insert((term, in_json), peak);
        Ok(peak)
    }

    /// A bound in characters for an intersection or a complement inside a string. It is worth a
    /// search there, because a tight mask walks most of the vocabulary.
    fn peak_chars(&mut self, term: TermId) -> Result<u64, OutOfFuel> {
        let terms = &mut self.heads.terms;
        let most = most_chars(terms, term);
        if let Term::And(list) = terms.get(term)
            && let Some((length, (min, _))) =
                list.iter().find_map(|&one| Some((one, terms.as_length(one)?)))
        {
            // Follow any sentence up to the least length, and then end as soon as possible.
            let others: Vec<TermId> = list.iter().copied().filter(|&one| one != length).collect();
            let others = terms.and(&others);
            return Ok(most.min(self.peak(others, true)? + u64::from(min)));
        }
        let (mut reached, mut farthest, mut done) = (vec![term], 0, 0);
        while let Some(&next) = reached.get(done) {
            if reached.len() > MOST_DERIVATIVES {
                return Ok(most);
            }
            farthest = farthest.max(terms.distance(next)?);
            let targets: Vec<TermId> = terms.edges(next)?.iter().map(|edge| edge.target).collect();
            for target in targets {
                if terms.is_live(target)? && !reached.contains(&target) {
                    reached.push(target);
                }
            }
            done += 1;
        }
        Ok(most.min(farthest.into()))
    }
}

fn most_chars(terms: &Terms, term: TermId) -> u64 {
    Some(terms.facts(term).max_chars).filter(|&most| most != UNBOUNDED).map_or(NEVER, u64::from)
}
