//! The derivatives of a term that one token can reach.

use foldhash::HashSet;
use grammar_core::OutOfFuel;
use grammar_core::terms::{TermId, Terms};

const MAX_WORK: u64 = 30_000;

/// The live derivatives by up to `chars` characters. `None` if there are more than `most`, or they are dear.
pub(super) fn within_reach(
    terms: &mut Terms,
    start: TermId,
    chars: usize,
    most: usize,
) -> Result<Option<Vec<TermId>>, OutOfFuel> {
    Ok(terms.fuel.clone().attempt(MAX_WORK, || search(terms, start, chars, most))?.flatten())
}

fn search(
    terms: &mut Terms,
    start: TermId,
    chars: usize,
    most: usize,
) -> Result<Option<Vec<TermId>>, OutOfFuel> {
    let (mut reached, mut seen, mut level) = (vec![start], HashSet::from_iter([start]), 0..1);
    for _ in 0..chars {
        for index in level.clone() {
            let edges = terms.edges(reached[index])?;
            let (work, targets) = (1 + edges.len() / 4, edges.iter().map(|edge| edge.target));
            let new: Vec<TermId> = targets.filter(|&target| seen.insert(target)).collect();
            terms.fuel.spend(work)?;
            for target in new {
                reached.extend(terms.is_live(target)?.then_some(target));
            }
            if reached.len() > most {
                return Ok(None);
            }
        }
        level = level.end..reached.len();
    }
    Ok(Some(reached))
}
