//! The values that `enum` and `const` list.

use crate::Error;
use crate::json::{LONE_SURROGATE, Value, ValueId};
use crate::json_schema::Schema;
use crate::json_schema::formula::{
    ARRAY, ArrayRule, Formula, Key, Node, OBJECT, ObjectRule, Scalar,
};

impl Schema<'_> {
    pub(super) fn constants(&mut self, values: &[ValueId]) -> Result<Formula, Error> {
        let (mut scalars, mut alternatives) = (Vec::new(), Vec::new());
        for &value in values {
            self.spend(4)?;
            match self.documents.get(value) {
                Value::Null => scalars.push(Scalar::Null),
                Value::Bool(value) => scalars.push(Scalar::Bool(value)),
                Value::Number(text) => {
                    let (is_float, number) = (text.contains(['.', 'e', 'E']), self.number(value)?);
                    self.listed_floats.extend(is_float.then(|| number.clone()));
                    scalars.push(Scalar::Number(number));
                }
                Value::String(_) if self.documents.string_has_lone_surrogate(value) => {
                    let keyword = self.keyword_around(value);
                    let message =
                        format!("a string of `{keyword}` is left out: it {LONE_SURROGATE}");
                    self.warn_of_narrowing(value, message);
                }
                Value::String(text) => scalars.push(Scalar::String(text.into())),
                Value::Array => alternatives.push(self.constant_array(value)?),
                Value::Object => alternatives.push(self.constant_object(value)?),
            }
        }
        alternatives.push(self.formulas.one_of_values(scalars));
        Ok(self.formulas.or(alternatives))
    }

    fn constant_array(&mut self, value: ValueId) -> Result<Formula, Error> {
        let items = self.list(value)?;
        let length = items.len() as u32;
        let mut parts = vec![
            self.formulas.add(Node::Types(ARRAY)),
            self.formulas.array(ArrayRule::Count(length, Some(length))),
        ];
        for (index, item) in (0..).zip(items) {
            parts.push(
                self.constants(&[item])
                    .map(|item| self.formulas.array(ArrayRule::Item(index, item)))?,
            );
        }
        Ok(self.formulas.and(parts))
    }

    fn constant_object(&mut self, value: ValueId) -> Result<Formula, Error> {
        let (keys, values): (Vec<Key>, Vec<ValueId>) = self.named(value)?.into_iter().unzip();
        let properties = keys
            .iter()
            .zip(values)
            .map(|(&key, value)| Ok((key, self.constants(&[value])?)))
            .collect::<Result<_, Error>>()?;
        let others = self.formulas.other_keys(keys.iter().copied());
        let rules = [
            ObjectRule::Properties(properties),
            ObjectRule::Required(keys.into()),
            ObjectRule::Each(others, Formula::FALSE),
        ];
        let parts: Vec<Formula> = rules
            .map(Node::Object)
            .into_iter()
            .chain([Node::Types(OBJECT)])
            .map(|node| self.formulas.add(node))
            .collect();
        Ok(self.formulas.and(parts))
    }
}
