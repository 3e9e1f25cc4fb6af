//! What a request has noted of its collections: a table from the hashes of items and of their prefixes to
//! the items that have them.
//!
//! Building a mask tries many texts that are never written. What those note goes into *drafts*, which
//! are dropped afterwards. Only the drafts of an accepted token are kept.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::storage::SharedMap;

/// Extends a hash. The random seed comes in with the first one.
#[inline]
pub(super) fn mix(hash: u64, more: impl Into<u64>) -> u64 {
    FixedState::default().hash_one((hash, more.into()))
}

#[derive(Clone, Copy)]
struct Draft {
    key: u64,
    value: u64,
    previous: Option<u32>,
    is_prefix: bool,
}

/// The items that start with one prefix. In `["ab", "c", "ad"]`, the prefix `"a` has 2, and the latest is 3.
#[derive(Clone, Copy, Default)]
pub(super) struct Sharers {
    /// The number of the last one, counting from 1. 0 if there is none.
    pub latest: u32,
    /// An upper bound on how many there are.
    pub count: u32,
}

impl Sharers {
    fn unpack(value: u64) -> Self {
        Self { latest: value as u32, count: (value >> 32) as u32 }
    }

    fn pack(self) -> u64 {
        u64::from(self.count) << 32 | u64::from(self.latest)
    }

    /// Bounds on the items that are among both.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { latest: self.latest.min(other.latest), count: self.count.min(other.count) }
    }

    /// Every item of a collection that has so many.
    pub fn all(items: u32) -> Self {
        Self { latest: items, count: items }
    }
}

/// The drafts of one tried text. Many such texts branch from each other, and share the older drafts.
#[derive(Clone, Copy, Default)]
pub(super) struct Trail {
    last: Option<u32>,
    /// Whether an item has ended in it. Until then, its drafts hold no prefix of an earlier item.
    pub has_items: bool,
}

#[derive(Clone, Default)]
pub(super) struct Notes {
    kept: SharedMap,
    /// Each key that was set, with its value before.
    undo: Vec<(u64, Option<u64>)>,
    /// The version before the first of those.
    oldest: usize,
    drafts: Vec<Draft>,
    /// A text that is only checked needs no masks, and so no prefixes.
    pub skips_prefixes: bool,
}

impl Notes {
    #[inline]
    fn kept(&self, key: u64) -> Option<u64> {
        self.kept.get(key)
    }

    fn drafts(&self, trail: Trail) -> impl Iterator<Item = Draft> {
        let at = |index: Option<u32>| index.map(|index| self.drafts[index as usize]);
        std::iter::successors(at(trail.last), move |draft| at(draft.previous))
    }

    #[inline]
    pub fn get(&self, trail: Trail, key: u64) -> Option<u64> {
        let drafted = self.drafts(trail).find(|draft| draft.key == key);
        drafted.map(|draft| draft.value).or_else(|| self.kept(key))
    }

    #[inline]
    pub fn draft(&mut self, trail: &mut Trail, key: u64, value: u64) {
        let previous = trail.last.replace(self.drafts.len() as u32);
        self.drafts.push(Draft { key, value, previous, is_prefix: false });
    }

    #[inline]
    pub fn sharers(&self, trail: Trail, prefix: u64) -> Sharers {
        let value = if trail.has_items { self.get(trail, prefix) } else { self.kept(prefix) };
        Sharers::unpack(value.unwrap_or(0))
    }

    /// Notes that an item, counting from 1, has a prefix. The sharers are counted when it is kept.
    #[inline]
    pub fn draft_prefix(&mut self, trail: &mut Trail, prefix: u64, item: u32) {
        let (previous, value) =
            (trail.last.replace(self.drafts.len() as u32), Sharers::all(item).pack());
        self.drafts.push(Draft { key: prefix, value, previous, is_prefix: true });
    }

    pub fn draft_count(&self) -> usize {
        self.drafts.len()
    }

    pub fn truncate_drafts(&mut self, count: usize) {
        self.drafts.truncate(count);
    }

    /// Keeps all the drafts, which must be those of one text.
    pub fn keep_drafts(&mut self) {
        for Draft { key, value, is_prefix, .. } in self.drafts.drain(..) {
            let mut before = None;
            let slot = self
                .kept
                .part_for(key)
                .entry(key)
                .and_modify(|old| before = Some(*old))
                .or_default();
            let count = Sharers::unpack(*slot).count.saturating_add(1);
            *slot =
                if is_prefix { Sharers { count, ..Sharers::unpack(value) }.pack() } else { value };
            self.undo.push((key, before));
        }
    }

    /// A number to give to [`Self::go_back`].
    pub fn version(&self) -> usize {
        self.oldest + self.undo.len()
    }

    pub fn go_back(&mut self, version: usize) {
        self.drafts.clear();
        for (key, before) in self.undo.drain(version - self.oldest..).rev() {
            match before {
                Some(value) => self.kept.part_for(key).insert(key, value),
                None => self.kept.part_for(key).remove(&key),
            };
        }
    }

    /// Keeps the notes as they are, and forgets how to go back past a version.
    pub fn forget_before(&mut self, version: usize) {
        self.undo.drain(..version - self.oldest);
        self.oldest = version;
    }
}
