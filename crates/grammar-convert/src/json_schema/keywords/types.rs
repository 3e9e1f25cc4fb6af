//! The keywords `type` and `nullable`.

use super::Site;
use super::table::Keyword;
use crate::Error;
use crate::json::{Value, ValueId};
use crate::json_schema::Schema;
use crate::json_schema::formula::{
    ALL, ARRAY, BOOLEAN, Formula, NULL, NUMBER, Node, OBJECT, STRING, Types,
};
use crate::json_schema::resources::Draft;

const INTEGER: Types = ALL + 1;

/// The types that a name stands for, and their name in JSON Schema. Python's names are known too.
fn named(name: &str) -> Option<(Types, &'static str)> {
    Some(match name {
        "null" | "none" | "nonetype" => (NULL, "null"),
        "boolean" | "bool" => (BOOLEAN, "boolean"),
        "number" | "float" | "double" => (NUMBER, "number"),
        "integer" | "int" => (INTEGER, "integer"),
        "string" | "str" => (STRING, "string"),
        "array" | "list" | "tuple" | "set" => (ARRAY, "array"),
        "object" | "dict" => (OBJECT, "object"),
        "any" => (ALL, "any type"),
        _ => return None,
    })
}

impl Schema<'_> {
    fn is_nullable(&self, site: Site) -> bool {
        site.draft == Draft::Undeclared && self.sibling_is_true(site, "nullable")
    }

    /// The types that one name, or a list of them, stands for.
    fn listed_types(&mut self, value: ValueId) -> Result<Types, Error> {
        let is_list = self.documents.get(value) == Value::Array;
        let mut types = 0;
        for name in if is_list { self.list(value)? } else { vec![value] } {
            let spelling = match self.documents.get(name) {
                Value::String(text) if text.len() < 16 => text,
                Value::Null => "None",
                _ => "",
            };
            let Some((one, standard)) =
                named(spelling).or_else(|| named(&spelling.to_ascii_lowercase()))
            else {
                return Err(
                    self.malformed(name, "null, boolean, number, integer, string, array or object")
                );
            };
            if spelling != standard {
                self.warn_of_mistake(name, format!("the type `{spelling}` is read as {standard}"));
            }
            types |= one;
        }
        Ok(types)
    }

    pub(super) fn types(&mut self, site: Site, value: ValueId) -> Result<Formula, Error> {
        let types = self.listed_types(value)? | if self.is_nullable(site) { NULL } else { 0 };
        if types & (INTEGER | NUMBER) != INTEGER {
            return Ok(self.formulas.add(Node::Types(types & ALL)));
        }
        let may_have_point = site.draft != Draft::Four && !self.reader.options.has_plain_integers();
        let parts = [Node::Types(types & ALL | NUMBER), Node::Integer { may_have_point }]
            .map(|node| self.formulas.add(node));
        Ok(self.formulas.and(parts))
    }

    /// The types that are allowed whatever the keyword says.
    ///
    /// `nullable` adds `null` to the keywords that can stand in for `type`. And a keyword about objects
    /// or arrays must not imply its own type alone where the schema names others.
    pub(super) fn spared_types(&mut self, site: Site, keyword: Keyword) -> Result<Types, Error> {
        let null = |this: &Self| if this.is_nullable(site) { NULL } else { 0 };
        if matches!(keyword, Keyword::Ref | Keyword::AllOf | Keyword::AnyOf | Keyword::OneOf) {
            return Ok(null(self));
        }
        let Some(own) = keyword.container().filter(|_| self.reader.options.is_for_generation())
        else {
            return Ok(0);
        };
        Ok(match self.sibling(site, "type") {
            None => null(self),
            Some(name) if self.documents.get(name) != Value::Array => 0,
            Some(names) => {
                let types = self.listed_types(names)? | null(self);
                let has_all = (types | if types & INTEGER == 0 { 0 } else { NUMBER }) & ALL == ALL;
                if has_all { ALL & !own } else { 0 }
            }
        })
    }
}
