//! The subset construction, over ordered lists of threads.

use foldhash::HashMap;

use super::minimise::minimise;
use super::nfa::{Alphabet, Nfa, Node};
use super::{Dfa, Edge, State};
use crate::pattern::Pattern;
use crate::terms::OutOfFuel;
use crate::work::Work;

/// Which texts a pattern stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Semantics {
    /// Those that it can match from end to end.
    AnyMatch,
    /// Those of which the first match that a backtracker finds is the whole.
    FirstMatch,
}

/// A class of the alphabet, or `None` for an end of the text.
type Side = Option<usize>;

impl Dfa {
    pub fn of_pattern(
        pattern: &Pattern,
        semantics: Semantics,
        work: &mut Work,
    ) -> Result<Self, OutOfFuel> {
        let nfa = Nfa::new(pattern, work)?;
        let alphabet = Alphabet::new(&nfa.sets, work)?;
        let looks_ahead = nfa.nodes.iter().any(|node| matches!(node, Node::Ahead { .. }));
        let looks_behind = nfa.nodes.iter().any(|node| matches!(node, Node::Behind { .. }));
        let seen = vec![0; nfa.nodes.len()];
        let mut run = Run { nfa: &nfa, alphabet: &alphabet, semantics, seen, round: 0 };

        let mut found = vec![(vec![nfa.start], None)];
        let mut numbers = HashMap::from_iter([(found[0].clone(), 0)]);
        let mut states = Vec::new();
        while let Some((threads, before)) = found.get_mut(states.len()).map(std::mem::take) {
            let (mut steps, accepts) = run.close(&threads, before, None, work)?;
            let mut targets = Vec::with_capacity(alphabet.classes);
            for class in 0..alphabet.classes {
                if looks_ahead {
                    (steps, _) = run.close(&threads, before, Some(class), work)?;
                }
                work.spend(1 + steps.len() / 2)?;
                let next = run.advance(&steps, class);
                targets.push((!next.is_empty()).then(|| {
                    let key = (next, looks_behind.then_some(class));
                    *numbers.entry(key).or_insert_with_key(|key| {
                        found.push(key.clone());
                        found.len() - 1
                    })
                }));
            }
            work.spend(20 + alphabet.ranges.len() / 2)?;
            let edges = alphabet.ranges.iter().filter_map(|&(low, high, class)| {
                targets[class].map(|target| Edge { low, high, target })
            });
            states.push(State { accepts, edges: edges.collect() });
        }
        minimise(states, 0, work)
    }
}

struct Run<'a> {
    nfa: &'a Nfa,
    alphabet: &'a Alphabet,
    semantics: Semantics,
    /// The round in which each node was last reached.
    seen: Vec<u32>,
    round: u32,
}

impl Run<'_> {
    fn holds(&self, set: usize, edge: bool, side: Side) -> bool {
        side.map_or(edge, |class| self.alphabet.members[set].binary_search(&class).is_ok())
    }

    /// The sets that the threads can read next, each with the node after it, in order of priority;
    /// and whether a thread matches here.
    fn close(
        &mut self,
        threads: &[usize],
        before: Side,
        after: Side,
        work: &mut Work,
    ) -> Result<(Vec<(usize, usize)>, bool), OutOfFuel> {
        self.round += 1;
        let (mut steps, mut accepts) = (Vec::new(), false);
        let mut pending: Vec<usize> = threads.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            work.spend(1)?;
            let is_new = std::mem::replace(&mut self.seen[node], self.round) != self.round;
            match self.nfa.nodes[node] {
                // As in Python, a turn that matches the empty text leaves the loop.
                Node::Loop { exit, .. } if !is_new => pending.push(exit),
                _ if !is_new => {}
                Node::Match if self.semantics == Semantics::FirstMatch => return Ok((steps, true)),
                Node::Match => accepts = true,
                Node::Step { set, next } => steps.push((set, next)),
                Node::Split(ref branches) => pending.extend(branches.iter().rev()),
                Node::Loop { body, exit, lazy: true } => pending.extend([body, exit]),
                Node::Loop { body, exit, lazy: false } => pending.extend([exit, body]),
                Node::Behind { set, edge, next } => {
                    pending.extend(self.holds(set, edge, before).then_some(next));
                }
                Node::Ahead { set, edge, next } => {
                    pending.extend(self.holds(set, edge, after).then_some(next));
                }
            }
        }
        Ok((steps, accepts))
    }

    fn advance(&mut self, steps: &[(usize, usize)], class: usize) -> Vec<usize> {
        self.round += 1;
        let mut threads = Vec::new();
        for &(set, next) in steps {
            if self.holds(set, false, Some(class)) && self.seen[next] != self.round {
                self.seen[next] = self.round;
                threads.push(next);
            }
        }
        if self.semantics == Semantics::AnyMatch {
            threads.sort_unstable();
        }
        threads
    }
}
