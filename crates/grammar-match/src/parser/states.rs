//! The known transitions, which requests read without a lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use grammar_core::bytes::ByteSet;
use outlines_vocab::TokenId;

use crate::program::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct StateId(pub(super) u32);

impl StateId {
    /// No sentence starts with the text.
    pub const DEAD: Self = Self(0);
    /// A stop token has been accepted.
    pub const FINISHED: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

const UNKNOWN: u32 = u32::MAX;
const NO_SHORTCUT: u64 = u64::MAX;
/// The most transitions on named tokens that one state remembers.
const MAX_NAMED_TRANSITIONS: usize = 256;

pub(crate) struct State {
    /// The first few tokens that were accepted here: the token in the high half of a word, and the
    /// next state in the low half. Most states only ever see one token, and so need no table of bytes.
    shortcuts: [AtomicU64; 3],
    bytes: OnceLock<Box<ByteTable>>,
    named: Option<Box<Named>>,
    pub is_accepting: bool,
}

/// What a state has when the grammar names tokens there.
pub(super) struct Named {
    /// Indices into `Program::token_sets`.
    pub sets: Box<[u32]>,
    pub transitions: OnceLock<Box<NamedTransition>>,
}

/// Tokens with equal keys lead to the same state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct NamedKey {
    /// Where the token leads when it is read as text.
    pub as_text: StateId,
    /// A bit for each of the state's sets that has the token or, with too many sets, its id.
    pub membership: u64,
}

pub(super) struct NamedTransition {
    key: NamedKey,
    next: StateId,
    more: OnceLock<Box<NamedTransition>>,
}

impl Named {
    /// `None` if no set has the token.
    pub fn membership(&self, program: &Program, token: TokenId) -> Option<u64> {
        let mut has = self.sets.iter().map(|&set| program.token_sets[set as usize].contains(token));
        if self.sets.len() > 64 {
            return has.any(|has| has).then_some(token.get().into());
        }
        Some(has.fold(0, |bits, has| bits << 1 | u64::from(has))).filter(|&bits| bits != 0)
    }

    fn links(&self) -> impl Iterator<Item = &OnceLock<Box<NamedTransition>>> {
        std::iter::successors(Some(&self.transitions), |link| link.get().map(|known| &known.more))
    }

    pub fn known_next(&self, key: NamedKey) -> Option<StateId> {
        self.links().map_while(OnceLock::get).find(|known| known.key == key).map(|known| known.next)
    }

    /// Returns the memory that it took.
    pub fn set_next(&self, key: NamedKey, next: StateId) -> usize {
        let free = self.links().take(MAX_NAMED_TRANSITIONS).find(|link| link.get().is_none());
        free.map_or(0, |link| {
            size_of_val(
                &**link
                    .get_or_init(|| Box::new(NamedTransition { key, next, more: OnceLock::new() })),
            )
        })
    }
}

impl State {
    pub(super) fn new(is_accepting: bool, named: Option<Box<Named>>) -> Self {
        let shortcuts = [const { AtomicU64::new(NO_SHORTCUT) }; 3];
        Self { shortcuts, bytes: OnceLock::new(), named, is_accepting }
    }

    /// The sets of tokens that the grammar names here, as indices into `Program::token_sets`.
    pub fn token_sets(&self) -> &[u32] {
        self.named.as_ref().map_or(&[], |named| &named.sets)
    }

    pub fn names(&self, program: &Program, token: TokenId) -> bool {
        self.named.as_ref().is_some_and(|named| named.membership(program, token).is_some())
    }

    /// Whether anything but bytes can lead on from here.
    pub fn reads_tokens(&self) -> bool {
        self.named.is_some()
    }

    pub(super) fn named(&self) -> Option<&Named> {
        self.named.as_deref()
    }

    #[inline]
    pub(super) fn bytes(&self) -> &OnceLock<Box<ByteTable>> {
        &self.bytes
    }

    #[inline]
    fn shortcut(&self, token: TokenId) -> Option<StateId> {
        let mut shortcuts = self.shortcuts.iter().map(|one| one.load(Ordering::Acquire));
        shortcuts.find(|&one| (one >> 32) as u32 == token.get()).map(|one| StateId(one as u32))
    }

    pub(super) fn has_free_shortcut(&self) -> bool {
        self.shortcuts.iter().any(|one| one.load(Ordering::Relaxed) == NO_SHORTCUT)
    }

    pub(super) fn add_shortcut(&self, token: TokenId, next: StateId) {
        let free = self.shortcuts.iter().find(|one| one.load(Ordering::Relaxed) == NO_SHORTCUT);
        if let Some(free) = free {
            free.store(u64::from(token.get()) << 32 | u64::from(next.0), Ordering::Release);
        }
    }
}

/// A state's transitions on bytes. Neighbouring bytes that lead to the same state share a slot.
pub(super) struct ByteTable {
    /// No other byte can come next.
    pub live: ByteSet,
    /// The first byte of each slot.
    pub cuts: ByteSet,
    cuts_before_word: [u8; 4],
    next: Box<[AtomicU32]>,
}

impl ByteTable {
    pub fn new(live: ByteSet, cuts: ByteSet) -> Self {
        let (mut cuts_before_word, mut slots) = ([0; 4], 0);
        for (before, word) in cuts_before_word.iter_mut().zip(cuts.0) {
            *before = slots as u8;
            slots += word.count_ones();
        }
        let next = (0..slots).map(|_| AtomicU32::new(UNKNOWN)).collect();
        Self { live, cuts, cuts_before_word, next }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.next) + 32
    }

    /// Counts the slots that start at or before `byte`, which is live.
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

/// Each `known_` method gives what the [`Parser`](super::Parser)'s method of that name has worked out.
#[derive(Default)]
pub(crate) struct States(boxcar::Vec<State>);

impl States {
    #[inline]
    pub fn get(&self, id: StateId) -> &State {
        &self.0[id.index()]
    }

    pub(super) fn push(&self, state: State) -> StateId {
        StateId(self.0.push(state) as u32)
    }

    pub fn known_live_bytes(&self, state: StateId) -> Option<ByteSet> {
        self.get(state).bytes.get().map(|table| table.live)
    }

    #[inline]
    pub fn known_after_bytes(&self, mut id: StateId, bytes: &[u8]) -> Option<StateId> {
        let mut state = self.get(id);
        for &byte in bytes {
            let next = state.bytes.get()?.known_next(byte)?;
            if next != id {
                (id, state) = (next, self.get(next));
            }
        }
        Some(id)
    }

    #[inline]
    pub(super) fn known_as_text(
        &self,
        state: StateId,
        token: TokenId,
        bytes: Option<&[u8]>,
    ) -> Option<StateId> {
        let Some(bytes) = bytes else { return Some(StateId::DEAD) };
        self.get(state).shortcut(token).or_else(|| self.known_after_bytes(state, bytes))
    }

    #[inline]
    pub fn known_after_token(
        &self,
        program: &Program,
        state: StateId,
        token: TokenId,
        bytes: Option<&[u8]>,
    ) -> Option<StateId> {
        let as_text = self.known_as_text(state, token, bytes)?;
        let Some(named) = self.get(state).named() else { return Some(as_text) };
        named
            .membership(program, token)
            .map_or(Some(as_text), |membership| named.known_next(NamedKey { as_text, membership }))
    }
}
