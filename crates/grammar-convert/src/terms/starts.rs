//! What a text can start with: a quick test that saves following a term which cannot match.

use std::ops::BitOr;

use super::{Term, Terms};

/// A set of first characters, or of first bytes. It has a bit for each ASCII one, and DEL's bit
/// also stands for all beyond ASCII.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Starts([u64; 2]);

impl Starts {
    const ALL: Self = Self([u64::MAX; 2]);

    #[inline]
    pub fn range(low: u32, high: u32) -> Self {
        let bits = (u128::MAX << low.min(127)) & (u128::MAX >> (127 - high.min(127)));
        Self([bits as u64, (bits >> 64) as u64])
    }

    #[inline]
    pub fn byte(byte: u8) -> Self {
        Self::range(byte.into(), byte.into())
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.0[0] & other.0[0] | self.0[1] & other.0[1] != 0
    }

    fn shared(self, other: Self) -> Self {
        Self([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }
}

impl BitOr for Starts {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

impl Terms {
    /// For each term, by index, a set with every character that its sentences can start with, and
    /// maybe more.
    pub fn starts(&self) -> Vec<Starts> {
        let mut all: Vec<Starts> = Vec::with_capacity(self.count());
        for index in 0..self.count() {
            let term = self.get(super::TermId::new(index));
            let operands = term.operands().map(|operand| all[operand.index()]);
            let starts = match term {
                Term::Nothing | Term::Empty => Starts::default(),
                Term::Literal(text) => Starts::byte(text.as_bytes()[0]),
                Term::Class(ranges) => ranges
                    .iter()
                    .fold(Starts::default(), |set, &(low, high)| set | Starts::range(low, high)),
                Term::Concat(head, _) if !self.facts(head).nullable => all[head.index()],
                Term::Concat(..) | Term::Or(_) | Term::Repeat { .. } => {
                    operands.fold(Starts::default(), Starts::bitor)
                }
                Term::And(_) => operands.fold(Starts::ALL, Starts::shared),
                Term::Not(_) | Term::Json { .. } | Term::Multiple(_) => Starts::ALL,
            };
            all.push(starts);
        }
        all
    }
}
