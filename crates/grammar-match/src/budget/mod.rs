//! The token budget: how many tokens each state needs to be completed.
//!
//! A state's cost is that of its shortest completion in bytes, spelled in the fewest tokens. Ties
//! between completions are broken in a fixed order, so the rest of that completion is also the
//! completion of the state after its first token. Some allowed token therefore always lowers the
//! cost by one, and a text that fits its budget once can always be completed.

mod distance;
mod peak;

use std::collections::BTreeMap;

use grammar_convert::terms::{OutOfFuel, TermId};
use outlines_vocab::TokenId;
use rustc_hash::FxHashMap;

use crate::masks::{Landings, Lexicon, Mask, Trie};
use crate::parser::{HeadKind, Machine, StackId, StateId};
use crate::program::NEVER;

/// What is known of costs. It stays empty until a request has a budget.
#[derive(Default)]
pub(crate) struct Costs {
    node_bytes: Vec<u64>,
    stack_bytes: FxHashMap<StackId, u64>,
    state_bytes: FxHashMap<StateId, u64>,
    peaks: FxHashMap<(TermId, bool), u64>,
    /// The next byte of the state's completion, or `None` for a named token, and the state after it.
    ways: FxHashMap<StateId, (Option<u8>, StateId)>,
    tokens: FxHashMap<StateId, u64>,
    /// No token allowed in the state leads to a higher cost.
    ceilings: FxHashMap<StateId, u64>,
    /// The state's tokens, grouped by the cost they lead to.
    groups: FxHashMap<StateId, Vec<(u64, Mask)>>,
    group_bytes: usize,
}

impl Costs {
    pub fn heap_bytes(&self) -> usize {
        let entries = self.stack_bytes.capacity()
            + self.state_bytes.capacity()
            + self.peaks.capacity()
            + self.ways.capacity()
            + self.tokens.capacity()
            + self.ceilings.capacity();
        8 * self.node_bytes.capacity() + 17 * entries + self.group_bytes
    }
}

impl Machine {
    /// `None` if the state can be completed in `budget` tokens. Otherwise a number of tokens that
    /// it needs at least, if the vocabulary can spell its completion at all.
    pub fn shortfall(
        &mut self,
        lexicon: &Lexicon,
        state: StateId,
        budget: usize,
    ) -> Result<Option<Option<usize>>, OutOfFuel> {
        let (bytes, budget) = (self.state_bytes(state)?, budget as u64);
        if bytes <= budget {
            return Ok(None);
        }
        // Far too long a completion is not worth spelling out.
        let at_least = bytes.div_ceil(lexicon.longest.max(1) as u64);
        let needed = if at_least > budget.max(1024) {
            at_least
        } else {
            self.tokens_needed(lexicon, state)?
        };
        Ok((needed > budget).then_some((needed < NEVER).then_some(needed as usize)))
    }

    /// Writes the mask of a state with `left` tokens to go and says whether it allows any, unless
    /// the budget is so ample that the ordinary mask holds.
    pub fn write_tight_mask(
        &mut self,
        lexicon: &Lexicon,
        state: StateId,
        left: usize,
        words: &mut [i32],
    ) -> Result<Option<bool>, OutOfFuel> {
        if self.ceiling(lexicon, state)? < left as u64 {
            return Ok(None);
        }
        if !self.costs.groups.contains_key(&state) {
            let groups = self.group_by_cost(lexicon, state)?;
            self.costs.group_bytes +=
                groups.iter().map(|(_, mask)| 64 + mask.heap_bytes()).sum::<usize>();
            self.costs.groups.insert(state, groups);
        }
        words.fill(0);
        self.costs.groups[&state]
            .iter()
            .filter(|(cost, _)| *cost < left as u64)
            .for_each(|(_, mask)| mask.add_to(words));
        if self.is_accepting(state) {
            lexicon
                .vocabulary
                .eos_ids()
                .iter()
                .for_each(|eos| words[eos.index() / 32] |= 1 << (eos.index() % 32));
        }
        Ok(Some(words.iter().any(|&word| word != 0)))
    }

    /// A bound in bytes, found at the price of an ordinary mask.
    fn ceiling(&mut self, lexicon: &Lexicon, state: StateId) -> Result<u64, OutOfFuel> {
        if let Some(&known) = self.costs.ceilings.get(&state) {
            return Ok(known);
        }
        let mut landings = Landings::default();
        let mask = self.assemble_mask(lexicon, state, Some(&mut landings))?;
        let bytes = mask.heap_bytes();
        self.shared_bytes += self.states.get(state).mask.set(mask).map_or(0, |()| bytes);
        let mut ceiling = 0;
        landings.states.dedup();
        for landing in landings.states {
            ceiling = ceiling.max(self.state_bytes(landing)?);
        }
        for (term, stack) in landings.terms {
            ceiling = ceiling.max(self.peak(term, false)?.saturating_add(self.stack_bytes(stack)?));
        }
        self.costs.ceilings.insert(state, ceiling);
        Ok(ceiling)
    }

    fn group_by_cost(
        &mut self,
        lexicon: &Lexicon,
        state: StateId,
    ) -> Result<Vec<(u64, Mask)>, OutOfFuel> {
        let mut landings: FxHashMap<StateId, Vec<u32>> = FxHashMap::default();
        let named = self.named_tokens(state);
        self.visit_tokens(&lexicon.trie, Trie::ROOT, state, |_, tokens, next| {
            let as_text_only =
                tokens.iter().filter(|&&token| named.binary_search(&TokenId::new(token)).is_err());
            landings.entry(next).or_default().extend(as_text_only);
            Ok(true)
        })?;
        for token in named {
            let next = self.after_token(state, token, lexicon.vocabulary.token_bytes(token))?;
            landings.entry(next).or_default().push(token.get());
        }
        let mut groups: BTreeMap<u64, Vec<u32>> = BTreeMap::new();
        for (next, tokens) in landings {
            // The same cost as `shortfall` goes by, which takes one token per byte for granted.
            let cost = self.tokens_needed(lexicon, next)?.min(self.state_bytes(next)?);
            groups.entry(cost).or_default().extend(tokens);
        }
        Ok(groups
            .into_iter()
            .map(|(cost, tokens)| (cost, Mask::new(Vec::new(), &[], &tokens, lexicon.words)))
            .collect())
    }

    fn named_tokens(&self, state: StateId) -> Vec<TokenId> {
        let ids = |kind| {
            if let HeadKind::Tokens(set) = kind {
                self.program.token_sets[set as usize].ids()
            } else {
                &[]
            }
        };
        let mut named: Vec<TokenId> =
            self.items(state).iter().flat_map(|item| ids(item.head.kind())).copied().collect();
        named.sort_unstable();
        named.dedup();
        named
    }

    /// The fewest tokens that spell the state's completion, or `NEVER`.
    fn tokens_needed(&mut self, lexicon: &Lexicon, state: StateId) -> Result<u64, OutOfFuel> {
        // Follow the completion until it ends or its cost is known, then cost it backwards.
        let (mut unknown, mut next) = (Vec::new(), Some(state));
        while let Some(state) = next.filter(|state| !self.costs.tokens.contains_key(state)) {
            unknown.push(state);
            next = self.way(lexicon, state)?.map(|(_, next)| next);
        }
        for &from in unknown.iter().rev() {
            let mut best = if self.is_accepting(from) { 0 } else { NEVER };
            let (mut node, mut at) = (Trie::ROOT, from);
            while let Some(&(byte, next)) = self.costs.ways.get(&at) {
                self.spend(1)?;
                let child = byte.and_then(|byte| lexicon.trie.child(node, byte));
                let ends_token = child.map_or(byte.is_none() && at == from, |child| {
                    !lexicon.trie.tokens_at(child).is_empty()
                });
                if ends_token {
                    best = best.min(self.costs.tokens[&next] + 1);
                }
                let Some(child) = child else { break };
                (node, at) = (child, next);
            }
            self.costs.tokens.insert(from, best);
        }
        Ok(self.costs.tokens[&state])
    }

    /// The first step of the state's completion, if it needs one.
    fn way(
        &mut self,
        lexicon: &Lexicon,
        state: StateId,
    ) -> Result<Option<(Option<u8>, StateId)>, OutOfFuel> {
        let distance = self.state_bytes(state)?;
        if distance == 0 {
            return Ok(None);
        }
        // Printable bytes first, and those that are not tokens last.
        let live = self.states.get(state).live;
        let is_token = |&byte: &u8| {
            lexicon
                .trie
                .child(Trie::ROOT, byte)
                .is_some_and(|node| !lexicon.trie.tokens_at(node).is_empty())
        };
        let ranked = live
            .iter()
            .filter(|&byte| byte >= b' ')
            .chain(live.iter().filter(|&byte| byte < b' '))
            .filter(is_token);
        let bytes =
            ranked.chain(live.iter().filter(|byte| !is_token(byte))).map(|byte| (Some(byte), None));
        let first_of_set = |kind| {
            if let HeadKind::Tokens(set) = kind {
                self.program.token_sets[set as usize].ids().first()
            } else {
                None
            }
        };
        let named: Vec<_> = self
            .items(state)
            .iter()
            .filter_map(|item| first_of_set(item.head.kind()))
            .map(|&id| (None, Some(id)))
            .collect();
        for (byte, token) in bytes.chain(named) {
            let next = match token {
                Some(token) => {
                    self.after_token(state, token, lexicon.vocabulary.token_bytes(token))?
                }
                None => self.after_bytes(state, byte.as_slice())?,
            };
            if self.state_bytes(next)? < distance {
                self.costs.ways.insert(state, (byte, next));
                return Ok(Some((byte, next)));
            }
        }
        Ok(None)
    }
}
