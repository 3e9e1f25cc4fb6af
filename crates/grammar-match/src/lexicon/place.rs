//! A *place* is a node of a trie. It stands for what is left of each token below the node.

use std::sync::Arc;

use grammar_core::terms::Starts;
use outlines_vocab::Trie;

#[derive(Clone)]
pub(crate) struct Place {
    pub trie: Arc<Trie>,
    pub node: usize,
}

/// Names a place without keeping its trie alive.
pub(crate) type PlaceKey = (u64, usize);

impl Place {
    pub fn key(&self) -> PlaceKey {
        (self.trie.id(), self.node)
    }

    /// The bytes that its tokens go on with.
    pub fn starts(&self) -> Starts {
        self.trie.children(self.node).fold(Starts::NONE, |all, (byte, _)| all | Starts::byte(byte))
    }
}
