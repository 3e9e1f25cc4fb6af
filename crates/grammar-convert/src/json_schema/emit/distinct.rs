//! Values that must differ from each other, enforced by the grammar alone.
//!
//! A grammar cannot compare two texts. But it can divide the values into *classes* that do not
//! overlap, and take at most one value from each. That is exact when each class is one value, as
//! for a short `enum`. With a class such as "strings that start with `a`" it narrows the schema.
//!
//! JSON arrays use only the exact case, and `unique` has the matcher compare the rest. The other
//! case serves the XML styles, Gemma's style and `minProperties`.

use std::sync::Arc;

use super::Emitter;
use crate::Error;
use crate::ir::{CharSet, Expr, Member, Schedule, Unordered};
use crate::json::ValueId;
use crate::json_schema::decimal::Decimal;
use crate::json_schema::formula::{
    ARRAY, BOOLEAN, Contains, Formula, NULL, NUMBER, Node, OBJECT, Orderings, STRING, Scalar, Types,
};
use crate::json_schema::shapes::ArrayShape;
use crate::json_schema::sides::Side;

/// The most possible items for which the grammar enforces `uniqueItems` exactly.
pub(super) const MAX_UNIQUE: usize = 1024;
/// The same beside a tuple or `contains`, where each item needs a counter of its own.
pub(super) const MAX_UNIQUE_COUNTED: usize = 8;

pub(super) const DISTINCT_STRINGS: &str = "their first letters or digits all differ, or the last decimal digits of their last ones' codes do";

impl Emitter<'_, '_> {
    /// Two ways to divide all strings into classes: by first character, and by last. The second has
    /// only eleven classes, because each stays possible until the string ends and so costs the
    /// matcher a walk over the vocabulary.
    pub(super) fn string_partitions(&mut self) -> [Vec<Formula>; 2] {
        let listed = CharSet::new([('0', '9'), ('A', 'Z'), ('a', 'z')]);
        let codes =
            || listed.ranges().iter().flat_map(|&(low, high)| low..=high).map(|code| (code, code));
        let firsts: Vec<CharSet> = codes().map(|code| CharSet::new([code])).collect();
        let lasts = (0..10)
            .map(|digit| CharSet::new(codes().filter(|code| code.0 % 10 == digit)))
            .collect();
        [(firsts, true), (lasts, false)].map(|(classes, is_first)| {
            let with = |class: CharSet| match is_first {
                true => Expr::seq([Expr::Class(class), Expr::anything()]),
                false => Expr::seq([Expr::anything(), Expr::Class(class)]),
            };
            let languages =
                classes.into_iter().map(with).chain([with(listed.complement()).optional()]);
            languages.map(|language| self.schema.text_formula(language.clone(), language)).collect()
        })
    }

    pub(super) fn unique_list(
        &mut self,
        mut shape: ArrayShape,
        keyword: ValueId,
    ) -> Result<Expr, Error> {
        let is_uniform = shape.prefix.is_empty() && shape.contains.is_empty();
        let items =
            self.schema.formulas.or((0..=shape.prefix.len() as u32).map(|index| shape.item(index)));
        let most = if is_uniform { MAX_UNIQUE } else { MAX_UNIQUE_COUNTED };
        let narrowed =
            "`uniqueItems` is narrowed, as there are too many possible items: they differ in type";
        let classes = match self.few_values(items)? {
            Some(values) if values.len() <= most => self.singletons(values),
            _ if is_uniform => {
                let message = format!(
                    "{narrowed}, or are integers from 0 to 99, or are strings and {DISTINCT_STRINGS}"
                );
                self.schema.warn_of_narrowing(keyword, message);
                let list = self.roughly_unique_list(&shape)?;
                if list.is_nothing() && !self.schema.is_unsatisfiable(items)? {
                    let message = format!(
                        "`uniqueItems` cannot be enforced on at least {} such items",
                        shape.min
                    );
                    return Err(self.schema.place(Error::unsupported(message), keyword));
                }
                return Ok(list);
            }
            _ => {
                self.schema.warn_of_narrowing(keyword, narrowed.to_owned());
                self.type_classes(&[ARRAY, OBJECT, STRING, NUMBER])
            }
        };
        if is_uniform {
            return self.one_from_each(&shape, &classes);
        }
        shape.contains.extend(classes.into_iter().map(|items| Contains {
            from: 0,
            items,
            min: 0,
            max: Some(1),
        }));
        self.counted_list(&shape)
    }

    fn roughly_unique_list(&mut self, shape: &ArrayShape) -> Result<Expr, Error> {
        let mut classes = self.type_classes(&[ARRAY, OBJECT]);
        classes.extend(
            self.singletons((0..100).map(|value| Scalar::Number(Decimal::from_integer(value)))),
        );
        let formulas = &mut self.schema.formulas;
        let [strings, numbers, below, above, integer] = [
            Node::Types(STRING),
            Node::Types(NUMBER),
            Node::Compare(Orderings::LESS, Decimal::from_integer(0)),
            Node::Compare(Orderings::GREATER, Decimal::from_integer(99)),
            Node::Integer { may_have_point: true },
        ]
        .map(|node| formulas.add(node));
        let fractional = formulas.not(integer);
        let unlisted = formulas.or([below, above, fractional]);
        classes.push(formulas.both(numbers, unlisted));

        let has_strings = self.schema.summary(shape.item(0))?.some & STRING != 0;
        let mut lists = Vec::new();
        for partition in self.string_partitions().into_iter().take(1 + usize::from(has_strings)) {
            let of_strings: Vec<Formula> = partition
                .into_iter()
                .map(|class| self.schema.formulas.both(strings, class))
                .collect();
            lists.push(self.one_from_each(shape, &[&classes[..], &of_strings].concat())?);
        }
        Ok(Expr::choice(lists))
    }

    fn one_from_each(&mut self, shape: &ArrayShape, classes: &[Formula]) -> Result<Expr, Error> {
        let mut members = Vec::new();
        for &class in classes {
            let item = self.schema.formulas.both(shape.item(0), class);
            if !self.schema.is_unsatisfiable(item)? {
                members.push(self.item(item)?);
            }
        }
        if members.len() < shape.min as usize {
            return Ok(Expr::nothing());
        }
        let kinds = vec![Member { counted: true, ..Member::default() }; members.len()];
        let schedule = Arc::new(Schedule::new(kinds, &[], shape.min.max(1), shape.max));
        Ok(Expr::Unordered(Arc::new(Unordered {
            members,
            separator: self.comma.clone(),
            schedule,
        })))
    }

    /// A class for each of the types, and for null, true and false.
    fn type_classes(&mut self, types: &[Types]) -> Vec<Formula> {
        let mut classes = self.singletons([Scalar::Null, Scalar::Bool(true), Scalar::Bool(false)]);
        classes.extend(
            types.iter().map(|&json_type| self.schema.formulas.add(Node::Types(json_type))),
        );
        classes
    }

    fn singletons(&mut self, values: impl IntoIterator<Item = Scalar>) -> Vec<Formula> {
        values.into_iter().map(|value| self.schema.formulas.one_of_values(vec![value])).collect()
    }

    /// All the formula's values, if they are scalars that it lists or a short range of integers.
    pub(super) fn few_values(&mut self, formula: Formula) -> Result<Option<Vec<Scalar>>, Error> {
        if self.schema.summary(formula)?.some & (ARRAY | OBJECT) != 0 {
            return Ok(None);
        }
        let mut all = Vec::new();
        for json_type in [NULL, BOOLEAN, STRING, NUMBER] {
            let values = match self.schema.values(formula, json_type, Side::Inner)? {
                None if json_type == NUMBER => self.few_integers(formula)?,
                listed => listed,
            };
            let Some(values) = values else { return Ok(None) };
            all.extend(values);
        }
        Ok(Some(all))
    }

    /// Candidates for the numbers of a formula that says "integer" and gives two near bounds.
    fn few_integers(&mut self, formula: Formula) -> Result<Option<Vec<Scalar>>, Error> {
        let body = self.schema.body(formula)?;
        let Node::And(list) = self.schema.formulas.get(body) else { return Ok(None) };
        let (mut low, mut high, mut is_integer) = (i64::MIN, i64::MAX, false);
        for &one in list.iter() {
            match self.schema.formulas.get(one) {
                Node::Preferred(first, last) => {
                    (low, high) = (low.max(first.truncated()), high.min(last.truncated()))
                }
                Node::Compare(Orderings { less: false, .. }, bound) => {
                    low = low.max(bound.truncated())
                }
                Node::Compare(Orderings { greater: false, .. }, bound) => {
                    high = high.min(bound.truncated())
                }
                rule => is_integer |= matches!(rule, Node::Integer { .. }),
            }
        }
        let is_few = is_integer
            && high.saturating_sub(low) < MAX_UNIQUE as i64
            && low > -i64::MAX
            && high < i64::MAX;
        Ok(is_few.then(|| {
            (low..=high).map(|value| Scalar::Number(Decimal::from_integer(value))).collect()
        }))
    }
}
