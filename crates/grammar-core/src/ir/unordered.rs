//! Separated lists whose members come in a free or partly free order, such as an object's keys.
//!
//! Written as rules they would need one for each subset of the members, so they stay a small
//! state machine that the matcher runs and printers expand.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Expr;
use super::bits::Bits;

/// Members with a separator between them. Neither may match the empty text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unordered {
    pub members: Vec<Expr>,
    pub separator: Expr,
    pub schedule: Arc<Schedule>,
    /// A printer that would need more states than this keeps the members in their order instead.
    /// `None` where that would lose values.
    pub max_printed_states: Option<u32>,
}

/// What a [`Schedule`] knows of one member. In an object, each declared key is a member, and a set
/// of undeclared keys is one `repeatable` member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Member {
    pub required: bool,
    pub repeatable: bool,
}

/// Which sequences of members are allowed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    members: Vec<Member>,
    /// For each member, those that may not come after it; empty when there are no orders.
    closes: Vec<Bits>,
    repeatable: Bits,
    waits: Waits,
    /// In order of `member`.
    needs: Vec<Need>,
    min: u32,
    max: Option<u32>,
}

/// For each member, the required ones that must come before it. They have no cycle.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Waits {
    /// Empty if no member waits.
    pub usual: Vec<Vec<usize>>,
    /// The members that tell a union's branches apart.
    pub tags: Vec<usize>,
    /// What holds instead of `usual` until one of `tags` has come. Empty if that is the same.
    pub before_tag: Vec<Vec<usize>>,
}

/// A member that may come only together with others, as under `dependentRequired`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Need {
    member: usize,
    /// The members that it needs, and all that those need in turn.
    others: Bits,
}

/// How far a list has come. Every `Progress` that a [`Schedule`] returns can be completed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Progress {
    /// Members that may still come. Each member that one of them needs has come, or is open too.
    open: Bits,
    /// Required or needed members that have not come.
    owed: Bits,
    /// How many more members must come to reach the minimum.
    missing: u32,
    /// How many more members the maximum allows.
    room: Option<u32>,
}

impl Schedule {
    /// Each of `orders` lists members that, where present, come in that order. Together they must
    /// have no cycle. Every occurrence counts towards `min` and `max`.
    pub fn new(members: Vec<Member>, orders: &[Vec<usize>], min: u32, max: Option<u32>) -> Self {
        let none = Bits::from_fn(members.len(), |_| false);
        let mut closes = vec![none.clone(); if orders.is_empty() { 0 } else { members.len() }];
        for order in orders {
            let mut earlier = none.clone();
            for &member in order {
                closes[member].add_all(&earlier);
                earlier.insert(member);
            }
        }
        let repeatable = Bits::from_fn(members.len(), |member| members[member].repeatable);
        Self { members, closes, repeatable, waits: Waits::default(), needs: Vec::new(), min, max }
    }

    pub fn with_waits(self, waits: Waits) -> Self {
        Self { waits, ..self }
    }

    /// The same members in one order: as they are listed, but that the repeatable ones may be mixed.
    pub fn in_listed_order(&self) -> Self {
        let (others, listed): (Vec<usize>, Vec<usize>) =
            (0..self.members.len()).partition(|&member| self.repeatable.has(member));
        let mut orders: Vec<_> = others
            .iter()
            .map(|&one| {
                let (before, after) = listed.split_at(listed.partition_point(|&other| other < one));
                [before, &[one], after].concat()
            })
            .collect();
        orders.push(listed);
        let schedule = Self::new(self.members.clone(), &orders, self.min, self.max);
        Self { needs: self.needs.clone(), ..schedule }
    }

    /// Lets each key of `needs` come only if the members that it maps to come too, before or after
    /// it. None of them may be repeatable, and the list may have no count beyond "at least one".
    pub fn with_needs(mut self, needs: &BTreeMap<usize, Vec<usize>>) -> Self {
        debug_assert!(needs.is_empty() || (self.min <= 1 && self.max.is_none()));
        let none = Bits::from_fn(self.members.len(), |_| false);
        for (member, others) in needs {
            let mut bits = none.clone();
            others.iter().for_each(|&other| bits.insert(other));
            self.needs.push(Need { member: *member, others: bits });
        }
        // Warshall's transitive closure.
        for index in 0..self.needs.len() {
            let Need { member: through, others: further } = self.needs[index].clone();
            let reaching = self.needs.iter_mut().filter(|need| need.others.has(through));
            reaching.for_each(|need| need.others.add_all(&further));
        }
        self
    }

    /// The progress of an empty list that uses only `usable` members, if it can be completed.
    pub fn start(&self, usable: impl Fn(usize) -> bool) -> Option<Progress> {
        let len = self.members.len();
        let mut progress = Progress {
            open: Bits::from_fn(len, |_| true),
            owed: Bits::from_fn(len, |member| self.members[member].required),
            missing: self.min,
            room: self.max,
        };
        for need in self.needs.iter().filter(|need| self.members[need.member].required) {
            progress.owed.add_all(&need.others);
        }
        self.rule_out(&mut progress, &Bits::from_fn(len, |member| !usable(member)));
        self.is_viable(&progress).then_some(progress)
    }

    /// Closes the members in `closed`. If one of them never came, so are the members that need it.
    fn rule_out(&self, progress: &mut Progress, closed: &Bits) {
        if !self.needs.is_empty() {
            let missed = closed.shared(&progress.open);
            for need in self.needs.iter().filter(|need| need.others.count_shared(&missed) > 0) {
                progress.open.remove(need.member);
            }
        }
        progress.open.remove_all(closed);
    }

    /// The open members that `member` needs.
    fn unmet(&self, progress: &Progress, member: usize) -> Option<Bits> {
        let index = self.needs.binary_search_by_key(&member, |need| need.member).ok()?;
        Some(self.needs[index].others.shared(&progress.open))
    }

    /// Whether no member limits the place or the presence of another.
    pub fn is_free(&self) -> bool {
        self.closes.is_empty() && self.needs.is_empty() && self.waits.usual.is_empty()
    }

    /// Whether every list has the member, exactly once.
    pub fn has_once(&self, member: usize) -> bool {
        self.members[member] == Member { required: true, repeatable: false }
    }

    fn is_waiting(&self, progress: &Progress, member: usize) -> bool {
        let Waits { usual, tags, before_tag } = &self.waits;
        let is_early = !before_tag.is_empty() && tags.iter().all(|&tag| progress.open.has(tag));
        let awaited = if is_early { before_tag } else { usual }.get(member);
        awaited.is_some_and(|all| all.iter().any(|&one| progress.owed.has(one)))
    }

    /// Whether the list can still be completed.
    fn is_viable(&self, progress: &Progress) -> bool {
        let (Progress { open, missing, room, .. }, owed) = (progress, progress.owed.count());
        progress.owed.count_shared(open) == owed
            && (open.count() >= *missing || open.count_shared(&self.repeatable) > 0)
            && room.is_none_or(|room| owed.max(*missing) <= room)
    }

    /// The members that may come next.
    pub fn allowed<'a>(&'a self, progress: &'a Progress) -> impl Iterator<Item = usize> + 'a {
        let is_full = progress.room == Some(progress.owed.count());
        let is_uncounted = progress.missing == 0 && progress.room.is_none();
        progress.open.iter().filter(move |&member| {
            if self.closes.is_empty() && self.needs.is_empty() {
                (!is_full || progress.owed.has(member)) && !self.is_waiting(progress, member)
            } else if is_uncounted && self.needs.is_empty() {
                self.closes[member].count_shared(&progress.owed) == 0
            } else {
                self.step(progress, member).is_some()
            }
        })
    }

    /// The progress after `member`, if it may come next.
    pub fn step(&self, progress: &Progress, member: usize) -> Option<Progress> {
        if !progress.open.has(member)
            || progress.room == Some(0)
            || self.is_waiting(progress, member)
        {
            return None;
        }
        let mut next = progress.clone();
        next.room = next.room.map(|room| room - 1);
        if let Some(unmet) = self.unmet(progress, member) {
            next.owed.add_all(&unmet);
        }
        next.owed.remove(member);
        next.missing = next.missing.saturating_sub(1);
        if !self.members[member].repeatable {
            next.open.remove(member);
        }
        if let Some(closed) = self.closes.get(member) {
            self.rule_out(&mut next, closed);
        }
        self.is_viable(&next).then_some(next)
    }

    /// The first members by `key` that reach the minimum together with those that are owed, each with
    /// how often it comes.
    fn extras<K: Ord>(&self, progress: &Progress, key: impl Fn(usize) -> K) -> Vec<(usize, u32)> {
        let mut needed = progress.extras_needed();
        if needed == 0 {
            return Vec::new();
        }
        let is_spare = |&member: &usize| !progress.owed.has(member) || self.repeatable.has(member);
        let mut spare: Vec<usize> = progress.open.iter().filter(is_spare).collect();
        if spare.len() > needed as usize {
            spare.select_nth_unstable_by_key(needed as usize, |&member| key(member));
            spare.truncate(needed as usize);
        }
        spare.sort_by_cached_key(|&member| key(member));
        let counted = spare.into_iter().map(|member| {
            let times = if self.repeatable.has(member) { needed } else { needed.min(1) };
            needed -= times;
            (member, times)
        });
        counted.take_while(|&(_, times)| times > 0).collect()
    }

    /// The least cost of completing the list: the sum of `cost` over the members still needed.
    pub fn cheapest(&self, progress: &Progress, cost: impl Fn(usize) -> u64) -> u64 {
        let with_unmet = |member| self.with_unmet(progress, member, &cost);
        let extras = self.extras(progress, with_unmet).into_iter();
        let extras = extras.map(|(member, times)| with_unmet(member).saturating_mul(times.into()));
        progress.owed.iter().map(&cost).chain(extras).fold(0, u64::saturating_add)
    }

    /// The members of a cheapest completion of a list whose schedule [is free](Self::is_free).
    /// `key` orders the members, the cheapest first.
    pub fn cheapest_members<K: Ord>(
        &self,
        progress: &Progress,
        key: impl Fn(usize) -> K,
    ) -> Vec<usize> {
        let extras = self.extras(progress, key).into_iter();
        let extras = extras.flat_map(|(member, times)| std::iter::repeat_n(member, times as usize));
        extras.chain(progress.owed.iter()).collect()
    }

    /// Calls `visit` with each member that may come next, and the least cost of completing the list
    /// after it. Returns the work done, which is linear in the usual cases.
    pub fn cheapest_after_each(
        &self,
        progress: &Progress,
        cost: impl Fn(usize) -> u64,
        mut visit: impl FnMut(usize, u64),
    ) -> usize {
        let mut work = self.members.len();
        if !self.needs.is_empty() || (!self.closes.is_empty() && progress.extras_needed() > 0) {
            for member in self.allowed(progress) {
                let next = self.step(progress, member);
                visit(member, next.map_or(u64::MAX, |next| self.cheapest(&next, &cost)));
                work += self.members.len() / 8;
            }
            return work;
        }
        let total = self.cheapest(progress, &cost);
        let costliest_extra =
            self.extras(progress, &cost).last().map_or(0, |&(last, _)| cost(last));
        for member in self.allowed(progress) {
            let is_owed = progress.owed.has(member);
            let saved = if is_owed { cost(member) } else { cost(member).min(costliest_extra) };
            visit(member, total - saved);
        }
        work
    }

    /// The cost of `member` and of the open members that it needs.
    fn with_unmet(&self, progress: &Progress, member: usize, cost: impl Fn(usize) -> u64) -> u64 {
        let unmet = self.unmet(progress, member);
        let others = unmet.iter().flat_map(Bits::iter).filter(|&other| other != member);
        others.map(&cost).fold(cost(member), u64::saturating_add)
    }
}

impl Progress {
    /// Whether the list may end here.
    pub fn is_complete(&self) -> bool {
        self.missing == 0 && self.owed.count() == 0
    }

    /// The members that must still come.
    pub fn owed(&self) -> impl Iterator<Item = usize> {
        self.owed.iter()
    }

    /// Whether the member may still come.
    pub fn is_open(&self, member: usize) -> bool {
        self.open.has(member)
    }

    /// Heap memory held.
    pub fn heap_bytes(&self) -> usize {
        2 * self.open.heap_bytes()
    }

    /// How many optional members must come to reach the minimum, besides those that are owed.
    fn extras_needed(&self) -> u32 {
        self.missing.saturating_sub(self.owed.count())
    }
}
