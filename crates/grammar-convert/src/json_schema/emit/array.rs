//! Arrays.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Emitter;
use crate::Error;
use crate::ir::{Expr, Member, RuleId, Schedule, Unordered};
use crate::json_schema::decimal::Decimal;
use crate::json_schema::document::ValueId;
use crate::json_schema::formula::{
    ARRAY, BOOLEAN, Contains, Formula, NULL, NUMBER, Node, OBJECT, STRING, Scalar,
};
use crate::json_schema::scalars::Side;
use crate::json_schema::shapes::ArrayShape;

/// `uniqueItems` is exact up to this many possible items, or fewer when they need counters.
const MOST_UNIQUE: usize = 1024;
const MOST_UNIQUE_COUNTED: usize = 8;

impl Emitter<'_> {
    pub(super) fn arrays(&mut self, formula: Formula, out: &mut Vec<Expr>) -> Result<(), Error> {
        for mut shape in self.schema.shapes::<ArrayShape>(formula)? {
            if let Some(keyword) = shape.not_unique {
                let message = "`uniqueItems` is narrowed where it must not hold: arrays that break only it do not match";
                self.schema.warn(keyword, true, message.to_owned());
                continue;
            }
            for index in (0..=shape.prefix.len() as u32).rev() {
                if self.schema.span(shape.item(index))?.some == 0 {
                    shape.max = shape.max.into_iter().chain([index]).min();
                }
            }
            let may_be_empty =
                shape.min == 0 && shape.contains.iter().all(|contains| contains.min == 0);
            let list = match shape.unique.filter(|_| shape.max.is_none_or(|max| max > 1)) {
                Some(keyword) => self.unique_list(shape, keyword)?,
                None if shape.contains.is_empty() => self.plain_list(&shape)?,
                None => self.counted_list(&shape)?,
            };
            out.push(self.bracketed(["[", "]"], list, may_be_empty));
        }
        Ok(())
    }

    fn item(&mut self, formula: Formula) -> Result<Expr, Error> {
        self.value(formula, &[&self.name, "_item"].concat())
    }

    /// This and the other lists have at least one item.
    fn plain_list(&mut self, shape: &ArrayShape) -> Result<Expr, Error> {
        let (min, max) = (shape.min.max(1), shape.max);
        if max.is_some_and(|max| max < min) {
            return Ok(Expr::nothing());
        }
        let listed = (shape.prefix.len() as u32).clamp(1, max.unwrap_or(u32::MAX));
        let mut tail = Expr::empty();
        if max != Some(listed) {
            let more = Expr::seq([self.comma.clone(), self.item(shape.item(listed))?]);
            tail = more.repeat(min.saturating_sub(listed), max.map(|max| max - listed));
        }
        for index in (min..listed).rev() {
            let more = Expr::seq([self.comma.clone(), self.item(shape.item(index))?, tail]);
            tail = self.part("rest", more).optional();
        }
        let mut parts = Vec::new();
        for index in 0..min.min(listed) {
            parts.extend([
                if index == 0 { Expr::empty() } else { self.comma.clone() },
                self.item(shape.item(index))?,
            ]);
        }
        Ok(Expr::seq(parts.into_iter().chain([tail])))
    }

    /// A rule for each index and count of matches that matters.
    fn counted_list(&mut self, shape: &ArrayShape) -> Result<Expr, Error> {
        let last_index = shape.max.unwrap_or(shape.min.max(shape.prefix.len() as u32));
        let start = (0, vec![0; shape.contains.len()]);
        let first = self.part("items", Expr::nothing());
        let mut pending = vec![(start.clone(), RuleId::new(self.rules.len() - 1))];
        let mut states = FxHashMap::from_iter([(start, first.clone())]);
        while let Some(((index, counts), rule)) = pending.pop() {
            let mut alternatives = Vec::new();
            for (item, counts) in self.counted_items(shape, index, counts)? {
                self.schema.spend(200)?;
                let is_met = |(contains, count): (&Contains, &u32)| *count >= contains.min;
                let may_end =
                    index + 1 >= shape.min && shape.contains.iter().zip(&counts).all(is_met);
                let state = (last_index.min(index + 1), counts);
                let next = states.get(&state).cloned().unwrap_or_else(|| {
                    pending.push((state.clone(), RuleId::new(self.rules.len())));
                    states.entry(state).or_insert(self.part("items", Expr::nothing())).clone()
                });
                let tail =
                    Expr::seq([self.comma.clone(), next]).repeat(u32::from(!may_end), Some(1));
                alternatives.push(Expr::seq([self.item(item)?, tail]));
            }
            self.rules[rule.index()].body = Expr::choice(alternatives);
        }
        Ok(first)
    }

    /// The kinds of item at an index, each with the counts after it.
    fn counted_items(
        &mut self,
        shape: &ArrayShape,
        index: u32,
        counts: Vec<u32>,
    ) -> Result<Vec<(Formula, Vec<u32>)>, Error> {
        let mut kinds =
            Vec::from_iter((shape.max != Some(index)).then(|| (shape.item(index), counts)));
        for (which, contains) in
            shape.contains.iter().enumerate().filter(|(_, contains)| index >= contains.from)
        {
            for (item, counts) in std::mem::take(&mut kinds) {
                self.schema.spend(8 + counts.len())?;
                let formulas = &mut self.schema.formulas;
                // Without a maximum, an item that matches need not be counted.
                let others = if contains.max.is_some() {
                    formulas.not(contains.items)
                } else {
                    Formula::TRUE
                };
                let is_counted = counts[which] < contains.max.unwrap_or(contains.min);
                for (part, step) in
                    [(others, 0), (if is_counted { contains.items } else { Formula::FALSE }, 1)]
                {
                    let item = self.schema.formulas.both(item, part);
                    if !self.schema.is_void(item)? {
                        let mut counts = counts.clone();
                        counts[which] += step;
                        kinds.push((item, counts));
                    }
                }
            }
        }
        Ok(kinds)
    }

    /// Items differ when each is from another of some disjoint classes of values.
    fn unique_list(&mut self, mut shape: ArrayShape, keyword: ValueId) -> Result<Expr, Error> {
        self.schema.blamed = keyword;
        let is_uniform = shape.prefix.is_empty() && shape.contains.is_empty();
        let items =
            self.schema.formulas.or((0..=shape.prefix.len() as u32).map(|index| shape.item(index)));
        let classes = match self.few_values(items)? {
            Some(values)
                if values.len() <= if is_uniform { MOST_UNIQUE } else { MOST_UNIQUE_COUNTED } =>
            {
                self.singletons(values)
            }
            _ => {
                let how = if is_uniform {
                    "strings differ in their first letter or digit, and other values in type, except for the integers 0 to 99"
                } else {
                    "items differ in type"
                };
                self.schema.warn(
                    keyword,
                    true,
                    format!(
                        "`uniqueItems` is narrowed, as there are too many possible items: {how}"
                    ),
                );
                self.rough_classes(is_uniform)
            }
        };
        if !is_uniform {
            shape.contains.extend(classes.into_iter().map(|items| Contains {
                from: 0,
                items,
                min: 0,
                max: Some(1),
            }));
            return self.counted_list(&shape);
        }
        let mut members = Vec::new();
        for class in classes {
            let item = self.schema.formulas.both(items, class);
            if !self.schema.is_void(item)? {
                members.push(self.item(item)?);
            }
        }
        let kinds = vec![Member { counted: true, ..Member::default() }; members.len()];
        let schedule = Arc::new(Schedule::new(kinds, &[], shape.min.max(1), shape.max));
        Ok(Expr::Unordered(Arc::new(Unordered {
            members,
            separator: self.comma.clone(),
            schedule,
        })))
    }

    fn singletons(&mut self, values: impl IntoIterator<Item = Scalar>) -> Vec<Formula> {
        values.into_iter().map(|value| self.schema.formulas.one_of_values(vec![value])).collect()
    }

    fn few_values(&mut self, formula: Formula) -> Result<Option<Vec<Scalar>>, Error> {
        if self.schema.span(formula)?.some & (ARRAY | OBJECT) != 0 {
            return Ok(None);
        }
        let mut all = Vec::new();
        for json_type in [NULL, BOOLEAN, STRING, NUMBER] {
            match self.schema.values(formula, json_type, Side::Inner)? {
                Some(values) => all.extend(values),
                None if json_type == NUMBER
                    && let Some(integers) = self.few_integers(formula)? =>
                {
                    all.extend(integers)
                }
                None => return Ok(None),
            }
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
                Node::Compare([false, ..], bound) => low = low.max(bound.truncated()),
                Node::Compare([.., false], bound) => high = high.min(bound.truncated()),
                rule => is_integer |= matches!(rule, Node::Integer { .. }),
            }
        }
        let is_few = is_integer
            && high.saturating_sub(low) < MOST_UNIQUE as i64
            && low > -i64::MAX
            && high < i64::MAX;
        Ok(is_few.then(|| {
            (low..=high).map(|value| Scalar::Number(Decimal::from_integer(value))).collect()
        }))
    }

    fn rough_classes(&mut self, is_fine: bool) -> Vec<Formula> {
        let mut classes = self.singletons([Scalar::Null, Scalar::Bool(true), Scalar::Bool(false)]);
        let mut of_type = |json_type| self.schema.formulas.add(Node::Types(json_type));
        let [arrays, objects, strings, mut numbers] =
            [ARRAY, OBJECT, STRING, NUMBER].map(&mut of_type);
        classes.extend([arrays, objects]);
        if !is_fine {
            return [classes, vec![strings, numbers]].concat();
        }
        let integers = (0..100).map(|value| Scalar::Number(Decimal::from_integer(value)));
        classes.extend(self.singletons(integers));
        for outside in [
            Node::Compare([true, false, false], Decimal::from_integer(0)),
            Node::Compare([false, false, true], Decimal::from_integer(99)),
        ] {
            let outside = self.schema.formulas.add(outside);
            classes.push(self.schema.formulas.both(numbers, outside));
        }
        for inside in [
            Node::Compare([false, true, true], Decimal::from_integer(0)),
            Node::Compare([true, true, false], Decimal::from_integer(99)),
        ] {
            let inside = self.schema.formulas.add(inside);
            numbers = self.schema.formulas.both(numbers, inside);
        }
        let integer = self.schema.formulas.add(Node::Integer { may_have_point: true });
        let fractional = self.schema.formulas.not(integer);
        classes.push(self.schema.formulas.both(numbers, fractional));
        classes.extend(
            self.by_first_char().into_iter().map(|class| self.schema.formulas.both(strings, class)),
        );
        classes
    }
}
