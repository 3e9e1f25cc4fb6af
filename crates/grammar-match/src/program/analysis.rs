//! What the parser must know about each node before it runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use grammar_core::OutOfFuel;
use grammar_core::ir::{Progress, Schedule, components};
use grammar_core::terms::Starts;

use super::{Children, Node, NodeFacts, NodeId, Program};

/// The cost of a node without a sentence. Every other cost is capped below it.
pub(crate) const NEVER: u64 = 1 << 40;

pub(crate) fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, |sum, cost| {
        if sum.max(cost) >= NEVER { NEVER } else { (sum + cost).min(NEVER - 1) }
    })
}

pub(crate) fn times(cost: u64, count: u32) -> u64 {
    match count {
        0 => 0,
        _ if cost >= NEVER => NEVER,
        _ => cost.saturating_mul(count.into()).min(NEVER - 1),
    }
}

impl Program {
    /// Adds the facts of the nodes that have none yet. No other node mentions those.
    pub(super) fn analyse(&mut self) -> Result<(), OutOfFuel> {
        let mut facts = std::mem::take(&mut self.facts);
        let first = facts.len() as u32;
        let known_cost =
            |facts: &NodeFacts| if facts.productive { u64::from(!facts.nullable) } else { NEVER };
        let mut leaf_costs = Vec::with_capacity(self.nodes.len());
        leaf_costs.extend(facts.iter().map(known_cost));
        for node in &self.nodes[facts.len()..] {
            leaf_costs.push(match *node {
                Node::Term(term) if self.terms.is_live(term)? => {
                    u64::from(!self.terms.facts(term).nullable)
                }
                Node::Tokens(set) if !self.token_sets[set as usize].ids().is_empty() => 1,
                _ => NEVER,
            });
        }
        let costs = self.least_costs_from(first, leaf_costs);
        let of_cost = |&cost: &u64| NodeFacts {
            productive: cost < NEVER,
            nullable: cost == 0,
            ..NodeFacts::default()
        };
        facts.extend(costs[first as usize..].iter().map(of_cost));

        let mut children = Vec::new();
        for (node, facts) in self.nodes.iter().zip(&mut facts).skip(first as usize) {
            if let (&Node::Term(term), true) = (node, facts.productive) {
                facts.starts = self.terms.borders(term).starts;
            }
        }
        let mut rank = facts.iter().map(|facts| facts.rank).max().unwrap_or(0);
        let mut rank_group = |group: &[u32], facts: &mut [NodeFacts]| {
            rank += 1;
            let mut starts = Starts::default();
            for &node in group {
                starts = starts | facts[node as usize].starts;
                self.first_children(NodeId(node), &costs, &mut children);
            }
            starts = children.drain(..).fold(starts, |all, one| all | facts[one as usize].starts);
            for &node in group {
                let facts = &mut facts[node as usize];
                *facts = NodeFacts { rank, starts, left_recursive: group.len() > 1, ..*facts };
            }
        };
        // Only a recursive call comes before its child, so every cycle has one, and the nodes that
        // none of them starts with can be ranked in their order.
        let recursive_calls =
            (first..).zip(&self.nodes[first as usize..]).filter_map(|(index, node)| {
                matches!(node, Node::Call(body) if body.0 >= index).then_some(index)
            });
        components(
            self.nodes.len(),
            recursive_calls,
            |node, out| {
                if node >= first {
                    self.first_children(NodeId(node), &costs, out);
                }
            },
            |group| {
                if group[0] >= first {
                    rank_group(group, &mut facts);
                }
            },
        );
        for node in first..self.nodes.len() as u32 {
            if facts[node as usize].rank == 0 {
                rank_group(&[node], &mut facts);
            }
        }
        self.facts = facts;
        Ok(())
    }

    /// The productive children that a productive node can start with.
    fn first_children(&self, node: NodeId, costs: &[u64], out: &mut Vec<u32>) {
        if costs[node.index()] == NEVER {
            return;
        }
        let productive = |child: &NodeId| costs[child.index()] < NEVER;
        match *self.node(node) {
            Node::Seq(parts) => {
                let parts = self.list(parts);
                let nullable = parts.iter().take_while(|part| costs[part.index()] == 0).count();
                out.extend(parts.iter().take(nullable + 1).map(|part| part.0));
            }
            Node::Repeat { max: 0, .. } => {}
            Node::Unordered { members, .. } => {
                out.extend(self.list(members).iter().copied().filter(productive).map(|one| one.0))
            }
            _ => out.extend(self.children(node).filter(productive).map(|child| child.0)),
        }
    }

    /// The least cost of a sentence of each node, given those of the leaves and `NEVER` elsewhere.
    pub fn least_costs(&self, costs: Vec<u64>) -> Vec<u64> {
        self.least_costs_from(0, costs)
    }

    /// The same, where the costs before `first` are known.
    fn least_costs_from(&self, first: u32, mut costs: Vec<u64>) -> Vec<u64> {
        // Children come before parents, except that a recursive call comes before its body.
        let mut improved = BinaryHeap::new();
        let lower = |costs: &mut [u64], improved: &mut BinaryHeap<_>, node: NodeId, cost| {
            if cost < costs[node.index()] {
                costs[node.index()] = cost;
                improved.push(Reverse((cost, node)));
            }
        };
        let all = (first..self.nodes.len() as u32).map(NodeId);
        for node in all.clone() {
            costs[node.index()] = self.cost(node, &costs);
        }
        for node in all.clone().filter(|&node| matches!(self.node(node), Node::Call(_))) {
            let cost = self.cost(node, &costs);
            lower(&mut costs, &mut improved, node, cost);
        }
        if improved.is_empty() {
            return costs;
        }
        let mut parents: Vec<(NodeId, NodeId)> = all
            .flat_map(|parent| self.children(parent).map(move |child| (child, parent)))
            .collect();
        parents.sort_unstable();
        // A list's cost takes a pass over its members, so it waits until no other cost can fall.
        let mut lists = Vec::new();
        while !improved.is_empty() {
            while let Some(Reverse((child_cost, child))) = improved.pop() {
                if child_cost > costs[child.index()] {
                    continue;
                }
                let first = parents.partition_point(|&(other, _)| other < child);
                for &(_, parent) in
                    parents[first..].iter().take_while(|&&(other, _)| other == child)
                {
                    let cost = match self.node(parent) {
                        Node::Choice(_) => child_cost,
                        Node::Unordered { .. } => {
                            lists.push(parent);
                            continue;
                        }
                        _ => self.cost(parent, &costs),
                    };
                    lower(&mut costs, &mut improved, parent, cost);
                }
            }
            lists.sort_unstable();
            lists.dedup();
            for list in lists.drain(..) {
                let cost = self.cost(list, &costs);
                lower(&mut costs, &mut improved, list, cost);
            }
        }
        costs
    }

    fn cost(&self, node: NodeId, costs: &[u64]) -> u64 {
        match *self.node(node) {
            Node::Seq(parts) => sum(self.list(parts).iter().map(|part| costs[part.index()])),
            Node::Repeat { body, min, max } if min <= max => times(costs[body.index()], min),
            Node::Repeat { .. } => NEVER,
            Node::Choice(_) | Node::Call(_) => {
                self.children(node).map(|child| costs[child.index()]).min().unwrap_or(NEVER)
            }
            Node::Unordered { members, separator, ref schedule } => {
                match schedule.start(|member| costs[self.list(members)[member].index()] < NEVER) {
                    None => NEVER,
                    // The first member has no separator.
                    Some(start) => {
                        match self.unordered_cost(members, separator, schedule, &start, costs) {
                            cost @ (0 | NEVER) => cost,
                            cost => cost.saturating_sub(costs[separator.index()]).max(1),
                        }
                    }
                }
            }
            Node::Term(_) | Node::Tokens(_) => costs[node.index()],
        }
    }

    /// The least cost of the members still needed, each with a separator.
    fn unordered_cost(
        &self,
        members: Children,
        separator: NodeId,
        schedule: &Schedule,
        progress: &Progress,
        costs: &[u64],
    ) -> u64 {
        let cost = |member: usize| {
            sum([costs[self.list(members)[member].index()], costs[separator.index()]])
        };
        let total = schedule.cheapest(progress, cost);
        if total > 0 && costs[separator.index()] == NEVER { NEVER } else { total.min(NEVER - 1) }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        (0..).map(NodeId).zip(&self.nodes)
    }
}
