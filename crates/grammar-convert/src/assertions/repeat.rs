//! Assertions inside a repeat. In general they are not an intersection, but the usual ones are.

use super::fragment::{Fragment, Kind, Part, prepend_to_all};
use crate::Error;
use crate::ir::{CharSet, Expr};
use crate::pattern::Neighbour;
use crate::work::Work;

/// A repeat of one character with look-aheads, such as `((?!ab).)*` or `(a|-(?!-))+`.
#[derive(Clone)]
pub(super) struct Guarded {
    /// What the rest of the string must be at the start of each round.
    guard: Expr,
    character: Expr,
    min: u32,
    max: Option<u32>,
}

fn unsupported() -> Error {
    Error::unsupported("it has an assertion inside a repeat that looks beyond its round")
}

impl Fragment {
    pub fn repeat(self, min: u32, max: Option<u32>, work: &mut Work) -> Result<Self, Error> {
        let ways = match &self.0 {
            Kind::Plain(expr) => return Ok(expr.clone().repeat(min, max).into()),
            Kind::Ways(ways) => ways.clone(),
        };
        if let Some(round) = as_text(&ways, work) {
            return Ok(round.repeat(min, max).into());
        }
        let optional = Self::choice(vec![self.clone(), Expr::empty().into()], work)?;
        if let Some(max @ ..=4) = max {
            let round = |done| if done < min { self.clone() } else { optional.clone() };
            return Self::sequence((0..max).map(round).collect(), work);
        }
        if let Some(guarded) = Guarded::new(&self, min, max, work) {
            return Ok(Self::of([vec![Part::Guarded(guarded)]]));
        }
        let is_anchor_or_text = |part: &Part| match part {
            Part::Text(_) => true,
            Part::After(before) => *before == Neighbour::edge_or(""),
            Part::Ahead(rest, _) => rest.is_empty(),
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
        let some = Self::sequence(vec![self, middle.star().into(), optional], work)?;
        if min == 0 { Self::choice(vec![some, Expr::empty().into()], work) } else { Ok(some) }
    }
}

/// The texts of a round whose assertions see only what it reads, as in `(?!-)[a-z-]+(?<!-)\.`.
fn as_text(ways: &[Vec<Part>], work: &mut Work) -> Option<Expr> {
    let mut texts = Vec::new();
    for way in ways {
        let mut matches = vec![(Neighbour::anything(), Expr::empty())];
        for part in way.iter().rev() {
            let stays_inside = |(_, rest): &(Neighbour, Expr)| match part {
                Part::Ahead(_, reach) => reach.is_some_and(|reach| reach <= lengths(rest).0),
                Part::Behind(_) | Part::Guarded(_) => false,
                Part::Text(_) | Part::After(_) => true,
            };
            if !matches.iter().all(stays_inside) {
                return None;
            }
            matches = prepend_to_all(part, matches, work).ok()?;
        }
        for (before, text) in matches {
            texts.push(before.is_anything().then_some(text)?);
        }
    }
    Some(Expr::choice(texts))
}

impl Guarded {
    fn new(round: &Fragment, min: u32, max: Option<u32>, work: &mut Work) -> Option<Self> {
        let mut characters = Vec::new();
        for way in round.ways().iter() {
            let read = way.iter().filter_map(|part| match part {
                Part::Text(text) => Some(text.clone()),
                Part::Guarded(_) => Some(Expr::anything()),
                _ => None,
            });
            characters.push(Some(Expr::seq(read)).filter(|text| lengths(text) == (1, Some(1)))?);
        }
        let matches = round.resolve(work).ok()?.into_iter();
        let guards: Option<Vec<Expr>> =
            matches.map(|(before, rest)| before.is_anything().then_some(rest)).collect();
        Some(Self { guard: Expr::choice(guards?), character: Expr::choice(characters), min, max })
    }

    /// The guard can be an intersection where it is plain at which positions the rounds start.
    pub fn prepend(&self, before: Neighbour, rest: Expr) -> Result<(Neighbour, Expr), Error> {
        let chars = |min, max| Expr::Class(CharSet::any()).repeat(min, max);
        let broken = self.guard.clone().complement();
        let (max, breach) = match lengths(&rest) {
            _ if !before.is_anything() => return Err(unsupported()),
            // More rounds than the least add no string.
            _ if rest.is_anything() => {
                let early = self.min.checked_sub(1).map(|last| chars(0, Some(last)));
                (Some(self.min), Expr::seq([early.unwrap_or_else(Expr::nothing), broken]))
            }
            (least, Some(most)) if least == most => {
                let in_repeat = chars(most.saturating_add(1).min(u32::MAX - 1), None);
                (self.max, Expr::seq([Expr::anything(), Expr::and([broken, in_repeat])]))
            }
            _ => return Err(unsupported()),
        };
        let unguarded = Expr::seq([self.character.clone().repeat(self.min, max), rest]);
        Ok((before, Expr::and([unguarded, breach.complement()])))
    }
}

/// No text of the language has fewer characters than the first, or more than the second.
pub(super) fn lengths(expr: &Expr) -> (u32, Option<u32>) {
    let all = expr.children().map(lengths);
    match expr {
        Expr::Literal(text) => {
            let count = text.chars().count() as u32;
            (count, Some(count))
        }
        Expr::Class(_) => (1, Some(1)),
        Expr::Seq(_) => all.fold((0, Some(0)), |a, b| {
            (a.0.saturating_add(b.0), a.1.zip(b.1).and_then(|(a, b)| a.checked_add(b)))
        }),
        Expr::Choice(_) => all
            .reduce(|a, b| (a.0.min(b.0), a.1.zip(b.1).map(|(a, b)| a.max(b))))
            .unwrap_or((0, Some(0))),
        Expr::And(_) => {
            all.fold((0, None), |a, b| (a.0.max(b.0), a.1.into_iter().chain(b.1).min()))
        }
        Expr::Repeat { body, min, max } => {
            let (least, most) = lengths(body);
            (least.saturating_mul(*min), most.zip(*max).and_then(|(a, b)| a.checked_mul(b)))
        }
        _ => (0, None),
    }
}
