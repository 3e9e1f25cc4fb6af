//! The spellings of the numbers in a formula, as a regular language.
//!
//! No regular language can compare every spelling with a bound, since `0.001e3` is `1`. So a
//! constrained number has at most two forms. One has no exponent, and every value can be written
//! so. The other is like `1.5e-7`, with one digit before the point and an exponent within the range
//! of `f64`. It is for numbers that have only bounds.

use crate::Error;
use crate::ir::{CharSet, Expr};
use crate::json_schema::Schema;
use crate::json_schema::decimal::Decimal;
use crate::json_schema::formula::{Formula, NUMBER, Node, Orderings, Scalar};
use crate::json_schema::sides::Side;

const MAX_EXPONENT: i32 = 307;

impl Schema<'_> {
    pub(in crate::json_schema) fn number_language(
        &mut self,
        formula: Formula,
        side: Side,
    ) -> Result<Expr, Error> {
        let has_exponent = !self.is_plain_number(formula)?;
        let language = self.language(formula, NUMBER, true, &|_, node, holds| match node {
            Node::Compare(allowed, bound) => {
                compared(allowed.or_negated(holds), bound, has_exponent)
            }
            Node::Preferred(..) if holds && side == Side::Outer => Expr::anything(),
            Node::Preferred(low, high) if holds => Expr::and([
                compared(Orderings { equal: true, ..Orderings::GREATER }, low, has_exponent),
                compared(Orderings { equal: true, ..Orderings::LESS }, high, has_exponent),
            ]),
            Node::Enum(values) => {
                let numbers = values.iter().filter_map(|value| {
                    if let Scalar::Number(number) = value { Some(number) } else { None }
                });
                let allowed = Orderings::EQUAL.or_negated(holds);
                let each = numbers.map(|number| compared(allowed, number, has_exponent));
                if holds { Expr::choice(each) } else { Expr::and(each) }
            }
            Node::Integer { may_have_point }
                if holds && (*may_have_point || side == Side::Outer) =>
            {
                signed(Expr::seq([whole(), zero_fraction()]))
            }
            // Parsers read `-0` as a float too.
            Node::Integer { .. } if holds => Expr::choice([Expr::literal("0"), signed(positive())]),
            // In draft 4 a whole value that is written with a point is not an integer.
            Node::Integer { may_have_point: false } if side == Side::Outer => {
                signed(Expr::seq([whole(), fraction()]))
            }
            Node::Integer { .. } => {
                let plain = Expr::seq([
                    whole(),
                    Expr::literal("."),
                    digit().star(),
                    Expr::range('1', '9'),
                    Expr::literal("0").star(),
                ]);
                signed(Expr::choice([plain, scientific(any_mantissa(), -MAX_EXPONENT, -1)]))
            }
            &Node::Multiple { modulus, exponent } => {
                let multiples = multiples(modulus, exponent);
                signed(Expr::and([
                    Expr::seq([whole(), fraction()]),
                    if holds { multiples } else { multiples.complement() },
                ]))
            }
            _ => Expr::nothing(),
        })?;
        let exponent = || {
            Expr::seq([exponent_mark(), Expr::Class(CharSet::of("+-")).optional(), digit().plus()])
        };
        Ok(if language.is_anything() {
            signed(Expr::seq([whole(), fraction(), exponent().optional()]))
        } else {
            language
        })
    }

    /// Whether the formula says, at its top level, "integer" or `multipleOf`, which allow no
    /// exponent.
    fn is_plain_number(&mut self, formula: Formula) -> Result<bool, Error> {
        let body = self.body(formula)?;
        let Node::And(list) = self.formulas.get(body) else { return Ok(false) };
        Ok(list.iter().any(|&one| {
            matches!(self.formulas.get(one), Node::Integer { .. } | Node::Multiple { .. })
        }))
    }
}

/// One number. Unless it `may_have_point`, it is an integer and has one spelling.
pub(super) fn constant(number: &Decimal, may_have_point: bool) -> Expr {
    if may_have_point {
        return compared(Orderings::EQUAL, number, !(-3..=16).contains(&number.point));
    }
    Expr::literal(
        &[if number.is_negative { "-" } else { "" }, &number.whole_and_fraction().0].concat(),
    )
}

/// Any number, with no exponent that a parser would round to infinity or to zero: to the parser,
/// `1e999` and `2e999` are equal.
pub(super) fn comparable() -> Expr {
    let up_to = |most| Expr::choice([digit().repeat(1, Some(2)), padded_range(0, most, 3)]);
    let exponent = Expr::choice([
        Expr::seq([Expr::literal("+").optional(), up_to(308)]),
        Expr::seq([Expr::literal("-"), up_to(324)]),
    ]);
    let scientific = Expr::seq([any_mantissa(), exponent_mark(), exponent]);
    signed(Expr::choice([Expr::seq([whole(), fraction()]), scientific]))
}

fn digit() -> Expr {
    Expr::range('0', '9')
}

fn digits(count: usize) -> Expr {
    digit().repeat(count as u32, Some(count as u32))
}

fn digit_range(low: u8, high: u8) -> Expr {
    if low > high { Expr::nothing() } else { Expr::range(low.into(), high.into()) }
}

fn positive() -> Expr {
    Expr::seq([Expr::range('1', '9'), digit().star()])
}

fn whole() -> Expr {
    Expr::choice([Expr::literal("0"), positive()])
}

fn fraction() -> Expr {
    Expr::seq([Expr::literal("."), digit().plus()]).optional()
}

fn zero_fraction() -> Expr {
    Expr::seq([Expr::literal("."), Expr::literal("0").plus()]).optional()
}

fn signed(magnitude: Expr) -> Expr {
    Expr::seq([Expr::literal("-").optional(), magnitude])
}

fn exponent_mark() -> Expr {
    Expr::Class(CharSet::of("eE"))
}

fn any_mantissa() -> Expr {
    Expr::seq([Expr::range('1', '9'), fraction()])
}

/// Unsigned plain numbers, among other texts, that are multiples of `modulus × 10^exponent`.
fn multiples(modulus: u32, exponent: i32) -> Expr {
    let (zero, places) = (Expr::literal("0"), exponent.unsigned_abs());
    match (modulus, exponent) {
        (1, ..0) => Expr::seq([
            digit().plus(),
            Expr::seq([Expr::literal("."), digit().repeat(0, Some(places)), zero.star()])
                .optional(),
        ]),
        (_, ..0) => Expr::MultipleOf { modulus, scale: places as u16 },
        _ => {
            let remainder = if modulus == 1 {
                Expr::anything()
            } else {
                Expr::MultipleOf { modulus, scale: 0 }
            };
            let nonzero = Expr::seq([
                Expr::and([digit().plus(), remainder]),
                zero.clone().repeat(places, Some(places)),
            ]);
            Expr::seq([Expr::choice([zero, nonzero]), zero_fraction()])
        }
    }
}

/// The spellings of the numbers that compare with `bound` in one of the `allowed` ways.
fn compared(allowed: Orderings, bound: &Decimal, has_exponent: bool) -> Expr {
    // Against a bound of the other sign, a number's magnitude does not matter.
    let magnitudes = |allowed: Orderings, bound_has_other_sign: bool| match bound_has_other_sign {
        true => {
            let all_or_none = Orderings { less: false, equal: allowed.greater, ..allowed };
            magnitudes(all_or_none, &Decimal::from_integer(0), has_exponent)
        }
        false => magnitudes(allowed, bound, has_exponent),
    };
    let negative = magnitudes(allowed.mirrored(), !bound.is_negative && !bound.is_zero());
    Expr::choice([
        magnitudes(allowed, bound.is_negative),
        Expr::seq([Expr::literal("-"), negative]),
    ])
}

/// Unsigned numbers, compared with the bound's magnitude.
fn magnitudes(allowed: Orderings, bound: &Decimal, has_exponent: bool) -> Expr {
    let Orderings { less, greater, .. } = allowed;
    let only_if = |is_allowed: bool, language: &dyn Fn() -> Expr| {
        if is_allowed { language() } else { Expr::nothing() }
    };
    let (whole, fraction_digits) = bound.whole_and_fraction();
    let others = Expr::choice([
        only_if(less, &|| wholes_below(&whole)),
        only_if(greater, &|| wholes_above(&whole)),
    ]);
    let plain = [
        Expr::seq([others, fraction()]),
        Expr::seq([Expr::literal(&whole), fractions(allowed, &fraction_digits)]),
    ];
    if !has_exponent {
        return Expr::choice(plain);
    }
    let Some((&first, rest)) = bound.digits.as_bytes().split_first() else {
        return Expr::choice(
            plain
                .into_iter()
                .chain([only_if(greater, &|| scientific(any_mantissa(), i32::MIN, i32::MAX))]),
        );
    };
    let exponent = bound.point - 1;
    let others = Expr::choice([
        only_if(less, &|| digit_range(b'1', first - 1)),
        only_if(greater, &|| digit_range(first + 1, b'9')),
    ]);
    let same = Expr::seq([
        digit_range(first, first),
        fractions(allowed, &bound.digits[bound.digits.len() - rest.len()..]),
    ]);
    Expr::choice(plain.into_iter().chain([
        only_if(less, &|| scientific(any_mantissa(), i32::MIN, exponent - 1)),
        scientific(Expr::choice([Expr::seq([others, fraction()]), same]), exponent, exponent),
        only_if(greater, &|| scientific(any_mantissa(), exponent + 1, i32::MAX)),
    ]))
}

fn scientific(mantissa: Expr, lowest: i32, highest: i32) -> Expr {
    let (lowest, highest) = (lowest.max(-MAX_EXPONENT), highest.min(MAX_EXPONENT));
    let with_sign = |sign: Expr, low: i32, high: i32| {
        let (low, high) = (low.max(0), high);
        let by_width = (1..=3)
            .filter(|_| low <= high)
            .map(|width| padded_range(low, high.min(10i32.pow(width as u32) - 1), width));
        Expr::seq([sign, Expr::choice(by_width)])
    };
    let exponents = [
        with_sign(Expr::literal("+").optional(), lowest, highest),
        with_sign(Expr::literal("-"), -highest.max(-MAX_EXPONENT - 1), -lowest),
    ];
    Expr::seq([mantissa, exponent_mark(), Expr::choice(exponents)])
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

fn wholes_below(bound: &str) -> Expr {
    let lowest = |position| if position == 0 && bound.len() > 1 { b'1' } else { b'0' };
    let same_length =
        departures(bound, |position, digit| digit_range(lowest(position), digit - 1), digits);
    let shorter = (bound.len() as u32).checked_sub(2).map(|most| {
        [Expr::literal("0"), Expr::seq([Expr::range('1', '9'), digit().repeat(0, Some(most))])]
    });
    Expr::choice(shorter.into_iter().flatten().chain([same_length]))
}

fn wholes_above(bound: &str) -> Expr {
    let same_length = departures(bound, |_, digit| digit_range(digit + 1, b'9'), digits);
    Expr::choice([
        same_length,
        Expr::seq([Expr::range('1', '9'), digit().repeat(bound.len() as u32, None)]),
    ])
}

/// The optional point and digits, compared with a fraction that does not end in zero.
fn fractions(allowed: Orderings, bound: &str) -> Expr {
    let (point, zeros) = (Expr::literal("."), Expr::literal("0").star());
    let Orderings { less, equal, greater } = allowed;
    if equal && bound.is_empty() {
        return if greater { fraction() } else { zero_fraction() };
    }
    let mut after_point = Vec::new();
    if less {
        after_point.extend((1..bound.len()).map(|length| Expr::literal(&bound[..length])));
        after_point.push(departures(
            bound,
            |_, digit| digit_range(b'0', digit - 1),
            |_| digit().star(),
        ));
    }
    if equal {
        after_point.push(Expr::seq([Expr::literal(bound), zeros.clone()]));
    }
    if greater {
        after_point.push(departures(
            bound,
            |_, digit| digit_range(digit + 1, b'9'),
            |_| digit().star(),
        ));
        after_point.push(Expr::seq([Expr::literal(bound), zeros, positive()]));
    }
    Expr::seq([point, Expr::choice(after_point)])
        .repeat(u32::from(!less || bound.is_empty()), Some(1))
}
