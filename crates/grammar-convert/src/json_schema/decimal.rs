//! Exact decimal numbers.

use std::cmp::Ordering;
use std::rc::Rc;

/// `0.digits × 10^point`. The digits neither start nor end with a zero, so zero has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Decimal {
    pub is_negative: bool,
    pub digits: Rc<str>,
    pub point: i32,
}

/// The limit on a number's digits and on its exponent, since the grammar spells it out in full. It
/// is a little more than any `f64` needs.
pub(super) const MAX_DIGITS: usize = 400;

impl Decimal {
    /// Reads a JSON number, unless it passes [`MAX_DIGITS`].
    pub fn parse(number: &str) -> Option<Self> {
        let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        let magnitude = mantissa.trim_start_matches('-');
        let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
        let all = [whole, fraction].concat();
        let digits = all.trim_matches('0');
        if digits.is_empty() {
            return Some(Self { is_negative: false, digits: "".into(), point: 0 });
        }
        let leading_zeros = all.len() - all.trim_start_matches('0').len();
        let point =
            i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64 - leading_zeros as i64;
        (digits.len().max(point.unsigned_abs() as usize) <= MAX_DIGITS).then(|| Self {
            is_negative: mantissa.starts_with('-'),
            digits: digits.into(),
            point: point as i32,
        })
    }

    pub fn from_integer(value: impl Into<i128>) -> Self {
        let value = value.into();
        let text = value.unsigned_abs().to_string();
        let digits = text.trim_end_matches('0');
        Self {
            is_negative: value < 0,
            digits: digits.into(),
            point: if value == 0 { 0 } else { text.len() as i32 },
        }
    }

    /// The shortest decimal that is rounded to a finite float.
    pub fn from_float(value: f64) -> Self {
        Self::parse(&format!("{value:e}")).unwrap_or_else(|| Self::from_integer(0))
    }

    /// The nearest float, which may be infinite.
    pub fn to_float(&self) -> f64 {
        let sign = if self.is_negative { "-" } else { "" };
        format!("{sign}0.{}e{}", self.digits, self.point).parse().unwrap_or_default()
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    /// The power of ten that the digits, as an integer, are multiplied by.
    pub fn exponent(&self) -> i32 {
        self.point - self.digits.len() as i32
    }

    pub fn is_integer(&self) -> bool {
        self.exponent() >= 0
    }

    /// The digits of the magnitude before the point, and those after it.
    pub fn whole_and_fraction(&self) -> (String, String) {
        let zeros = |count: i32| "0".repeat(count.max(0) as usize);
        let (whole, fraction) =
            self.digits.split_at(self.point.clamp(0, self.digits.len() as i32) as usize);
        let whole = if whole.is_empty() {
            "0".to_owned()
        } else {
            whole.to_owned() + &zeros(self.exponent())
        };
        (whole, zeros(-self.point) + fraction)
    }

    /// The value without its fraction, or the nearest that fits.
    pub fn truncated(&self) -> i64 {
        let magnitude = self.whole_and_fraction().0.parse().unwrap_or(i64::MAX);
        if self.is_negative { -magnitude } else { magnitude }
    }

    /// Whether it is a multiple of `modulus × 10^exponent`, where ten does not divide `modulus`.
    pub fn is_multiple(&self, modulus: u32, exponent: i32) -> bool {
        let Ok(zeros) = usize::try_from(self.exponent() - exponent) else { return self.is_zero() };
        let digits =
            self.digits.bytes().map(|digit| digit - b'0').chain(std::iter::repeat_n(0, zeros));
        digits.fold(0, |remainder, digit| (remainder * 10 + u64::from(digit)) % u64::from(modulus))
            == 0
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitude = (!self.is_zero(), self.point, &self.digits).cmp(&(
            !other.is_zero(),
            other.point,
            &other.digits,
        ));
        other.is_negative.cmp(&self.is_negative).then(if self.is_negative {
            magnitude.reverse()
        } else {
            magnitude
        })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
