//! The token budget: which tokens leave enough of it to complete the text.
//!
//! A state's *cost* is that of its shortest completion in bytes, spelled in the fewest tokens. Ties
//! between completions are broken in a fixed order, so the rest of that completion is also the
//! completion of the state after its first token. Some allowed token therefore always lowers the
//! cost by one, and a text that fits its budget once can always be completed.
//!
//! That argument fails where a token of the completion may be refused, or may lead elsewhere. There
//! each byte is counted as a token: see [`Measure`].
//!
//! A state's *ceiling* is a cost that no allowed token leads past. With more tokens left than that,
//! the budget cannot change the mask. It is found in up to three steps, each only if needed:
//!
//! 1. a bound in bytes, at about the price of a mask;
//! 2. the highest cost among the states that the tokens lead to;
//! 3. the tokens grouped by that cost, from which a tight mask is made.
//!
//! [`CostTable`] has what is known and is read without a lock. The [`Budget`] adds to it.

mod bytes;
mod completion;
mod peak;
mod table;
mod texts;

use std::collections::BTreeMap;

use foldhash::HashMap;
use grammar_convert::terms::OutOfFuel;

use self::bytes::ByteCosts;
use self::completion::Completions;
use self::peak::Peaks;
pub(crate) use self::table::{Allowance, CostTable, Measure, Room};
pub(crate) use self::texts::Symbol;
use crate::masks::{MAX_LISTED, MaskBuilder, Memo, landings};
use crate::parser::{HeadKind, Item, Parser, StateId};
use crate::program::NEVER;
use crate::vocabulary::Lexicon;

/// A longer completion is not spelled out, and costs a token for each byte.
const MAX_SPELLED_BYTES: u64 = 1 << 18;

/// Whether a state can be completed within a budget.
pub(crate) enum Fit {
    Fits,
    NeedsAtLeast(usize),
    Unspellable,
}

/// It is made when the first request has a budget.
pub(crate) struct Budget {
    peaks: Peaks,
    memo: Memo<Option<u64>>,
    completions: Completions,
    group_bytes: usize,
}

/// The layers that a budget is worked out from.
pub(crate) struct Sources<'a, 't> {
    pub lexicon: &'a Lexicon,
    pub parser: &'a mut Parser,
    pub masks: &'a mut MaskBuilder,
    pub table: &'t CostTable,
}

impl Budget {
    pub fn new(parser: &mut Parser) -> Result<Self, OutOfFuel> {
        Ok(Self {
            peaks: Peaks::new(ByteCosts::new(parser)?),
            memo: Memo::default(),
            completions: Completions::default(),
            group_bytes: 0,
        })
    }

    pub fn heap_bytes(&self) -> usize {
        self.peaks.heap_bytes()
            + self.memo.heap_bytes()
            + self.completions.heap_bytes()
            + self.group_bytes
    }

    pub fn fit(
        &mut self,
        from: &mut Sources<'_, '_>,
        state: StateId,
        budget: usize,
    ) -> Result<Fit, OutOfFuel> {
        let (bytes, budget) = (self.bytes(from.parser, from.table, state)?, budget as u64);
        if bytes <= budget {
            return Ok(Fit::Fits);
        }
        let cost = self.cost(from, state)?;
        Ok(if cost <= budget {
            Fit::Fits
        } else if bytes >= NEVER
            || (from.table.measure == Measure::Tokens
                && bytes <= MAX_SPELLED_BYTES
                && self.tokens(from, state)? == NEVER)
        {
            Fit::Unspellable
        } else {
            Fit::NeedsAtLeast(usize::try_from(cost).unwrap_or(usize::MAX))
        })
    }

    /// Works out as much as [`CostTable::room`] needs for a state with `left` tokens to go.
    pub fn room<'t>(
        &mut self,
        from: &mut Sources<'_, 't>,
        state: StateId,
        left: usize,
    ) -> Result<Room<'t>, OutOfFuel> {
        let (table, lexicon) = (from.table, from.lexicon);
        if !table.has_ceiling(state) {
            table.lower_ceiling(state, self.ceiling_in_bytes(from, state)?);
        }
        if let Some(known) = table.room(state, left) {
            return Ok(known);
        }
        let landings = landings(lexicon, from.parser, state)?;
        let mut costs: HashMap<StateId, u64> = HashMap::default();
        for same in landings.chunk_by(|a, b| a.1 == b.1) {
            costs.insert(same[0].1, self.cost(from, same[0].1)?);
        }
        let ceiling = costs.values().copied().max().unwrap_or(0);
        table.lower_ceiling(state, ceiling);
        if ceiling < left as u64 {
            return Ok(Room::Ample);
        }
        let mut groups = BTreeMap::new();
        for (tokens, next) in landings {
            tokens.add_to(
                groups.entry(costs[&next]).or_insert_with(|| lexicon.token_set(MAX_LISTED)),
            );
        }
        let groups: Box<[_]> =
            groups.into_iter().map(|(cost, tokens)| (cost, tokens.finish())).collect();
        self.group_bytes += size_of_val(&*groups);
        self.group_bytes += groups.iter().map(|(_, tokens)| tokens.heap_bytes()).sum::<usize>();
        Ok(table.set_groups(state, groups))
    }

    fn ceiling_in_bytes(
        &mut self,
        from: &mut Sources<'_, '_>,
        state: StateId,
    ) -> Result<u64, OutOfFuel> {
        let Sources { lexicon, parser, masks, .. } = from;
        let as_text = masks.tally(lexicon, parser, &mut self.peaks, &mut self.memo, state)?;
        let mut ceiling = as_text.map_or(NEVER, |peak| peak.unwrap_or(0));
        if parser.states.get(state).reads_tokens() {
            for Item { head, stack } in parser.following_items(state).to_vec() {
                if matches!(head.kind(), HeadKind::Tokens(_)) {
                    ceiling = ceiling.max(self.peaks.bytes.of_stack(parser, stack)?);
                }
            }
        }
        Ok(ceiling)
    }

    pub fn bytes(
        &mut self,
        parser: &mut Parser,
        table: &CostTable,
        state: StateId,
    ) -> Result<u64, OutOfFuel> {
        if let Some(known) = table.bytes(state) {
            return Ok(known);
        }
        let bytes = self.peaks.bytes.of_state(parser, state)?;
        table.set_bytes(state, bytes);
        Ok(bytes)
    }

    /// This assumes that every byte has a token of its own, even where the vocabulary lacks some.
    fn cost(&mut self, from: &mut Sources<'_, '_>, state: StateId) -> Result<u64, OutOfFuel> {
        if let Some(known) = from.table.cost(state) {
            return Ok(known);
        }
        let cost = match self.bytes(from.parser, from.table, state)? {
            bytes @ 1..=MAX_SPELLED_BYTES if from.table.measure == Measure::Tokens => {
                bytes.min(self.tokens(from, state)?)
            }
            bytes => bytes,
        };
        from.table.set_cost(state, cost);
        Ok(cost)
    }

    /// The completion that the state's cost is of, unless that cost counts bytes.
    pub fn completion(
        &mut self,
        from: &mut Sources<'_, '_>,
        state: StateId,
    ) -> Result<Option<Vec<Symbol>>, OutOfFuel> {
        if from.table.measure == Measure::Bytes
            || self.bytes(from.parser, from.table, state)? > MAX_SPELLED_BYTES
        {
            return Ok(None);
        }
        self.completions.text(from.lexicon, from.parser, &mut self.peaks.bytes, state).map(Some)
    }

    fn tokens(&mut self, from: &mut Sources<'_, '_>, state: StateId) -> Result<u64, OutOfFuel> {
        self.completions.tokens(from.lexicon, from.parser, &mut self.peaks.bytes, state)
    }
}
