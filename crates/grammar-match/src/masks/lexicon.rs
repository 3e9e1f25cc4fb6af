//! All that is kept per vocabulary.

use outlines_vocab::Vocabulary;

use super::Trie;
use super::slices::{self, Slice};
use super::split_cache::SplitCache;
use crate::Limits;

/// A node of the whole trie or of a slice's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub slice: Option<u8>,
    pub node: u32,
}

impl Place {
    pub const ROOT: Self = Self { slice: None, node: Trie::ROOT };
}

/// Splits recurse, a byte deeper each time, so they stop here.
const DEEPEST_SPLIT: usize = 4;

pub(crate) struct Lexicon {
    pub vocabulary: Vocabulary,
    pub trie: Trie,
    /// The words of a mask.
    pub words: usize,
    /// The bytes of the longest token.
    pub longest: usize,
    pub(super) slices: Vec<Slice>,
    pub(super) cache: SplitCache,
    large_subtree: usize,
}

impl Lexicon {
    pub fn new(vocabulary: Vocabulary, limits: &Limits) -> Self {
        let source = vocabulary.trie();
        let sorted = (0..source.nodes().len()).flat_map(|node| source.tokens_at(node));
        let sorted: Vec<(&[u8], u32)> =
            sorted.filter_map(|&id| Some((vocabulary.token_bytes(id)?, id.get()))).collect();
        let words = vocabulary.size().div_ceil(32);
        Self {
            trie: Trie::new(sorted.iter().copied()),
            slices: slices::partition(&sorted, words),
            words,
            longest: source.max_depth(),
            cache: SplitCache::new(limits.vocabulary_cache_bytes),
            large_subtree: limits.large_subtree,
            vocabulary,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.trie.heap_bytes()
            + self.slices.iter().map(Slice::heap_bytes).sum::<usize>()
            + self.cache.heap_bytes()
    }

    #[inline]
    pub(super) fn trie_of(&self, place: Place) -> &Trie {
        place.slice.map_or(&self.trie, |slice| &self.slices[usize::from(slice)].trie)
    }

    /// Whether a node has so many tokens below it that its splits are worth caching.
    #[inline]
    pub(super) fn is_large(&self, trie: &Trie, node: u32) -> bool {
        trie.below(node).len() >= self.large_subtree && trie.node(node).depth() <= DEEPEST_SPLIT
    }
}
