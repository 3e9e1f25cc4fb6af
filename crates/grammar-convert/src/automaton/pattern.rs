//! Regexes as they were written, in whichever syntax.
//!
//! Unlike an [`Expr`], a pattern keeps the order of its choices and its *assertions*: anchors, `\b`
//! and look-around, which test the text at a place without reading it.

use std::rc::Rc;

use grammar_core::ir::{CharSet, Expr, RuleId};
use grammar_core::{Fuel, OutOfFuel};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

/// The work of reading one byte of a regex into a pattern, and of the passes over that.
pub(crate) const BYTE_WORK: usize = 5;
/// The work of looking up a Unicode property.
pub(crate) const PROPERTY_WORK: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pattern {
    Char(char),
    Class(CharSet),
    Seq(Vec<Pattern>),
    Choice(Vec<Pattern>),
    Repeat {
        body: Box<Pattern>,
        min: u32,
        max: Option<u32>,
        lazy: bool,
    },
    /// A condition on the character before this place.
    Behind(Neighbour),
    /// A condition on the character after this place.
    Ahead(Neighbour),
    /// Look-around of other than one character.
    Look {
        direction: Direction,
        negated: bool,
        body: Box<Pattern>,
    },
    /// A Lark terminal within another, and the rule that has its plain language.
    Named(RuleId, Rc<Pattern>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Behind,
    Ahead,
}

/// A condition on the character on one side of a place in a text. `^` is a neighbour with no
/// `chars` and with `edge` set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Neighbour {
    pub chars: CharSet,
    /// Whether the text may begin or end there.
    pub edge: bool,
}

impl Neighbour {
    pub fn one_of(chars: CharSet) -> Self {
        Self { chars, edge: false }
    }

    /// The start or end of the text, or one of `chars`.
    pub fn edge_or(chars: &str) -> Self {
        Self { chars: CharSet::of(chars), edge: true }
    }

    pub fn anything() -> Self {
        Self { chars: CharSet::any(), edge: true }
    }

    pub fn is_anything(&self) -> bool {
        self.edge && self.chars.ranges() == CharSet::ALL
    }

    pub fn and(&self, other: &Self) -> Self {
        Self { chars: self.chars.intersection(&other.chars), edge: self.edge && other.edge }
    }

    pub fn negated(&self) -> Self {
        Self { chars: self.chars.complement(), edge: !self.edge }
    }
}

/// The fewest and the most characters of a match. `u64::MAX` is no bound.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct Width {
    pub min: u64,
    pub max: u64,
}

impl Pattern {
    pub fn seq(parts: Vec<Self>) -> Self {
        <[Self; 1]>::try_from(parts).map_or_else(Self::Seq, |[only]| only)
    }

    pub fn choice(alternatives: Vec<Self>) -> Self {
        <[Self; 1]>::try_from(alternatives).map_or_else(Self::Choice, |[only]| only)
    }

    pub fn class(set: CharSet) -> Self {
        match *set.ranges() {
            [(low, high)] if low == high => {
                char::from_u32(low).map_or(Self::Class(set), Self::Char)
            }
            _ => Self::Class(set),
        }
    }

    /// The look-around that opens with `(` and then `?=`, `?!`, `?<=` or `?<!`.
    pub fn look(opening: &str, body: Self) -> Self {
        let direction = if opening.contains('<') { Direction::Behind } else { Direction::Ahead };
        let negated = opening.ends_with('!');
        let Some(side) = body.single_character().map(Neighbour::one_of) else {
            return Self::Look { direction, negated, body: Box::new(body) };
        };
        let side = if negated { side.negated() } else { side };
        match direction {
            Direction::Behind => Self::Behind(side),
            Direction::Ahead => Self::Ahead(side),
        }
    }

    fn single_character(&self) -> Option<CharSet> {
        match self {
            Self::Char(c) => Some(CharSet::new([(*c, *c)])),
            Self::Class(set) => Some(set.clone()),
            Self::Choice(list) if list.len() <= 64 => {
                let sets: Vec<_> =
                    list.iter().map(Self::single_character).collect::<Option<_>>()?;
                Some(CharSet::new(sets.iter().flat_map(CharSet::ranges).copied()))
            }
            _ => None,
        }
    }

    pub fn width(&self) -> Width {
        match self {
            Self::Char(_) | Self::Class(_) => Width { min: 1, max: 1 },
            Self::Behind(_) | Self::Ahead(_) | Self::Look { .. } => Width::default(),
            Self::Named(_, inner) => inner.width(),
            Self::Seq(parts) => parts.iter().map(Self::width).fold(Width::default(), |a, b| {
                Width { min: a.min.saturating_add(b.min), max: a.max.saturating_add(b.max) }
            }),
            Self::Choice(list) => {
                let either =
                    |a: Width, b: Width| Width { min: a.min.min(b.min), max: a.max.max(b.max) };
                list.iter().map(Self::width).reduce(either).unwrap_or_default()
            }
            Self::Repeat { body, min, max, .. } => {
                let body = body.width();
                Width {
                    min: body.min.saturating_mul((*min).into()),
                    max: body.max.saturating_mul(max.map_or(u64::MAX, u64::from)),
                }
            }
        }
    }

    /// A place that has these two neighbours.
    pub fn between(before: &Neighbour, after: &Neighbour) -> Self {
        Self::Seq(vec![Self::Behind(before.clone()), Self::Ahead(after.clone())])
    }

    /// `\b`, or `\B` when negated.
    pub fn word_boundary(word: CharSet, negated: bool) -> Self {
        let word = Neighbour::one_of(word);
        let other = word.negated();
        let (after_word, after_other) = if negated { (&word, &other) } else { (&other, &word) };
        Self::Choice(vec![Self::between(&word, after_word), Self::between(&other, after_other)])
    }

    /// All that the pattern can match, whatever the order of its choices and the laziness of its
    /// repeats. `None` if it has an assertion outside a `Named` part.
    pub fn plain(&self) -> Option<Expr> {
        self.language(&|| None)
    }

    /// The language if every assertion held.
    pub fn without_assertions(&self) -> Expr {
        self.language(&|| Some(Expr::empty())).unwrap_or_else(Expr::nothing)
    }

    fn language(&self, assertion: &impl Fn() -> Option<Expr>) -> Option<Expr> {
        Some(match self {
            Self::Char(c) => Expr::literal(c.encode_utf8(&mut [0; 4])),
            Self::Class(set) if set.is_empty() => Expr::nothing(),
            Self::Class(set) => Expr::Class(set.clone()),
            Self::Seq(parts) => {
                let (mut exprs, mut text) = (Vec::new(), String::new());
                for part in parts {
                    if let Self::Char(c) = part {
                        text.push(*c);
                        continue;
                    }
                    if !text.is_empty() {
                        exprs.push(Expr::literal(&std::mem::take(&mut text)));
                    }
                    exprs.push(part.language(assertion)?);
                }
                exprs.push(Expr::literal(&text));
                Expr::seq(exprs)
            }
            Self::Choice(list) => {
                let alternatives = list.iter().map(|one| one.language(assertion));
                Expr::choice(alternatives.collect::<Option<Vec<_>>>()?)
            }
            Self::Repeat { body, min, max, .. } => body.language(assertion)?.repeat(*min, *max),
            Self::Named(rule, _) => Expr::Rule(*rule),
            Self::Behind(_) | Self::Ahead(_) | Self::Look { .. } => assertion()?,
        })
    }
}

/// The characters that `regex-syntax`'s translation of a class or a character matches.
pub(crate) fn chars_of(hir: &Hir) -> CharSet {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            CharSet::new(class.iter().map(|range| (range.start(), range.end())))
        }
        HirKind::Class(Class::Bytes(class)) => {
            CharSet::new(class.iter().map(|range| (range.start(), range.end())))
        }
        HirKind::Literal(literal) => CharSet::of(&String::from_utf8_lossy(&literal.0)),
        _ => CharSet::of(""),
    }
}

/// The characters of a class in the `regex` crate's syntax.
pub(crate) fn unicode_class(class: &str) -> Option<CharSet> {
    regex_syntax::parse(class).ok().as_ref().map(chars_of)
}

/// The set with the other cases of its characters, by Unicode's simple folding.
pub(crate) fn fold_case(set: &CharSet, fuel: &Fuel) -> Result<CharSet, OutOfFuel> {
    fuel.spend(folding_steps(set))?;
    let ranges = set.ranges().iter().filter_map(|&(low, high)| {
        Some(ClassUnicodeRange::new(char::from_u32(low)?, char::from_u32(high)?))
    });
    let mut class = ClassUnicode::new(ranges);
    class.case_fold_simple();
    Ok(CharSet::new(class.iter().map(|range| (range.start(), range.end()))))
}

/// The work of [`fold_case`], which looks at every character of the set and sorts the few thousand
/// that have another case.
pub(crate) fn folding_steps(set: &CharSet) -> usize {
    let chars: usize = set.ranges().iter().map(|(low, high)| (high - low + 1) as usize).sum();
    10 + chars.min(3000) + chars / 4
}
