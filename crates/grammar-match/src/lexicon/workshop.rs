//! Works out the partial masks that take long, once each, and outside any grammar's lock.
//!
//! The term is copied into an arena of the lexicon's own. Those arenas are used again, so the next
//! mask of the same pattern finds most of its derivatives made.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use grammar_core::OutOfFuel;
use grammar_core::bytes::{Head, Heads};
use grammar_core::terms::Terms;

use super::cache::MaskKey;
use crate::storage::lock;

/// How many idle arenas are kept, and the most memory of one.
const MAX_IDLE: usize = 2;
const MAX_ARENA_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Workshop {
    idle: Mutex<Vec<Heads>>,
    under_way: Mutex<HashSet<MaskKey>>,
    finished: Condvar,
}

impl Workshop {
    pub fn heap_bytes(&self) -> usize {
        lock(&self.idle).iter().map(Heads::heap_bytes).sum()
    }

    /// An arena with a copy of the head, which draws on the same fuel.
    pub fn copy(&self, source: &Heads, head: Head) -> (Heads, Head) {
        let fuel = &source.terms.fuel;
        let mut heads = lock(&self.idle).pop().unwrap_or_else(|| Heads::new(Terms::new(fuel)));
        heads.terms.fuel = fuel.clone();
        let head = heads.import(source, head, 0, &mut HashMap::default());
        (heads, head)
    }

    /// Runs the job once no other thread is at one with this key. So it must first look for that one's result.
    pub fn run<T>(
        &self,
        key: MaskKey,
        mut heads: Heads,
        job: impl FnOnce(&mut Heads) -> Result<Arc<T>, OutOfFuel>,
    ) -> Result<Arc<T>, OutOfFuel> {
        let mut under_way = lock(&self.under_way);
        while !under_way.insert(key) {
            under_way = self.finished.wait(under_way).unwrap_or_else(PoisonError::into_inner);
        }
        drop(under_way);
        let _turn = Turn(self, key);
        let result = job(&mut heads);
        let mut idle = lock(&self.idle);
        if idle.len() < MAX_IDLE && heads.heap_bytes() <= MAX_ARENA_BYTES {
            idle.push(heads);
        }
        result
    }
}

/// Lets the others go on when a job ends, even by a panic.
struct Turn<'a>(&'a Workshop, MaskKey);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        lock(&self.0.under_way).remove(&self.1);
        self.0.finished.notify_all();
    }
}
