//! Reads a subschema's keywords when they are first needed, and works out its types.
//!
//! Reading on demand is what lets a schema be recursive: `{"items": {"$ref": "#"}}` is one node
//! that mentions itself.

use super::Schema;
use super::formula::{ALL, ARRAY, Formula, NULL, NUMBER, Node, OBJECT, STRING, TypeSummary, Types};
use super::resources::Scope;
use crate::Error;
use crate::json::ValueId;

impl Schema<'_> {
    /// For a subschema, the formula of its keywords, following `$ref`s. Any other formula is
    /// returned as it is.
    pub(super) fn body(&mut self, mut formula: Formula) -> Result<Formula, Error> {
        // This reads the keywords, and refuses a loop.
        self.summary(formula)?;
        while let Some(body) = self.formulas.entry(formula).body {
            formula = body;
        }
        Ok(formula)
    }

    pub(super) fn summary(&mut self, formula: Formula) -> Result<TypeSummary, Error> {
        if let Some(summary) = self.formulas.entry(formula).summary {
            return Ok(summary);
        }
        let about = |types: Types| TypeSummary { some: ALL, all: ALL & !types };
        let summary = match self.formulas.get(formula).clone() {
            Node::Schema(value, scope) => self.read_subschema(formula, value, scope)?,
            Node::And(list) => {
                list.iter().try_fold(TypeSummary { some: ALL, all: ALL }, |a, &one| {
                    self.summary(one)
                        .map(|b| TypeSummary { some: a.some & b.some, all: a.all & b.all })
                })?
            }
            Node::Or(list) => {
                list.iter().try_fold(TypeSummary { some: 0, all: 0 }, |a, &one| {
                    self.summary(one)
                        .map(|b| TypeSummary { some: a.some | b.some, all: a.all | b.all })
                })?
            }
            Node::Not(inner) => self.summary(inner).map(|summary| TypeSummary {
                some: ALL & !summary.all,
                all: ALL & !summary.some,
            })?,
            Node::Types(types) => TypeSummary { some: types, all: types },
            Node::Enum(values) => {
                let some = values.iter().fold(0, |types, value| types | value.json_type());
                TypeSummary { some, all: some & NULL }
            }
            Node::Compare(..)
            | Node::Preferred(..)
            | Node::Integer { .. }
            | Node::Multiple { .. } => about(NUMBER),
            Node::Length(..) | Node::Text(_) => about(STRING),
            Node::Array(_) => about(ARRAY),
            Node::Object(_) => about(OBJECT),
        };
        self.formulas.entry(formula).summary = Some(summary);
        Ok(summary)
    }

    fn read_subschema(
        &mut self,
        formula: Formula,
        value: ValueId,
        scope: Scope,
    ) -> Result<TypeSummary, Error> {
        if std::mem::replace(&mut self.formulas.entry(formula).is_being_read, true) {
            return Err(self.reference_loop(value));
        }
        self.nested(value, |schema| {
            let body = schema.keywords(value, scope)?;
            schema.formulas.entry(formula).body = Some(body);
            schema.summary(body)
        })
    }

    pub(super) fn reference_loop(&self, schema: ValueId) -> Error {
        self.place(
            Error::invalid("`$ref` makes a loop: this schema applies to a value through itself"),
            schema,
        )
    }

    /// Runs `inner` one level deeper, within the nesting limit. Through `$ref`, even a flat
    /// document can recurse without bound.
    pub(super) fn nested<T>(
        &mut self,
        at: ValueId,
        inner: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.depth >= self.reader.options.max_nesting {
            return Err(self.place(self.reader.too_deep(), at));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }
}
