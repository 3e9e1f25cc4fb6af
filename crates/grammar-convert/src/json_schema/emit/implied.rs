//! The type that a schema means when it gives none.
//!
//! By the specification, `{"properties": ...}` also allows any number or string, but its author
//! means an object. Inside a structural tag it is read as an object, as xgrammar does.

use super::Emitter;
use crate::Error;
use crate::json_schema::formula::{
    ALL, ARRAY, ArrayRule, Formula, Node, OBJECT, ObjectRule, Types,
};

impl Emitter<'_, '_> {
    /// The types of the formula's values that are written.
    pub(super) fn types(&mut self, formula: Formula) -> Result<Types, Error> {
        let some = self.schema.summary(formula)?.some;
        if some != ALL || !self.schema.reader.is_in_tag {
            return Ok(some);
        }
        self.schema.spend(1)?;
        let body = self.schema.body(formula)?;
        Ok(match self.schema.formulas.get(body).clone() {
            Node::Or(list) => list.iter().try_fold(0, |any, &one| Ok(any | self.types(one)?))?,
            Node::And(list) => {
                let all = list.iter().try_fold(ALL, |all, &one| Ok(all & self.types(one)?))?;
                if all == 0 { ARRAY | OBJECT } else { all }
            }
            Node::Object(
                ObjectRule::Properties(_) | ObjectRule::Each(..) | ObjectRule::Invites(_),
            ) => OBJECT,
            Node::Array(ArrayRule::Item(..) | ArrayRule::ItemsFrom(..)) => ARRAY,
            _ => ALL,
        })
    }
}
