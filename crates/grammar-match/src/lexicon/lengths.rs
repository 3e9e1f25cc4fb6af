//! Takes the length out of a JSON string's term, so that a walk can count characters by itself.
//!
//! Left in, a `maxLength` multiplies the states of a `pattern` by the length of the longest token.

use grammar_core::OutOfFuel;
use grammar_core::bytes::{Head, HeadKind, Heads};
use grammar_core::terms::{Escape, Term, TermId, Terms, UNBOUNDED};

/// A larger pattern is not searched for the most characters that it can need to end.
const MAX_VISITS: u32 = 512;

/// Bounds on the characters of the rest of a string's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Length {
    pub min: u32,
    pub max: u32,
}

impl Length {
    pub const ANY: Self = Self { min: 0, max: UNBOUNDED };
}

/// The content of an open string as a pattern and a length, if it is that simple: the pattern has no
/// intersection or complement, and the least length does not limit how it can go on.
pub(super) fn split_content(terms: &Terms, content: TermId) -> Option<(TermId, Length)> {
    let (pattern, (min, max)) = match terms.get(content) {
        Term::And(&[a, b]) => [(a, b), (b, a)]
            .into_iter()
            .find_map(|(pattern, length)| Some((pattern, terms.as_length(length)?)))?,
        _ => {
            return terms
                .as_length(content)
                .map(|(min, max)| (TermId::ANYTHING, Length { min, max }));
        }
    };
    let facts = terms.facts(pattern);
    (facts.plain && min <= facts.min_chars).then_some((pattern, Length { min: 0, max }))
}

/// The two sides of a JSON string that may not spell the markers around it. An escape avoids those, so
/// they never decide whether the string can be finished, and it can be simplified by itself.
pub(crate) fn kept_from_markers(terms: &Terms, term: TermId) -> Option<(TermId, TermId)> {
    let Term::And(&[a, b]) = terms.get(term) else { return None };
    let is_open = |one| matches!(terms.get(one), Term::Json { .. });
    let is_string =
        |one| is_open(one) || matches!(terms.get(one), Term::Concat(_, rest) if is_open(rest));
    [(a, b), (b, a)]
        .into_iter()
        .find(|&(one, other)| is_string(one) && matches!(terms.get(other), Term::Not(_)))
}

/// The head without its length, and that length.
pub(super) fn split_head(terms: &mut Terms, head: Head) -> (Head, Length) {
    if let HeadKind::Term(term) = head.kind()
        && let Term::Json { content, at: Escape::Outside } = terms.get(term)
        && let Some((pattern, length)) = split_content(terms, content)
    {
        return (Head::term(terms.json(pattern, Escape::Outside)), length);
    }
    (head, Length::ANY)
}

/// Drops the content's `maxLength` if no token of up to `longest` bytes can come near it.
pub(super) fn without_distant_length(terms: &Terms, content: TermId, longest: usize) -> TermId {
    if terms.as_length(content).is_some_and(|(_, max)| max == UNBOUNDED) {
        return content;
    }
    let is_distant = |&(pattern, length): &(TermId, Length)| {
        let room = u64::from(length.max).checked_sub(longest as u64).filter(|_| length.min == 0);
        room.is_some_and(|room| peak(terms, pattern, &mut 0).is_some_and(|peak| peak <= room))
    };
    split_content(terms, content).filter(is_distant).map_or(content, |(pattern, _)| pattern)
}

/// The most characters that are needed to end a plain term, wherever in it a text stops.
fn peak(terms: &Terms, term: TermId, visits: &mut u32) -> Option<u64> {
    *visits += 1;
    let structure = Some(terms.get(term)).filter(|_| *visits <= MAX_VISITS)?;
    let mut operands = structure.operands().map(|operand| peak(terms, operand, visits));
    match structure {
        Term::Concat(..) => operands.try_fold(0u64, |sum, one| sum.checked_add(one?)),
        Term::Or(_) => operands.try_fold(0, |most, one| Some(one?.max(most))),
        Term::Repeat { min, .. } => operands.next()??.checked_mul(min.max(1).into()),
        _ => Some(terms.facts(term).max_chars.into()),
    }
}

/// What a counting walk knows of a head.
#[derive(Clone, Copy, Default)]
pub(super) struct Counting {
    /// The fewest characters that must still begin before the string can close.
    pub needed: u32,
    /// Whether any byte but the quote begins a character here.
    pub is_between_chars: bool,
}

impl Counting {
    /// `head` is a derivative of one that [`split_head`] gave.
    pub fn of(heads: &mut Heads, head: Head) -> Result<Self, OutOfFuel> {
        let (term, range) = match head.kind() {
            HeadKind::Term(term) => {
                let is_between_chars =
                    matches!(heads.terms.get(term), Term::Json { at: Escape::Outside, .. });
                return Ok(Self { needed: heads.terms.chars_to_close(term)?, is_between_chars });
            }
            HeadKind::Partial(index) => {
                (heads.partial_at(index).term, heads.partial_at(index).range)
            }
            HeadKind::Tokens(_) => return Ok(Self::default()),
        };
        let Some((mut from, last)) = range else {
            return Ok(Self { needed: heads.terms.chars_to_close(term)?, is_between_chars: false });
        };
        let mut needed = UNBOUNDED;
        while let Some(edge) = heads.first_edge(term, from, last)? {
            needed = needed.min(heads.terms.chars_to_close(edge.target)?);
            from = edge.high + 1;
        }
        Ok(Self { needed, is_between_chars: false })
    }
}
