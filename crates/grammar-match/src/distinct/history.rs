//! A request's open arrays after each of its tokens.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::RandomState;
use smallvec::SmallVec;

use super::escapes::Within;
use super::holes::Walks;
use super::notes::Trail;
use super::open_array::{Memory, OpenArray};
use super::point::{Point, Trial};
use crate::budget::Allowance;
use crate::masks::Mask;
use crate::parser::StateId;
use crate::tables::{Fault, Tables};
use crate::vocabulary::Lexicon;

/// The lengths of a request's lists after a token.
#[derive(Clone, Copy)]
struct Snapshot {
    /// Its open arrays are this part of `Arrays::open`.
    first_array: usize,
    end_array: usize,
    containers: usize,
    notes: usize,
    next_id: u64,
}

#[derive(Clone)]
struct Arrays {
    /// By the count of tokens.
    snapshots: Vec<Snapshot>,
    open: Vec<OpenArray>,
    memory: Memory,
    walks: Walks,
}

impl Arrays {
    fn new() -> Box<Self> {
        let next_id = RandomState::default().hash_one(());
        let start = Snapshot { first_array: 0, end_array: 0, containers: 0, notes: 0, next_id };
        let (open, memory, walks) = Default::default();
        Box::new(Self { snapshots: vec![start], open, memory, walks })
    }

    /// The point after so many tokens. Whatever came after them is forgotten.
    #[inline]
    fn go_to(&mut self, tokens: usize, state: StateId) -> Point {
        self.snapshots.truncate(tokens + 1);
        let Snapshot { first_array, end_array, containers, notes, next_id } =
            self.snapshots[tokens];
        self.open.truncate(end_array);
        self.memory.containers.truncate(containers);
        self.memory.notes.go_back(notes);
        let arrays = SmallVec::from_slice(&self.open[first_array..]);
        Point { state, arrays, next_id, trail: Trail::default(), has_met_repeat: false }
    }

    #[inline]
    fn push(&mut self, point: &Point) {
        let first_array = self.open.len();
        self.open.extend_from_slice(&point.arrays);
        self.memory.notes.keep_drafts();
        self.snapshots.push(Snapshot {
            first_array,
            end_array: self.open.len(),
            containers: self.memory.containers.len(),
            notes: self.memory.notes.version(),
            next_id: point.next_id,
        });
    }
}

/// Each method takes a count of tokens and forgets the later ones, so rolling back and trying drafts
/// need not touch it. It stays empty unless the grammar has a distinct array.
#[derive(Clone, Default)]
pub(crate) struct History(Option<Box<Arrays>>);

impl History {
    /// A history for checking a whole text. It finds repeats, but notes nothing that masks would need.
    pub fn without_masks() -> Self {
        let mut arrays = Arrays::new();
        arrays.memory.skips_prefixes = true;
        Self(Some(arrays))
    }

    #[inline]
    fn arrays(&mut self) -> &mut Arrays {
        self.0.get_or_insert_with(Arrays::new)
    }

    /// Takes the token at `index`, whose `text` led the parser alone from `before` to `after`. Returns
    /// the state without the ways in which it ends a repeat.
    #[inline]
    pub fn advance(
        &mut self,
        tables: &Tables,
        index: usize,
        [before, after]: [StateId; 2],
        text: Option<&[u8]>,
    ) -> Result<StateId, Fault> {
        if tables.program.distinct.is_empty() {
            return Ok(after);
        }
        let arrays = self.arrays();
        let mut point = arrays.go_to(index, before);
        match text {
            Some(text) if !point.arrays.is_empty() || text.contains(&b'[') => {
                let mut trial = Trial::new(tables, &mut arrays.memory);
                text.iter().try_for_each(|&byte| trial.step(&mut point, byte).map(drop))?;
            }
            // A token without a text cannot be in JSON.
            _ => point.arrays.clear(),
        }
        arrays.push(&point);
        Ok(if point.has_met_repeat { point.state } else { after })
    }

    /// The same for text that comes before the first token.
    #[inline]
    pub fn skip(
        &mut self,
        tables: &Tables,
        states: [StateId; 2],
        text: &[u8],
    ) -> Result<StateId, Fault> {
        let state = self.advance(tables, 0, states, Some(text))?;
        if let Some(arrays) = &mut self.0
            && let [start, next] = *arrays.snapshots
        {
            arrays.open.drain(..start.end_array);
            arrays.memory.notes.forget_versions();
            arrays.snapshots[0] =
                Snapshot { first_array: 0, end_array: arrays.open.len(), notes: 0, ..next };
            arrays.snapshots.truncate(1);
        }
        Ok(state)
    }

    /// Whether the text can be completed with no repeat. The parser alone can complete it.
    #[inline]
    pub fn can_go_on(
        &mut self,
        tables: &Tables,
        tokens: usize,
        state: StateId,
        budget: Option<Within<'_>>,
    ) -> Result<bool, Fault> {
        let Some(arrays) = &mut self.0 else { return Ok(true) };
        let point = arrays.go_to(tokens, state);
        if point.arrays.is_empty() && budget.is_none() {
            return Ok(state != StateId::DEAD);
        }
        Trial::new(tables, &mut arrays.memory).can_go_on(&point, budget)
    }

    /// The state's shared mask less its holes, if it has any.
    #[inline]
    pub fn overlay(
        &mut self,
        lexicon: &Lexicon,
        tables: &Tables,
        tokens: usize,
        state: StateId,
        left: Option<Allowance>,
        shared: &Mask,
    ) -> Result<Option<Arc<Mask>>, Fault> {
        let arrays = self.arrays();
        let point = arrays.go_to(tokens, state);
        let trial = &mut Trial::new(tables, &mut arrays.memory);
        Ok(arrays.walks.holes(trial, lexicon, &point, left)?.cut_from(shared))
    }

    /// Whether the budget makes holes of its own.
    pub fn is_cut(
        &mut self,
        lexicon: &Lexicon,
        tables: &Tables,
        tokens: usize,
        state: StateId,
        left: Allowance,
    ) -> Result<bool, Fault> {
        let arrays = self.arrays();
        let point = arrays.go_to(tokens, state);
        let trial = &mut Trial::new(tables, &mut arrays.memory);
        let within = arrays.walks.holes(trial, lexicon, &point, Some(left))?.count();
        Ok(within > 0 && within > arrays.walks.holes(trial, lexicon, &point, None)?.count())
    }
}
