//! The compiled grammars that were used last.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex};

use foldhash::quality::RandomState;
use grammar_convert::{Grammar, Options};
use lru::LruCache;

use crate::storage::lock;
use crate::{CompiledGrammar, Error, Limits};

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
        self.compiled.memory_bytes() + text
    }
}

/// Hashing, comparing, compiling and freeing all happen outside its lock, and no other lock is taken
/// inside it. So no grammar, however large or busy, holds up the lookup of another.
pub(crate) struct GrammarCache {
    /// By the hash of the source.
    entries: Mutex<LruCache<u64, Arc<Entry>, RandomState>>,
    hasher: RandomState,
    max_entries: usize,
    max_bytes: usize,
}

impl GrammarCache {
    pub fn new(limits: &Limits) -> Self {
        Self {
            entries: Mutex::new(LruCache::unbounded_with_hasher(RandomState::default())),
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
            let known = lock(&self.entries).get(&hash).cloned();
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

    /// Returns what it evicts.
    fn keep(&self, hash: u64, entry: Entry) -> Vec<Arc<Entry>> {
        let mut entries = lock(&self.entries);
        let mut evicted = Vec::from_iter(entries.put(hash, Arc::new(entry)));
        // Making room for a grammar that cannot fit would only drive out all the others.
        let (mut oversized, mut bytes) = (Vec::new(), 0);
        for (&hash, entry) in entries.iter() {
            match entry.memory_bytes() {
                own if own > self.max_bytes => oversized.push(hash),
                own => bytes += own,
            }
        }
        evicted.extend(oversized.iter().filter_map(|hash| entries.pop(hash)));
        while (entries.len() > self.max_entries || bytes > self.max_bytes)
            && let Some((_, oldest)) = entries.pop_lru()
        {
            bytes = bytes.saturating_sub(oldest.memory_bytes());
            evicted.push(oldest);
        }
        evicted
    }
}
