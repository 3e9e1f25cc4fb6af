//! An object's entries as a list, in the order that the options ask for.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;
use grammar_core::ir::{Expr, Member, Schedule, Unordered, Waits};

use super::Emitter;
use super::key_order::{self, Placed, Union};
use super::object::{Entry, Keys};
use crate::Error;
use crate::json_schema::formula::Key;
use crate::json_schema::shapes::ObjectShape;
use crate::reader::{KeyOrder, Setting};

/// Each state in a free order has an item for each key that is left.
const MAX_UNORDERED_KEYS: usize = 4096;
/// The states that a printer spends on a free order: by default enough for five keys, and for twelve
/// if the caller has asked for it.
const PRINTED_STATES: [u32; 2] = [32, 4096];

/// A list that is not empty. Members are numbered in the order in which the schema lists them.
struct List {
    pairs: Vec<Expr>,
    members: Vec<Member>,
    needs: BTreeMap<usize, Vec<usize>>,
    min: u32,
    max: Option<u32>,
    has_witness: bool,
}

impl Emitter<'_, '_> {
    /// The entries with separators between them. It never matches the empty text.
    pub(super) fn members(
        &mut self,
        shape: &ObjectShape,
        entries: &[Entry],
        union: Option<&Union>,
    ) -> Result<Expr, Error> {
        let mut rank: HashMap<Key, usize> = HashMap::default();
        for &(key, _) in shape.orders.iter().flat_map(|order| order.iter()) {
            let next = rank.len();
            rank.entry(key).or_insert(next);
        }
        let mut entries = entries.to_vec();
        entries
            .sort_by_key(|entry| entry.key().and_then(|key| rank.get(&key)).unwrap_or(&usize::MAX));
        let numbered = entries.iter().enumerate();
        let index_of: HashMap<Key, usize> =
            numbered.filter_map(|(index, entry)| Some((entry.key()?, index))).collect();
        let lists = shape.orders.iter().map(|order| {
            order.iter().filter_map(|(key, _)| index_of.get(key).copied()).collect::<Vec<_>>()
        });
        let lists: Vec<Vec<usize>> = lists.filter(|list| !list.is_empty()).collect();
        // Each list is compared with each that shares a key with it.
        let listed: usize = lists.iter().map(Vec::len).sum();
        self.schema.spend(lists.len().saturating_sub(1) * (entries.len() + listed) / 16)?;

        let mut list = List {
            pairs: entries.iter().map(|entry| self.pair(entry)).collect::<Result<_, _>>()?,
            members: entries.iter().map(Entry::as_member).collect(),
            needs: BTreeMap::new(),
            min: shape.min,
            max: shape.max,
            has_witness: entries.iter().any(|entry| matches!(entry.keys, Keys::Witness(_))),
        };
        for (key, others) in &shape.needs {
            let others = others.iter().map(|other| index_of[other]);
            list.needs.entry(index_of[key]).or_default().extend(others);
        }
        match self.key_order(entries.len()) {
            KeyOrder::Listed => self.in_listed_order(list, lists, index_of.len()),
            KeyOrder::Free => self.unordered(list, &[], Waits::default()),
            KeyOrder::AfterRequired => {
                let placed =
                    |entry: &Entry| Placed { key: entry.key(), is_required: entry.is_required };
                let placed: Vec<Placed> = entries.iter().map(placed).collect();
                self.after_required(list, key_order::waits(&placed, lists, union))
            }
        }
    }

    fn key_order(&mut self, keys: usize) -> KeyOrder {
        let options = &self.schema.reader.options;
        if self.is_compared_as_text() {
            return KeyOrder::Listed;
        }
        if keys <= MAX_UNORDERED_KEYS || options.any_order.is_some() {
            return options.key_order();
        }
        let message = format!(
            "an object with more than {MAX_UNORDERED_KEYS} keys is narrowed: they come in the schema's order"
        );
        self.schema.warn_of_narrowing(self.schema.blamed, message);
        KeyOrder::Listed
    }

    /// The required keys that all others wait for, one after another, and then the rest.
    fn after_required(&mut self, mut list: List, mut waits: Waits) -> Result<Expr, Error> {
        // With one list and no tag, each member waits for the last required one ahead of it.
        let mut last_required = None;
        let is_chain =
            list.members.iter().zip(0..).zip(&waits.usual).all(|((member, index), awaited)| {
                let is_next = awaited.first() == last_required.as_ref() && awaited.len() <= 1;
                last_required = Some(index).filter(|_| member.required).or(last_required);
                is_next
            });
        let is_plain = is_chain && waits.before_tag.is_empty() && list.needs.is_empty();
        let leading = list.members.iter().zip(&waits.usual).filter(|_| is_plain);
        let head = leading.take_while(|(member, _)| member.required && !member.repeatable).count();
        if head == 0 || list.max.is_some_and(|max| (max as usize) < head) {
            return self.unordered(list, &[], waits);
        }
        let mut parts = Vec::with_capacity(2 * head);
        for pair in list.pairs.drain(..head) {
            parts.extend([self.comma.clone(), pair]);
        }
        list.members.drain(..head);
        list.min = list.min.saturating_sub(head as u32);
        list.max = list.max.map(|max| max - head as u32);
        let moved = |all: &Vec<usize>| all.iter().filter_map(|one| one.checked_sub(head)).collect();
        waits.usual = waits.usual[head..].iter().map(moved).collect();
        if waits.usual.iter().all(Vec::is_empty) {
            waits.usual.clear();
        }
        let must_go_on = list.min > 0 || list.members.iter().any(|member| member.required);
        let rest = Expr::seq([self.comma.clone(), self.unordered(list, &[], waits)?]);
        parts.push(rest.repeat(must_go_on.into(), Some(1)));
        Ok(Expr::seq(parts.into_iter().skip(1)))
    }

    /// The first `named` members are single keys.
    fn in_listed_order(
        &mut self,
        list: List,
        lists: Vec<Vec<usize>>,
        named: usize,
    ) -> Result<Expr, Error> {
        let mut orders = key_order::reconcile(lists, named);
        if named <= 1 {
            orders = vec![(0..named).collect()];
        }
        let others = named..list.members.len();
        let required = list.members.iter().filter(|member| member.required).count() as u32;
        let needs_no_count = list.min <= required.max(1)
            && list.max.is_none_or(|max| others.is_empty() && max as usize >= named)
            && list.members[named..].iter().all(|member| !member.required);
        let is_plain = needs_no_count && list.needs.is_empty() && !list.has_witness;
        if let Some(order) = orders.iter().find(|order| is_plain && order.len() == named) {
            return Ok(self.ordered(&list, order));
        }
        if self.puts_others_last() {
            self.schema.spend(others.len() * orders.iter().map(Vec::len).sum::<usize>())?;
            let then_other = |other| orders.iter().map(move |order| [order, &[other][..]].concat());
            orders.extend(others.flat_map(then_other).collect::<Vec<_>>());
        }
        self.unordered(list, &orders, Waits::default())
    }

    /// As xgrammar does.
    fn puts_others_last(&self) -> bool {
        self.schema.reader.options.setting == Setting::InTag
    }

    /// The named members in one order, with the others among or after them.
    fn ordered(&mut self, list: &List, order: &[usize]) -> Expr {
        let others = Expr::choice(list.pairs[order.len()..].iter().cloned());
        let mut other = if others.is_nothing() { others } else { self.part("other", others) };
        let mut more_others = Expr::seq([self.comma.clone(), other.clone()]).star();
        // What the list ends with, or is if no named entry comes.
        let mut last = Expr::nothing();
        if self.puts_others_last() {
            last = Expr::seq([other, std::mem::replace(&mut more_others, Expr::empty())]);
            other = Expr::nothing();
        }

        // Built from the last entry back. `first` is the list from the next named entry on, and
        // `is_owed` says whether that has a required key.
        let (mut first, mut is_owed) = (VecDeque::from([last]), false);
        let after = |this: &Self, first: &Expr, is_owed: bool| {
            [
                more_others.clone(),
                Expr::seq([this.comma.clone(), first.clone()]).repeat(is_owed.into(), Some(1)),
            ]
        };
        for &index in order.iter().rev() {
            let (pair, is_required) = (list.pairs[index].clone(), list.members[index].required);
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
            return first;
        }
        let first = self.shared(first);
        Expr::choice([
            first.clone(),
            Expr::seq([other].into_iter().chain(after(self, &first, is_owed))),
        ])
    }

    fn shared(&mut self, list: Expr) -> Expr {
        if list.is_nothing() { list } else { self.part("rest", list) }
    }

    fn unordered(
        &mut self,
        list: List,
        orders: &[Vec<usize>],
        waits: Waits,
    ) -> Result<Expr, Error> {
        let List { mut pairs, members, needs, min, max, has_witness } = list;
        if members.len() > MAX_UNORDERED_KEYS {
            return Err(self.schema.too_complex(&format!(
                "more than {MAX_UNORDERED_KEYS} keys whose order is free or which are counted"
            )));
        }
        if members.iter().zip(&pairs).any(|(member, pair)| member.required && pair.is_nothing()) {
            return Ok(Expr::nothing());
        }
        let min = min.max(1);
        match *members {
            [] => return Ok(Expr::nothing()),
            [Member { repeatable, .. }] => {
                let max = if repeatable { max } else { Some(max.unwrap_or(1).min(1)) };
                let pair = pairs.remove(0);
                return Ok(match max {
                    Some(max) if max < min => Expr::nothing(),
                    Some(1) => pair,
                    _ => {
                        let pair = self.shared(pair);
                        let more = Expr::seq([self.comma.clone(), pair.clone()]);
                        Expr::seq([pair, more.repeat(min - 1, max.map(|max| max - 1))])
                    }
                });
            }
            _ => {}
        }
        self.schema.spend(needs.len().pow(2) * (1 + members.len() / 16))?;
        let max_printed_states = match self.schema.reader.options.any_order {
            _ if has_witness => Some(0),
            Some(false) => None,
            asked => Some(PRINTED_STATES[usize::from(asked.is_some())]),
        };
        let schedule =
            Schedule::new(members, orders, min, max).with_needs(&needs).with_waits(waits);
        Ok(Expr::Unordered(Arc::new(Unordered {
            members: pairs,
            separator: self.comma.clone(),
            schedule: Arc::new(schedule),
            max_printed_states,
        })))
    }
}
