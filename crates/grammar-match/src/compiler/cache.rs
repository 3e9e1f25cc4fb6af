//! The compiled grammars that were used last.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex};

use foldhash::quality::RandomState;
use grammar_convert::{Grammar, Options};
use lru::LruCache;

use crate::storage::lock;
use crate::{CompiledGrammar, Error, Limits};

/// Grammars grow as they are used, so the cache measures them again: this many for each time that it
/// is added to or asked for its size.
const MEASURED_PER_CALL: usize = 128;
/// What a compiled grammar holds beside its tables, however small it is.
const ENTRY_BYTES: usize = 4096;

/// What a grammar was compiled from. `Text` is `&str` in a question, and owned in the cache.
#[derive(PartialEq, Hash)]
pub(crate) enum Source<Text> {
    Grammar(Grammar),
    Text(Options, Text),
}

impl Source<&str> {
    fn owned(self) -> Source<Box<str>> {
        match self {
            Self::Grammar(grammar) => Source::Grammar(grammar),
            Self::Text(options, text) => Source::Text(options, text.into()),
        }
    }

    fn is(&self, kept: &Source<Box<str>>) -> bool {
        match (self, kept) {
            (Self::Grammar(a), Source::Grammar(b)) => a == b,
            (Self::Text(a, a_text), Source::Text(b, b_text)) => a == b && **a_text == **b_text,
            _ => false,
        }
    }
}

struct Entry {
    source: Source<Box<str>>,
    compiled: CompiledGrammar,
}

impl Entry {
    fn memory_bytes(&self) -> usize {
        let text = if let Source::Text(_, text) = &self.source { text.len() } else { 0 };
        ENTRY_BYTES + self.compiled.memory_bytes() + text
    }
}

struct Entries {
    /// By the hash of the source, each with its memory when it was last measured.
    recent: LruCache<u64, (Arc<Entry>, usize), RandomState>,
    /// The sum of those.
    bytes: usize,
    /// How many may be measured by now.
    credit: usize,
}

impl Entries {
    /// Measures them all, as often as [`MEASURED_PER_CALL`] allows.
    fn measure(&mut self) -> bool {
        self.credit += MEASURED_PER_CALL;
        let is_due = self.credit >= self.recent.len();
        if is_due {
            self.recent.iter_mut().for_each(|(_, (entry, bytes))| *bytes = entry.memory_bytes());
            (self.bytes, self.credit) = (self.recent.iter().map(|(_, kept)| kept.1).sum(), 0);
        }
        is_due
    }

    fn remove(&mut self, hash: u64) -> Option<Arc<Entry>> {
        let (entry, bytes) = self.recent.pop(&hash)?;
        self.bytes -= bytes;
        Some(entry)
    }
}

/// Hashing, comparing, compiling and freeing all happen outside its lock, and no other lock is taken
/// inside it. So no grammar, however large or busy, holds up the lookup of another.
pub(crate) struct GrammarCache {
    entries: Mutex<Entries>,
    hasher: RandomState,
    max_entries: usize,
    max_bytes: usize,
}

impl GrammarCache {
    pub fn new(limits: &Limits) -> Self {
        let recent = LruCache::unbounded_with_hasher(RandomState::default());
        Self {
            entries: Mutex::new(Entries { recent, bytes: 0, credit: 0 }),
            hasher: RandomState::default(),
            max_entries: limits.grammar_cache_entries,
            max_bytes: limits.grammar_cache_bytes,
        }
    }

    pub fn get_or_compile(
        &self,
        source: Source<&str>,
        compile: impl FnOnce() -> Result<CompiledGrammar, Error>,
    ) -> Result<CompiledGrammar, Error> {
        if self.max_entries == 0 {
            return compile();
        }
        let hash = self.hasher.hash_one(&source);
        let find = || {
            let known = lock(&self.entries).recent.get(&hash).map(|kept| kept.0.clone());
            known.filter(|known| source.is(&known.source)).map(|known| known.compiled.clone())
        };
        if let Some(known) = find() {
            return Ok(known);
        }
        let compiled = compile()?;
        // Another thread may have compiled the same meanwhile, and has masks by now.
        Ok(find().unwrap_or_else(|| {
            drop(self.keep(hash, Entry { source: source.owned(), compiled: compiled.clone() }));
            compiled
        }))
    }

    /// How many grammars it holds, and their memory.
    pub fn size(&self) -> (usize, usize) {
        let mut entries = lock(&self.entries);
        let evicted = self.shrink(&mut entries);
        let size = (entries.recent.len(), entries.bytes);
        drop(entries);
        drop(evicted);
        size
    }

    /// Returns what it evicts.
    fn keep(&self, hash: u64, entry: Entry) -> Vec<Arc<Entry>> {
        let (bytes, entry) = (entry.memory_bytes(), Arc::new(entry));
        if bytes > self.max_bytes {
            return vec![entry];
        }
        let mut entries = lock(&self.entries);
        let replaced = entries.remove(hash);
        entries.recent.put(hash, (entry, bytes));
        entries.bytes += bytes;
        let mut evicted = self.shrink(&mut entries);
        evicted.extend(replaced);
        evicted
    }

    /// Returns what it evicts.
    fn shrink(&self, entries: &mut Entries) -> Vec<Arc<Entry>> {
        let mut evicted = Vec::new();
        if entries.measure() {
            // Making room for a grammar that cannot fit would only drive out all the others.
            let oversized = entries.recent.iter().filter(|(_, kept)| kept.1 > self.max_bytes);
            let oversized: Vec<u64> = oversized.map(|(&hash, _)| hash).collect();
            evicted.extend(oversized.into_iter().filter_map(|hash| entries.remove(hash)));
        }
        while (entries.recent.len() > self.max_entries || entries.bytes > self.max_bytes)
            && let Some((&oldest, _)) = entries.recent.peek_lru()
        {
            evicted.extend(entries.remove(oldest));
        }
        evicted
    }
}
