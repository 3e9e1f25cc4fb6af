//! Works out transitions, and interns the states they lead to.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use grammar_convert::terms::OutOfFuel;
use hashbrown::HashTable;
use outlines_vocab::TokenId;
use rustc_hash::FxBuildHasher;

use super::closure::Agenda;
use super::stacks::Stacks;
use super::states::State;
use super::{ByteSet, Head, HeadKind, Heads, Stack, StackId, StateId, States};
use crate::budget::Costs;
use crate::masks::GrammarSplits;
use crate::program::Program;

/// One way to go on: read `head` to an end, then what `stack` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Item {
    pub head: Head,
    pub stack: StackId,
}

/// A state's items, sorted and with one for each head.
struct Members {
    items: Range<u32>,
    is_accepting: bool,
    hash: u32,
}

pub(crate) struct Machine {
    pub program: Arc<Program>,
    pub states: Arc<States>,
    pub heads: Heads,
    pub stacks: Stacks,
    pub splits: GrammarSplits,
    pub costs: Costs,
    /// The memory of the shared states and their masks.
    pub shared_bytes: usize,
    pub(super) agenda: Agenda,
    members: Vec<Members>,
    items: Vec<Item>,
    table: HashTable<StateId>,
    stepped: Vec<Item>,
    ended: Vec<StackId>,
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Machine {
    pub(super) fn new(program: Arc<Program>) -> Self {
        let mut machine = Self {
            heads: Heads::new(program.terms.clone()),
            program,
            states: Arc::default(),
            stacks: Stacks::new(),
            splits: GrammarSplits::default(),
            costs: Costs::default(),
            shared_bytes: 0,
            agenda: Agenda::default(),
            members: Vec::with_capacity(64),
            items: Vec::with_capacity(128),
            table: HashTable::with_capacity(64),
            stepped: Vec::new(),
            ended: Vec::new(),
        };
        // `DEAD` and `FINISHED`.
        for is_accepting in [false, true] {
            machine.states.push(State::new(
                ByteSet::default(),
                ByteSet::default(),
                is_accepting,
                false,
            ));
            machine.members.push(Members { items: 0..0, is_accepting, hash: 0 });
        }
        machine
    }

    pub(super) fn start(&mut self) -> Result<StateId, OutOfFuel> {
        let root = self.stacks.intern(Stack::Frame {
            node: self.program.root,
            done: 0,
            parent: StackId::END,
        });
        self.follow(root)
    }

    pub fn heap_bytes(&self) -> usize {
        self.heads.heap_bytes()
            + self.stacks.heap_bytes()
            + self.splits.heap_bytes()
            + self.costs.heap_bytes()
            + self.shared_bytes
            + self.members.capacity() * size_of::<Members>()
            + self.items.capacity() * size_of::<Item>()
            + self.table.capacity() * 5
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), OutOfFuel> {
        self.heads.terms.spend(steps)
    }

    #[inline]
    pub fn items(&self, state: StateId) -> &[Item] {
        let items = &self.members[state.index()].items;
        &self.items[items.start as usize..items.end as usize]
    }

    #[inline]
    pub fn is_accepting(&self, state: StateId) -> bool {
        self.members[state.index()].is_accepting
    }

    pub fn after_bytes(&mut self, state: StateId, bytes: &[u8]) -> Result<StateId, OutOfFuel> {
        bytes.iter().try_fold(state, |state, &byte| self.after_byte(state, byte))
    }

    #[inline]
    pub fn after_byte(&mut self, state: StateId, byte: u8) -> Result<StateId, OutOfFuel> {
        match self.states.get(state).known_next(byte) {
            Some(next) => Ok(next),
            None => self.add_transition(state, byte),
        }
    }

    fn add_transition(&mut self, state: StateId, byte: u8) -> Result<StateId, OutOfFuel> {
        let items = self.members[state.index()].items.clone();
        self.spend(2 + items.len() / 2)?;
        self.stepped.clear();
        self.ended.clear();
        for index in items {
            let Item { head, stack } = self.items[index as usize];
            let head = self.heads.step(head, byte)?;
            if head == Head::DEAD {
                continue;
            }
            if head != Head::DONE {
                self.stepped.push(Item { head, stack });
            }
            if self.heads.may_end(head) {
                self.ended.push(stack);
            }
        }
        let next = self.settle(false)?;
        self.states.get(state).set_next(byte, next);
        Ok(next)
    }

    /// The state after a token, read both as itself, where the grammar names it, and as `bytes`.
    pub fn after_token(
        &mut self,
        state: StateId,
        token: TokenId,
        bytes: Option<&[u8]>,
    ) -> Result<StateId, OutOfFuel> {
        let as_text = bytes.map_or(Ok(StateId::DEAD), |bytes| self.after_bytes(state, bytes))?;
        let program = self.program.clone();
        let names_token = |head| matches!(head, HeadKind::Tokens(set) if program.token_sets[set as usize].contains(token));
        self.after_heads(state, names_token, as_text)
    }

    /// The state once `count` tokens have been accepted, which differs if that reaches a token limit.
    pub fn at_token_count(&mut self, state: StateId, count: u32) -> Result<StateId, OutOfFuel> {
        let is_reached = |head| matches!(head, HeadKind::TokenLimit(limit) if limit <= count);
        let limited = self.after_heads(state, is_reached, StateId::DEAD)?;
        Ok(if limited == StateId::DEAD { state } else { limited })
    }

    /// The union of `other` and of what follows the chosen heads.
    fn after_heads(
        &mut self,
        state: StateId,
        chosen: impl Fn(HeadKind) -> bool,
        other: StateId,
    ) -> Result<StateId, OutOfFuel> {
        self.stepped = self.items(other).to_vec();
        self.ended = self
            .items(state)
            .iter()
            .filter(|item| chosen(item.head.kind()))
            .map(|item| item.stack)
            .collect();
        self.settle(self.is_accepting(other))
    }

    /// The state of the `stepped` items and of what follows the `ended` stacks.
    fn settle(&mut self, mut is_accepting: bool) -> Result<StateId, OutOfFuel> {
        if !self.ended.is_empty() {
            let ended = match *self.ended {
                [only] => only,
                _ => {
                    let (union, work) = self.stacks.union(self.ended.iter().copied());
                    self.spend(work)?;
                    union
                }
            };
            let follow = self.follow(ended)?;
            if self.stepped.is_empty() && !is_accepting {
                return Ok(follow);
            }
            let members = &self.members[follow.index()];
            is_accepting |= members.is_accepting;
            self.stepped.extend_from_slice(
                &self.items[members.items.start as usize..members.items.end as usize],
            );
        }
        let mut items = std::mem::take(&mut self.stepped);
        let state = self.intern(&mut items, is_accepting);
        self.stepped = items;
        state
    }

    /// The state of these items, which it sorts and merges.
    pub fn intern(
        &mut self,
        items: &mut Vec<Item>,
        is_accepting: bool,
    ) -> Result<StateId, OutOfFuel> {
        if items.is_empty() && !is_accepting {
            return Ok(StateId::DEAD);
        }
        self.spend(items.len())?;
        if !items.is_sorted_by(|a, b| a.head < b.head) {
            self.merge_heads(items)?;
        }
        let hash = FxBuildHasher.hash_one((&*items, is_accepting)) as u32;
        let is_same =
            |&id: &StateId| self.items(id) == *items && self.is_accepting(id) == is_accepting;
        if let Some(&known) = self.table.find(widen(hash), is_same) {
            return Ok(known);
        }

        let (mut live, mut cuts) = (ByteSet::default(), ByteSet::default());
        for item in &*items {
            self.heads.next_bytes(item.head, &mut live, &mut cuts)?;
        }
        self.spend(8)?;
        let reads_tokens =
            items.last().is_some_and(|item| item.head >= Head::new(HeadKind::Tokens(0)));
        let state = State::new(live, cuts, is_accepting, reads_tokens);
        self.shared_bytes += state.bytes();
        let id = self.states.push(state);
        let start = self.items.len() as u32;
        self.items.extend_from_slice(items);
        self.members.push(Members { items: start..self.items.len() as u32, is_accepting, hash });
        self.table.insert_unique(widen(hash), id, |id| widen(self.members[id.index()].hash));
        Ok(id)
    }

    fn merge_heads(&mut self, items: &mut Vec<Item>) -> Result<(), OutOfFuel> {
        items.sort_unstable();
        let (mut read, mut kept) = (0, 0);
        while let Some(&Item { head, mut stack }) = items.get(read) {
            let same = items[read..].iter().take_while(|item| item.head == head).count();
            if same > 1 {
                let work;
                (stack, work) =
                    self.stacks.union(items[read..read + same].iter().map(|item| item.stack));
                self.spend(work)?;
            }
            items[kept] = Item { head, stack };
            (read, kept) = (read + same, kept + 1);
        }
        items.truncate(kept);
        Ok(())
    }
}
