//! Carries a state from one generation of tables to the next, with only the stacks it can reach.

use grammar_convert::terms::OutOfFuel;
use rustc_hash::FxHashMap;

use super::{Item, Machine, Stack, StackId, StateId};
use crate::program::Node;

impl Machine {
    pub(super) fn import(&mut self, source: &Self, state: StateId) -> Result<StateId, OutOfFuel> {
        if state == StateId::FINISHED {
            return Ok(state);
        }
        let stacks = self.import_stacks(source, source.items(state).iter().map(|item| item.stack));
        let (shared, mut copied) = (self.program.terms.count(), FxHashMap::default());
        let mut items = Vec::new();
        for item in source.items(state) {
            let head = self.heads.import(&source.heads, item.head, |terms, term| {
                terms.import(&source.heads.terms, term, shared, &mut copied)
            });
            items.push(Item { head, stack: stacks[&item.stack] });
        }
        self.intern(&mut items, source.is_accepting(state))
    }

    fn import_stacks(
        &mut self,
        source: &Self,
        roots: impl Iterator<Item = StackId>,
    ) -> FxHashMap<StackId, StackId> {
        let (mut pending, mut copies): (Vec<StackId>, _) = (roots.collect(), FxHashMap::default());
        while let Some(id) = pending.pop() {
            if copies.insert(id, StackId::END).is_some() {
                continue;
            }
            match source.stacks.get(id) {
                Stack::End => {}
                Stack::Frame { parent, .. } | Stack::AfterMember { parent, .. } => {
                    pending.push(parent)
                }
                Stack::Union { start, end } => pending.extend(source.stacks.members(start, end)),
                Stack::Corner { entries, .. } => {
                    pending.extend(source.stacks.returns(id).into_iter().chain([entries]))
                }
            }
        }
        // A stack is younger than its parts. Only a corner's returns are not, and they come last.
        let mut reached: Vec<StackId> = copies.keys().copied().collect();
        reached.sort_unstable();
        for &id in &reached {
            let mut progress =
                |old: u32| self.stacks.intern_progress(source.stacks.progress(old).clone());
            let stack = match source.stacks.get(id) {
                Stack::End => Stack::End,
                Stack::Frame { node, done, parent } => {
                    let is_unordered = matches!(source.program.node(node), Node::Unordered { .. });
                    Stack::Frame {
                        node,
                        done: if is_unordered { progress(done) } else { done },
                        parent: copies[&parent],
                    }
                }
                Stack::AfterMember { node, progress: old, member, parent } => Stack::AfterMember {
                    node,
                    progress: progress(old),
                    member,
                    parent: copies[&parent],
                },
                Stack::Corner { call, entries } => {
                    Stack::Corner { call, entries: copies[&entries] }
                }
                Stack::Union { start, end } => {
                    let (union, _) = self.stacks.union(
                        source.stacks.members(start, end).iter().map(|member| copies[member]),
                    );
                    copies.insert(id, union);
                    continue;
                }
            };
            copies.insert(id, self.stacks.intern(stack));
        }
        for id in reached {
            if let Some(returns) = source.stacks.returns(id) {
                self.stacks.set_returns(copies[&id], copies[&returns]);
            }
        }
        copies
    }
}
