//! The shape of an array.

use super::{Shape, outside};
use crate::Error;
use crate::json::ValueId;
use crate::json_schema::Schema;
use crate::json_schema::formula::{ARRAY, ArrayRule, Contains, Formula, Node, Types};

#[derive(Clone, Default)]
pub(in crate::json_schema) struct ArrayShape {
    /// What each of the first items must be.
    pub prefix: Vec<Formula>,
    /// What the items after those must be.
    rest: Option<Formula>,
    pub min: u32,
    pub max: Option<u32>,
    pub contains: Vec<Contains>,
    pub unique: Option<ValueId>,
    pub not_unique: Option<ValueId>,
}

impl ArrayShape {
    pub fn item(&self, index: u32) -> Formula {
        self.prefix.get(index as usize).copied().or(self.rest).unwrap_or(Formula::TRUE)
    }

    /// What the items must be, place by place.
    pub fn kinds(&self) -> impl Iterator<Item = Formula> {
        (0..=self.prefix.len() as u32).map(|index| self.item(index))
    }

    /// Allows no items after those of a tuple, unless some rule asks for them.
    pub fn close_tuple(&mut self) {
        let length = self.prefix.len() as u32;
        if length > 0 && self.min <= length && self.rest.is_none() && self.contains.is_empty() {
            self.max = self.max.into_iter().chain([length]).min();
        }
    }

    fn widen(&mut self, length: u32) {
        let rest = self.item(u32::MAX);
        self.prefix.resize(self.prefix.len().max(length as usize), rest);
    }
}

impl Shape for ArrayShape {
    const TYPE: Types = ARRAY;

    fn add(&mut self, schema: &mut Schema<'_>, rule: &Node) {
        let Node::Array(rule) = rule else { return };
        schema.formulas.fuel.charge(match rule {
            ArrayRule::ItemsFrom(..) => self.prefix.len(),
            ArrayRule::Contains(_) => self.contains.len() / 16,
            _ => 0,
        });
        match *rule {
            ArrayRule::Item(index, item) => {
                self.widen(index + 1);
                self.prefix[index as usize] = schema.formulas.both(self.item(index), item);
            }
            ArrayRule::ItemsFrom(from, items) => {
                self.widen(from);
                self.prefix[from as usize..]
                    .iter_mut()
                    .for_each(|item| *item = schema.formulas.both(*item, items));
                self.rest = Some(schema.formulas.both(self.item(u32::MAX), items));
            }
            ArrayRule::Count(min, max) => {
                (self.min, self.max) = (self.min.max(min), self.max.into_iter().chain(max).min())
            }
            ArrayRule::Contains(Contains { min: 0, max: None, .. }) => {}
            ArrayRule::Contains(Contains { from, items, min: 0, max: Some(0) }) => {
                let others = schema.formulas.not(items);
                self.add(schema, &Node::Array(ArrayRule::ItemsFrom(from, others)));
            }
            ArrayRule::Contains(contains) if self.contains.contains(&contains) => {}
            ArrayRule::Contains(contains) => {
                self.widen(contains.from);
                self.contains.push(contains);
            }
            ArrayRule::Unique(keyword) => self.unique = Some(keyword),
            ArrayRule::NotUnique(keyword) => {
                (self.not_unique, self.min) = (Some(keyword), self.min.max(2))
            }
        }
    }

    fn breaking(schema: &mut Schema<'_>, rule: &Node) -> Formula {
        let Node::Array(rule) = rule else { return Formula::FALSE };
        let formulas = &mut schema.formulas;
        let alternatives: Vec<ArrayRule> = match *rule {
            ArrayRule::Item(index, item) => {
                let rules =
                    [ArrayRule::Count(index + 1, None), ArrayRule::Item(index, formulas.not(item))]
                        .map(|rule| formulas.array(rule));
                return formulas.and(rules);
            }
            ArrayRule::ItemsFrom(from, Formula::FALSE) => vec![ArrayRule::Count(from + 1, None)],
            ArrayRule::ItemsFrom(from, items) => vec![ArrayRule::Contains(Contains {
                from,
                items: formulas.not(items),
                min: 1,
                max: None,
            })],
            ArrayRule::Count(min, max) => {
                outside(min, max).map(|(min, max)| ArrayRule::Count(min, max)).collect()
            }
            ArrayRule::Contains(contains) => outside(contains.min, contains.max)
                .map(|(min, max)| ArrayRule::Contains(Contains { min, max, ..contains }))
                .collect(),
            ArrayRule::Unique(keyword) => vec![ArrayRule::NotUnique(keyword)],
            ArrayRule::NotUnique(keyword) => vec![ArrayRule::Unique(keyword)],
        };
        let alternatives: Vec<Formula> =
            alternatives.into_iter().map(|rule| formulas.array(rule)).collect();
        formulas.or(alternatives)
    }

    fn is_unsatisfiable(&self, schema: &mut Schema<'_>) -> Result<bool, Error> {
        let (max, distinct) = (self.max.unwrap_or(u32::MAX), self.prefix.len() as u32 + 1);
        if self.min > max || (self.unique.is_some() && self.not_unique.is_some()) {
            return Ok(true);
        }
        for index in 0..self.min.min(distinct) {
            if schema.is_unsatisfiable(self.item(index))? {
                return Ok(true);
            }
        }
        for contains in self.contains.iter().filter(|contains| contains.min > 0) {
            let mut can_be_met = false;
            for index in contains.from..max.min(distinct) {
                let counted = schema.formulas.both(self.item(index), contains.items);
                can_be_met = can_be_met || !schema.is_unsatisfiable(counted)?;
            }
            if !can_be_met || contains.max.is_some_and(|most| most < contains.min) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn size(&self) -> usize {
        (1 + self.prefix.len()) * (1 + self.contains.len())
    }
}
