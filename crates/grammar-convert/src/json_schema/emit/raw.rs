//! Strings and keys that are written without quotes or escapes, between markers.

use super::Emitter;
use super::markup::Entities;
use crate::ir::{CharSet, Expr};
use crate::json_schema::formula::{Formula, STRING, Scalar};
use crate::json_schema::sides::Side;
use crate::work::text_steps;
use crate::{Error, free_text};

pub(super) const WHITESPACE: &str = " \t\r\n";

impl Emitter<'_, '_> {
    /// The strings of a formula that hold nothing of `self.forbidden`.
    ///
    /// With `is_trimmed`, the parser drops whitespace at both ends, so that must not be what makes
    /// a string valid.
    pub(super) fn raw_strings(
        &mut self,
        formula: Formula,
        is_trimmed: bool,
    ) -> Result<Expr, Error> {
        if let Some(values) = self.schema.values(formula, STRING, Side::Inner)? {
            let texts = values.iter().filter_map(Scalar::as_text).map(|text| self.raw_text(text));
            return Ok(Expr::choice(texts.collect::<Vec<_>>()));
        }
        let language = self.schema.string_language(formula, Side::Inner)?;
        let language = self.schema.unless_empty(formula, STRING, language)?;
        let is_indifferent = !WHITESPACE.chars().any(|space| may_hold(&language, space))
            || matches!(&language, Expr::Repeat { body, min: 0, .. } if matches!(**body, Expr::Class(_)));
        let language = self.without_forbidden(language)?;
        if !is_trimmed || is_indifferent {
            return Ok(language);
        }
        let non_space = Expr::Class(CharSet::of(WHITESPACE).complement());
        let rest = Expr::seq([Expr::anything(), non_space.clone()]).optional();
        let trimmed = Expr::and([language.clone(), Expr::seq([non_space, rest]).optional()]);
        Ok(if self.schema.has_sentence(&trimmed)? { trimmed } else { language })
    }

    /// One listed string or declared key, unless it holds something forbidden.
    pub(super) fn raw_text(&mut self, text: &str) -> Expr {
        if !self.schema.try_to_spend((1 + self.forbidden.len()) * text_steps(text)) {
            return Expr::nothing();
        }
        if !self.forbidden.iter().any(|forbidden| text.contains(forbidden)) {
            return Expr::literal(text);
        }
        self.warn_of_lost(text);
        Expr::nothing()
    }

    pub(super) fn warn_of_lost(&mut self, text: &str) {
        let message =
            format!("{text:?} cannot be written: it holds a closing tag or an excluded text");
        self.schema.warn_of_narrowing(self.schema.blamed, message);
    }

    pub(super) fn without_forbidden(&mut self, language: Expr) -> Result<Expr, Error> {
        self.schema.spend(self.forbidden.iter().map(|text| 4 + text.len() / 8).sum())?;
        let mut firsts = self.forbidden.iter().filter_map(|text| text.chars().next());
        if firsts.any(|first| may_hold(&language, first)) {
            Ok(Expr::and([language, free_text::without(&self.forbidden)]))
        } else {
            Ok(language)
        }
    }

    /// The undeclared keys in `keys`. They may not contain a character of `ends`, which would end
    /// the key.
    pub(super) fn raw_keys(
        &mut self,
        keys: Formula,
        entities: Entities,
        ends: Option<&str>,
    ) -> Result<Expr, Error> {
        let language = self.schema.string_language(keys, Side::Inner)?;
        let style = self.schema.reader.options.style;
        let (chars, rule) = match ends {
            // No model has seen an odd name in these styles, and their parsers may not take one.
            Some(_) if only_excludes(&language) => (identifier(), "is an identifier".to_owned()),
            Some(ends) => {
                let class = Expr::Class(CharSet::of(ends).complement());
                (class.plus(), format!("is not empty and has no character of {ends:?}"))
            }
            None => {
                let class = Expr::Class(CharSet::of("\0").complement());
                (class.plus(), "is not empty and has no NUL".to_owned())
            }
        };
        let message = format!("the style `{style}` is narrowed: an undeclared key {rule}");
        self.schema.warn_of_narrowing(self.schema.blamed, message);
        self.without_forbidden(escaped(&Expr::and([language, chars]), entities))
    }
}

fn identifier() -> Expr {
    let first = CharSet::new([('A', 'Z'), ('_', '_'), ('a', 'z')]);
    let others = first.union(&CharSet::new([('0', '9')]));
    Expr::seq([Expr::Class(first), Expr::Class(others).star()])
}

/// Whether the language only says what a text may not be.
fn only_excludes(language: &Expr) -> bool {
    match language {
        Expr::And(operands) => operands.iter().all(only_excludes),
        _ => language.is_anything() || matches!(language, Expr::Not(_)),
    }
}

/// Whether some sentence may have the character.
fn may_hold(language: &Expr, c: char) -> bool {
    match language {
        Expr::Literal(text) => text.contains(c),
        Expr::Class(set) => set.contains(c),
        Expr::And(operands) => operands.iter().all(|operand| may_hold(operand, c)),
        Expr::Seq(_) | Expr::Choice(_) | Expr::Repeat { .. } | Expr::Simplified(_) => {
            language.children().any(|child| may_hold(child, c))
        }
        _ => true,
    }
}

pub(super) fn escaped_text(text: &str, entities: Entities) -> String {
    entities.iter().fold(text.to_owned(), |text, &(c, entity)| text.replace(c, entity))
}

/// The language's texts, with entities for the characters that have one. The first is `&`'s.
fn escaped(language: &Expr, entities: Entities) -> Expr {
    let each = || language.children().map(|child| escaped(child, entities));
    match language {
        _ if entities.is_empty() => language.clone(),
        Expr::Literal(text) => Expr::literal(&escaped_text(text, entities)),
        Expr::Class(set) => {
            let special = CharSet::new(entities.iter().map(|&(c, _)| (c, c)));
            let held = entities.iter().filter(|&&(c, _)| set.contains(c));
            let plain = Expr::Class(set.intersection(&special.complement()));
            Expr::choice([plain].into_iter().chain(held.map(|(_, entity)| Expr::literal(entity))))
        }
        Expr::Seq(_) => Expr::seq(each()),
        Expr::Choice(_) => Expr::choice(each()),
        Expr::And(_) => Expr::and(each()),
        Expr::Repeat { body, min, max } => escaped(body, entities).repeat(*min, *max),
        Expr::Not(inner) => {
            Expr::and([escaped(inner, entities).complement(), escaped(&Expr::anything(), entities)])
        }
        Expr::Simplified(simplified) => escaped(&simplified.exact, entities),
        _ => language.clone(),
    }
}
