//! The known costs of states, which requests read without a lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::lexicon::{Lexicon, TokenSet};
use crate::masks::{MAX_LISTED, Mask};
use crate::parser::StateId;
use crate::storage::SharedArray;

/// A state's tokens, grouped by the cost that they lead to, the lowest first.
type Groups = [(u64, TokenSet)];

/// What a completion costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    /// The fewest tokens that spell it.
    Tokens,
    /// A token for each byte. This holds even if a longer token is the request's stop token or is
    /// named by the grammar, and for the forced items of a distinct array, whose text is not known.
    Bytes,
}

/// The tokens that a request has left, and how a completion is counted against them.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub tokens: usize,
    pub measure: Measure,
}

impl Allowance {
    /// What is left after so many more tokens, if they fit.
    #[inline]
    pub fn after(self, tokens: usize) -> Option<Self> {
        Some(Self { tokens: self.tokens.checked_sub(tokens)?, ..self })
    }
}

/// A number that may not be known yet.
#[derive(Default)]
struct Slot(AtomicU64);

impl Slot {
    #[inline]
    fn get(&self) -> Option<u64> {
        self.0.load(Relaxed).checked_sub(1)
    }

    fn set(&self, value: u64) {
        self.0.store(value.saturating_add(1), Relaxed);
    }
}

#[derive(Default)]
struct Entry {
    ceiling: Slot,
    /// Of its shortest completion.
    bytes: Slot,
    cost: Slot,
    groups: OnceLock<Box<Groups>>,
}

/// What a budget does to a state's mask.
pub(crate) enum Room<'a> {
    Ample,
    Tight(TightMasks<'a>),
}

pub(crate) struct TightMasks<'a> {
    groups: &'a Groups,
    has_estimates: bool,
}

impl TightMasks<'_> {
    /// Whether some token does not fit with `left` tokens to go.
    pub fn drops_tokens(&self, left: usize) -> bool {
        self.groups.last().is_some_and(|(cost, _)| *cost >= left as u64)
    }

    /// The tokens to go by. If an estimate was too low and no token fits, the cheapest ones still go on.
    pub fn enough(&self, left: usize, is_accepting: bool) -> usize {
        let cheapest = self.groups.first().filter(|_| self.has_estimates && !is_accepting);
        cheapest
            .map_or(left, |&(cost, _)| left.max(usize::try_from(cost + 1).unwrap_or(usize::MAX)))
    }

    /// The mask with `left` tokens to go.
    pub fn mask(&self, lexicon: &Lexicon, left: usize, is_accepting: bool) -> Mask {
        let (mut tokens, left) = (lexicon.token_set(MAX_LISTED), self.enough(left, is_accepting));
        let fitting = self.groups.iter().take_while(|(cost, _)| *cost < left as u64);
        fitting.for_each(|(_, group)| tokens.add_set(group));
        for eos in lexicon.vocabulary.eos_ids().iter().filter(|_| is_accepting) {
            tokens.add_tokens(&[eos.get()]);
        }
        Mask::new(tokens.finish(), lexicon.words())
    }
}

pub(crate) struct CostTable {
    pub measure: Measure,
    entries: SharedArray<Entry>,
    has_estimates: AtomicBool,
}

impl CostTable {
    pub fn new(measure: Measure) -> Self {
        Self { measure, entries: SharedArray::default(), has_estimates: AtomicBool::new(false) }
    }

    pub fn heap_bytes(&self) -> usize {
        self.entries.heap_bytes()
    }

    #[inline]
    fn entry(&self, state: StateId) -> &Entry {
        self.entries.get(state.index())
    }

    /// Whether it is known that every token of the state leaves enough of `left`.
    #[inline]
    pub fn is_ample(&self, state: StateId, left: usize) -> bool {
        self.entry(state).ceiling.get().is_some_and(|ceiling| ceiling < left as u64)
    }

    #[inline]
    pub fn room(&self, state: StateId, left: usize) -> Option<Room<'_>> {
        if self.is_ample(state, left) {
            return Some(Room::Ample);
        }
        self.entry(state).groups.get().map(|groups| self.tight(groups))
    }

    /// Whether the state can be completed in `budget` tokens, if that is known.
    pub fn fits(&self, state: StateId, budget: usize) -> Option<bool> {
        let fits = |cost| cost <= budget as u64;
        self.cost(state).map(fits).or(self.bytes(state).map(fits).filter(|&fits| fits))
    }

    fn tight<'a>(&self, groups: &'a Groups) -> Room<'a> {
        Room::Tight(TightMasks { groups, has_estimates: self.has_estimates() })
    }

    /// Whether some cost or ceiling was too costly to find exactly.
    pub fn has_estimates(&self) -> bool {
        self.has_estimates.load(Relaxed)
    }

    pub(super) fn note_estimate(&self) {
        self.has_estimates.store(true, Relaxed);
    }

    pub(super) fn ceiling(&self, state: StateId) -> Option<u64> {
        self.entry(state).ceiling.get()
    }

    pub(super) fn lower_ceiling(&self, state: StateId, ceiling: u64) {
        let slot = &self.entry(state).ceiling;
        slot.set(slot.get().map_or(ceiling, |known| known.min(ceiling)));
    }

    pub fn bytes(&self, state: StateId) -> Option<u64> {
        self.entry(state).bytes.get()
    }

    pub(super) fn set_bytes(&self, state: StateId, bytes: u64) {
        self.entry(state).bytes.set(bytes);
    }

    pub(super) fn cost(&self, state: StateId) -> Option<u64> {
        self.entry(state).cost.get()
    }

    pub(super) fn set_cost(&self, state: StateId, cost: u64) {
        self.entry(state).cost.set(cost);
    }

    pub(super) fn set_groups(&self, state: StateId, groups: Box<Groups>) -> Room<'_> {
        self.tight(self.entry(state).groups.get_or_init(|| groups))
    }
}
