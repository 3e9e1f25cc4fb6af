//! Regexes as they were written: with the order of their choices, and their assertions.

use std::rc::Rc;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use crate::ir::{CharSet, Expr, RuleId};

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
    /// A Lark terminal within another, and the rule that has its plain language.
    Named(RuleId, Rc<Pattern>),
}

/// What may stand next to a place in a text.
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

    pub fn edge_or(chars: &str) -> Self {
        Self { chars: CharSet::of(chars), edge: true }
    }

    pub fn negated(&self) -> Self {
        Self { chars: self.chars.complement(), edge: !self.edge }
    }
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

    /// The language, where order and laziness do not count. `None` if there is an assertion, other
    /// than within a named part.
    pub fn plain(&self) -> Option<Expr> {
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
                    exprs.push(part.plain()?);
                }
                exprs.push(Expr::literal(&text));
                Expr::seq(exprs)
            }
            Self::Choice(list) => {
                Expr::choice(list.iter().map(Self::plain).collect::<Option<Vec<_>>>()?)
            }
            Self::Repeat { body, min, max, .. } => body.plain()?.repeat(*min, *max),
            Self::Named(rule, _) => Expr::Rule(*rule),
            Self::Behind(_) | Self::Ahead(_) => return None,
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
pub(crate) fn fold_case(set: &CharSet) -> CharSet {
    let ranges = set.ranges().iter().filter_map(|&(low, high)| {
        Some(ClassUnicodeRange::new(char::from_u32(low)?, char::from_u32(high)?))
    });
    let mut class = ClassUnicode::new(ranges);
    class.case_fold_simple();
    CharSet::new(class.iter().map(|range| (range.start(), range.end())))
}
