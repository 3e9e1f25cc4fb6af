//! What an index allows, and how large it may get.

use crate::Error;

/// The options of [`Index::with_options`](crate::Index::with_options).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct IndexOptions {
    pub(crate) every_match: bool,
    pub(crate) max_bytes: usize,
    pub(crate) max_work: u64,
}

impl Default for IndexOptions {
    fn default() -> Self {
        Self { every_match: false, max_bytes: 64 << 20, max_work: 500_000_000 }
    }
}

impl IndexOptions {
    /// Allows a token exactly when the text can still become a match.
    ///
    /// The default follows `outlines-core`, which allows less in two ways. An earlier alternative
    /// hides a longer one, so `a|ab` never gives `ab`. And a token may not end one byte past a
    /// match unless it ends another, so after `1`, `\d+(\.\d+)?` allows `.5` but not `.`.
    pub fn every_match(mut self, yes: bool) -> Self {
        self.every_match = yes;
        self
    }

    /// Limits the bytes that the automaton, and the sets of tokens, may take. The default is 64 MiB.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// Limits the work of reading the regex, building its automaton and walking the trie, in steps
    /// of one trie node. The default is 500 million, which at 128,000 tokens is some 1,800 states
    /// that each allow nearly every token.
    pub fn max_work(mut self, steps: u64) -> Self {
        self.max_work = steps;
        self
    }

    pub(super) fn too_large(self) -> Error {
        Error::IndexLimit { name: "max_bytes", limit: self.max_bytes as u64 }
    }
}
