//! The type that a schema means when it gives none.
//!
//! By the specification, `{"properties": ...}` also allows any number or string, but its author
//! means an object. For generation it is read as one.

use super::Emitter;
use crate::Error;
use crate::json_schema::formula::{ARRAY, Formula, NUMBER, Node, OBJECT, STRING, Types};

/// What a formula says of its values' types, outside negations.
#[derive(Clone, Copy, Default)]
pub(super) struct Meant {
    /// The types that it names or has a keyword for: `minLength` beside `minItems` means a string or
    /// an array.
    mentioned: Types,
    /// Whether it means those alone. `minLength` by itself does not.
    is_closed: bool,
}

impl Emitter<'_, '_> {
    /// The types of the formula's values that are written.
    pub(super) fn types(&mut self, formula: Formula) -> Result<Types, Error> {
        let some = self.schema.summary(formula)?.some;
        if some.count_ones() < 2 || !self.schema.reader.options.is_for_generation() {
            return Ok(some);
        }
        let Meant { mentioned, is_closed } = self.meant(formula)?;
        Ok(if is_closed && some & mentioned != 0 { some & mentioned } else { some })
    }

    fn meant(&mut self, formula: Formula) -> Result<Meant, Error> {
        if let Some(&known) = self.meant.get(&formula) {
            return Ok(known);
        }
        self.schema.spend(1)?;
        let (some, body) = (self.schema.summary(formula)?.some, self.schema.body(formula)?);
        let closed = |mentioned| Meant { mentioned, is_closed: true };
        let open = |mentioned| Meant { mentioned, is_closed: false };
        let node = self.schema.formulas.get(body).clone();
        let meant = match &node {
            _ if body == Formula::TRUE => open(0),
            _ if some == 0 => closed(0),
            Node::And(list) | Node::Or(list) => {
                let (mut mentioned, mut closed_parts) = (0, 0);
                for &part in list.iter() {
                    let part = self.meant(part)?;
                    mentioned |= part.mentioned;
                    closed_parts += usize::from(part.is_closed);
                }
                let needed = if matches!(node, Node::And(_)) { 1 } else { list.len() };
                Meant { mentioned: mentioned & some, is_closed: closed_parts >= needed }
            }
            Node::Not(_) | Node::Schema(..) => open(0),
            Node::Types(_) | Node::Enum(_) => closed(some),
            Node::Object(_) => closed(OBJECT),
            Node::Array(_) => closed(ARRAY),
            Node::Length(..) | Node::Text(_) => open(STRING),
            Node::Compare(..)
            | Node::Preferred(..)
            | Node::Integer { .. }
            | Node::Multiple { .. } => open(NUMBER),
        };
        self.meant.insert(formula, meant);
        Ok(meant)
    }
}
