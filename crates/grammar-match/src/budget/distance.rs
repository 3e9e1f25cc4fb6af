//! The bytes of the shortest completion of a stack or a state. A named token counts as one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use grammar_convert::terms::{OutOfFuel, UNBOUNDED};
use rustc_hash::FxHashMap;

use crate::parser::{Machine, Stack, StackId, StateId};
use crate::program::{NEVER, Node};

impl Machine {
    pub(super) fn state_bytes(&mut self, state: StateId) -> Result<u64, OutOfFuel> {
        if self.is_accepting(state) {
            return Ok(0);
        }
        if let Some(&known) = self.costs.state_bytes.get(&state) {
            return Ok(known);
        }
        let mut least = NEVER;
        for index in 0..self.items(state).len() {
            let item = self.items(state)[index];
            self.spend(1)?;
            if let Some(head) = self.heads.distance(item.head)? {
                least = least.min(u64::from(head) + self.stack_bytes(item.stack)?);
            }
        }
        self.costs.state_bytes.insert(state, least);
        Ok(least)
    }

    /// Dijkstra's search for the end of the sentence, since left recursion makes cycles.
    pub(super) fn stack_bytes(&mut self, start: StackId) -> Result<u64, OutOfFuel> {
        if self.costs.node_bytes.is_empty() {
            self.measure_nodes()?;
        }
        if let Some(&known) = self.costs.stack_bytes.get(&start) {
            return Ok(known);
        }
        let mut reached = FxHashMap::default();
        reached.insert(start, (0, start));
        let mut frontier = BinaryHeap::from([Reverse((0, 0, start))]);
        while let Some(Reverse((total, bytes, stack))) = frontier.pop() {
            if bytes > reached[&stack].0 {
                continue;
            }
            if self.costs.stack_bytes.contains_key(&stack) {
                let mut on_path = stack;
                while on_path != start {
                    on_path = reached[&on_path].1;
                    self.costs.stack_bytes.insert(on_path, total - reached[&on_path].0);
                }
                return Ok(total);
            }
            let (own, parents) = self.top_bytes(stack);
            self.spend(1 + parents.len())?;
            // Many states share the members of a long list, so each is costed once.
            if let [parent] = *parents
                && let Some(&below) = self.costs.stack_bytes.get(&parent).filter(|_| own < NEVER)
            {
                self.costs.stack_bytes.insert(stack, own + below);
            }
            let bytes = bytes + own;
            for parent in parents {
                if bytes < reached.get(&parent).map_or(NEVER, |&(best, _)| best) {
                    reached.insert(parent, (bytes, stack));
                    frontier.push(Reverse((
                        bytes + self.costs.stack_bytes.get(&parent).unwrap_or(&0),
                        bytes,
                        parent,
                    )));
                }
            }
        }
        Ok(NEVER)
    }

    /// The bytes of the top of a stack, and the stacks under it.
    fn top_bytes(&self, stack: StackId) -> (u64, Vec<StackId>) {
        let costs = &self.costs.node_bytes;
        let list_bytes = |node, progress: Option<_>| match (self.program.node(node), progress) {
            (Node::Unordered { members, separator, schedule }, Some(progress)) => {
                self.program.unordered_cost(*members, *separator, schedule, &progress, costs)
            }
            _ => NEVER,
        };
        match self.stacks.get(stack) {
            Stack::End => (0, Vec::new()),
            Stack::Union { start, end } => (0, self.stacks.members(start, end).to_vec()),
            Stack::Corner { .. } => (0, self.stacks.returns(stack).into_iter().collect()),
            Stack::AfterMember { node, progress, member, parent } => {
                (list_bytes(node, self.progress_after(node, progress, member)), vec![parent])
            }
            Stack::Frame { node, done, parent } => {
                let Node::Unordered { members, separator, schedule } = self.program.node(node)
                else {
                    return (self.program.remaining_cost(node, done, costs), vec![parent]);
                };
                // The next member's separator has been read.
                let (members, separator) = (self.program.list(*members), costs[separator.index()]);
                let cost = |member: usize| costs[members[member].index()] + separator;
                let bytes = schedule.cheapest_with_member(self.stacks.progress(done), cost);
                (bytes.map_or(NEVER, |bytes| (bytes - separator).min(NEVER)), vec![parent])
            }
        }
    }

    fn measure_nodes(&mut self) -> Result<(), OutOfFuel> {
        let mut leaves = Vec::new();
        for node in self.program.nodes() {
            leaves.push(match *node {
                Node::Term(term) if self.heads.terms.is_live(term)? => {
                    self.heads.terms.distance(term)?.min(UNBOUNDED - 1).into()
                }
                Node::Tokens(set) if !self.program.token_sets[set as usize].ids().is_empty() => 1,
                _ => NEVER,
            });
        }
        self.costs.node_bytes = self.program.least_costs(leaves);
        self.costs.stack_bytes.insert(StackId::END, 0);
        Ok(())
    }
}
