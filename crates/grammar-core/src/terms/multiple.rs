//! Whether a decimal number is a multiple of another, read digit by digit.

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

    /// The fewest further digits, without a point, that make it a multiple: their value and their count.
    pub(super) fn completion(self) -> Option<(u64, usize)> {
        let (mut shifted, mut digits) = (self, 0);
        loop {
            let divisor = shifted.divisor();
            let missing = (divisor - u64::from(shifted.remainder) % divisor) % divisor;
            if missing < 10u64.pow(digits) {
                return Some((missing, digits as usize));
            }
            if shifted.in_fraction && shifted.scale == 0 {
                return None;
            }
            (shifted, digits) = (shifted.step('0')?, digits + 1);
        }
    }

    /// No completion has fewer characters.
    pub(super) fn min_chars(self) -> u32 {
        match self.completion() {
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
