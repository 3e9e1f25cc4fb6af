//! Whether a decimal number is a multiple of another, read digit by digit.

use super::{Contents, Operands, Term, TermId, Terms};
use crate::OutOfFuel;
use crate::ir::CharSet;

/// The state of testing whether a decimal number is a multiple of `modulus / 10^scale`. Each digit
/// after the point takes one from `scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Multiple {
    modulus: u32,
    remainder: u32,
    scale: u16,
    in_fraction: bool,
}

impl Multiple {
    pub(super) fn new(modulus: u32, scale: u16) -> Self {
        Self { modulus: modulus.max(1), remainder: 0, scale, in_fraction: false }
    }

    /// The digits so far make a multiple if they are a multiple of this.
    fn divisor(self) -> u64 {
        let without =
            |rest: u32, factor: u32| if rest.is_multiple_of(factor) { rest / factor } else { rest };
        // A 32-bit modulus has under 32 factors of 2 or 5, so further zeros change nothing.
        (0..self.scale.min(32)).fold(self.modulus, |rest, _| without(without(rest, 2), 5)).into()
    }

    /// Whether the number read so far is a multiple.
    pub(super) fn is_reached(self) -> bool {
        u64::from(self.remainder).is_multiple_of(self.divisor())
    }

    /// The fewest further digits, `least` or more and without a point, that make it a multiple: their value and their count.
    fn completion(self, least: u32) -> Option<(u64, usize)> {
        let (mut shifted, mut digits) = (self, 0);
        loop {
            let divisor = shifted.divisor();
            let missing = (divisor - u64::from(shifted.remainder) % divisor) % divisor;
            if digits >= least && missing < 10u64.saturating_pow(digits) {
                return Some((missing, digits as usize));
            }
            if shifted.in_fraction && shifted.scale == 0 {
                return None;
            }
            (shifted, digits) = (shifted.step('0')?, digits + 1);
        }
    }

    /// Those digits as text. With `has_point`, the last `scale` of them come after a point.
    pub(super) fn ending_text(self, least: u32, has_point: bool) -> Option<String> {
        let places = if has_point { self.scale } else { 0 };
        if has_point && (self.in_fraction || !(1..10).contains(&places)) {
            return None;
        }
        let (value, digits) =
            Self { scale: self.scale - places, ..self }.completion(least.max(places.into()))?;
        let mut text = if digits == 0 { String::new() } else { format!("{value:0digits$}") };
        if has_point {
            text.insert(digits - usize::from(places), '.');
        }
        Some(text)
    }

    /// So many further digits can make any remainder a multiple.
    fn ending(self) -> u32 {
        self.modulus.ilog10() + 1
    }

    /// No completion has fewer characters.
    pub(super) fn min_chars(self) -> u32 {
        match self.completion(0) {
            Some((_, digits)) if self.scale == 0 || self.in_fraction => digits as u32,
            _ => (!self.is_reached()).into(),
        }
    }

    pub(super) fn step(self, c: char) -> Option<Self> {
        let Some(digit) = c.to_digit(10) else {
            return (c == '.' && !self.in_fraction).then_some(Self { in_fraction: true, ..self });
        };
        if self.in_fraction && self.scale == 0 {
            return (digit == 0).then_some(self);
        }
        let remainder =
            (u64::from(self.remainder) * 10 + u64::from(digit)) % u64::from(self.modulus);
        Some(Self {
            remainder: remainder as u32,
            scale: self.scale - u16::from(self.in_fraction),
            ..self
        })
    }
}

/// There are too many remainders to search. Counts of digits stand in for them, and many terms share those.
impl Terms {
    /// Whether it is plain that a term with one multiple has a sentence after any `count` digits. Every
    /// remainder has some ending as long as the modulus, so it is if the rest of the term takes them all.
    pub fn is_live_after_digits(&mut self, term: TermId, count: u32) -> Result<bool, OutOfFuel> {
        let (class, mut found) = (CharSet::new([('0', '9')]), None);
        let rest = self.replace_multiples(term, &mut |terms, part| match terms.get(part) {
            Term::Multiple(one) if !one.in_fraction && *found.get_or_insert(one) == one => {
                Some(terms.digits(count + one.ending()))
            }
            _ => None,
        });
        let (Some(mut rest), Some(multiple)) = (rest, found) else { return Ok(false) };
        for _ in 0..count + multiple.ending() {
            rest = self.after_any_of(rest, &class)?;
        }
        self.is_live(rest)
    }

    /// Whether the rest of a term has no room for the digits that its multiple needs.
    pub(super) fn lacks_digits(&mut self, term: TermId) -> Result<bool, OutOfFuel> {
        if !self.facts(term).contents.has(Contents::MULTIPLE) {
            return Ok(false);
        }
        let loose = self.replace_multiples(term, &mut |terms, part| {
            let needed = match terms.get(part) {
                // All but the last `scale` of them come before the point.
                Term::Multiple(one) if !one.in_fraction => {
                    Multiple { scale: 0, ..one }.min_chars().saturating_sub(one.scale.into())
                }
                _ => 0,
            };
            let digits = terms.digits(needed);
            Some(terms.concat(digits, TermId::ANYTHING))
        });
        loose.map_or(Ok(false), |loose| Ok(!self.is_live(loose)?))
    }

    fn digits(&mut self, count: u32) -> TermId {
        let digit = self.class(&[(0x30, 0x39)]);
        self.repeat(digit, count, count)
    }

    /// Replaces each multiple that the term starts with, and each part that has one in some other place.
    fn replace_multiples(
        &mut self,
        term: TermId,
        replace: &mut impl FnMut(&mut Self, TermId) -> Option<TermId>,
    ) -> Option<TermId> {
        let has_multiple = |term| self.facts(term).contents.has(Contents::MULTIPLE);
        self.fuel.charge(1);
        Some(match self.get(term) {
            _ if !has_multiple(term) => term,
            Term::Concat(head, tail) if !has_multiple(tail) => {
                let head = self.replace_multiples(head, replace)?;
                self.concat(head, tail)
            }
            Term::And(list) | Term::Or(list) => {
                let each = Operands::from(list)
                    .into_iter()
                    .map(|one| self.replace_multiples(one, replace));
                let each: Operands = each.collect::<Option<_>>()?;
                if matches!(self.get(term), Term::And(_)) {
                    self.and(&each)
                } else {
                    self.or(&each)
                }
            }
            _ => replace(self, term)?,
        })
    }
}
