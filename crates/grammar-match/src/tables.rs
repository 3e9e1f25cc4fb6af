//! One generation of a grammar's tables: transitions, masks and costs, which its requests share.
//!
//! What is known is read without a lock. The lock guards only the [`Workspace`] that works out more.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use grammar_convert::terms::OutOfFuel;
use logits_mask::TokenMask;
use outlines_vocab::TokenId;

use crate::budget::{Budget, CostTable, Fit, Room, Sources};
use crate::masks::{Mask, MaskBuilder, MaskTable};
use crate::parser::{Luggage, Parser, Section, StateId, States};
use crate::program::Program;
use crate::storage::SharedArray;
use crate::vocabulary::Lexicon;
use crate::{Error, Limits};

/// A parser state may always take this much, however small the tables' budget.
const LEAST_STATE_BYTES: usize = 1 << 20;

/// Why a step on the tables did not finish.
pub(crate) enum Fault {
    /// A thread panicked in the workspace, which may be half changed. The step has to be taken
    /// again in newer tables.
    Retired,
    Failed(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Repeats an attempt that starts from the newest tables, for as long as it finds them retired.
pub(crate) fn retrying<T>(mut attempt: impl FnMut() -> Result<T, Fault>) -> Result<T, Error> {
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(Fault::Failed(error)) => return Err(error),
            Err(Fault::Retired) => {}
        }
    }
}

/// The later layers are made when they are first needed.
struct Workspace {
    parser: Parser,
    masks: Option<MaskBuilder>,
    budget: Option<Box<Budget>>,
    /// The memory at which the tables are spent.
    allowance: usize,
    bytes: usize,
}

impl Workspace {
    fn masks(&mut self, lexicon: &Lexicon) -> (&mut MaskBuilder, &mut Parser) {
        (self.masks.get_or_insert_with(|| MaskBuilder::new(lexicon)), &mut self.parser)
    }

    fn budget<'a, 't: 'a>(
        &'a mut self,
        lexicon: &'a Lexicon,
        table: &'t CostTable,
    ) -> Result<(&'a mut Budget, Sources<'a, 't>), OutOfFuel> {
        let budget = match &mut self.budget {
            Some(budget) => budget,
            none => none.insert(Box::new(Budget::new(&mut self.parser)?)),
        };
        let masks = self.masks.get_or_insert_with(|| MaskBuilder::new(lexicon));
        Ok((budget, Sources { lexicon, parser: &mut self.parser, masks, table }))
    }
}

/// State ids mean something only within one generation.
pub(crate) struct Tables {
    pub program: Arc<Program>,
    pub states: Arc<States>,
    pub start: StateId,
    /// Counts up from 0.
    pub generation: u64,
    masks: MaskTable,
    costs: CostTable,
    /// By state. It stays empty unless the grammar has limits of tokens.
    sections: SharedArray<OnceLock<Box<[Section]>>>,
    limits: Limits,
    is_spent: AtomicBool,
    /// The memory of all the grammar's generations that are alive.
    ledger: Arc<AtomicUsize>,
    workspace: Mutex<Workspace>,
}

impl Tables {
    pub fn new(
        program: &Arc<Program>,
        limits: Limits,
        generation: u64,
        ledger: &Arc<AtomicUsize>,
    ) -> Result<Self, Error> {
        let mut parser = Parser::new(program.clone());
        parser.heads.terms.refuel(limits.compile_work);
        let start = parser.start().map_err(|OutOfFuel| Error::CompileWork(limits.compile_work))?;
        // The program's own terms are not counted against the budget: fresh tables need them too.
        let bytes = parser.heap_bytes();
        let allowance = bytes.saturating_add(limits.table_bytes);
        ledger.fetch_add(bytes, Relaxed);
        Ok(Self {
            program: program.clone(),
            states: parser.states.clone(),
            start,
            generation,
            masks: MaskTable::default(),
            costs: CostTable::default(),
            sections: SharedArray::default(),
            limits,
            is_spent: AtomicBool::new(false),
            ledger: ledger.clone(),
            workspace: Mutex::new(Workspace {
                parser,
                masks: None,
                budget: None,
                allowance,
                bytes,
            }),
        })
    }

    /// Whether requests should move on to newer tables.
    #[inline]
    pub fn is_spent(&self) -> bool {
        self.is_spent.load(Relaxed)
    }

    fn lock(&self) -> Result<MutexGuard<'_, Workspace>, Fault> {
        self.workspace.lock().map_err(|_| {
            self.is_spent.store(true, Relaxed);
            Fault::Retired
        })
    }

    /// Takes the lock for one step of work.
    fn work<T>(
        &self,
        step: impl FnOnce(&mut Workspace) -> Result<T, OutOfFuel>,
    ) -> Result<T, Fault> {
        let workspace = &mut *self.lock()?;
        workspace.parser.heads.terms.refuel(self.limits.step_work);
        let result = step(workspace);
        let bytes = self.heap_bytes(workspace);
        // It wraps around to a subtraction if the tables have shrunk.
        self.ledger.fetch_add(bytes.wrapping_sub(workspace.bytes), Relaxed);
        workspace.bytes = bytes;
        if bytes > workspace.allowance {
            self.is_spent.store(true, Relaxed);
        }
        result.map_err(|OutOfFuel| Error::StepWork(self.limits.step_work).into())
    }

    fn heap_bytes(&self, workspace: &Workspace) -> usize {
        workspace.parser.heap_bytes()
            + workspace.masks.as_ref().map_or(0, MaskBuilder::heap_bytes)
            + workspace.budget.as_deref().map_or(0, Budget::heap_bytes)
            + self.masks.heap_bytes()
            + self.costs.heap_bytes()
            + self.sections.heap_bytes()
    }

    /// Takes the lock for one step of work with the parser alone.
    pub fn parse<T>(
        &self,
        step: impl FnOnce(&mut Parser) -> Result<T, OutOfFuel>,
    ) -> Result<T, Fault> {
        self.work(|workspace| step(&mut workspace.parser))
    }

    /// The state after some bytes, which is `DEAD` if they are not allowed.
    pub fn after_bytes(&self, state: StateId, bytes: &[u8]) -> Result<StateId, Fault> {
        let known = self.states.known_after_bytes(state, bytes);
        known.map_or_else(|| self.parse(|parser| parser.after_bytes(state, bytes)), Ok)
    }

    /// The state after a token whose text is `bytes`, which is `DEAD` if it is not allowed.
    #[inline]
    pub fn after_token(
        &self,
        state: StateId,
        token: TokenId,
        bytes: Option<&[u8]>,
    ) -> Result<StateId, Fault> {
        let known = self.states.known_after_token(&self.program, state, token, bytes);
        known.map_or_else(|| self.parse(|parser| parser.after_token(state, token, bytes)), Ok)
    }

    /// The limited sections that a state is in the middle of.
    pub fn sections(&self, state: StateId) -> Result<&[Section], Fault> {
        let slot = self.sections.get(state.index());
        if let Some(known) = slot.get() {
            return Ok(known);
        }
        let sections = self.parse(|parser| parser.sections(state))?;
        Ok(slot.get_or_init(|| sections))
    }

    /// The state's mask with `left` tokens of a budget to go.
    #[inline]
    pub fn mask(
        &self,
        lexicon: &Lexicon,
        state: StateId,
        left: Option<usize>,
    ) -> Result<Cow<'_, Arc<Mask>>, Fault> {
        let room = left.map_or(Some(Room::Ample), |left| self.costs.room(state, left));
        let (room, ordinary) = match (room, self.masks.get(state)) {
            (Some(room), Some(ordinary)) => (room, ordinary),
            _ => self.add_mask(lexicon, state, left)?,
        };
        Ok(match room {
            Room::Ample => Cow::Borrowed(ordinary),
            Room::Tight(masks) => {
                let is_accepting = self.states.get(state).is_accepting;
                Cow::Owned(Arc::new(masks.mask(lexicon, left.unwrap_or(0), is_accepting)))
            }
        })
    }

    fn add_mask(
        &self,
        lexicon: &Lexicon,
        state: StateId,
        left: Option<usize>,
    ) -> Result<(Room<'_>, &Arc<Mask>), Fault> {
        self.work(|workspace| {
            let (masks, parser) = workspace.masks(lexicon);
            let ordinary = masks.mask(lexicon, parser, &self.masks, state)?;
            let Some(left) = left else { return Ok((Room::Ample, ordinary)) };
            let (budget, mut sources) = workspace.budget(lexicon, &self.costs)?;
            Ok((budget.room(&mut sources, state, left)?, ordinary))
        })
    }

    /// The tokens of the state's mask that do not fit with `left` tokens to go, if there are any.
    #[inline]
    pub fn dropped_tokens(
        &self,
        lexicon: &Lexicon,
        state: StateId,
        left: usize,
    ) -> Result<Option<TokenMask>, Fault> {
        if self.costs.is_ample(state, left) {
            return Ok(None);
        }
        let (room, ordinary) = match (self.costs.room(state, left), self.masks.get(state)) {
            (Some(room), Some(ordinary)) => (room, ordinary),
            _ => self.add_mask(lexicon, state, Some(left))?,
        };
        let masks = match room {
            Room::Tight(masks) if masks.drops_tokens(left) => masks,
            _ => return Ok(None),
        };
        let [mut dropped, mut kept] = [(); 2].map(|()| vec![0; lexicon.words()]);
        ordinary.write(&mut dropped);
        masks.mask(lexicon, left, self.states.get(state).is_accepting).write(&mut kept);
        dropped.iter_mut().zip(kept).for_each(|(word, kept)| *word &= !kept);
        Ok(Some(TokenMask::from_words(dropped, lexicon.vocabulary.size())))
    }

    /// Whether a token that leads from `state` to `next` leaves enough of `left` tokens.
    #[inline]
    pub fn leaves_room(
        &self,
        lexicon: &Lexicon,
        state: StateId,
        next: StateId,
        left: usize,
    ) -> Result<bool, Fault> {
        if self.costs.is_ample(state, left) {
            return Ok(true);
        }
        let Some(budget) = left.checked_sub(1) else { return Ok(false) };
        match self.costs.fits(next, budget) {
            Some(known) => Ok(known),
            None => self.fit(lexicon, next, budget).map(|fit| matches!(fit, Fit::Fits)),
        }
    }

    pub fn fit(&self, lexicon: &Lexicon, state: StateId, tokens: usize) -> Result<Fit, Fault> {
        if self.costs.fits(state, tokens) == Some(true) {
            return Ok(Fit::Fits);
        }
        self.work(|workspace| {
            let (budget, mut sources) = workspace.budget(lexicon, &self.costs)?;
            budget.fit(&mut sources, state, tokens)
        })
    }

    /// Copies a state into the tables that `newer` gives, unless it is too large to carry.
    pub fn carry(
        &self,
        state: StateId,
        newer: impl FnOnce() -> Result<Arc<Self>, Error>,
    ) -> Result<(Arc<Self>, StateId), Fault> {
        // Older tables are always locked before newer ones.
        let source = self.lock()?;
        let luggage = Luggage::of(&source.parser, state);
        let limit = self.limits.table_bytes.max(LEAST_STATE_BYTES);
        if luggage.bytes > limit {
            return Err(Error::TableMemory(limit).into());
        }
        let target = newer()?;
        let state = target.work(|workspace| {
            let before = workspace.parser.heap_bytes();
            let state = luggage.unpack(&mut workspace.parser);
            // Live states are not counted against the budget, or a few large ones would spend each
            // new generation at once. Twice over, since a full table doubles at its next entry.
            let carried = workspace.parser.heap_bytes().saturating_sub(before);
            workspace.allowance = workspace.allowance.saturating_add(2 * carried);
            state
        })?;
        Ok((target, state))
    }
}

impl Drop for Tables {
    fn drop(&mut self) {
        let workspace = self.workspace.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
        self.ledger.fetch_sub(workspace.bytes, Relaxed);
    }
}
