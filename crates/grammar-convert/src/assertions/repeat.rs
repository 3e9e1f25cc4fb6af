//! Assertions inside a repeat. They cannot be written as an intersection in general, so this
//! handles the common forms and refuses the rest. A *round* is one match of the repeat's body.

use grammar_core::Fuel;
use grammar_core::ir::Expr;

use super::fragment::{Fragment, Kind, Match, Part, prepend_to_all};
use super::guarded::{Guarded, unsupported};
use super::lengths::Lengths;
use crate::Error;
use crate::automaton::pattern::Neighbour;

impl Fragment {
    pub fn repeat(self, min: u32, max: Option<u32>, fuel: &Fuel) -> Result<Self, Error> {
        let ways = match &self.0 {
            Kind::Plain(expr) => return Ok(expr.clone().repeat(min, max).into()),
            Kind::Ways(ways) => ways.clone(),
        };
        if let Some(round) = as_text(&ways, fuel) {
            return Ok(round.repeat(min, max).into());
        }
        let optional = Self::choice(vec![self.clone(), Expr::empty().into()], fuel)?;
        if let Some(max @ ..=4) = max {
            let round = |done| if done < min { self.clone() } else { optional.clone() };
            return Self::sequence((0..max).map(round).collect(), fuel);
        }
        if let Some(guarded) = as_guarded(&self, min, max, fuel) {
            return Ok(Self::of([vec![Part::Guarded(guarded)]]));
        }
        let is_anchor_or_text = |part: &Part| match part {
            Part::Text(_) => true,
            Part::After(before) => *before == Neighbour::edge_or(""),
            Part::Ahead { rest, .. } => rest.is_empty(),
            Part::Behind(_) | Part::Guarded(_) => false,
        };
        if min > 1 || max.is_some() || !ways.iter().flatten().all(is_anchor_or_text) {
            return Err(unsupported());
        }
        // Of the rounds that read something, only the first and the last can pass an anchor.
        let text =
            |part: &Part| if let Part::Text(expr) = part { Some(expr.clone()) } else { None };
        let middle = Expr::choice(
            ways.iter()
                .filter_map(|way| way.iter().map(text).collect::<Option<Vec<_>>>())
                .map(Expr::seq),
        );
        let some = Self::sequence(vec![self, middle.star().into(), optional], fuel)?;
        if min == 0 { Self::choice(vec![some, Expr::empty().into()], fuel) } else { Ok(some) }
    }
}

/// The texts of a round whose assertions see only what it reads, as in `(?!-)[a-z-]+(?<!-)\.`.
fn as_text(ways: &[Vec<Part>], fuel: &Fuel) -> Option<Expr> {
    let mut texts = Vec::new();
    for way in ways {
        let mut matches = vec![Match::anywhere(Expr::empty())];
        for part in way.iter().rev() {
            let stays_inside = |Match { rest, .. }: &Match| match part {
                Part::Ahead { reach, .. } => {
                    reach.is_some_and(|reach| reach <= Lengths::of(rest).min)
                }
                Part::Behind(_) | Part::Guarded(_) => false,
                Part::Text(_) | Part::After(_) => true,
            };
            if !matches.iter().all(stays_inside) {
                return None;
            }
            matches = prepend_to_all(part, matches, fuel).ok()?;
        }
        for Match { before, rest: text } in matches {
            texts.push(before.is_anything().then_some(text)?);
        }
    }
    Some(Expr::choice(texts))
}

/// The repeat as a [`Guarded`], if each round reads one character and only looks ahead.
fn as_guarded(round: &Fragment, min: u32, max: Option<u32>, fuel: &Fuel) -> Option<Guarded> {
    let mut characters = Vec::new();
    for way in round.ways().iter() {
        let read = way.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.clone()),
            Part::Guarded(_) => Some(Expr::anything()),
            _ => None,
        });
        characters
            .push(Some(Expr::seq(read)).filter(|text| Lengths::of(text) == Lengths::exactly(1))?);
    }
    let matches = round.resolve(fuel).ok()?.into_iter();
    let guards: Option<Vec<Expr>> =
        matches.map(|Match { before, rest }| before.is_anything().then_some(rest)).collect();
    Some(Guarded { guard: Expr::choice(guards?), character: Expr::choice(characters), min, max })
}
