//! Short lists in one allocation.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::fast::RandomState;
use grammar_core::terms::widen;
use hashbrown::HashTable;

use super::vec_bytes;

/// Part of a vector that only grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    #[inline]
    pub fn appended<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Self {
        let start = pool.len() as u32;
        pool.extend_from_slice(items);
        Self { start, end: pool.len() as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Lists are numbered from 0, in the order in which they are first seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ListId(pub u32);

/// Interns lists: equal ones have one id.
pub(crate) struct Lists<T> {
    pool: Vec<T>,
    /// Each list and its hash.
    lists: Vec<(Span, u32)>,
    table: HashTable<ListId>,
    hasher: RandomState,
}

impl<T: Copy + Eq + Hash> Lists<T> {
    pub fn with_capacity(lists: usize) -> Self {
        Self {
            pool: Vec::with_capacity(2 * lists),
            lists: Vec::with_capacity(lists),
            table: HashTable::with_capacity(lists),
            hasher: RandomState::default(),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        vec_bytes(&self.pool) + vec_bytes(&self.lists) + self.table.capacity() * 5
    }

    #[inline]
    pub fn get(&self, id: ListId) -> &[T] {
        &self.pool[self.lists[id.0 as usize].0.range()]
    }

    /// The list's id or, if it is new, the hash to insert it with.
    #[inline]
    pub fn find(&self, list: &[T]) -> Result<ListId, u32> {
        let hash = self.hasher.hash_one(list) as u32;
        self.table.find(widen(hash), |&id| self.get(id) == list).copied().ok_or(hash)
    }

    pub fn insert(&mut self, list: &[T], hash: u32) -> ListId {
        let id = ListId(self.lists.len() as u32);
        self.lists.push((Span::appended(&mut self.pool, list), hash));
        self.table.insert_unique(widen(hash), id, |id| widen(self.lists[id.0 as usize].1));
        id
    }

    pub fn intern(&mut self, list: &[T]) -> ListId {
        self.find(list).unwrap_or_else(|hash| self.insert(list, hash))
    }
}
