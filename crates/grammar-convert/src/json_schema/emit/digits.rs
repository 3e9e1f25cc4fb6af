//! The spellings of the numbers on one side of a bound.
//!
//! No regular language can compare every spelling with a bound, since `0.001e3` is `1`. So a bounded
//! number has at most two forms. One has no exponent. The other is like `1.5e-7`, with one digit before
//! the point and an exponent within the range of a 64-bit float.

use grammar_core::ir::{CharSet, Expr};

use crate::json_schema::decimal::Decimal;
use crate::json_schema::formula::Orderings;

/// Every number with this many digits before the point is within a float's range.
pub(super) const MAX_WHOLE_DIGITS: u32 = 308;
/// Every number with this many significant digits comes back from a float unchanged.
pub(super) const FLOAT_DIGITS: u32 = 15;
/// The exponents of the smallest float and of the largest.
const MIN_EXPONENT: i32 = -324;
const MAX_EXPONENT: i32 = 308;

/// How numbers may be written.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// The most digits before the point. `None` where numbers are taken literally, and not as floats.
    pub whole: Option<u32>,
    /// The most digits after it. With 0, numbers are plain integers, which have no `-0` either.
    pub fraction: Option<u32>,
    pub has_exponent: bool,
}

pub(super) fn digit() -> Expr {
    Expr::range('0', '9')
}

pub(super) fn digits_up_to(most: Option<u32>) -> Expr {
    digit().repeat(0, most)
}

fn digits(count: usize) -> Expr {
    digit().repeat(count as u32, Some(count as u32))
}

fn digit_range(low: u8, high: u8) -> Expr {
    if low > high { Expr::nothing() } else { Expr::range(low.into(), high.into()) }
}

pub(super) fn signed(magnitude: Expr) -> Expr {
    Expr::seq([Expr::literal("-").optional(), magnitude])
}

pub(super) fn exponent_mark() -> Expr {
    Expr::Class(CharSet::of("eE"))
}

fn only_if(is_allowed: bool, language: impl FnOnce() -> Expr) -> Expr {
    if is_allowed { language() } else { Expr::nothing() }
}

impl Form {
    pub const LITERAL: Self = Self { whole: None, fraction: None, has_exponent: true };

    /// Every number.
    pub fn any(self) -> Expr {
        let exponent = |digits: Expr| {
            Expr::seq([exponent_mark(), Expr::Class(CharSet::of("+-")).optional(), digits])
        };
        if self.whole.is_none() {
            return signed(Expr::seq([self.plain(), exponent(digit().plus()).optional()]));
        }
        // Any mantissa that people write stays in range with an exponent of two digits.
        let small = Expr::seq([Expr::literal("0").optional(), digit().repeat(1, Some(2))]);
        let short = Self { whole: Some(MAX_WHOLE_DIGITS - 100), ..self };
        signed(Expr::choice([
            self.plain(),
            Expr::seq([short.plain(), exponent(small)]),
            self.scientific(self.mantissa(), i32::MIN, i32::MAX),
        ]))
    }

    pub fn positive(self) -> Expr {
        Expr::seq([Expr::range('1', '9'), digits_up_to(self.whole.map(|most| most - 1))])
    }

    pub fn whole(self) -> Expr {
        Expr::choice([Expr::literal("0"), self.positive()])
    }

    fn fraction_of(self, digit: Expr) -> Expr {
        Expr::seq([Expr::literal("."), digit.repeat(1, self.fraction)]).optional()
    }

    fn fraction(self) -> Expr {
        self.fraction_of(digit())
    }

    pub fn zero_fraction(self) -> Expr {
        self.fraction_of(Expr::literal("0"))
    }

    /// The unsigned numbers without an exponent.
    pub fn plain(self) -> Expr {
        Expr::seq([self.whole(), self.fraction()])
    }

    pub fn mantissa(self) -> Expr {
        Expr::seq([Expr::range('1', '9'), self.fraction()])
    }

    /// The numbers that compare with `bound` in one of the `allowed` ways.
    pub fn compared(self, allowed: Orderings, bound: &Decimal) -> Expr {
        // Against a bound of the other sign, a number's magnitude does not matter.
        let magnitudes = |allowed: Orderings, bound_has_other_sign: bool, has_zero: bool| {
            if !bound_has_other_sign {
                return self.magnitudes(allowed, bound, has_zero);
            }
            let all_or_none = Orderings { less: false, equal: allowed.greater, ..allowed };
            self.magnitudes(all_or_none, &Decimal::from_integer(0), has_zero)
        };
        let is_positive = !bound.is_negative && !bound.is_zero();
        let negative = magnitudes(allowed.mirrored(), is_positive, self.fraction != Some(0));
        Expr::choice([
            magnitudes(allowed, bound.is_negative, true),
            Expr::seq([Expr::literal("-"), negative]),
        ])
    }

    /// Unsigned numbers, compared with the bound's magnitude.
    fn magnitudes(self, allowed: Orderings, bound: &Decimal, has_zero: bool) -> Expr {
        let Orderings { less, greater, .. } = allowed;
        let (whole, fraction_digits) = bound.whole_and_fraction();
        let others = Expr::choice([
            only_if(less, || wholes_below(&whole, has_zero)),
            only_if(greater, || self.wholes_above(&whole)),
        ]);
        let same = Expr::seq([Expr::literal(&whole), self.fractions(allowed, &fraction_digits)]);
        let plain =
            [Expr::seq([others, self.fraction()]), only_if(has_zero || whole != "0", || same)];
        if !self.has_exponent {
            return Expr::choice(plain);
        }
        let beyond = |is_allowed, lowest, highest| {
            only_if(is_allowed, || self.scientific(self.mantissa(), lowest, highest))
        };
        let Some((&first, _)) = bound.digits.as_bytes().split_first() else {
            return Expr::choice(plain.into_iter().chain([beyond(greater, i32::MIN, i32::MAX)]));
        };
        let exponent = bound.point - 1;
        let others = Expr::choice([
            only_if(less, || digit_range(b'1', first - 1)),
            only_if(greater, || digit_range(first + 1, b'9')),
        ]);
        let same =
            Expr::seq([digit_range(first, first), self.fractions(allowed, &bound.digits[1..])]);
        let mantissa = Expr::choice([Expr::seq([others, self.fraction()]), same]);
        Expr::choice(plain.into_iter().chain([
            beyond(less, i32::MIN, exponent - 1),
            self.scientific(mantissa, exponent, exponent),
            beyond(greater, exponent + 1, i32::MAX),
        ]))
    }

    /// A mantissa with one digit before its point, and an exponent within a range.
    pub fn scientific(self, mantissa: Expr, lowest: i32, highest: i32) -> Expr {
        let with_exponents = |mantissa: Expr, lowest: i32, highest: i32| {
            let with_sign = |sign: Expr, low: i32, high: i32| {
                let widths = (1..=3).map(|width| {
                    padded_range(low.max(0), high.min(10i32.pow(width as u32) - 1), width)
                });
                Expr::seq([sign, Expr::choice(widths)])
            };
            let exponents = [
                with_sign(Expr::literal("+").optional(), lowest, highest),
                with_sign(Expr::literal("-"), -highest, -lowest),
            ];
            Expr::seq([mantissa, exponent_mark(), Expr::choice(exponents)])
        };
        let (lowest, highest) =
            (lowest.max(MIN_EXPONENT), highest.clamp(MIN_EXPONENT - 1, MAX_EXPONENT));
        // With the last exponent, only a mantissa below about 1.8 is within range.
        let last = only_if(highest == MAX_EXPONENT && lowest <= highest, || {
            let tail = Expr::seq([Expr::range('0', '6'), digits_up_to(Some(16))]);
            let fractions =
                [tail].into_iter().chain(["7", "79", "7976931348623157"].map(Expr::literal));
            let in_range = Expr::seq([Expr::literal("."), Expr::choice(fractions)]).optional();
            let in_range = Expr::seq([Expr::literal("1"), in_range]);
            let is_any = mantissa == self.mantissa();
            let mantissa = if is_any { in_range } else { Expr::and([mantissa.clone(), in_range]) };
            with_exponents(mantissa, MAX_EXPONENT, MAX_EXPONENT)
        });
        Expr::choice([with_exponents(mantissa, lowest, highest.min(MAX_EXPONENT - 1)), last])
    }

    fn wholes_above(self, bound: &str) -> Expr {
        let length = bound.len() as u32;
        let same_length = || departures(bound, |_, digit| digit_range(digit + 1, b'9'), digits);
        Expr::choice([
            only_if(self.whole.is_none_or(|most| length <= most), same_length),
            Expr::seq([
                Expr::range('1', '9'),
                digit().repeat(length, self.whole.map(|most| most - 1)),
            ]),
        ])
    }

    /// The optional point and digits, compared with a fraction that does not end in zero.
    fn fractions(self, allowed: Orderings, bound: &str) -> Expr {
        let Orderings { less, equal, greater } = allowed;
        if equal && bound.is_empty() {
            return if greater { self.fraction() } else { self.zero_fraction() };
        }
        // The digits of the bound that a number can reach.
        let reached =
            &bound[..bound.len().min(self.fraction.map_or(usize::MAX, |most| most as usize))];
        let left_after = |written: usize| self.fraction.map(|most| most - written as u32);
        let tail = |left: usize| digits_up_to(left_after(reached.len() - left));
        let mut after_point = Vec::new();
        if less {
            let prefixes = 1..bound.len().min(reached.len() + 1);
            after_point.extend(prefixes.map(|length| Expr::literal(&bound[..length])));
            after_point.push(departures(reached, |_, digit| digit_range(b'0', digit - 1), tail));
        }
        if greater {
            after_point.push(departures(reached, |_, digit| digit_range(digit + 1, b'9'), tail));
        }
        if reached == bound {
            let (zero, left) = (Expr::literal("0"), left_after(bound.len()));
            let nonzero =
                || Expr::seq([zero.clone().star(), Expr::range('1', '9'), digit().star()]);
            let rest = match (equal, greater) {
                (true, true) => digits_up_to(left),
                (true, false) => zero.clone().repeat(0, left),
                (false, true) if left.is_none() => nonzero(),
                (false, true) if left > Some(0) => Expr::and([nonzero(), digits_up_to(left)]),
                (false, _) => Expr::nothing(),
            };
            after_point.push(Expr::seq([Expr::literal(bound), rest]));
        }
        Expr::seq([Expr::literal("."), Expr::choice(after_point)])
            .repeat(u32::from(!less || bound.is_empty()), Some(1))
    }
}

/// The integers `low..=high`, with leading zeros up to `width` digits.
fn padded_range(low: i32, high: i32, width: usize) -> Expr {
    if low > high {
        return Expr::nothing();
    }
    let unit = 10i32.pow(width as u32 - 1);
    let leading = |low: i32, high: i32| digit_range(b'0' + low as u8, b'0' + high as u8);
    let (first, last) = (low / unit, high / unit);
    if low % unit == 0 && high % unit == unit - 1 {
        Expr::seq([leading(first, last), digits(width - 1)])
    } else if first == last {
        Expr::seq([leading(first, last), padded_range(low % unit, high % unit, width - 1)])
    } else {
        let cut = if low % unit == 0 { last * unit } else { (first + 1) * unit };
        Expr::choice([padded_range(low, cut - 1, width), padded_range(cut, high, width)])
    }
}

/// The digit strings that agree with `bound` up to some position, then have a digit of
/// `other(position, digit)`, and go on with `tail(digits left)`. Above `47`, they are `[5-9][0-9]`
/// and `4[8-9]`.
fn departures(
    bound: &str,
    other: impl Fn(usize, u8) -> Expr,
    tail: impl Fn(usize) -> Expr,
) -> Expr {
    let at = |(position, digit)| {
        Expr::seq([
            Expr::literal(&bound[..position]),
            other(position, digit),
            tail(bound.len() - position - 1),
        ])
    };
    Expr::choice(bound.bytes().enumerate().map(at))
}

fn wholes_below(bound: &str, has_zero: bool) -> Expr {
    let lowest =
        |position| if position == 0 && (bound.len() > 1 || !has_zero) { b'1' } else { b'0' };
    let same_length =
        departures(bound, |position, digit| digit_range(lowest(position), digit - 1), digits);
    let shorter = (bound.len() as u32).checked_sub(2).map(|most| {
        [
            only_if(has_zero, || Expr::literal("0")),
            Expr::seq([Expr::range('1', '9'), digits_up_to(Some(most))]),
        ]
    });
    Expr::choice(shorter.into_iter().flatten().chain([same_length]))
}
