//! Derivatives by several characters at once.
//!
//! Reading the key `"name"` a character at a time makes a term and a table of edges for each
//! prefix. Here only the term at the end of the text is made.

use smallvec::SmallVec;

use super::{Escape, Span, Stored, Term, TermId, Terms, UNBOUNDED};
use crate::OutOfFuel;

impl Terms {
    /// Reads at least one character of `text`, and at most up to the first point at which the term
    /// may end. Returns the bytes read and what remains of the term.
    pub fn skip(&mut self, term: TermId, text: &str) -> Result<(usize, TermId), OutOfFuel> {
        let first = text.chars().next().unwrap_or_default();
        match self.entries[term.index()].stored {
            Stored::Literal(literal) if text.len() > 1 => {
                let read = text.floor_char_boundary(literal.range().len()).max(first.len_utf8());
                return Ok((read, self.after_literal(literal, &text[..read])));
            }
            Stored::Inline(Term::Concat(head, tail))
                if matches!(self.get(head), Term::Literal(_)) =>
            {
                let (read, rest) = self.skip(head, text)?;
                return Ok((read, self.concat(rest, tail)));
            }
            Stored::Inline(Term::Json { content, at: Escape::Outside }) => {
                if first == '"' {
                    let may_close = self.facts(content).nullable;
                    return Ok((1, if may_close { TermId::EMPTY } else { TermId::NOTHING }));
                }
                let is_plain = |byte: &u8| !matches!(byte, b'"' | b'\\' | ..b' ');
                if let read @ 1.. = text.bytes().take_while(is_plain).count() {
                    let rest = self.after(content, &text[..read])?;
                    return Ok((read, self.json(rest, Escape::Outside)));
                }
            }
            _ => {}
        }
        Ok((first.len_utf8(), self.step(term, first.into())?))
    }

    /// What remains of the term after a text that is not empty.
    fn after(&mut self, term: TermId, text: &str) -> Result<TermId, OutOfFuel> {
        self.fuel.spend(1)?;
        Ok(match self.entries[term.index()].stored {
            _ if term == TermId::ANYTHING => term,
            Stored::Inline(Term::Nothing | Term::Empty) => TermId::NOTHING,
            Stored::Literal(literal) => self.after_literal(literal, text),
            Stored::Inline(Term::Not(inner)) => {
                let rest = self.after(inner, text)?;
                self.not(rest)
            }
            Stored::And(list) => {
                let rests = self.after_each(list, text)?;
                self.and(&rests)
            }
            Stored::Or(list) if self.facts(term).literal => {
                let mut rests = self.after_each(list, text)?;
                rests.retain(|rest| *rest != TermId::NOTHING);
                self.or(&rests)
            }
            Stored::Inline(Term::Repeat { body: TermId::ANY_CHAR, min, max }) => {
                let chars = text.chars().count() as u32;
                match if max == UNBOUNDED { Some(max) } else { max.checked_sub(chars) } {
                    Some(max) => self.repeat(TermId::ANY_CHAR, min.saturating_sub(chars), max),
                    None => TermId::NOTHING,
                }
            }
            _ => text.chars().try_fold(term, |term, c| self.step(term, c.into()))?,
        })
    }

    fn after_each(&mut self, list: Span, text: &str) -> Result<SmallVec<[TermId; 16]>, OutOfFuel> {
        list.range().map(|index| self.after(self.lists[index], text)).collect()
    }

    fn after_literal(&mut self, literal: Span, text: &str) -> TermId {
        match self.text[literal.range()].strip_prefix(text) {
            None => TermId::NOTHING,
            Some("") => TermId::EMPTY,
            Some(_) => {
                self.intern_suffix(Span { start: literal.start + text.len() as u32, ..literal })
            }
        }
    }
}
