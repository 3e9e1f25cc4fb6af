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
}

/// What a [`Schedule`] knows of one member. In an object, each declared key is a member, and a set
/// of undeclared keys is one `repeatable` member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Member {
    pub required: bool,
    pub repeatable: bool,
    /// Whether its first occurrence counts towards the minimum. Repeats never do: they may be the
    /// same key again.
    pub counted: bool,
}

/// Which sequences of members are allowed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    members: Vec<Member>,
    /// For each member, those that may not come after it; empty when there are no orders.
    closes: Vec<Bits>,
    /// In order of `member`.
    needs: Vec<Need>,
    min: u32,
    max: Option<u32>,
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
    /// Open members that would count towards the minimum; empty once that is reached.
    fresh: Bits,
    /// How many more members must count to reach the minimum.
    missing: u32,
    /// How many more members the maximum allows.
    room: Option<u32>,
}

impl Schedule {
    /// Each of `orders` lists members that, where present, come in that order. Together they must
    /// have no cycle. Every occurrence counts towards `max`.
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
        Self { members, closes, needs: Vec::new(), min, max }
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
            fresh: Bits::from_fn(len, |member| self.min > 0 && self.members[member].counted),
            missing: self.min,
            room: self.max,
        };
        for need in self.needs.iter().filter(|need| self.members[need.member].required) {
            progress.owed.add_all(&need.others);
        }
        self.rule_out(&mut progress, &Bits::from_fn(len, |member| !usable(member)));
        progress.is_viable().then_some(progress)
    }

    /// Closes the members in `closed`. If one of them never came, so are the members that need it.
    fn rule_out(&self, progress: &mut Progress, closed: &Bits) {
        if !self.needs.is_empty() {
            let missed = closed.shared(&progress.open);
            for need in self.needs.iter().filter(|need| need.others.count_shared(&missed) > 0) {
                progress.open.remove(need.member);
                progress.fresh.remove(need.member);
            }
        }
        progress.open.remove_all(closed);
        progress.fresh.remove_all(closed);
    }

    /// The open members that `member` needs.
    fn unmet(&self, progress: &Progress, member: usize) -> Option<Bits> {
        let index = self.needs.binary_search_by_key(&member, |need| need.member).ok()?;
        Some(self.needs[index].others.shared(&progress.open))
    }

    /// Whether no member limits the place or the presence of another.
    pub fn is_free(&self) -> bool {
        self.closes.is_empty() && self.needs.is_empty()
    }

    /// The members that may come next.
    pub fn allowed<'a>(&'a self, progress: &'a Progress) -> impl Iterator<Item = usize> + 'a {
        let extras = progress.extras_needed();
        let is_full = progress.room == Some(progress.owed.count() + extras);
        let is_uncounted = progress.missing == 0 && progress.room.is_none();
        progress.open.iter().filter(move |&member| {
            if self.is_free() {
                !is_full || progress.owed.has(member) || (extras > 0 && progress.fresh.has(member))
            } else if is_uncounted && self.needs.is_empty() {
                self.closes[member].count_shared(&progress.owed) == 0
            } else {
                self.step(progress, member).is_some()
            }
        })
    }

    /// The progress after `member`, if it may come next.
    pub fn step(&self, progress: &Progress, member: usize) -> Option<Progress> {
        if !progress.open.has(member) || progress.room == Some(0) {
            return None;
        }
        let mut next = progress.clone();
        next.room = next.room.map(|room| room - 1);
        if let Some(unmet) = self.unmet(progress, member) {
            next.owed.add_all(&unmet);
        }
        next.owed.remove(member);
        next.missing -= u32::from(next.fresh.has(member));
        next.fresh.remove(member);
        if next.missing == 0 {
            next.fresh.clear();
        }
        if !self.members[member].repeatable {
            next.open.remove(member);
        }
        if let Some(closed) = self.closes.get(member) {
            self.rule_out(&mut next, closed);
        }
        next.is_viable().then_some(next)
    }

    /// The least cost of completing the list: the sum of `cost` over the members still needed.
    pub fn cheapest(&self, progress: &Progress, cost: impl Fn(usize) -> u64) -> u64 {
        let mut extras = Vec::new();
        if let needed @ 1.. = progress.extras_needed() as usize {
            let optional = progress.fresh.iter().filter(|&member| !progress.owed.has(member));
            extras.extend(optional.map(|member| self.with_unmet(progress, member, &cost)));
            extras.select_nth_unstable(needed - 1);
            extras.truncate(needed);
        }
        progress.owed.iter().map(&cost).chain(extras).fold(0, u64::saturating_add)
    }

    /// The members of a cheapest completion of a list whose schedule [is free](Self::is_free).
    /// `key` orders the members, the cheapest first.
    pub fn cheapest_members<K: Ord>(
        &self,
        progress: &Progress,
        key: impl Fn(usize) -> K,
    ) -> Vec<usize> {
        let mut members = Vec::new();
        if let needed @ 1.. = progress.extras_needed() as usize {
            members.extend(progress.fresh.iter().filter(|&member| !progress.owed.has(member)));
            members.select_nth_unstable_by_key(needed - 1, |&member| key(member));
            members.truncate(needed);
        }
        members.extend(progress.owed.iter());
        members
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
        let chosen = self.cheapest_members(progress, &cost);
        let total = chosen.iter().map(|&member| cost(member)).fold(0, u64::saturating_add);
        let extras = chosen.iter().filter(|&&member| !progress.owed.has(member));
        let costliest_extra = extras.map(|&member| cost(member)).max().unwrap_or(0);
        for member in self.allowed(progress) {
            let saved = match (progress.owed.has(member), progress.fresh.has(member)) {
                (true, _) => cost(member),
                (false, true) => cost(member).min(costliest_extra),
                (false, false) => 0,
            };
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

    /// Heap memory held.
    pub fn heap_bytes(&self) -> usize {
        3 * self.open.heap_bytes()
    }

    /// How many optional members must come to reach the minimum, besides those that are owed.
    fn extras_needed(&self) -> u32 {
        self.missing.saturating_sub(self.owed.count_shared(&self.fresh))
    }

    /// Whether the list can still be completed.
    fn is_viable(&self) -> bool {
        let owed = self.owed.count();
        self.owed.count_shared(&self.open) == owed
            && self.fresh.count() >= self.missing
            && self.room.is_none_or(|room| owed + self.extras_needed() <= room)
    }
}
