//! Drops dead states, merges equivalent ones, and numbers the rest canonically.

use grammar_core::{Fuel, OutOfFuel};

use super::{Dfa, Edge, State};

pub(super) fn minimise(
    mut states: Vec<State>,
    start: usize,
    fuel: &Fuel,
) -> Result<Dfa, OutOfFuel> {
    let mut sources = vec![Vec::new(); states.len()];
    for (number, state) in states.iter().enumerate() {
        fuel.spend(4 + state.edges.len() / 4)?;
        for edge in &state.edges {
            if sources[edge.target].last() != Some(&number) {
                sources[edge.target].push(number);
            }
        }
    }
    let mut is_live: Vec<bool> = states.iter().map(|state| state.accepts).collect();
    let mut pending: Vec<usize> = (0..states.len()).filter(|&state| is_live[state]).collect();
    while let Some(state) = pending.pop() {
        let newly_live = |&&source: &&usize| !std::mem::replace(&mut is_live[source], true);
        pending.extend(sources[state].iter().filter(newly_live));
    }
    if is_live.get(start) != Some(&true) {
        return Ok(Dfa { states: Vec::new() });
    }
    states.iter_mut().for_each(|state| state.edges.retain(|edge| is_live[edge.target]));

    let blocks = equivalence(&states, &sources, fuel)?;
    let mut numbers = vec![None; states.len()];
    numbers[blocks[start]] = Some(0);
    let (mut members, mut merged) = (vec![start], Vec::new());
    while let Some(&member) = members.get(merged.len()) {
        merged.push(redirected(&states[member], |target| {
            *numbers[blocks[target]].get_or_insert_with(|| {
                members.push(target);
                members.len() - 1
            })
        }));
    }
    Ok(Dfa { states: merged })
}

/// Each state's block of equivalent states. Only the sources of states that have just changed
/// block are looked at again, so a long chain takes linear time.
fn equivalence(
    states: &[State],
    sources: &[Vec<usize>],
    fuel: &Fuel,
) -> Result<Vec<usize>, OutOfFuel> {
    let (mut blocks, mut sizes) = (vec![0; states.len()], vec![states.len()]);
    let mut stale: Vec<usize> = (0..states.len()).collect();
    while !stale.is_empty() {
        stale.sort_unstable();
        stale.dedup();
        let mut signed = Vec::with_capacity(stale.len());
        for state in stale.drain(..) {
            fuel.spend(6 + states[state].edges.len() / 2)?;
            let State { accepts, edges } = redirected(&states[state], |target| blocks[target]);
            signed.push((blocks[state], (accepts, edges), state));
        }
        signed.sort_unstable();
        for block in signed.chunk_by(|a, b| a.0 == b.0) {
            let old = block[0].0;
            let mut groups: Vec<_> = block.chunk_by(|a, b| a.1 == b.1).collect();
            if block.len() == sizes[old] {
                groups.sort_by_key(|group| group.len());
                groups.pop();
            }
            for group in groups {
                for &(_, _, state) in group {
                    blocks[state] = sizes.len();
                    stale.extend(&sources[state]);
                }
                sizes[old] -= group.len();
                sizes.push(group.len());
            }
        }
    }
    Ok(blocks)
}

fn redirected(state: &State, mut redirect: impl FnMut(usize) -> usize) -> State {
    let mut edges: Vec<Edge> =
        state.edges.iter().map(|edge| Edge { target: redirect(edge.target), ..*edge }).collect();
    edges.dedup_by(|next, kept| {
        let continues = next.target == kept.target && next.low == kept.high + 1;
        if continues {
            kept.high = next.high;
        }
        continues
    });
    State { accepts: state.accepts, edges }
}
