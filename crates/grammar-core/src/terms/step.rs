//! Derivatives by one character or one class, which need not find all of a term's edges.

use super::{Contents, Escape, Operands, Term, TermId, Terms, UNBOUNDED};
use crate::OutOfFuel;
use crate::ir::{CharSet, UNESCAPED};

/// What a derivative is by. A class is given as its term.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum By {
    Char(u32),
    /// A term within the derivative by each character of the class.
    Every(TermId),
    /// A term that has all of those derivatives.
    Some(TermId),
}

impl Terms {
    /// What remains of the term after one character.
    #[inline]
    pub fn step(&mut self, term: TermId, c: u32) -> Result<TermId, OutOfFuel> {
        let entry = &self.entries[term.index()];
        if entry.edges.is_none() && entry.facts.has_costly_edges() {
            return self.recall(term, By::Char(c));
        }
        self.follow_edge(term, c)
    }

    #[inline]
    fn follow_edge(&mut self, term: TermId, c: u32) -> Result<TermId, OutOfFuel> {
        let edges = self.edges(term)?;
        let edge = edges.get(edges.partition_point(|edge| edge.high < c));
        Ok(edge.filter(|edge| edge.low <= c).map_or(TermId::NOTHING, |edge| edge.target))
    }

    fn recall(&mut self, term: TermId, by: By) -> Result<TermId, OutOfFuel> {
        if let Some(&known) = self.steps.get(&(term, by)) {
            return Ok(known);
        }
        let next = self.derive_by(term, by)?;
        self.steps.insert((term, by), next);
        Ok(next)
    }

    /// Whether one of these characters is read.
    fn takes(&self, by: By, ranges: &[(u32, u32)]) -> bool {
        let next = |c: u32| ranges.get(ranges.partition_point(|range| range.1 < c));
        let covers =
            |&(low, high): &(u32, u32)| next(low).is_some_and(|r| r.0 <= low && high <= r.1);
        let meets = |&(low, high): &(u32, u32)| next(low).is_some_and(|r| r.0 <= high);
        let class = |term| if let Term::Class(ranges) = self.get(term) { ranges } else { &[] };
        match by {
            By::Char(c) => covers(&(c, c)),
            By::Every(term) => class(term).iter().all(covers),
            By::Some(term) => class(term).iter().any(meets),
        }
    }

    pub fn matches(&mut self, mut term: TermId, text: &str) -> Result<bool, OutOfFuel> {
        for c in text.chars() {
            term = self.step(term, c.into())?;
            if term == TermId::NOTHING {
                break;
            }
        }
        Ok(self.facts(term).nullable)
    }

    /// Some sentences that remain after any character of the class. It leaves out those that depend on
    /// which character came, so a search for six words stays one term.
    pub fn after_any_of(&mut self, term: TermId, class: &CharSet) -> Result<TermId, OutOfFuel> {
        let by = match *class.ranges() {
            [] => return Ok(TermId::NOTHING),
            [(low, high)] if low == high => By::Char(low),
            _ => By::Every(self.class(class.ranges())),
        };
        self.operand_by(term, by)
    }

    fn operand_by(&mut self, term: TermId, by: By) -> Result<TermId, OutOfFuel> {
        if let By::Char(c) = by { self.step(term, c) } else { self.recall(term, by) }
    }

    fn each_by(&mut self, term: TermId, by: By) -> Result<Operands, OutOfFuel> {
        let operands: Operands = self.get(term).operands().collect();
        operands.into_iter().map(|one| self.operand_by(one, by)).collect()
    }

    fn derive_by(&mut self, term: TermId, by: By) -> Result<TermId, OutOfFuel> {
        self.fuel.spend(2)?;
        Ok(match (self.get(term), by) {
            (Term::Nothing | Term::Empty, _) => TermId::NOTHING,
            (Term::Class(ranges), _) => {
                if self.takes(by, ranges) {
                    TermId::EMPTY
                } else {
                    TermId::NOTHING
                }
            }
            (Term::Literal(text), _) => match text.chars().next().map(u32::from) {
                Some(first) if self.takes(by, &[(first, first)]) => {
                    self.follow_edge(term, first)?
                }
                _ => TermId::NOTHING,
            },
            (Term::Or(_), _) => self.each_by(term, by).map(|each| self.or(&each))?,
            (Term::And(_), _) => self.each_by(term, by).map(|each| self.and(&each))?,
            (Term::Concat(..), _) => {
                let (mut ways, mut rest) = (Operands::new(), term);
                while let Term::Concat(head, tail) = self.get(rest) {
                    let begun = self.operand_by(head, by)?;
                    ways.push(self.then(begun, tail));
                    rest = if self.facts(head).nullable { tail } else { TermId::NOTHING };
                }
                ways.push(self.operand_by(rest, by)?);
                self.or(&ways)
            }
            (Term::Repeat { body, min, max }, _) => {
                let (begun, rest) = (self.operand_by(body, by)?, self.one_fewer(body, min, max));
                self.then(begun, rest)
            }
            (Term::Not(inner), _) => {
                let opposite = match by {
                    By::Every(class) => By::Some(class),
                    By::Some(class) => By::Every(class),
                    By::Char(_) => by,
                };
                self.operand_by(inner, opposite).map(|rest| self.not(rest))?
            }
            (Term::Json { content, at: Escape::Outside }, By::Char(_) | By::Every(_))
                if self.takes(by, &UNESCAPED) =>
            {
                self.operand_by(content, by).map(|rest| self.json(rest, Escape::Outside))?
            }
            (Term::Json { content, at: Escape::Outside }, By::Char(c)) => match char::from_u32(c) {
                Some('"') if self.facts(content).nullable => TermId::EMPTY,
                Some('\\') if content != TermId::EMPTY => self.json(content, Escape::Backslash),
                _ => TermId::NOTHING,
            },
            (_, By::Char(c)) => self.follow_edge(term, c)?,
            (_, By::Every(_)) => TermId::NOTHING,
            (_, By::Some(_)) => TermId::ANYTHING,
        })
    }

    /// What is left of a repeat after its first round.
    pub(super) fn one_fewer(&mut self, body: TermId, min: u32, max: u32) -> TermId {
        self.repeat(body, min.saturating_sub(1), if max == UNBOUNDED { max } else { max - 1 })
    }
}

impl super::Facts {
    /// Whether it has many derivatives, each with hundreds of edges, as `\w{1,50}` does in Unicode.
    #[inline]
    pub fn has_costly_edges(&self) -> bool {
        self.contents.has(Contents::COUNT | Contents::WIDE_CLASS)
    }
}
