//! Follows a term that is made of literals through a trie. That is too quick to be worth caching.

use grammar_core::terms::{Term, TermId, Terms};
use outlines_vocab::Trie;

/// The result of the last walk. Its lists are kept for their capacity.
#[derive(Default)]
pub(crate) struct LiteralWalk {
    /// The tokens that spell the start of a sentence, or all of one. They may repeat.
    pub tokens: Vec<u32>,
    /// The nodes at which a sentence ends, sorted.
    pub ends: Vec<usize>,
    pub steps: usize,
}

impl LiteralWalk {
    pub fn run(&mut self, terms: &Terms, term: TermId, trie: &Trie, node: usize) {
        self.tokens.clear();
        self.ends.clear();
        self.steps = 0;
        self.ends.push(node);
        self.advance(terms, term, trie, 0);
    }

    /// Replaces the nodes in `ends[first..]` with those that the term leads to from them.
    fn advance(&mut self, terms: &Terms, mut term: TermId, trie: &Trie, first: usize) {
        while let Term::Concat(head, tail) = terms.get(term) {
            self.advance(terms, head, trie, first);
            if self.ends.len() == first {
                return;
            }
            term = tail;
        }
        let last = self.ends.len();
        self.steps += last - first;
        match terms.get(term) {
            Term::Empty => return,
            Term::Literal(text) => {
                for index in first..last {
                    let end = text.bytes().try_fold(self.ends[index], |node, byte| {
                        let child = trie.child(node, byte)?;
                        self.tokens.extend(trie.tokens_at(child).iter().map(|id| id.get()));
                        Some(child)
                    });
                    self.ends.extend(end);
                }
            }
            Term::Or(alternatives) => {
                for &alternative in alternatives {
                    let copies = self.ends.len();
                    self.ends.extend_from_within(first..last);
                    self.advance(terms, alternative, trie, copies);
                }
            }
            _ => {}
        }
        self.ends.drain(first..last);
        crate::storage::sort_and_dedup_from(&mut self.ends, first);
    }
}
