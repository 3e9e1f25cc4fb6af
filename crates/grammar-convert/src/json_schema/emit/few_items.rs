//! Arrays with `uniqueItems` over a few scalars, enforced by the grammar alone: it takes each of them
//! at most once.

use std::sync::Arc;

use grammar_core::ir::{Expr, Member, Schedule, Unordered};

use super::Emitter;
use crate::Error;
use crate::json_schema::decimal::Decimal;
use crate::json_schema::formula::{
    ARRAY, BOOLEAN, Contains, Formula, NULL, NUMBER, Node, OBJECT, Orderings, STRING, Scalar,
};
use crate::json_schema::shapes::ArrayShape;
use crate::json_schema::sides::Side;

/// The most possible items for which the grammar enforces `uniqueItems`.
const MAX_UNIQUE: usize = 1024;
/// The same beside a tuple or `contains`, where each item needs a counter of its own.
const MAX_UNIQUE_COUNTED: usize = 8;
/// Up to this many values, a grammar that takes each at most once is as quick as the matcher.
const MAX_LISTED_VALUES: usize = 16;

impl Emitter<'_, '_> {
    /// The values of the items, if the grammar is to keep them apart. That can be printed, and it
    /// tells a token budget the true cost of the items that must still come.
    pub(super) fn few_items(&mut self, shape: &ArrayShape) -> Result<Option<Vec<Scalar>>, Error> {
        let most = match shape.prefix.is_empty() && shape.contains.is_empty() {
            true if shape.min > 1 => MAX_UNIQUE,
            true => MAX_LISTED_VALUES,
            false => MAX_UNIQUE_COUNTED,
        };
        let items = self.schema.formulas.or(shape.kinds());
        Ok(self.few_values(items)?.filter(|values| values.len() <= most))
    }

    pub(super) fn unique_list(
        &mut self,
        mut shape: ArrayShape,
        values: Vec<Scalar>,
    ) -> Result<Expr, Error> {
        let singleton = |value| self.schema.formulas.one_of_values(vec![value]);
        let classes: Vec<Formula> = values.into_iter().map(singleton).collect();
        if shape.prefix.is_empty() && shape.contains.is_empty() {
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
        let kinds = vec![Member::default(); members.len()];
        let schedule = Arc::new(Schedule::new(kinds, &[], shape.min.max(1), shape.max));
        Ok(Expr::Unordered(Arc::new(Unordered {
            members,
            separator: self.comma.clone(),
            schedule,
            max_printed_states: None,
        })))
    }

    /// All the formula's values, if they are scalars that it lists or a short range of integers.
    fn few_values(&mut self, formula: Formula) -> Result<Option<Vec<Scalar>>, Error> {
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
