//! Builds the mask of a state from cached splits and short walks.

use std::ops::Range;
use std::sync::Arc;

use grammar_convert::terms::{Escape, OutOfFuel, Term, TermId, Terms};

use super::lexicon::Place;
use super::mask::{Layer, allow, is_allowed};
use super::{Lexicon, Mask, Trie};
use crate::parser::{ByteSet, Head, HeadKind, Item, Machine, StackId, StateId};

/// Where the allowed tokens lead: each to one of the states, or to a derivative of one of the terms.
#[derive(Default)]
pub(crate) struct Landings {
    pub states: Vec<StateId>,
    pub terms: Vec<(TermId, StackId)>,
}

struct Assembly<'a> {
    lexicon: &'a Lexicon,
    machine: &'a mut Machine,
    landings: Option<&'a mut Landings>,
    layers: Vec<Layer>,
    /// Tokens that a range of the layers has but must not contribute.
    holes: Vec<(u32, Range<usize>)>,
    listed: Vec<u32>,
    pending: Vec<(u32, StateId)>,
}

impl Machine {
    /// The tokens that may follow a state, EOS included.
    pub fn assemble_mask(
        &mut self,
        lexicon: &Lexicon,
        state: StateId,
        landings: Option<&mut Landings>,
    ) -> Result<Mask, OutOfFuel> {
        let mut assembly = Assembly {
            lexicon,
            machine: self,
            landings,
            layers: Vec::new(),
            holes: Vec::new(),
            listed: Vec::with_capacity(1024),
            pending: Vec::new(),
        };
        assembly.fill(state, Place::ROOT)?;
        assembly.add_named_tokens(state)?;
        Ok(assembly.finish())
    }
}

impl Assembly<'_> {
    /// Adds the tokens below a large place whose remaining bytes the state can read.
    fn fill(&mut self, state: StateId, place: Place) -> Result<(), OutOfFuel> {
        let count = self.machine.items(state).len();
        self.machine.spend(1 + count)?;
        let mut narrow = Vec::with_capacity(count);
        for index in 0..count {
            let item = self.machine.items(state)[index];
            match item.head.kind() {
                HeadKind::Term(term) if !self.machine.heads.terms.facts(term).literal => {
                    if let Some(landings) = &mut self.landings {
                        landings.terms.push((term, item.stack));
                    }
                    self.add_term(term, item.stack, place)?;
                }
                HeadKind::Term(_) | HeadKind::Partial(_) => narrow.push(item),
                HeadKind::Tokens(_) | HeadKind::TokenLimit(_) => {}
            }
        }
        let rest =
            if narrow.len() == count { state } else { self.machine.intern(&mut narrow, false)? };
        self.walk(rest, self.lexicon.trie_of(place), place.node, Some(place))
    }

    fn add_term(&mut self, term: TermId, stack: StackId, place: Place) -> Result<(), OutOfFuel> {
        let Some((wider, excluded)) = without_exclusions(&mut self.machine.heads.terms, term)
        else {
            return self.add_split(term, stack, place);
        };
        let (first_layer, first_listed) = (self.layers.len(), self.listed.len());
        self.add_split(wider, stack, place)?;
        let lost = self.lost_tokens(term, excluded, place)?;
        if !lost.is_empty() {
            let mut is_lost = vec![0; self.lexicon.words];
            allow(&mut is_lost, &lost);
            let mut added = self.listed.split_off(first_listed);
            added.retain(|&token| !is_allowed(&is_lost, token));
            self.listed.append(&mut added);
            let layers = first_layer..self.layers.len();
            let in_layers = |&token: &u32| {
                self.layers[layers.clone()].iter().any(|layer| is_allowed(layer, token))
            };
            self.holes
                .extend(lost.into_iter().filter(in_layers).map(|token| (token, layers.clone())));
        }
        Ok(())
    }

    fn add_split(&mut self, term: TermId, stack: StackId, place: Place) -> Result<(), OutOfFuel> {
        let split = self.machine.splits.get(self.lexicon, &mut self.machine.heads, term, place)?;
        self.machine.spend(8 + split.listed.len() / 8 + split.exits.len())?;
        self.layers.extend(split.layer.clone());
        self.listed.extend_from_slice(&split.listed);
        if split.exits.is_empty() && split.leftovers.is_none() {
            return Ok(());
        }
        let follow = self.machine.follow(stack)?;
        if self.machine.states.get(follow).live.is_empty() {
            return Ok(());
        }
        for &exit in &split.exits {
            let trie = self.lexicon.trie_of(exit);
            if self.lexicon.is_large(trie, exit.node) {
                self.fill(follow, exit)?;
            } else {
                self.walk(follow, trie, exit.node, None)?;
            }
        }
        split
            .leftovers
            .as_ref()
            .map_or(Ok(()), |leftovers| self.walk(follow, leftovers, Trie::ROOT, None))
    }

    /// Walks below a node with the parser. In a trie of the lexicon, given as `place`, large
    /// subtrees go back to `fill`.
    fn walk(
        &mut self,
        state: StateId,
        trie: &Trie,
        node: u32,
        place: Option<Place>,
    ) -> Result<(), OutOfFuel> {
        let states = self.machine.states.clone();
        let floor = self.pending.len();
        self.pending.push((node, state));
        while self.pending.len() > floor
            && let Some((node, state)) = self.pending.pop()
        {
            let from = states.get(state);
            if from.live.is_empty() {
                continue;
            }
            self.machine.spend(1)?;
            trie.children_in(node, &from.live, |byte, child| {
                let next = from
                    .known_next(byte)
                    .map_or_else(|| self.machine.after_byte(state, byte), Ok)?;
                if next == StateId::DEAD {
                    return Ok(());
                }
                let tokens = trie.tokens_at(child);
                if let Some(landings) = self.landings.as_mut().filter(|_| !tokens.is_empty()) {
                    landings.states.push(next);
                }
                self.listed.extend_from_slice(tokens);
                match place {
                    _ if trie.below(child).is_empty() => {}
                    Some(place) if self.lexicon.is_large(trie, child) => {
                        self.fill(next, Place { node: child, ..place })?
                    }
                    _ => self.pending.push((child, next)),
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The tokens on which `term` dies while they still spell the start of an excluded string.
    /// On all other tokens it behaves like the term without exclusions.
    fn lost_tokens(
        &mut self,
        term: TermId,
        excluded: TermId,
        place: Place,
    ) -> Result<Vec<u32>, OutOfFuel> {
        let (trie, heads) = (self.lexicon.trie_of(place), &mut self.machine.heads);
        let mut lost = Vec::new();
        let mut pending = vec![(place.node, Head::term(term), Head::term(excluded))];
        while let Some((node, head, guide)) = pending.pop() {
            let mut bytes = ByteSet::default();
            heads.next_bytes(guide, &mut bytes, &mut ByteSet::default())?;
            trie.children_in(node, &bytes, |byte, child| {
                heads.terms.spend(1)?;
                let guide = heads.step(guide, byte)?;
                if guide == Head::DEAD {
                    return Ok(());
                }
                match heads.step(head, byte)? {
                    Head::DEAD => lost.extend_from_slice(trie.tokens(child..trie.node(child).end)),
                    _ if trie.below(child).is_empty() => {}
                    head => pending.push((child, head, guide)),
                }
                Ok(())
            })?;
        }
        Ok(lost)
    }

    fn add_named_tokens(&mut self, state: StateId) -> Result<(), OutOfFuel> {
        let program = self.machine.program.clone();
        for index in 0..self.machine.items(state).len() {
            let Item { head, stack } = self.machine.items(state)[index];
            if let HeadKind::Tokens(set) = head.kind() {
                self.listed
                    .extend(program.token_sets[set as usize].ids().iter().map(|id| id.get()));
                if let Some(landings) = &mut self.landings {
                    landings.states.push(self.machine.follow(stack)?);
                }
            }
        }
        if self.machine.is_accepting(state) {
            self.listed.extend(self.lexicon.vocabulary.eos_ids().iter().map(|id| id.get()));
        }
        Ok(())
    }

    fn finish(mut self) -> Mask {
        // A hole stays one unless a layer outside its range fills it.
        self.holes.sort_unstable_by_key(|&(token, _)| token);
        let stays = |same: &&[(u32, Range<usize>)]| {
            let is_outside = |index: &usize| same.iter().all(|(_, range)| !range.contains(index));
            !(0..self.layers.len())
                .filter(is_outside)
                .any(|index| is_allowed(&self.layers[index], same[0].0))
        };
        let holes: Vec<u32> =
            self.holes.chunk_by(|a, b| a.0 == b.0).filter(stays).map(|same| same[0].0).collect();
        self.layers.sort_unstable_by_key(|layer| layer.as_ptr());
        self.layers.dedup_by(|a, b| Arc::ptr_eq(a, b));
        Mask::new(self.layers, &holes, &self.listed, self.lexicon.words)
    }
}

/// Takes apart a JSON string that may not be any of some literals, such as "any key but these".
/// The term without them is one that other grammars have too. Returns it, and the literals as a string.
fn without_exclusions(terms: &mut Terms, term: TermId) -> Option<(TermId, TermId)> {
    let (quote, string) = match terms.get(term) {
        Term::Concat(quote, string) if terms.get(quote) == Term::Literal("\"") => (quote, string),
        _ => (TermId::EMPTY, term),
    };
    let Term::Json { content, at: Escape::Outside } = terms.get(string) else { return None };
    let operands = if let Term::And(list) = terms.get(content) { list } else { &[content] };
    let (exclusion, literals) = operands.iter().find_map(|&operand| match terms.get(operand) {
        Term::Not(inner) if terms.facts(inner).literal => Some((operand, inner)),
        _ => None,
    })?;
    let others: Vec<TermId> =
        operands.iter().copied().filter(|&operand| operand != exclusion).collect();
    let others = terms.and(&others);
    let [wider, excluded] = [others, literals].map(|content| {
        let string = terms.json(content, Escape::Outside);
        terms.concat(quote, string)
    });
    Some((wider, excluded))
}
