//! The schemas and grammars that tags have held lately.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use grammar_core::Fuel;
use grammar_core::ir::size;
use lru::LruCache;

use super::Options;
use crate::{Error, Grammar};

/// About what one node of an expression takes.
const NODE_BYTES: usize = 48;

struct Entry {
    grammar: Grammar,
    work: u64,
    bytes: usize,
}

struct Entries {
    by_age: LruCache<(Options, Box<str>), Entry>,
    bytes: usize,
}

/// What a [`Reader`](crate::Reader::cache) has read inside structural tags. Clones share it.
///
/// An agent sends nearly the same tools with each request, so only those that have changed are read
/// again. A hit is charged the same work as the first reading, so whether a tag passes the work
/// limit never depends on the cache.
#[derive(Clone)]
pub struct ReadCache {
    entries: Arc<Mutex<Entries>>,
    max_bytes: usize,
}

impl ReadCache {
    /// A cache of about so much memory.
    pub fn new(max_bytes: usize) -> Self {
        let entries = Entries { by_age: LruCache::unbounded(), bytes: 0 };
        Self { entries: Arc::new(Mutex::new(entries)), max_bytes }
    }

    /// About the memory that it holds.
    pub fn memory_bytes(&self) -> usize {
        self.entries().bytes
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get_or_read(
        &self,
        options: &Options,
        text: &str,
        fuel: &Fuel,
        read: impl FnOnce() -> Result<Grammar, Error>,
    ) -> Result<Grammar, Error> {
        let (key, before) = ((options.clone(), Box::from(text)), fuel.left());
        if let Some(entry) = self.entries().by_age.get(&key).filter(|entry| entry.work <= before) {
            fuel.charge(entry.work as usize);
            return Ok(entry.grammar.clone());
        }
        let grammar = read()?;
        let nodes: usize = grammar.rules().iter().map(|rule| 2 + size(&rule.body)).sum();
        let bytes = 2 * text.len() + NODE_BYTES * (8 + nodes + 4 * grammar.warnings().len());
        if bytes <= self.max_bytes / 8 {
            let entry = Entry { grammar: grammar.clone(), work: before - fuel.left(), bytes };
            let entries = &mut *self.entries();
            entries.bytes += bytes;
            entries.bytes -= entries.by_age.put(key, entry).map_or(0, |replaced| replaced.bytes);
            while entries.bytes > self.max_bytes
                && let Some((_, oldest)) = entries.by_age.pop_lru()
            {
                entries.bytes -= oldest.bytes;
            }
        }
        Ok(grammar)
    }
}

impl fmt::Debug for ReadCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadCache").field("max_bytes", &self.max_bytes).finish_non_exhaustive()
    }
}
