//! Sets of tokens, kept as a few shared bitmasks and a short list.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::storage::lock;

/// Past this many layers, one layer that holds them all is quicker to copy.
const MAX_LAYERS: usize = 4;

/// Names a [`Layer`]. No two layers of a process have the same id, even after one is freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LayerId(u64);

impl LayerId {
    /// The id as a number, which is never 0.
    pub fn get(self) -> u64 {
        self.0
    }
}

/// A bitmask over the whole vocabulary that many masks share, such as "all that fits in a string".
/// It never changes, so a copy of it can be kept under its id.
pub struct Layer {
    id: LayerId,
    words: Box<[i32]>,
}

impl Layer {
    /// Its id.
    pub fn id(&self) -> LayerId {
        self.id
    }

    /// Token `t` is bit `t % 32` of word `t / 32`.
    pub fn words(&self) -> &[i32] {
        &self.words
    }
}

impl fmt::Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layer").field("id", &self.id).finish_non_exhaustive()
    }
}

/// Interns the layers of a vocabulary, for as long as something uses them.
pub(crate) struct Layers {
    /// The words of each.
    pub words: usize,
    by_hash: Mutex<HashMap<u64, Weak<Layer>>>,
    hasher: foldhash::quality::RandomState,
}

impl Layers {
    pub fn new(words: usize) -> Self {
        Self { words, by_hash: Mutex::default(), hasher: Default::default() }
    }

    fn intern(&self, words: Vec<i32>) -> Arc<Layer> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let hash = self.hasher.hash_one(&words);
        let known = lock(&self.by_hash).get(&hash).and_then(Weak::upgrade);
        if let Some(known) = known.filter(|known| *known.words == *words) {
            return known;
        }
        let id = LayerId(NEXT_ID.fetch_add(1, Relaxed));
        let layer = Arc::new(Layer { id, words: words.into() });
        let mut by_hash = lock(&self.by_hash);
        if by_hash.len() == by_hash.capacity() {
            by_hash.retain(|_, layer| layer.strong_count() > 0);
            let live = by_hash.len();
            by_hash.reserve(live);
        }
        by_hash.insert(hash, Arc::downgrade(&layer));
        layer
    }
}

#[inline]
pub(crate) fn allow(words: &mut [i32], tokens: &[impl Into<u32> + Copy]) {
    for token in tokens.iter().map(|&token| token.into()) {
        words[token as usize / 32] |= 1 << (token % 32);
    }
}

#[inline]
pub(crate) fn disallow(words: &mut [i32], tokens: &[u32]) {
    for &token in tokens {
        words[token as usize / 32] &= !(1 << (token % 32));
    }
}

#[inline]
fn add_words(words: &mut [i32], more: &[i32]) {
    words.iter_mut().zip(more).for_each(|(word, more)| *word |= more);
}

/// The union of the layers and the list. No layer is empty.
#[derive(Clone, Default)]
pub(crate) struct TokenSet {
    pub layers: SmallVec<[Arc<Layer>; MAX_LAYERS]>,
    pub listed: Box<[u32]>,
    /// The memory of a layer that was made for this set.
    own_layer_bytes: usize,
}

impl TokenSet {
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty() && self.listed.is_empty()
    }

    /// Without the layers that it took from other sets.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.listed) + self.own_layer_bytes
    }

    pub fn layers_have(&self, token: u32) -> bool {
        self.layers.iter().any(|layer| layer.words[token as usize / 32] >> (token % 32) & 1 == 1)
    }

    /// The set with the same layers and another list.
    pub fn with_listed(&self, listed: Box<[u32]>) -> Self {
        Self { layers: self.layers.clone(), listed, own_layer_bytes: 0 }
    }

    /// Overwrites `words`, which is as long as a layer, with the layers alone.
    #[inline]
    pub fn write_layers(&self, words: &mut [i32]) {
        match &*self.layers {
            [] => words.fill(0),
            [only] => words.copy_from_slice(&only.words),
            [first, second, rest @ ..] => {
                let pairs = first.words.iter().zip(&second.words);
                words.iter_mut().zip(pairs).for_each(|(word, (a, b))| *word = a | b);
                rest.iter().for_each(|layer| add_words(words, &layer.words));
            }
        }
    }
}

/// Lists tokens while they are few, and sets their bits in a new layer once they are not.
pub(crate) struct TokenSetBuilder<'a> {
    interned: &'a Layers,
    max_listed: usize,
    layers: SmallVec<[Arc<Layer>; MAX_LAYERS]>,
    listed: Vec<u32>,
    /// Empty until the list has overflowed.
    words: Vec<i32>,
}

impl<'a> TokenSetBuilder<'a> {
    pub(super) fn new(interned: &'a Layers, max_listed: usize) -> Self {
        // With a small vocabulary a layer is soon shorter than the list.
        let max_listed = max_listed.min(interned.words);
        Self {
            interned,
            max_listed,
            layers: SmallVec::new(),
            listed: Vec::new(),
            words: Vec::new(),
        }
    }

    pub fn reserve(&mut self, tokens: usize) {
        self.listed.reserve_exact(tokens.min(self.max_listed));
    }

    fn own_words(&mut self) -> &mut [i32] {
        if self.words.is_empty() {
            self.words = vec![0; self.interned.words];
            allow(&mut self.words, &std::mem::take(&mut self.listed));
        }
        &mut self.words
    }

    #[inline]
    pub fn add_tokens(&mut self, tokens: &[impl Into<u32> + Copy]) {
        if self.words.is_empty() && self.listed.len() + tokens.len() <= self.max_listed {
            self.listed.extend(tokens.iter().map(|&token| token.into()));
        } else {
            allow(self.own_words(), tokens);
        }
    }

    /// `words` is as long as a layer, and allows some token.
    pub fn add_words(&mut self, words: &[i32]) {
        add_words(self.own_words(), words);
    }

    pub fn add_set(&mut self, set: &TokenSet) {
        for layer in &set.layers {
            if !self.layers.iter().any(|known| Arc::ptr_eq(known, layer)) {
                self.layers.push(layer.clone());
            }
        }
        self.add_tokens(&set.listed);
    }

    /// The set as one layer, or else as a sorted list.
    pub fn finish_flat(mut self) -> TokenSet {
        if !self.layers.is_empty() {
            self.own_words();
        }
        self.listed.sort_unstable();
        self.listed.dedup();
        self.finish()
    }

    pub fn finish(mut self) -> TokenSet {
        if self.layers.len() > MAX_LAYERS || !self.words.is_empty() {
            std::mem::take(&mut self.layers).iter().for_each(|layer| self.add_words(&layer.words));
        }
        let own_layer_bytes = size_of_val(&*self.words);
        if self.words.iter().any(|&word| word != 0) {
            self.layers.push(self.interned.intern(self.words));
        }
        TokenSet { layers: self.layers, listed: self.listed.into(), own_layer_bytes }
    }
}
