//! Splits, kept per vocabulary under their term's structure, and per grammar under its id.

use std::sync::{Arc, Mutex};

use grammar_convert::terms::{OutOfFuel, TermId};
use lru::LruCache;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::fingerprint::{Fingerprint, Fingerprints, Keys};
use super::lexicon::Place;
use super::split::Split;
use super::{Lexicon, Trie};
use crate::parser::{Heads, lock};

/// What the list, its table and the allocator add to each entry.
const ENTRY_BYTES: usize = 192;
/// The budget holds one entry for this many bytes. Tiny entries are cheap to build again and seldom
/// reused, and would otherwise pile up over hundreds of thousands of grammars.
const BYTES_PER_ENTRY: usize = 2048;

/// The least recently used entries go when their memory or their number passes a budget.
struct Bounded<T> {
    entries: LruCache<(Fingerprint, Place), (Arc<T>, usize), FxBuildHasher>,
    bytes: usize,
    budget: usize,
}

impl<T> Bounded<T> {
    fn new(budget: usize) -> Mutex<Self> {
        Mutex::new(Self {
            entries: LruCache::unbounded_with_hasher(FxBuildHasher),
            bytes: 0,
            budget,
        })
    }

    fn get(&mut self, key: (Fingerprint, Place)) -> Option<Arc<T>> {
        self.entries.get(&key).map(|(value, _)| value.clone())
    }

    fn put(&mut self, key: (Fingerprint, Place), value: &Arc<T>, bytes: usize) {
        let bytes = bytes + ENTRY_BYTES;
        self.bytes += bytes;
        self.bytes -= self.entries.put(key, (value.clone(), bytes)).map_or(0, |(_, bytes)| bytes);
        while self.bytes.max(self.entries.len() * BYTES_PER_ENTRY) > self.budget
            && let Some((_, (_, bytes))) = self.entries.pop_lru()
        {
            self.bytes -= bytes;
        }
    }
}

/// No lock is held while an entry is built, so a slow grammar does not hold up the others.
pub(super) struct SplitCache {
    keys: Keys,
    splits: Mutex<Bounded<Split>>,
    leftovers: Mutex<Bounded<Trie>>,
}

impl SplitCache {
    pub fn new(budget: usize) -> Self {
        Self {
            keys: Keys::default(),
            splits: Bounded::new(budget - budget / 8),
            leftovers: Bounded::new(budget / 8),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        lock(&self.splits).bytes + lock(&self.leftovers).bytes
    }

    pub fn leftovers(&self, contents: &[u32], build: impl FnOnce() -> Trie) -> Arc<Trie> {
        let key = (self.keys.of(contents), Place::ROOT);
        let known = lock(&self.leftovers).get(key);
        known.unwrap_or_else(|| {
            let trie = Arc::new(build());
            lock(&self.leftovers).put(key, &trie, trie.heap_bytes());
            trie
        })
    }
}

#[derive(Default)]
pub(crate) struct GrammarSplits {
    splits: FxHashMap<(TermId, Place), Arc<Split>>,
    fingerprints: Fingerprints,
    /// The addresses of the splits held, whose memory counts once against the grammar's budget.
    held: FxHashSet<usize>,
    held_bytes: usize,
}

impl GrammarSplits {
    pub fn heap_bytes(&self) -> usize {
        self.splits.capacity() * 25 + self.fingerprints.heap_bytes() + self.held_bytes
    }

    pub(super) fn get(
        &mut self,
        lexicon: &Lexicon,
        heads: &mut Heads,
        term: TermId,
        place: Place,
    ) -> Result<Arc<Split>, OutOfFuel> {
        if let Some(known) = self.splits.get(&(term, place)) {
            return Ok(known.clone());
        }
        let key =
            (self.fingerprints.of(&heads.terms, term, lexicon.longest, &lexicon.cache.keys), place);
        let known = lock(&lexicon.cache.splits).get(key);
        let split = match known {
            Some(split) => split,
            None => {
                let split = Arc::new(Split::new(lexicon, heads, term, place)?);
                // A split keeps its leftovers alive, so they count here too.
                let bytes =
                    split.heap_bytes() + split.leftovers.as_deref().map_or(0, Trie::heap_bytes);
                lock(&lexicon.cache.splits).put(key, &split, bytes);
                split
            }
        };
        if self.held.insert(Arc::as_ptr(&split).addr()) {
            self.held_bytes += split.heap_bytes();
            let leftovers =
                split.leftovers.as_ref().filter(|trie| self.held.insert(Arc::as_ptr(trie).addr()));
            self.held_bytes += leftovers.map_or(0, |trie| trie.heap_bytes());
        }
        self.splits.insert((term, place), split.clone());
        Ok(split)
    }
}
