//! Reads a JSON number as its significant digits and their place, so that `2`, `2.0` and `20e-1`
//! come out the same.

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
    is_nonzero: bool,
    /// The zeros since the last other digit. They are significant only if another follows.
    zeros: u32,
    /// How far the point is to the right of the first significant digit's left edge.
    point: i32,
    exponent: i32,
}

pub(super) enum Scanned {
    Nothing,
    /// A digit other than zero, with the zeros before it and the number's sign.
    Digit {
        zeros: u32,
        digit: u8,
        is_negative: bool,
    },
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
        let is_leading_zero = digit == b'0' && !self.is_nonzero;
        let shift = i32::from(self.part == Part::Whole) - i32::from(is_leading_zero);
        self.point = self.point.saturating_add(shift);
        if digit == b'0' {
            self.zeros = self.zeros.saturating_add(self.is_nonzero.into());
            return Scanned::Nothing;
        }
        self.is_nonzero = true;
        let zeros = std::mem::take(&mut self.zeros);
        Scanned::Digit { zeros, digit, is_negative: self.is_negative }
    }

    /// The power of ten that goes with the significant digits.
    pub fn scale(self) -> i64 {
        let sign = if self.part == Part::NegativeExponent { -1 } else { 1 };
        if self.is_nonzero { i64::from(self.point) + sign * i64::from(self.exponent) } else { 0 }
    }

    /// Whether two different digits, other than zero, would make two different numbers.
    pub fn takes_significant_digits(self) -> bool {
        matches!(self.part, Part::Whole | Part::Fraction)
    }

    /// The same, but that a run of zeros after the point counts as at most `most`.
    pub fn with_zeros_up_to(self, most: u32) -> Self {
        match self.part {
            Part::Fraction if self.is_nonzero => Self { zeros: self.zeros.min(most), ..self },
            Part::Fraction => {
                Self { point: self.point.max(0_i32.saturating_sub_unsigned(most)), ..self }
            }
            _ => self,
        }
    }
}
