//! Warns of a declared property that no value can satisfy, such as an array with an `enum` of strings.
//! The model would leave it out, and nobody would know why.

use grammar_core::ir::Expr;

use super::Emitter;
use crate::Error;
use crate::json::ValueId;
use crate::json_schema::formula::{ALL, Formula, Node};
use crate::json_schema::shapes::ObjectShape;
use crate::json_schema::sides::Side;

/// A subschema of `properties` or `items`, and the rule for the values that it is left with.
pub(super) struct Declared {
    schema: ValueId,
    values: Expr,
}

impl Emitter<'_, '_> {
    /// Among several shapes, one may rule a key out by design. There only its own schema is judged.
    pub(super) fn note_properties(
        &mut self,
        shape: &ObjectShape,
        is_only: bool,
    ) -> Result<(), Error> {
        for &(key, own) in shape.orders.iter().flat_map(|order| order.iter()) {
            let declared = shape.slots[&key].value;
            if is_only && !self.is_plainly_forbidden(declared)? {
                let value = shape.value(self.schema, key, Side::Inner)?;
                self.note_declared(own, value, &self.schema.formulas.name(key).clone())?;
            } else if declared == own {
                self.note_declared(own, own, &self.schema.formulas.name(key).clone())?;
            }
        }
        Ok(())
    }

    pub(super) fn note_declared(
        &mut self,
        own: Formula,
        value: Formula,
        name: &str,
    ) -> Result<(), Error> {
        if let Node::Schema(schema, _) = *self.schema.formulas.get(own)
            && !self.is_plainly_forbidden(own)?
        {
            let values = self.value(value, name)?;
            self.declared.push(Declared { schema, values });
        }
        Ok(())
    }

    /// Whether it says `false`, `{"not": {}}` or the like.
    fn is_plainly_forbidden(&mut self, formula: Formula) -> Result<bool, Error> {
        if self.schema.summary(formula)?.some != 0 {
            return Ok(false);
        }
        let body = self.schema.body(formula)?;
        Ok(match self.schema.formulas.get(body).clone() {
            Node::And(list) => list
                .iter()
                .try_fold(false, |any, &one| Ok(any || self.is_plainly_forbidden(one)?))?,
            Node::Not(inner) => self.schema.summary(inner)?.all == ALL,
            _ => body == Formula::FALSE,
        })
    }

    /// To be called once every rule has its body.
    pub(super) fn warn_of_impossible(&mut self) -> Result<(), Error> {
        let mut productive = vec![false; self.rules.len()];
        let mut unknown: Vec<usize> = (0..self.rules.len()).collect();
        // A rule may need earlier or later ones, so the passes take turns in direction.
        while !self.declared.is_empty() {
            self.declared.retain(|declared| !has_sentence(&declared.values, &productive));
            self.schema.spend(unknown.len() + self.declared.len() / 4)?;
            let before = unknown.len();
            unknown.reverse();
            unknown.retain(|&rule| {
                productive[rule] = has_sentence(&self.rules[rule].body, &productive);
                !productive[rule]
            });
            if unknown.len() == before {
                break;
            }
        }
        for Declared { schema, .. } in std::mem::take(&mut self.declared) {
            let documents = &self.schema.documents;
            let is_property =
                documents.parent(schema).and_then(|all| documents.key(all)) == Some("properties");
            let message = match documents.key(schema).filter(|_| is_property) {
                Some(name) => {
                    format!("no value can satisfy the property `{name}`, so it is never written")
                }
                None => "no value can satisfy `items`, so the array is always empty".to_owned(),
            };
            self.schema.warn_of_mistake(schema, message);
        }
        Ok(())
    }
}

/// The emitter leaves no string or number without a sentence, so only the structure is looked at.
fn has_sentence(expr: &Expr, productive: &[bool]) -> bool {
    let has = |expr: &Expr| has_sentence(expr, productive);
    match expr {
        Expr::Rule(rule) => productive[rule.index()],
        Expr::Seq(parts) => parts.iter().all(has),
        Expr::Choice(alternatives) => alternatives.iter().any(has),
        Expr::Repeat { body, min, .. } => *min == 0 || has(body),
        Expr::DistinctItem { value, .. } => has(value),
        Expr::Unordered(list) => list.schedule.start(|member| has(&list.members[member])).is_some(),
        _ => true,
    }
}
