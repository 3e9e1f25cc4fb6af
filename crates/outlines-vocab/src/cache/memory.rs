//! The cache's first level: least recently used, with one build for each key at a time.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use super::key::Key;
use crate::Error;

pub(super) struct Memory<T> {
    capacity: usize,
    state: Mutex<State<T>>,
    build_ended: Condvar,
}

struct State<T> {
    entries: LruCache<Key, T>,
    building: HashSet<Key>,
}

impl<T> Memory<T> {
    pub fn new(capacity: usize) -> Self {
        let state = State { entries: LruCache::unbounded(), building: HashSet::new() };
        Self { capacity, state: Mutex::new(state), build_ended: Condvar::new() }
    }

    pub fn get_or_build(
        &self,
        key: Key,
        build: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error>
    where
        T: Clone,
    {
        let waited =
            self.build_ended.wait_while(self.lock(), |state| state.building.contains(&key));
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = state.entries.get(&key) {
            return Ok(entry.clone());
        }
        state.building.insert(key);
        drop(state);

        let _claim = Claim { memory: self, key };
        let entry = build()?;
        let mut state = self.lock();
        state.entries.put(key, entry.clone());
        if state.entries.len() > self.capacity {
            state.entries.pop_lru();
        }
        Ok(entry)
    }

    pub fn clear(&self) {
        self.lock().entries.clear();
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Wakes those who wait for a key, however its build ends.
struct Claim<'a, T> {
    memory: &'a Memory<T>,
    key: Key,
}

impl<T> Drop for Claim<'_, T> {
    fn drop(&mut self) {
        self.memory.lock().building.remove(&self.key);
        self.memory.build_ended.notify_all();
    }
}
