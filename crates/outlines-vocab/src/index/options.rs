//! What an index allows, and how large it may get.

use crate::Error;

/// The options of [`Index::with_options`](crate::Index::with_options).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct IndexOptions {
    pub(crate) every_match: bool,
    pub(crate) size_limit: usize,
    pub(crate) work_limit: u64,
}

impl Default for IndexOptions {
    fn default() -> Self {
        Self { every_match: false, size_limit: 64 << 20, work_limit: 500_000_000 }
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
    pub fn size_limit(mut self, bytes: usize) -> Self {
        self.size_limit = bytes;
        self
    }

    /// Limits the trie nodes that are visited. The default is 500 million, which at 128,000 tokens
    /// is some 1,800 states that each allow nearly every token.
    pub fn work_limit(mut self, nodes: u64) -> Self {
        self.work_limit = nodes;
        self
    }

    pub(super) fn too_large(self) -> Error {
        Error::IndexLimit { name: "size_limit", limit: self.size_limit as u64 }
    }
}
