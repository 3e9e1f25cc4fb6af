//! Which members of an unordered list have been read, such as the keys of an object so far. That is
//! the list's *progress*. It is interned, so that a frame holds only a small id.

use foldhash::HashMap;
use grammar_core::ir::Progress;

use crate::program::{NodeId, Program};
use crate::storage::{map_bytes, vec_bytes};

/// An `Unordered` node, and which of its members have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ProgressId(u32);

#[derive(Default)]
pub(crate) struct Progresses {
    all: Vec<(NodeId, Progress)>,
    ids: HashMap<(NodeId, Progress), ProgressId>,
    starts: HashMap<NodeId, Option<ProgressId>>,
    steps: HashMap<(ProgressId, u32), Option<ProgressId>>,
    spilled_bytes: usize,
}

impl Progresses {
    pub fn heap_bytes(&self) -> usize {
        vec_bytes(&self.all) + map_bytes(&self.ids) + map_bytes(&self.steps) + self.spilled_bytes
    }

    #[inline]
    pub fn get(&self, id: ProgressId) -> (NodeId, &Progress) {
        let (node, progress) = &self.all[id.0 as usize];
        (*node, progress)
    }

    /// The `Unordered` node.
    #[inline]
    pub fn node(&self, id: ProgressId) -> NodeId {
        self.get(id).0
    }

    /// Which of its members have come.
    #[inline]
    pub fn members(&self, id: ProgressId) -> &Progress {
        self.get(id).1
    }

    pub fn intern(&mut self, node: NodeId, progress: Progress) -> ProgressId {
        *self.ids.entry((node, progress)).or_insert_with_key(|key| {
            self.spilled_bytes += 2 * key.1.heap_bytes();
            self.all.push(key.clone());
            ProgressId(self.all.len() as u32 - 1)
        })
    }

    /// The progress of an empty list, if it can be completed.
    pub fn start(&mut self, program: &Program, node: NodeId) -> Option<ProgressId> {
        if let Some(&known) = self.starts.get(&node) {
            return known;
        }
        let list = program.unordered(node);
        let start = list.schedule.start(|member| program.facts(list.members[member]).productive);
        let start = start.map(|start| self.intern(node, start));
        self.starts.insert(node, start);
        start
    }

    /// The progress after a member, if that may come next.
    pub fn after(&mut self, program: &Program, id: ProgressId, member: u32) -> Option<ProgressId> {
        if let Some(&known) = self.steps.get(&(id, member)) {
            return known;
        }
        let (node, progress) = self.get(id);
        let next = program.unordered(node).schedule.step(progress, member as usize);
        let next = next.map(|next| self.intern(node, next));
        self.steps.insert((id, member), next);
        next
    }

    /// The members that may come next, by number and by node.
    pub fn allowed<'a>(
        &'a self,
        program: &'a Program,
        id: ProgressId,
    ) -> impl Iterator<Item = (u32, NodeId)> + 'a {
        let (node, progress) = self.get(id);
        let list = program.unordered(node);
        list.schedule.allowed(progress).map(move |member| (member as u32, list.members[member]))
    }
}
