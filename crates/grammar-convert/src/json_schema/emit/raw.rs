//! Strings and keys that are written without quotes or escapes, between markers.

use grammar_core::ir::{CharSet, Expr, text_steps};

use super::Emitter;
use super::forbidden::may_hold;
use crate::Error;
use crate::json_schema::formula::{Formula, STRING, Scalar};
use crate::json_schema::sides::Side;
use crate::style::enclosing;
use crate::style::markup::Entities;

pub(super) const WHITESPACE: &str = " \t\r\n";

impl Emitter<'_, '_> {
    /// The strings of a formula that hold nothing forbidden.
    pub(super) fn raw_strings(&mut self, formula: Formula) -> Result<Expr, Error> {
        if let Some(values) = self.schema.values(formula, STRING, Side::Inner)? {
            let texts = values.iter().filter_map(Scalar::as_text).map(|text| self.raw_text(text));
            return Ok(Expr::choice(texts.collect::<Vec<_>>()));
        }
        let language = self.schema.string_language(formula, Side::Inner)?;
        let language = self.schema.unless_empty(formula, STRING, language)?;
        self.without_forbidden(language)
    }

    /// The texts that are one of `values` once a line break has been taken off each end that has one.
    pub(super) fn within_line_breaks(&self, values: Expr) -> Expr {
        let line_break = || Expr::literal("\n");
        if !may_hold(&values, '\n') {
            return Expr::seq([line_break().optional(), values, line_break().optional()]);
        }
        let survives_trimming = |operand: &Expr| {
            *operand == self.forbidden.free
                || matches!(operand, Expr::Repeat { body, min: 0, .. } if matches!(**body, Expr::Class(_)))
        };
        let is_indifferent = match &values {
            Expr::And(operands) => operands.iter().all(survives_trimming),
            _ => survives_trimming(&values),
        };
        let closed = |values: Expr| {
            if is_indifferent {
                return Expr::seq([values, line_break().optional()]);
            }
            let unended = Expr::seq([Expr::anything(), line_break()]).complement();
            Expr::choice([Expr::seq([values.clone(), line_break()]), Expr::and([values, unended])])
        };
        let unopened = Expr::seq([line_break(), Expr::anything()]).complement();
        Expr::choice([
            Expr::seq([line_break(), closed(values.clone())]),
            closed(Expr::and([values, unopened])),
        ])
    }

    /// A declared key, unless the parser would read another: it strips whitespace, and stops at `ends`.
    pub(super) fn raw_key(&mut self, key: &str, ends: &str) -> Expr {
        if key.trim_matches(enclosing::is_whitespace) == key && !key.contains(|c| ends.contains(c))
        {
            return self.raw_text(key);
        }
        let style = self.schema.reader.options.style;
        let message = format!("the key {key:?} cannot be written in the style `{style}`");
        self.schema.warn_of_narrowing(self.schema.blamed, message);
        Expr::nothing()
    }

    /// One listed string, unless it holds something forbidden.
    fn raw_text(&mut self, text: &str) -> Expr {
        if !self.schema.try_to_spend((1 + self.forbidden.count()) * text_steps(text)) {
            return Expr::nothing();
        }
        if !self.forbidden.has_marker_in(text) && !self.forbidden.has_text_in(text) {
            return Expr::literal(text);
        }
        self.warn_of_lost(text);
        Expr::nothing()
    }

    pub(super) fn warn_of_lost(&mut self, text: &str) {
        let message = format!("{text:?} cannot be written: it holds a marker or an excluded text");
        self.schema.warn_of_narrowing(self.schema.blamed, message);
    }

    fn without_forbidden(&mut self, language: Expr) -> Result<Expr, Error> {
        let forbidden = &self.forbidden;
        self.schema.spend(forbidden.steps())?;
        if forbidden.may_have_marker_in(&language) || forbidden.may_have_text_in(&language) {
            Ok(Expr::and([language, forbidden.free.clone()]))
        } else {
            Ok(language)
        }
    }

    /// The undeclared keys in `keys` that a parser reads as they stand. It would stop at a character of
    /// `ends`, and strip whitespace.
    pub(super) fn raw_keys(
        &mut self,
        keys: Formula,
        entities: Entities,
        ends: &str,
    ) -> Result<Expr, Error> {
        let language = self.schema.string_language(keys, Side::Inner)?;
        let outside = CharSet::of(ends).union(&CharSet::new([('\0', '\u{1f}')]));
        let edge = Expr::Class(outside.union(&enclosing::whitespace()).complement());
        let rest = Expr::seq([Expr::Class(outside.complement()).star(), edge.clone()]);
        let readable = Expr::seq([edge, rest.optional()]);
        self.without_forbidden(escaped(&Expr::and([language, readable]), entities))
    }
}

/// The texts that are one of `values` once all the line breaks have been taken off their ends.
pub(super) fn within_any_line_breaks(values: Expr) -> Expr {
    let (line_break, anything) = (|| Expr::literal("\n"), Expr::anything);
    let wrapped = [Expr::seq([line_break(), anything()]), Expr::seq([anything(), line_break()])];
    let bare = Expr::and([values, Expr::choice(wrapped).complement()]);
    Expr::seq([line_break().star(), bare, line_break().star()])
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
