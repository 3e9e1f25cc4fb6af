//! The part of a mask that one term decides.

use super::{Place, TokenSet};

pub(crate) struct PartialMask {
    /// The tokens that the term can read to their end.
    pub inside: TokenSet,
    /// Where the other tokens go on, after the term has read at least one byte and ended.
    pub exits: Box<[Place]>,
    /// The memory of a trie that was made for the exits.
    pub(super) trie_bytes: usize,
}

impl PartialMask {
    /// All the memory that it keeps alive.
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.inside.heap_bytes() + size_of_val(&*self.exits) + self.trie_bytes
    }
}
