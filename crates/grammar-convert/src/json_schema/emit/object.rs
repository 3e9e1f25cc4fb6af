//! Objects.
//!
//! Each shape becomes one or more *layouts*. A layout is a list of entries, each for one named key
//! or for a set of undeclared keys.
//!
//! A grammar cannot see that an undeclared key comes twice, and a parser keeps only its last value.
//! So a set of undeclared keys counts only once towards `minProperties`. And if some key of the set
//! must have a certain value, that key comes last of them, where no repeat can replace it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::distinct::DISTINCT_STRINGS;
use super::{Emitter, key_order};
use crate::ir::{Expr, Member, Schedule, Unordered};
use crate::json_schema::formula::{Formula, Key, ObjectRule, STRING};
use crate::json_schema::shapes::{MAX_SHAPES, ObjectShape};
use crate::json_schema::sides::Side;
use crate::reader::AnyOrder;
use crate::work::text_steps;
use crate::{Error, Style};

/// A free order keeps a set of keys for each key, so its size is quadratic.
const MAX_UNORDERED_KEYS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Keys {
    One(Key),
    Many(Formula),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Entry {
    keys: Keys,
    value: Formula,
    is_required: bool,
    /// For `Many`, what the last one's value must be as well.
    last_value: Formula,
}

impl Emitter<'_, '_> {
    pub(super) fn objects(&mut self, formula: Formula, out: &mut Vec<Expr>) -> Result<(), Error> {
        let shapes = self.schema.shapes::<ObjectShape>(formula)?;
        // Shapes that differ only in keys which cannot be present have the same layout.
        let mut written = HashSet::default();
        for shape in &shapes {
            self.schema.spend(shape.orders.iter().map(|order| order.len()).sum())?;
            let mut layouts = self.layouts(shape)?;
            if shapes.len() == 1 {
                self.warn_of_contradiction(&layouts[0]);
            }
            for rule in &shape.some {
                layouts = self.with_witness(layouts, rule.keys, rule.values)?;
            }
            for entries in layouts {
                let rules = (&shape.orders, &shape.needs, shape.min, shape.max);
                if shapes.len() > 1 && !written.insert((entries.clone(), rules)) {
                    continue;
                }
                self.schema.spend(40 * entries.len())?;
                out.push(self.object(shape, &entries)?);
            }
        }
        Ok(())
    }

    /// A misspelt name in `required` leaves an object without a sentence, which is hard to find.
    fn warn_of_contradiction(&mut self, entries: &[Entry]) {
        let forbidden =
            entries.iter().find(|entry| entry.is_required && entry.value == Formula::FALSE);
        if let Some(&Entry { keys: Keys::One(key), .. }) = forbidden
            && let Some(keyword) = self.schema.formulas.requirement_of(key)
        {
            let message = format!(
                "`required` names `{}`, which the object may not have",
                self.schema.formulas.name(key)
            );
            self.schema.warn(keyword, message);
        }
    }

    fn layouts(&mut self, shape: &ObjectShape) -> Result<Vec<Vec<Entry>>, Error> {
        let entry = |keys, value, is_required| Entry {
            keys,
            value,
            is_required,
            last_value: Formula::TRUE,
        };
        let (declared, required) =
            shape.slots.values().fold((0, 0), |(declared, required), slot| {
                (
                    declared + u32::from(slot.is_declared || slot.is_required),
                    required + u32::from(slot.is_required),
                )
            });
        let reader = self.schema.reader;
        let is_strict = (reader.strict_objects || reader.closed_objects)
            && !shape.orders.is_empty()
            && shape.min <= declared;
        let cuts: Vec<Formula> = shape.some.iter().map(|rule| rule.keys).collect();
        let invited = if is_strict {
            self.schema.formulas.or(shape.invited.iter().chain(&cuts).copied())
        } else {
            Formula::TRUE
        };

        let mut entries = Vec::with_capacity(shape.slots.len() + 1);
        for (&key, slot) in &shape.slots {
            let value = shape.value(self.schema, key, Side::Inner)?;
            let is_wanted = slot.is_declared || self.schema.has(invited, key, Side::Inner)?;
            if slot.is_required || slot.is_linked || (is_wanted && value != Formula::FALSE) {
                entries.push(entry(Keys::One(key), value, slot.is_required));
            }
        }
        entries.sort_unstable();
        let regions = shape.regions(self.schema, invited, &cuts)?;
        let mut partitions = vec![vec![Formula::TRUE]];
        if shape.min > required + 1 && !regions.is_empty() {
            let count = self.schema.formulas.object(ObjectRule::Count(shape.min, None));
            let keyword = self.schema.formulas.origin(count).unwrap_or(self.schema.blamed);
            let message = format!(
                "`minProperties` is narrowed: undeclared keys count only if {DISTINCT_STRINGS}"
            );
            self.schema.warn_of_narrowing(keyword, message);
            // A rule that some key must exist makes a layout for each class. Then use only the
            // partition with few classes.
            partitions = self
                .string_partitions()
                .into_iter()
                .skip(usize::from(!shape.some.is_empty()))
                .collect();
        }
        let layout = |classes: Vec<Formula>| {
            let parts =
                regions.iter().flat_map(|region| classes.iter().map(move |&class| (region, class)));
            let many = parts.map(|(region, class)| {
                entry(
                    Keys::Many(self.schema.formulas.both(region.keys, class)),
                    region.value,
                    false,
                )
            });
            entries.iter().copied().chain(many).collect()
        };
        Ok(partitions.into_iter().map(layout).collect())
    }

    /// The layouts in which some key in `keys` has a value in `values`. There is one for each entry
    /// that could be that key, the *witness*.
    fn with_witness(
        &mut self,
        layouts: Vec<Vec<Entry>>,
        keys: Formula,
        values: Formula,
    ) -> Result<Vec<Vec<Entry>>, Error> {
        let (other_keys, other_values) =
            (self.schema.formulas.not(keys), self.schema.formulas.not(values));
        let mut all = Vec::new();
        for layout in layouts {
            let mut alternatives = Vec::new();
            for (index, &entry) in layout.iter().enumerate() {
                let is_inside = match entry.keys {
                    Keys::One(key) => self.schema.has(keys, key, Side::Inner)?,
                    Keys::Many(region) => {
                        let outside = self.schema.formulas.both(region, other_keys);
                        self.schema.lacks_scalars(outside, STRING)?
                    }
                };
                let formulas = &mut self.schema.formulas;
                let [fitting, failing] = [values, other_values]
                    .map(|part| formulas.and([entry.value, entry.last_value, part]));
                if !is_inside || self.schema.is_unsatisfiable(fitting)? {
                    continue;
                }
                let always_fits = self.schema.is_unsatisfiable(failing)?;
                if always_fits && entry.is_required {
                    alternatives = vec![layout.clone()];
                    break;
                }
                self.schema.spend(layout.len())?;
                let mut layout = layout.clone();
                layout[index].is_required = true;
                match entry.keys {
                    _ if always_fits => {}
                    Keys::One(_) => layout[index].value = fitting,
                    Keys::Many(_) => layout[index].last_value = fitting,
                }
                alternatives.push(layout);
            }
            all.append(&mut alternatives);
            if all.len() > MAX_SHAPES {
                return Err(self
                    .schema
                    .too_complex(&format!("more than {MAX_SHAPES} alternatives")));
            }
        }
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }

    fn pair(&mut self, keys: Keys, value: Formula) -> Result<Expr, Error> {
        let is_bare = self.schema.reader.style == Style::Gemma;
        let (key, name) = match keys {
            Keys::One(key) => {
                let name = self.schema.formulas.name(key).clone();
                self.schema.spend(text_steps(&name))?;
                let key = match self.markup {
                    Some(markup) => self.parameter_name(markup, &name),
                    None if is_bare => self.raw_text(&name),
                    None => self.json_text(&name),
                };
                (key, name)
            }
            Keys::Many(keys) => {
                let keys = match self.markup {
                    Some(markup) => self.parameter_names(markup, keys)?,
                    None if is_bare => self.raw_keys(keys, &[], Some(":,{}[] \t\r\n"))?,
                    None => self.scalars(keys, STRING)?,
                };
                (keys, [&self.name, "_value"].concat().into())
            }
        };
        let value = self.value(value, &name)?;
        Ok(match self.markup {
            Some(markup) => self.parameter(markup, key, value),
            None => Expr::seq([key, self.colon.clone(), value]),
        })
    }

    fn object(&mut self, shape: &ObjectShape, entries: &[Entry]) -> Result<Expr, Error> {
        let named = entries.partition_point(|entry| matches!(entry.keys, Keys::One(_)));
        let index_of: HashMap<Keys, usize> =
            entries[..named].iter().enumerate().map(|(index, entry)| (entry.keys, index)).collect();
        let is_order_free = match self.schema.reader.any_order {
            AnyOrder::Never => false,
            AnyOrder::WhereOpen => named < entries.len() && entries.len() <= MAX_UNORDERED_KEYS,
            AnyOrder::Always => true,
        };
        let declared = shape.orders.iter().filter(|_| !is_order_free);
        let orders = declared.map(|order| {
            order.iter().filter_map(|&(key, _)| index_of.get(&Keys::One(key)).copied()).collect()
        });
        // Each list is compared with each that shares a key with it.
        let (lists, keys) = (shape.orders.len(), shape.orders.iter().map(|order| order.len()));
        self.schema.spend(lists.saturating_sub(1) * (named + keys.sum::<usize>()) / 16)?;
        let mut orders = key_order::reconcile(orders.collect(), named);
        if named <= 1 {
            orders = vec![(0..named).collect()];
        }

        let mut needs: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let member = |key: &Key| index_of[&Keys::One(*key)];
        for (key, others) in &shape.needs {
            needs.entry(member(key)).or_default().extend(others.iter().map(member));
        }

        let required = entries.iter().filter(|entry| entry.is_required).count() as u32;
        let may_be_empty = required == 0 && shape.min == 0;
        let needs_no_count = shape.min <= required.max(1)
            && shape.max.is_none_or(|max| named == entries.len() && max as usize >= named)
            && entries[named..].iter().all(|entry| !entry.is_required);
        let list = match orders.iter().find(|order| order.len() == named) {
            Some(order) if needs_no_count && needs.is_empty() => {
                self.ordered_list(entries, order)?
            }
            _ => {
                if self.puts_others_last() {
                    let others = named..entries.len();
                    self.schema.spend(others.len() * orders.iter().map(Vec::len).sum::<usize>())?;
                    let then_other =
                        |other| orders.iter().map(move |order| [order, &[other][..]].concat());
                    orders.extend(others.flat_map(then_other).collect::<Vec<_>>());
                }
                self.unordered_list(shape, entries, orders, &needs)?
            }
        };
        Ok(self.bracketed(["{", "}"].map(Expr::literal), list, may_be_empty))
    }

    fn puts_others_last(&self) -> bool {
        self.schema.reader.is_in_tag && self.schema.reader.any_order == AnyOrder::Never
    }

    /// The named entries in one order, with the others among or after them. Never empty.
    fn ordered_list(&mut self, entries: &[Entry], order: &[usize]) -> Result<Expr, Error> {
        let others: Vec<Expr> = entries[order.len()..]
            .iter()
            .map(|entry| self.pair(entry.keys, entry.value))
            .collect::<Result<_, _>>()?;
        let mut other = if others.is_empty() {
            Expr::nothing()
        } else {
            self.part("other", Expr::choice(others))
        };
        let mut more_others = Expr::seq([self.comma.clone(), other.clone()]).star();
        // What the list ends with, or is if no named entry comes.
        let mut last = Expr::nothing();
        if self.puts_others_last() {
            last = Expr::seq([other, std::mem::replace(&mut more_others, Expr::empty())]);
            other = Expr::nothing();
        }
        let pairs: Vec<Expr> = order
            .iter()
            .map(|&index| self.pair(entries[index].keys, entries[index].value))
            .collect::<Result<_, _>>()?;

        // Built from the last entry back. `first` is the list from the next named entry on, and
        // `is_owed` says whether that has a required key.
        let (mut first, mut is_owed) = (VecDeque::from([last]), false);
        let after = |this: &Self, first: &Expr, is_owed: bool| {
            [
                more_others.clone(),
                Expr::seq([this.comma.clone(), first.clone()]).repeat(is_owed.into(), Some(1)),
            ]
        };
        for (pair, &index) in pairs.into_iter().zip(order).rev() {
            let is_required = entries[index].is_required;
            if is_required && is_owed {
                [self.comma.clone(), more_others.clone(), pair]
                    .into_iter()
                    .for_each(|part| first.push_front(part));
                continue;
            }
            let rest = self.shared(Expr::seq(first.drain(..)));
            let own = [pair].into_iter().chain(after(self, &rest, is_owed));
            if is_required {
                first.extend(own);
            } else {
                first.push_back(Expr::choice([Expr::seq(own), rest]));
            }
            is_owed |= is_required;
        }
        let first = Expr::seq(first);
        if other.is_nothing() {
            return Ok(first);
        }
        let first = self.shared(first);
        Ok(Expr::choice([
            first.clone(),
            Expr::seq([other].into_iter().chain(after(self, &first, is_owed))),
        ]))
    }

    fn shared(&mut self, list: Expr) -> Expr {
        if list.is_nothing() { list } else { self.part("rest", list) }
    }

    fn unordered_list(
        &mut self,
        shape: &ObjectShape,
        entries: &[Entry],
        mut orders: Vec<Vec<usize>>,
        needs: &BTreeMap<usize, Vec<usize>>,
    ) -> Result<Expr, Error> {
        if entries.len() > MAX_UNORDERED_KEYS {
            return Err(self.schema.too_complex(&format!(
                "more than {MAX_UNORDERED_KEYS} keys whose order is free or which are counted"
            )));
        }
        let (mut members, mut kinds, mut last_members) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            let is_whole = entry.last_value == Formula::TRUE;
            if !is_whole {
                let message = "a negated rule on undeclared keys is narrowed: a key that breaks it comes after the others of its kind";
                self.schema.warn_of_narrowing(self.schema.blamed, message.to_owned());
                orders.push(vec![members.len(), entries.len() + last_members.len()]);
                last_members.push(self.pair(entry.keys, entry.last_value)?);
            }
            members.push(self.pair(entry.keys, entry.value)?);
            let repeatable = matches!(entry.keys, Keys::Many(_));
            kinds.push(Member {
                required: entry.is_required && is_whole,
                repeatable,
                counted: is_whole,
            });
        }
        members.append(&mut last_members);
        kinds.resize(members.len(), Member { required: true, repeatable: true, counted: true });
        let min = shape.min.max(u32::from(kinds.iter().all(|kind| !kind.required)));
        self.schema.spend(needs.len().pow(2) * (1 + members.len() / 16))?;
        let schedule = Arc::new(Schedule::new(kinds, &orders, min, shape.max).with_needs(needs));
        Ok(Expr::Unordered(Arc::new(Unordered {
            members,
            separator: self.comma.clone(),
            schedule,
        })))
    }
}
