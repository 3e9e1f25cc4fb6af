//! The type that a schema means when it gives none.
//!
//! By the specification, `{"properties": ...}` also allows any number or string, but its author
//! means an object. For generation it is read as one.

use super::Emitter;
use crate::Error;
use crate::json_schema::formula::{ALL, ARRAY, Formula, NUMBER, Node, OBJECT, STRING, Types};

impl Emitter<'_, '_> {
    /// The types of the formula's values that are written.
    pub(super) fn types(&mut self, formula: Formula) -> Result<Types, Error> {
        let some = self.schema.summary(formula)?.some;
        if some != ALL || !self.schema.reader.options.is_for_generation() {
            return Ok(some);
        }
        self.schema.spend(1)?;
        let body = self.schema.body(formula)?;
        Ok(match self.schema.formulas.get(body).clone() {
            Node::Or(list) => list.iter().try_fold(0, |any, &one| Ok(any | self.types(one)?))?,
            Node::And(list) => {
                let all = list.iter().try_fold(ALL, |all, &one| Ok(all & self.types(one)?))?;
                let containers = if all == 0 { ARRAY | OBJECT } else { all };
                // `minLength` beside `minItems` means a string or an array.
                list.iter().try_fold(containers, |types, &one| {
                    Ok(types | (!self.schema.summary(one)?.all & (NUMBER | STRING)))
                })?
            }
            Node::Object(_) => OBJECT,
            Node::Array(_) => ARRAY,
            _ => ALL,
        })
    }
}
