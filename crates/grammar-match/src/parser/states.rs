//! The part of each state that requests read without a lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use super::ByteSet;
use crate::masks::Mask;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct StateId(u32);

impl StateId {
    /// No sentence starts with the text.
    pub const DEAD: Self = Self(0);
    /// EOS has been accepted.
    pub const FINISHED: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

const UNKNOWN: u32 = u32::MAX;

pub(crate) struct State {
    /// No other byte can come next.
    pub live: ByteSet,
    /// The first bytes of the runs of bytes that share a transition.
    cuts: ByteSet,
    cuts_before_word: [u8; 4],
    pub is_accepting: bool,
    /// Whether an item reads a token rather than bytes.
    pub reads_tokens: bool,
    next: Box<[AtomicU32]>,
    pub mask: OnceLock<Mask>,
}

impl State {
    pub fn new(live: ByteSet, cuts: ByteSet, is_accepting: bool, reads_tokens: bool) -> Self {
        let (mut cuts_before_word, mut runs) = ([0; 4], 0);
        for (before, word) in cuts_before_word.iter_mut().zip(cuts.0) {
            *before = runs as u8;
            runs += word.count_ones();
        }
        let next = (0..runs).map(|_| AtomicU32::new(UNKNOWN)).collect();
        Self {
            live,
            cuts,
            cuts_before_word,
            is_accepting,
            reads_tokens,
            next,
            mask: OnceLock::new(),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.next) + 16
    }

    /// A live byte is at or after a cut.
    #[inline]
    fn slot(&self, byte: u8) -> &AtomicU32 {
        let word = usize::from(byte >> 6);
        let cuts_so_far = (self.cuts.0[word] << (63 - (byte & 63))).count_ones();
        &self.next[usize::from(self.cuts_before_word[word]) + cuts_so_far as usize - 1]
    }

    #[inline]
    pub fn known_next(&self, byte: u8) -> Option<StateId> {
        if !self.live.contains(byte) {
            return Some(StateId::DEAD);
        }
        let next = self.slot(byte).load(Ordering::Acquire);
        (next != UNKNOWN).then_some(StateId(next))
    }

    pub fn set_next(&self, byte: u8, next: StateId) {
        self.slot(byte).store(next.0, Ordering::Release);
    }
}

#[derive(Default)]
pub(crate) struct States(boxcar::Vec<State>);

impl States {
    #[inline]
    pub fn get(&self, id: StateId) -> &State {
        &self.0[id.index()]
    }

    pub fn push(&self, state: State) -> StateId {
        StateId(self.0.push(state) as u32)
    }
}
