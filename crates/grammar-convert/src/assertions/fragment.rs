//! Anchors and look-around, turned into intersections.
//!
//! A *fragment* is a piece of a pattern. If it has assertions, it is a list of alternatives, its
//! *ways*, each a flat list of parts. A way is resolved from right to left, keeping the language of
//! the rest of the string. A look-ahead is intersected with that language. An assertion about the
//! previous character is carried left, until it meets a part that reads a character.

use std::rc::Rc;

use grammar_core::Fuel;
use grammar_core::ir::Expr;

use super::guarded::Guarded;
use super::lengths::Lengths;
use crate::Error;
use crate::automaton::pattern::{Direction, Neighbour, Pattern};

/// Bounds the alternatives and their parts, and so the size and the depth of the result.
const MAX_WAYS: usize = 256;
const MAX_PARTS: usize = 64;
const MAX_RESULT_DEPTH: usize = 400;

#[derive(Clone)]
pub(super) enum Part {
    Text(Expr),
    /// The previous character must be this neighbour.
    After(Neighbour),
    /// The rest of the string must be in this language.
    Ahead {
        rest: Expr,
        /// The most characters that the assertion looks at, if there is a bound.
        reach: Option<u32>,
    },
    /// All of the string up to here is in this language.
    Behind(Expr),
    Guarded(Guarded),
}

#[derive(Clone)]
pub(super) struct Fragment(pub Kind);

#[derive(Clone)]
pub(super) enum Kind {
    /// Without assertions.
    Plain(Expr),
    Ways(Rc<[Vec<Part>]>),
}

/// One way to match from some position of a string.
pub(super) struct Match {
    /// What must come just before that position.
    pub before: Neighbour,
    /// The string from that position to its end.
    pub rest: Expr,
}

impl Match {
    /// A match that asks nothing of the character before it.
    pub fn anywhere(rest: Expr) -> Self {
        Self { before: Neighbour::anything(), rest }
    }
}

impl From<Expr> for Fragment {
    fn from(expr: Expr) -> Self {
        Self(Kind::Plain(expr))
    }
}

fn too_many() -> Error {
    Error::limit("its assertions make too many combinations")
}

impl Fragment {
    pub fn of(ways: impl Into<Rc<[Vec<Part>]>>) -> Self {
        Self(Kind::Ways(ways.into()))
    }

    pub fn ways(&self) -> Rc<[Vec<Part>]> {
        match &self.0 {
            Kind::Plain(expr) if expr.is_empty() => [Vec::new()].into(),
            Kind::Plain(expr) => [vec![Part::Text(expr.clone())]].into(),
            Kind::Ways(ways) => ways.clone(),
        }
    }

    pub fn new(pattern: &Pattern, fuel: &Fuel) -> Result<Self, Error> {
        match pattern {
            Pattern::Seq(parts) => {
                let mut fragments = Vec::new();
                let is_char = |part: &Pattern| matches!(part, Pattern::Char(_));
                for run in parts.chunk_by(|a, b| is_char(a) && is_char(b)) {
                    fragments.push(match run {
                        [only] => Self::new(only, fuel)?,
                        _ => word(run).into(),
                    });
                }
                Self::sequence(fragments, fuel)
            }
            Pattern::Choice(list) => {
                let mut alternatives = Vec::with_capacity(list.len());
                for one in list {
                    alternatives.push(Self::new(one, fuel)?);
                }
                Self::choice(alternatives, fuel)
            }
            Pattern::Repeat { body, min, max, .. } => {
                Self::new(body, fuel)?.repeat(*min, *max, fuel)
            }
            Pattern::Look { direction: Direction::Ahead, negated, body } => {
                Self::new(body, fuel)?.ahead(!negated, fuel)
            }
            Pattern::Look { negated, body, .. } => Self::new(body, fuel)?.behind(!negated),
            _ => Self::leaf(pattern, fuel),
        }
    }

    #[inline(never)]
    fn leaf(pattern: &Pattern, fuel: &Fuel) -> Result<Self, Error> {
        let starts_with = |chars| Expr::seq([Expr::Class(chars), Expr::anything()]);
        let part = match pattern {
            Pattern::Behind(before) => Part::After(before.clone()),
            Pattern::Ahead(Neighbour { chars, edge }) => {
                spend(fuel, chars.ranges().len())?;
                let rest = match edge {
                    true if chars.is_empty() => Expr::empty(),
                    true => starts_with(chars.complement()).complement(),
                    false => starts_with(chars.clone()),
                };
                Part::Ahead { rest, reach: Some(1) }
            }
            _ => return Ok(pattern.without_assertions().into()),
        };
        Ok(Self::of([vec![part]]))
    }

    pub fn choice(alternatives: Vec<Self>, fuel: &Fuel) -> Result<Self, Error> {
        let (mut plain, mut ways) = (Vec::new(), Vec::new());
        for alternative in alternatives {
            match alternative.0 {
                Kind::Plain(expr) => plain.push(expr),
                Kind::Ways(more) => {
                    spend(fuel, copying_steps(&more))?;
                    ways.extend_from_slice(&more);
                }
            }
        }
        if ways.is_empty() {
            return Ok(Expr::choice(plain).into());
        }
        ways.extend((!plain.is_empty()).then(|| vec![Part::Text(Expr::choice(plain))]));
        Ok(Self::of(ways))
    }

    pub fn sequence(parts: Vec<Self>, fuel: &Fuel) -> Result<Self, Error> {
        let (mut runs, mut plain) = (Vec::new(), Vec::new());
        for part in parts {
            match part.0 {
                Kind::Plain(expr) => plain.push(expr),
                Kind::Ways(ways) => {
                    runs.extend([Self::from(Expr::seq(plain.drain(..))).ways(), ways])
                }
            }
        }
        let last = Self::from(Expr::seq(plain));
        if runs.is_empty() {
            return Ok(last);
        }
        let mut ways = vec![Vec::new()];
        for run in runs.into_iter().chain([last.ways()]) {
            if ways.len() * run.len() > MAX_WAYS.max(ways.len()).max(run.len())
                || ways.iter().any(|way| way.len() > MAX_PARTS)
            {
                return Err(too_many());
            }
            spend(fuel, copying_steps(&ways) * run.len() + copying_steps(&run) * ways.len())?;
            ways = ways
                .iter()
                .flat_map(|head| run.iter().map(move |tail| [&head[..], tail].concat()))
                .collect();
        }
        Ok(Self::of(ways))
    }

    fn ahead(self, holds: bool, fuel: &Fuel) -> Result<Self, Error> {
        let matches = self.resolve(fuel)?;
        let reach = if let Kind::Plain(text) = &self.0 { Lengths::of(text).max } else { None };
        let way = |Match { before, rest }| vec![Part::After(before), Part::Ahead { rest, reach }];
        if holds {
            return Ok(Self::of(matches.into_iter().map(way).collect::<Vec<_>>()));
        }
        let fails = |Match { before, rest }| match before.is_anything() {
            true => Self::of([vec![Part::Ahead { rest: rest.complement(), reach }]]),
            false => Self::of([
                vec![Part::After(before.negated())],
                way(Match { before, rest: rest.complement() }),
            ]),
        };
        Self::sequence(matches.into_iter().map(fails).collect(), fuel)
    }

    fn behind(self, holds: bool) -> Result<Self, Error> {
        let Kind::Plain(text) = self.0 else {
            return Err(Error::unsupported("it has an assertion in a look-behind"));
        };
        let ends_so = Expr::seq([Expr::anything(), text]);
        Ok(Self::of([vec![Part::Behind(if holds { ends_so } else { ends_so.complement() })]]))
    }

    /// The strings in which the fragment matches somewhere.
    pub fn search(self, fuel: &Fuel) -> Result<Expr, Error> {
        let mut alternatives = Vec::new();
        for way in self.ways().iter() {
            // Just before `$`, a look-behind is about the whole string.
            let (mut way, mut wholes) = (way.clone(), Vec::new());
            while let [.., Part::Behind(whole), Part::Ahead { rest, .. }] = &*way
                && rest.is_empty()
            {
                wholes.push(whole.clone());
                way.remove(way.len() - 2);
            }
            way.insert(0, Part::Text(Expr::anything()));
            let matches = Self::of([way]).resolve(fuel)?.into_iter();
            let found = matches.filter(|one| one.before.edge).map(|one| one.rest);
            alternatives.push(Expr::and([Expr::choice(found)].into_iter().chain(wholes)));
        }
        Ok(Expr::choice(alternatives))
    }

    /// Each way in which the fragment can match from some position.
    pub fn resolve(&self, fuel: &Fuel) -> Result<Vec<Match>, Error> {
        let mut all = Vec::new();
        for way in self.ways().iter() {
            let mut matches = vec![Match::anywhere(Expr::anything())];
            for part in way.iter().rev() {
                matches = prepend_to_all(part, matches, fuel)?;
            }
            all.append(&mut matches);
        }
        Ok(all)
    }
}

fn word(chars: &[Pattern]) -> Expr {
    let chars =
        chars.iter().filter_map(|one| if let Pattern::Char(c) = one { Some(c) } else { None });
    Expr::literal(&String::from_iter(chars))
}

fn spend(fuel: &Fuel, steps: usize) -> Result<(), Error> {
    fuel.spend(steps).map_err(|_| too_many())
}

fn copying_steps(ways: &[Vec<Part>]) -> usize {
    ways.iter().map(|way| 1 + way.len() / 2).sum()
}

/// Whether an expression is within the limits on nodes and depth. Its parts are shared, so as a
/// tree it can be far larger than the pattern.
fn fits(expr: &Expr, nodes_left: &mut u64, depth: usize) -> bool {
    *nodes_left = nodes_left.saturating_sub(1);
    *nodes_left > 0
        && depth <= MAX_RESULT_DEPTH
        && expr.children().all(|child| fits(child, nodes_left, depth + 1))
}

pub(super) fn prepend_to_all(
    part: &Part,
    matches: Vec<Match>,
    fuel: &Fuel,
) -> Result<Vec<Match>, Error> {
    let mut longer = Vec::new();
    for Match { before, rest } in matches {
        if let Part::After(other) = part {
            spend(fuel, before.chars.ranges().len() + other.chars.ranges().len())?;
        }
        longer.extend(prepend(part, before, rest)?.into_iter().flatten());
    }
    longer.retain(|Match { before, rest }| {
        (before.edge || !before.chars.is_empty()) && !rest.is_nothing()
    });
    // Four nodes are a step.
    let allowed = 4 * fuel.left();
    let mut left = allowed;
    let is_small =
        longer.len() <= MAX_WAYS && longer.iter().all(|one| fits(&one.rest, &mut left, 0));
    spend(fuel, ((allowed - left) / 4) as usize)?;
    if is_small { Ok(longer) } else { Err(too_many()) }
}

fn prepend(part: &Part, before: Neighbour, rest: Expr) -> Result<[Option<Match>; 2], Error> {
    Ok(match part {
        Part::After(other) if before.is_anything() => {
            [Some(Match { before: other.clone(), rest }), None]
        }
        Part::After(other) => [Some(Match { before: before.and(other), rest }), None],
        Part::Ahead { rest: language, .. } if language.is_empty() => {
            [is_nullable(&rest).then(|| Match { before, rest: Expr::empty() }), None]
        }
        Part::Ahead { rest: language, .. } if rest.is_empty() => {
            [is_nullable(language).then_some(Match { before, rest }), None]
        }
        Part::Ahead { rest: language, .. } => {
            [Some(Match { before, rest: Expr::and([rest, language.clone()]) }), None]
        }
        Part::Behind(_) => {
            return Err(Error::unsupported(
                "it has a look-behind of several characters that is not just before `$`",
            ));
        }
        Part::Guarded(guarded) => {
            [Some(Match { rest: guarded.prepend(&before, rest)?, before }), None]
        }
        Part::Text(text) if before.is_anything() => {
            [Some(Match { before, rest: Expr::seq([text.clone(), rest]) }), None]
        }
        Part::Text(text) => {
            let reads = (!before.chars.is_empty()).then(|| {
                let ends_right = Expr::and([
                    text.clone(),
                    Expr::seq([Expr::anything(), Expr::Class(before.chars.clone())]),
                ]);
                Match::anywhere(Expr::seq([ends_right, rest.clone()]))
            });
            [reads, is_nullable(text).then_some(Match { before, rest })]
        }
    })
}

/// For text without assertions.
fn is_nullable(expr: &Expr) -> bool {
    match expr {
        Expr::Seq(parts) | Expr::And(parts) => parts.iter().all(is_nullable),
        Expr::Choice(alternatives) => alternatives.iter().any(is_nullable),
        Expr::Repeat { body, min, .. } => *min == 0 || is_nullable(body),
        Expr::Not(inner) => !is_nullable(inner),
        _ => expr.is_empty(),
    }
}
