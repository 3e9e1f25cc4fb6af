//! Finds each state's tokens, with one walk of the trie per state.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::IndexOptions;
use super::automaton::{Automaton, DEAD, START, TOKEN_END};
use super::token_set::TokenSet;
use super::work::Work;
use crate::{Error, TokenId, Trie, Vocabulary};

/// The tokens of each state. States with the same tokens share one set.
pub(super) struct Allowed {
    /// The first is empty, and stands for the states that no tokens lead to.
    pub sets: Vec<TokenSet>,
    pub set_of_state: Vec<u32>,
}

impl Allowed {
    pub fn new(
        automaton: &Automaton,
        vocabulary: &Vocabulary,
        options: IndexOptions,
        work: &mut Work,
    ) -> Result<Self, Error> {
        let mut walk = Walk::new(automaton, vocabulary);
        let mut numbers = FxHashMap::from_iter([(TokenSet::Ids(Vec::new()), 0)]);
        let mut set_of_state = vec![0; automaton.len()];
        let mut size = 0;
        while let Some(state) = walk.pending.pop() {
            work.spend(walk.visit(state))?;
            if automaton.is_final(state) {
                walk.found.add(vocabulary.eos_ids());
            }
            if walk.found.count == 0 {
                let bytes = (0..=u8::MAX).filter(|&byte| automaton.next(state, byte) != DEAD);
                let expected = bytes.flat_map(u8::escape_ascii).map(char::from).collect();
                return Err(Error::IncompatibleVocabulary { expected });
            }
            let next_number = numbers.len() as u32;
            set_of_state[state as usize] = match numbers.entry(walk.found.take()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    size += new.key().memory_bytes();
                    *new.insert(next_number)
                }
            };
            if size > options.max_bytes {
                return Err(options.too_large());
            }
        }
        let mut sets: Vec<_> = numbers.into_iter().collect();
        sets.sort_unstable_by_key(|(_, number)| *number);
        Ok(Self { sets: sets.into_iter().map(|(set, _)| set).collect(), set_of_state })
    }

    pub fn at(&self, state: u32) -> &TokenSet {
        &self.sets[self.set_of_state.get(state as usize).map_or(0, |&set| set as usize)]
    }

    pub fn memory_bytes(&self) -> usize {
        let sets: usize = self.sets.iter().map(TokenSet::memory_bytes).sum();
        sets + size_of_val(&self.set_of_state[..])
    }
}

struct Walk<'a> {
    automaton: &'a Automaton,
    trie: &'a Trie,
    /// The state after each prefix of the current node, by length.
    path: Vec<u32>,
    /// The states in which a token may end, and which the walk has already queued.
    is_known: Vec<bool>,
    pending: Vec<u32>,
    found: Found,
}

impl<'a> Walk<'a> {
    fn new(automaton: &'a Automaton, vocabulary: &'a Vocabulary) -> Self {
        let trie = vocabulary.trie();
        let mut is_known = vec![false; automaton.len()];
        is_known[START as usize] = automaton.flags[START as usize] & TOKEN_END != 0;
        let found = Found { words: vec![0; vocabulary.size().div_ceil(32)], count: 0 };
        let path = vec![DEAD; trie.max_depth() + 1];
        Self { automaton, trie, path, is_known, pending: vec![START], found }
    }

    /// Adds the text tokens that `state` allows to `found`, and queues the states that they reach.
    /// Returns the work that it took.
    fn visit(&mut self, state: u32) -> u64 {
        let (automaton, trie) = (self.automaton, self.trie);
        let (path, is_known) = (&mut self.path[..], &mut self.is_known[..]);
        path[0] = state;
        // The nodes from `run` to `index` are all allowed, and their tokens are side by side.
        let (mut run, mut index, mut work) = (0, 0, self.found.words.len() as u64 / 8);
        while let Some(&node) = trie.nodes().get(index) {
            work += 1;
            let next = automaton.next(path[node.depth() - 1], node.byte());
            path[node.depth()] = next;
            if is_known[next as usize] {
                index += 1;
            } else if next == DEAD || automaton.flags[next as usize] & TOKEN_END == 0 {
                if run < index {
                    self.found.add(trie.tokens_in(run..index));
                }
                index += if next == DEAD { node.subtree_len() } else { 1 };
                run = index;
            } else {
                if !trie.tokens_at(index).is_empty() {
                    is_known[next as usize] = true;
                    self.pending.push(next);
                }
                index += 1;
            }
        }
        self.found.add(trie.tokens_in(run..index));
        work
    }
}

struct Found {
    words: Vec<u32>,
    count: usize,
}

impl Found {
    #[inline]
    fn add(&mut self, tokens: &[TokenId]) {
        let words = &mut self.words[..];
        tokens.iter().for_each(|id| words[id.index() / 32] |= 1 << (id.get() % 32));
        self.count += tokens.len();
    }

    fn take(&mut self) -> TokenSet {
        TokenSet::take(&mut self.words, std::mem::take(&mut self.count))
    }
}
