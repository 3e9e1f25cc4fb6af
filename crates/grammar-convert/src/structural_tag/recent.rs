//! The schemas and grammars that tags have held lately, for the whole process.
//!
//! An agent sends nearly the same tools with each request, so only those that have changed are read
//! again. A hit is charged the same work as the first reading, so whether a tag passes the work
//! limit never depends on the cache.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use crate::work::{Work, size};
use crate::{Error, Grammar, Options, Reader};

const MAX_BYTES: usize = 32 << 20;
/// About what one node of an expression takes.
const NODE_BYTES: usize = 48;

struct Entry {
    grammar: Grammar,
    work: u64,
    bytes: usize,
}

struct Cache {
    entries: LruCache<(Options, Box<str>), Entry>,
    bytes: usize,
}

fn cache() -> MutexGuard<'static, Cache> {
    static CACHE: LazyLock<Mutex<Cache>> =
        LazyLock::new(|| Mutex::new(Cache { entries: LruCache::unbounded(), bytes: 0 }));
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn read(reader: &Reader, text: &str, work: &mut Work) -> Result<Grammar, Error> {
    // What a resolver returns can change.
    let Some(options) = reader.cache_key() else { return reader.read_within(text, work) };
    let key = (options.clone(), Box::from(text));
    if let Some(entry) = cache().entries.get(&key).filter(|entry| entry.work <= work.left()) {
        work.spend(entry.work as usize).map_err(|_| reader.too_much_work())?;
        return Ok(entry.grammar.clone());
    }
    let before = work.left();
    let grammar = reader.read_within(text, work)?;
    let nodes: usize = grammar.rules().iter().map(|rule| 2 + size(&rule.body)).sum();
    let bytes = 2 * text.len() + NODE_BYTES * (8 + nodes + 4 * grammar.warnings().len());
    if bytes <= MAX_BYTES / 8 {
        cache().keep(key, Entry { grammar: grammar.clone(), work: before - work.left(), bytes });
    }
    Ok(grammar)
}

impl Cache {
    fn keep(&mut self, key: (Options, Box<str>), entry: Entry) {
        self.bytes += entry.bytes;
        self.bytes -= self.entries.put(key, entry).map_or(0, |replaced| replaced.bytes);
        while self.bytes > MAX_BYTES
            && let Some((_, oldest)) = self.entries.pop_lru()
        {
            self.bytes -= oldest.bytes;
        }
    }
}
