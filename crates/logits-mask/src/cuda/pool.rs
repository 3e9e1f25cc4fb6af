//! The host's record of what the device keeps from one step to the next.
//!
//! The pool is filled from its start, and emptied all at once when a step does not fit. Steps run
//! in order, so a later step may overwrite what an earlier one has yet to read. In return for
//! sending the masks in use again now and then, a step's new words are one range, and so one copy.

use foldhash::HashMap;

/// The length is part of the name, so that a caller who reuses an id gets a wrong mask, but never
/// makes the kernel read out of bounds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Layer { id: u64, words: usize },
    Lists { id: u64, words: usize },
}

impl Key {
    fn words(self) -> usize {
        let (Self::Layer { words, .. } | Self::Lists { words, .. }) = self;
        words
    }
}

/// Sizes and offsets are in words.
pub(super) struct Pool {
    pub capacity: usize,
    used: usize,
    offsets: HashMap<Key, usize>,
}

impl Pool {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, used: 0, offsets: HashMap::default() }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn find(&self, key: Key) -> Option<usize> {
        self.offsets.get(&key).copied()
    }

    /// The offset at which the caller must now put the words, unless there is no room.
    pub fn add(&mut self, key: Key) -> Option<usize> {
        let offset = self.used;
        (key.words() <= self.capacity - offset).then(|| {
            self.used += key.words();
            self.offsets.insert(key, offset);
            offset
        })
    }

    pub fn clear(&mut self) {
        self.used = 0;
        self.offsets.clear();
    }
}
