//! A small automaton for some of a language's sentences that keep to a length limit.
//!
//! Counting the length of the whole text would take a copy of every state for each length. Instead,
//! each loop gets a share of the limit and counts from zero. Only the loops' states are copied, and
//! fewer times. A text that spends its whole length in one loop is lost.

use foldhash::HashMap;
use grammar_core::ir::components;
use grammar_core::{Fuel, OutOfFuel};

use super::minimise::minimise;
use super::{Dfa, Edge, State};

/// The most characters that are counted in one loop.
const MAX_LOOP_CHARS: usize = 256;

impl Dfa {
    /// Some sentences of at most `max_chars` characters, and how many each may have in one loop.
    /// `None` if that leaves no room for the loops.
    pub fn shortened(
        &self,
        max_chars: usize,
        fuel: &Fuel,
    ) -> Result<Option<(Self, usize)>, OutOfFuel> {
        // Each group of states that reach one another comes after those that it leads to.
        let (mut group_of, mut groups) = (vec![0; self.states.len()], Vec::<Vec<u32>>::new());
        components(
            self.states.len(),
            (0..self.states.len() as u32).take(1),
            |state, out| {
                out.extend(self.states[state as usize].edges.iter().map(|edge| edge.target as u32))
            },
            |members| {
                members.iter().for_each(|&state| group_of[state as usize] = groups.len());
                groups.push(members.to_vec());
            },
        );
        let longest_sentence = |stay: usize| {
            let mut longest: Vec<usize> = Vec::with_capacity(groups.len());
            for members in &groups {
                let edges = members.iter().flat_map(|&state| &self.states[state as usize].edges);
                let (mut inside, mut after) = (0, 0);
                for edge in edges {
                    match longest.get(group_of[edge.target]) {
                        Some(rest) => after = after.max(1 + rest),
                        None => inside = stay,
                    }
                }
                longest.push(inside + after);
            }
            longest.pop().unwrap_or(0)
        };
        let stays: Vec<usize> = (1..=MAX_LOOP_CHARS).collect();
        let stay = stays.partition_point(|&stay| longest_sentence(stay) <= max_chars);
        if stay == 0 || groups.is_empty() {
            return Ok(None);
        }

        let (mut found, mut numbers) = (vec![(0, 0)], HashMap::from_iter([((0, 0), 0)]));
        let mut states = Vec::new();
        while let Some(&(state, stayed)) = found.get(states.len()) {
            let State { accepts, edges }: &State = &self.states[state];
            fuel.spend(20 + edges.len())?;
            let counted = edges.iter().filter_map(|edge| {
                let stayed = if group_of[edge.target] == group_of[state] { stayed + 1 } else { 0 };
                let key = (stayed <= stay).then_some((edge.target, stayed))?;
                let target = *numbers.entry(key).or_insert_with(|| {
                    found.push(key);
                    found.len() - 1
                });
                Some(Edge { target, ..*edge })
            });
            states.push(State { accepts: *accepts, edges: counted.collect() });
        }
        let shortened = minimise(states, 0, fuel)?;
        Ok((!shortened.states.is_empty()).then_some((shortened, stay)))
    }
}
