//! Takes the anchors and the look-around out of a pattern, whichever syntax it was written in.
//!
//! Most assertions become intersections (`fragment`, `repeat`): `(?!admin)\w{3,800}` is `\w{3,800}`
//! without the texts that begin with `admin`. That keeps the count as a count. The other assertions
//! need the pattern's whole automaton. So do those of a Lark terminal, whose choices have an order
//! (`context`).

mod context;
mod fragment;
mod guarded;
mod lengths;
mod repeat;

pub(crate) use self::context::{Placement, placements, reach};
use grammar_core::ir::{CharSet, Expr, Rule};
use grammar_core::{Fuel, OutOfFuel};

use self::fragment::Fragment;
use crate::automaton::pattern::{Neighbour, Pattern};
use crate::automaton::{Dfa, Semantics};
use crate::{Error, Reader};

/// The work that intersections may take, besides what the pattern's size explains.
const INTERSECTION_WORK: u64 = 1_000_000;
/// The most nodes of an automaton that is written as one expression.
const MAX_EXPRESSION_NODES: usize = 4000;

/// The texts that the pattern matches from end to end. It may add rules.
pub(crate) fn whole_matches(
    pattern: Pattern,
    rules: &mut Vec<Rule>,
    fuel: &Fuel,
) -> Result<Expr, OutOfFuel> {
    if let Some(plain) = pattern.plain() {
        return Ok(plain);
    }
    let edge = Neighbour::edge_or("");
    let anchored = Pattern::Seq(vec![Pattern::Behind(edge.clone()), pattern, Pattern::Ahead(edge)]);
    intersections(&anchored, fuel).or_else(|_| {
        Ok(Dfa::of_pattern(&anchored, Semantics::AnyMatch, fuel)?.network().spell("state", rules))
    })
}

/// The texts in which the pattern matches somewhere, as an expression without rules.
pub(crate) fn texts_with_a_match(
    pattern: Pattern,
    reader: &Reader,
    fuel: &Fuel,
) -> Result<Expr, Error> {
    intersections(&pattern, fuel).or_else(|refusal| {
        let body = Box::new(Pattern::Class(CharSet::any()));
        let anything = Pattern::Repeat { body, min: 0, max: None, lazy: false };
        let padded = Pattern::Seq(vec![anything.clone(), pattern, anything]);
        let dfa = Dfa::of_pattern(&padded, Semantics::AnyMatch, fuel);
        let dfa = dfa.and_then(|dfa| fuel.spend(10 * MAX_EXPRESSION_NODES).map(|()| dfa));
        let network = dfa.map_err(|_| reader.too_much_work())?.network();
        network.expression(MAX_EXPRESSION_NODES).ok_or(refusal)
    })
}

fn intersections(pattern: &Pattern, fuel: &Fuel) -> Result<Expr, Error> {
    fuel.at_most(INTERSECTION_WORK, || Fragment::new(pattern, fuel)?.search(fuel))
}
