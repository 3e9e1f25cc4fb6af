//! All that is kept per vocabulary.

use std::sync::{Arc, OnceLock};

use outlines_vocab::{TokenId, Trie, Vocabulary};

use super::cache::Caches;
use super::punctuation::Punctuation;
use super::slices::{self, Slice};
use super::token_set::Layers;
use super::workshop::Workshop;
use super::{TokenSetBuilder, allow};
use crate::Limits;

pub(crate) struct Lexicon {
    pub vocabulary: Vocabulary,
    /// Of all the text tokens.
    pub trie: Arc<Trie>,
    /// The bytes of the longest token.
    pub longest: usize,
    pub slices: Vec<Slice>,
    layers: Layers,
    pub(super) caches: Caches,
    pub(super) workshop: Workshop,
    /// An exit with this many tokens to go on is not merged with the others.
    pub(super) large_exit: usize,
    /// About the work of reading all the tokens with a parser that knows its transitions.
    pub walk_work: u64,
    pub punctuation: Punctuation,
    spaced_tokens: OnceLock<Box<[i32]>>,
}

impl Lexicon {
    pub fn new(vocabulary: Vocabulary, limits: &Limits) -> Self {
        let words = vocabulary.size().div_ceil(32);
        Self {
            trie: vocabulary.trie().clone(),
            slices: slices::partition(&vocabulary, words),
            layers: Layers::new(words),
            longest: vocabulary.trie().max_depth(),
            caches: Caches::new(limits.vocabulary_cache_bytes),
            workshop: Workshop::default(),
            walk_work: limits.explore_work,
            large_exit: limits.large_subtree,
            punctuation: Punctuation::new(&vocabulary, vocabulary.trie()),
            spaced_tokens: OnceLock::new(),
            vocabulary,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.trie.memory_bytes()
            + self.slices.iter().map(Slice::heap_bytes).sum::<usize>()
            + self.caches.heap_bytes()
            + self.workshop.heap_bytes()
            + self.punctuation.heap_bytes()
    }

    /// A bitmask of the tokens that start with a space.
    pub fn spaced_tokens(&self) -> &[i32] {
        self.spaced_tokens.get_or_init(|| {
            let spaced = self.vocabulary.tokens().filter(|(_, text)| text.starts_with(b" "));
            let mut words = vec![0; self.words()];
            allow(&mut words, &spaced.map(|(id, _)| id).collect::<Vec<_>>());
            words.into()
        })
    }

    /// The words of a mask.
    #[inline]
    pub fn words(&self) -> usize {
        self.layers.words
    }

    /// Starts a set that lists up to `max_listed` tokens, and has a layer for more.
    pub fn token_set(&self, max_listed: usize) -> TokenSetBuilder<'_> {
        TokenSetBuilder::new(&self.layers, max_listed)
    }

    /// The bytes of a token that is in a trie.
    pub(super) fn spelling(&self, token: TokenId) -> &[u8] {
        self.vocabulary.token_bytes(token).unwrap_or_default()
    }

    /// So many of the last of those.
    pub(super) fn ending(&self, token: TokenId, bytes: usize) -> &[u8] {
        let all = self.spelling(token);
        &all[all.len() - bytes..]
    }

    /// How many bytes a token has after its first characters.
    pub(super) fn bytes_after_chars(&self, token: TokenId, chars: usize) -> usize {
        let starts =
            self.spelling(token).iter().enumerate().filter(|(_, byte)| *byte & 0xC0 != 0x80);
        starts.map(|(offset, _)| self.spelling(token).len() - offset).nth(chars).unwrap_or_default()
    }
}
