//! Reads a JSON number as its significant digits and their place, so that `2`, `2.0` and `20e-1`
//! come out the same.
//!
//! A client rounds a number with a point to a float, so `0.1` and `0.10000000000000001` are the same
//! too. Two such numbers agree in their first digits, or one has the digits just below the other's, as
//! `0.29999999999999999` has for `0.3`. So only the first digits can show that a number is new.

use super::ledger::{Scribe, Tag};
use super::notes::mix;

/// The digits that can show it.
const TELLING_DIGITS: u32 = 12;
/// Fewer digits than this come back from a float unchanged.
const ROUNDED_DIGITS: u32 = 16;
/// The digits that fit a `u64`. For generation no number with a point has more.
const KEPT_DIGITS: u32 = 19;
/// In units of the last of those: more than the distance between two numbers that are rounded alike.
const ROUNDING: u64 = 4000;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Part {
    #[default]
    Whole,
    Fraction,
    Exponent,
    NegativeExponent,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Number {
    part: Part,
    is_negative: bool,
    /// The significant digits so far: how many, and the first of them.
    count: u32,
    digits: u64,
    /// The zeros since the last other digit. They are significant only if another follows.
    zeros: u32,
    /// How far the point is to the right of the first significant digit's left edge.
    point: i32,
    exponent: i32,
}

/// A digit other than zero.
pub(super) struct Digit {
    /// Those just before it.
    pub zeros: u32,
    /// Among the significant digits, from 1.
    place: u32,
    /// With the zeros and the number's sign.
    code: u64,
}

impl Digit {
    pub fn write(&self, scribe: &mut Scribe<'_>, is_rounded: bool) {
        if is_rounded && self.place > TELLING_DIGITS {
            scribe.ledger.text = mix(scribe.ledger.text, self.code);
        } else {
            scribe.extend(self.code);
        }
    }
}

pub(super) enum Scanned {
    Nothing,
    Digit(Digit),
    /// The byte is not part of the number.
    Ended,
}

impl Number {
    #[inline]
    pub fn read(&mut self, byte: u8) -> Scanned {
        match (self.part, byte) {
            (Part::Whole, b'-') => self.is_negative = true,
            (Part::Whole, b'.') => self.part = Part::Fraction,
            (Part::Whole | Part::Fraction, b'e' | b'E') => self.part = Part::Exponent,
            (Part::Whole | Part::Fraction, b'0'..=b'9') => return self.digit(byte),
            (Part::Exponent, b'+') => {}
            (Part::Exponent, b'-') => self.part = Part::NegativeExponent,
            (_, b'0'..=b'9') => {
                self.exponent =
                    self.exponent.saturating_mul(10).saturating_add((byte - b'0').into())
            }
            _ => return Scanned::Ended,
        }
        Scanned::Nothing
    }

    fn digit(&mut self, digit: u8) -> Scanned {
        let is_leading_zero = digit == b'0' && self.count == 0;
        let shift = i32::from(self.part == Part::Whole) - i32::from(is_leading_zero);
        self.point = self.point.saturating_add(shift);
        if digit == b'0' {
            self.zeros = self.zeros.saturating_add((self.count > 0).into());
            return Scanned::Nothing;
        }
        let zeros = std::mem::take(&mut self.zeros);
        self.count = self.count.saturating_add(zeros).saturating_add(1);
        if let Some(below) = KEPT_DIGITS.checked_sub(self.count) {
            self.digits += u64::from(digit - b'0') * 10u64.pow(below);
        }
        let code = u64::from(zeros) << 9 | u64::from(self.is_negative) << 8 | u64::from(digit);
        Scanned::Digit(Digit { zeros, place: self.count, code })
    }

    /// Reads a text with this number's sign, and gives each digit's hash to `visit`.
    fn reread(self, text: &str, mut hash: u64, mut visit: impl FnMut(&Digit, u64)) -> (Self, u64) {
        let mut number = Self { is_negative: self.is_negative, ..Self::default() };
        for byte in text.bytes() {
            if let Scanned::Digit(digit) = number.read(byte) {
                hash = mix(hash, digit.code);
                visit(&digit, hash);
            }
        }
        (number, hash)
    }

    /// Ends the number's hash, which began as `root`.
    pub fn end(mut self, root: u64, scribe: &mut Scribe<'_>, is_rounded: bool) {
        if is_rounded && self.count > 0 && !scribe.notes.skips_prefixes {
            let telling = |digits: u64| digits / 10u64.pow(KEPT_DIGITS - TELLING_DIGITS);
            for near in [self.digits - ROUNDING, self.digits + ROUNDING] {
                if telling(near) != telling(self.digits) {
                    self.reread(&near.to_string(), root, |digit, prefix| {
                        if digit.place <= TELLING_DIGITS {
                            scribe.notes.draft_prefix(
                                scribe.trail,
                                prefix,
                                scribe.ledger.items + 1,
                            );
                        }
                    });
                }
            }
        }
        let is_long = (ROUNDED_DIGITS..=KEPT_DIGITS).contains(&self.count);
        if is_rounded && is_long && self.part != Part::Whole {
            let float: f64 =
                format!("0.{}e{}", self.digits, self.scale()).parse().unwrap_or_default();
            (self, scribe.ledger.text) = self.reread(&format!("{float:e}"), root, |_, _| {});
        }
        scribe.extend(mix(self.scale().cast_unsigned(), Tag::End));
    }

    /// The power of ten that goes with the significant digits.
    fn scale(self) -> i64 {
        let sign = if self.part == Part::NegativeExponent { -1 } else { 1 };
        if self.count > 0 { i64::from(self.point) + sign * i64::from(self.exponent) } else { 0 }
    }

    /// Whether two different digits, other than zero, would make two different numbers.
    pub fn takes_significant_digits(self, is_rounded: bool) -> bool {
        let is_telling = self.count.saturating_add(self.zeros) < ROUNDED_DIGITS - 1;
        matches!(self.part, Part::Whole | Part::Fraction) && (is_telling || !is_rounded)
    }

    /// The same, but that a run of zeros after the point counts as at most `most`.
    pub fn with_zeros_up_to(self, most: u32) -> Self {
        match self.part {
            Part::Fraction if self.count > 0 => Self { zeros: self.zeros.min(most), ..self },
            Part::Fraction => {
                Self { point: self.point.max(0_i32.saturating_sub_unsigned(most)), ..self }
            }
            _ => self,
        }
    }
}
