//! The graph of parse stacks, hash-consed so that equal stacks have one id.

use std::hash::BuildHasher;

use grammar_convert::ir::Progress;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::StateId;
use crate::program::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct StackId(u32);

impl StackId {
    /// The end of the sentence.
    pub const END: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What may follow once a node has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stack {
    End,
    /// The rest of `node` after `done` parts or repeats. For an `Unordered`, `done` is the id of
    /// a progress, and a separator has just been read.
    Frame {
        node: NodeId,
        done: u32,
        parent: StackId,
    },
    /// The rest of an `Unordered` after `member`. Its new progress is worked out only if it is reached.
    AfterMember {
        node: NodeId,
        progress: u32,
        member: u32,
        parent: StackId,
    },
    /// Any of several stacks, none of them a union: part of `Stacks::lists`.
    Union {
        start: u32,
        end: u32,
    },
    /// Where a left-recursive rule returns to, when its group of rules was entered by `entries`.
    /// The places are in `Stacks::returns`, since they lead back here.
    Corner {
        call: NodeId,
        entries: StackId,
    },
}

struct Entry {
    stack: Stack,
    /// The state at which this stack's text begins.
    follow: Option<StateId>,
    visit: u32,
}

pub(crate) struct Stacks {
    entries: Vec<Entry>,
    table: HashTable<StackId>,
    lists: Vec<StackId>,
    returns: FxHashMap<StackId, StackId>,
    progress: Vec<Progress>,
    progress_ids: FxHashMap<Progress, u32>,
    progress_bytes: usize,
    visit: u32,
}

fn hash(stack: Stack, lists: &[StackId]) -> u64 {
    match stack {
        Stack::Union { start, end } => FxBuildHasher.hash_one(&lists[start as usize..end as usize]),
        _ => FxBuildHasher.hash_one(stack),
    }
}

impl Stacks {
    pub fn new() -> Self {
        let mut stacks = Self {
            entries: Vec::with_capacity(64),
            table: HashTable::with_capacity(64),
            lists: Vec::new(),
            returns: FxHashMap::default(),
            progress: Vec::new(),
            progress_ids: FxHashMap::default(),
            progress_bytes: 0,
            visit: 0,
        };
        stacks.intern(Stack::End);
        stacks
    }

    pub fn heap_bytes(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>()
            + self.table.capacity() * 5
            + self.lists.capacity() * 4
            + self.returns.capacity() * 9
            + self.progress_bytes
    }

    #[inline]
    pub fn get(&self, id: StackId) -> Stack {
        self.entries[id.index()].stack
    }

    pub fn members(&self, start: u32, end: u32) -> &[StackId] {
        &self.lists[start as usize..end as usize]
    }

    /// Interns anything but a union.
    #[inline]
    pub fn intern(&mut self, stack: Stack) -> StackId {
        let hash = hash(stack, &[]);
        self.table
            .find(hash, |&id| self.get(id) == stack)
            .copied()
            .unwrap_or_else(|| self.insert(stack, hash))
    }

    fn insert(&mut self, stack: Stack, hash_of_stack: u64) -> StackId {
        let id = StackId(self.entries.len() as u32);
        self.entries.push(Entry { stack, follow: None, visit: 0 });
        self.table.insert_unique(hash_of_stack, id, |id| {
            hash(self.entries[id.index()].stack, &self.lists)
        });
        id
    }

    /// The union of one or more stacks, and the work it took.
    pub fn union(&mut self, stacks: impl IntoIterator<Item = StackId>) -> (StackId, usize) {
        let start = self.lists.len();
        for id in stacks {
            match self.get(id) {
                Stack::Union { start, end } => {
                    self.lists.extend_from_within(start as usize..end as usize)
                }
                _ => self.lists.push(id),
            }
        }
        let work = self.lists.len() - start;
        self.lists[start..].sort_unstable();
        let mut end = start + 1;
        for index in start + 1..self.lists.len() {
            if self.lists[index] != self.lists[end - 1] {
                self.lists[end] = self.lists[index];
                end += 1;
            }
        }
        self.lists.truncate(end);
        let union = Stack::Union { start: start as u32, end: end as u32 };
        let (list, hash) = (&self.lists[start..], hash(union, &self.lists));
        let is_same = |&id: &StackId| matches!(self.get(id), Stack::Union { start, end } if self.members(start, end) == list);
        let known =
            if let [only] = list { Some(*only) } else { self.table.find(hash, is_same).copied() };
        match known {
            Some(id) => {
                self.lists.truncate(start);
                (id, work)
            }
            None => (self.insert(union, hash), work),
        }
    }

    pub fn returns(&self, corner: StackId) -> Option<StackId> {
        self.returns.get(&corner).copied()
    }

    pub fn set_returns(&mut self, corner: StackId, returns: StackId) {
        self.returns.insert(corner, returns);
    }

    #[inline]
    pub fn follow(&mut self, id: StackId) -> &mut Option<StateId> {
        &mut self.entries[id.index()].follow
    }

    /// Begins a traversal. Each one interns a state, so the tables are renewed long before the count wraps.
    pub fn forget_visits(&mut self) {
        self.visit += 1;
    }

    /// Whether this is the traversal's first visit.
    pub fn visit(&mut self, id: StackId) -> bool {
        std::mem::replace(&mut self.entries[id.index()].visit, self.visit) != self.visit
    }

    pub fn progress(&self, id: u32) -> &Progress {
        &self.progress[id as usize]
    }

    pub fn intern_progress(&mut self, progress: Progress) -> u32 {
        *self.progress_ids.entry(progress).or_insert_with_key(|progress| {
            self.progress_bytes += 2 * (size_of::<Progress>() + progress.heap_bytes());
            self.progress.push(progress.clone());
            self.progress.len() as u32 - 1
        })
    }
}
