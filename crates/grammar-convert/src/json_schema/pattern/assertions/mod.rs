//! Anchors and look-around, turned into intersections.
//!
//! A fragment with assertions is a list of alternatives, each a flat list of parts. Read from the
//! right, an assertion about what follows restricts the language of the rest of the string. One
//! about the previous character waits for the next part on its left that reads something.

mod repeat;

use std::rc::Rc;

use self::repeat::{Guarded, lengths};
use crate::Error;
use crate::ir::{CharSet, Expr};

/// Bounds the alternatives and their parts, and so the size and the depth of the result.
const MOST_WAYS: usize = 256;
const MOST_PARTS: usize = 64;
const MOST_NODES: usize = 1 << 22;

/// What may come just before a position.
#[derive(Clone, PartialEq)]
pub(super) struct Before {
    start: bool,
    chars: CharSet,
}

impl Before {
    pub fn start() -> Self {
        Self { start: true, chars: CharSet::of("") }
    }

    fn anything() -> Self {
        Self { start: true, chars: CharSet::any() }
    }

    fn opposite(&self) -> Self {
        Self { start: !self.start, chars: self.chars.complement() }
    }

    fn and(&self, other: &Self) -> Self {
        Self { start: self.start && other.start, chars: self.chars.intersection(&other.chars) }
    }
}

#[derive(Clone)]
enum Part {
    Text(Expr),
    After(Before),
    /// The rest of the string is in this language, which so many characters decide if that is known.
    Ahead(Expr, Option<u32>),
    /// All of the string up to here is in this language.
    Behind(Expr),
    Guarded(Guarded),
}

#[derive(Clone)]
pub(super) struct Fragment(Kind);

#[derive(Clone)]
enum Kind {
    Plain(Expr),
    Ways(Rc<[Vec<Part>]>),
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
    fn of(ways: impl Into<Rc<[Vec<Part>]>>) -> Self {
        Self(Kind::Ways(ways.into()))
    }

    fn ways(&self) -> Rc<[Vec<Part>]> {
        match &self.0 {
            Kind::Plain(expr) if expr.is_empty() => [Vec::new()].into(),
            Kind::Plain(expr) => [vec![Part::Text(expr.clone())]].into(),
            Kind::Ways(ways) => ways.clone(),
        }
    }

    pub fn after(before: Before) -> Self {
        Self::of([vec![Part::After(before)]])
    }

    pub fn end() -> Self {
        Self::of([vec![Part::Ahead(Expr::empty(), Some(1))]])
    }

    pub fn boundary(word: &CharSet, holds: bool) -> Self {
        let (after_word, before_word) = (
            Before { start: false, chars: word.clone() },
            Expr::seq([Expr::Class(word.clone()), Expr::anything()]),
        );
        let way = |before: Before, is_word: bool| {
            let rest = if is_word { before_word.clone() } else { before_word.clone().complement() };
            vec![Part::After(before), Part::Ahead(rest, Some(1))]
        };
        Self::of([way(after_word.opposite(), holds), way(after_word, !holds)])
    }

    pub fn choice(alternatives: Vec<Self>) -> Self {
        let (mut plain, mut ways) = (Vec::new(), Vec::new());
        for alternative in alternatives {
            match alternative.0 {
                Kind::Plain(expr) => plain.push(expr),
                Kind::Ways(more) => ways.extend_from_slice(&more),
            }
        }
        if ways.is_empty() {
            return Expr::choice(plain).into();
        }
        ways.extend((!plain.is_empty()).then(|| vec![Part::Text(Expr::choice(plain))]));
        Self::of(ways)
    }

    pub fn sequence(parts: Vec<Self>) -> Result<Self, Error> {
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
            if ways.len() * run.len() > MOST_WAYS.max(ways.len()).max(run.len())
                || ways.iter().any(|way| way.len() > MOST_PARTS)
            {
                return Err(too_many());
            }
            ways = ways
                .iter()
                .flat_map(|head| run.iter().map(move |tail| [&head[..], tail].concat()))
                .collect();
        }
        Ok(Self::of(ways))
    }

    pub fn ahead(self, holds: bool, nodes: &mut usize) -> Result<Self, Error> {
        let matches = self.resolve(nodes)?;
        let reach = if let Kind::Plain(text) = &self.0 { lengths(text).1 } else { None };
        let way =
            |(before, rest): (Before, Expr)| vec![Part::After(before), Part::Ahead(rest, reach)];
        if holds {
            return Ok(Self::of(matches.into_iter().map(way).collect::<Vec<_>>()));
        }
        let fails = |(before, rest): (Before, Expr)| match before == Before::anything() {
            true => Self::of([vec![Part::Ahead(rest.complement(), reach)]]),
            false => {
                Self::of([vec![Part::After(before.opposite())], way((before, rest.complement()))])
            }
        };
        Self::sequence(matches.into_iter().map(fails).collect())
    }

    pub fn behind(self, holds: bool) -> Result<Self, Error> {
        let chars = match self.0 {
            Kind::Plain(Expr::Class(chars)) => chars,
            Kind::Plain(Expr::Literal(text)) if text.chars().count() == 1 => CharSet::of(&text),
            Kind::Plain(text) => {
                let ends_so = Expr::seq([Expr::anything(), text]);
                return Ok(Self::of([vec![Part::Behind(if holds {
                    ends_so
                } else {
                    ends_so.complement()
                })]]));
            }
            Kind::Ways(_) => {
                return Err(Error::unsupported("it has an assertion in a look-behind"));
            }
        };
        let before = Before { start: false, chars };
        Ok(Self::after(if holds { before } else { before.opposite() }))
    }

    /// The strings in which the fragment matches somewhere.
    pub fn search(self, nodes: &mut usize) -> Result<Expr, Error> {
        let mut alternatives = Vec::new();
        for way in self.ways().iter() {
            // Just before `$`, a look-behind is about the whole string.
            let (mut way, mut wholes) = (way.clone(), Vec::new());
            while let [.., Part::Behind(whole), Part::Ahead(rest, _)] = &*way
                && rest.is_empty()
            {
                wholes.push(whole.clone());
                way.remove(way.len() - 2);
            }
            way.insert(0, Part::Text(Expr::anything()));
            let matches = Self::of([way]).resolve(nodes)?.into_iter();
            let found = matches.filter(|(before, _)| before.start).map(|(_, rest)| rest);
            alternatives.push(Expr::and([Expr::choice(found)].into_iter().chain(wholes)));
        }
        Ok(Expr::choice(alternatives))
    }

    /// Each way to match from a position: what is before it, and the rest of the string.
    fn resolve(&self, nodes: &mut usize) -> Result<Vec<(Before, Expr)>, Error> {
        let mut all = Vec::new();
        for way in self.ways().iter() {
            let mut matches = vec![(Before::anything(), Expr::anything())];
            for part in way.iter().rev() {
                matches = prepend_to_all(part, matches, nodes)?;
            }
            all.append(&mut matches);
        }
        Ok(all)
    }
}

/// Parts are shared, so as a tree the result can be far larger than the pattern.
fn fits(expr: &Expr, nodes: &mut usize, depth: usize) -> bool {
    *nodes += 1;
    *nodes <= MOST_NODES
        && depth <= 400
        && expr.children().all(|child| fits(child, nodes, depth + 1))
}

fn prepend_to_all(
    part: &Part,
    matches: Vec<(Before, Expr)>,
    nodes: &mut usize,
) -> Result<Vec<(Before, Expr)>, Error> {
    let mut longer = Vec::new();
    for (before, rest) in matches {
        longer.extend(prepend(part, before, rest)?.into_iter().flatten());
    }
    longer
        .retain(|(before, rest)| (before.start || !before.chars.is_empty()) && !rest.is_nothing());
    let is_small = longer.len() <= MOST_WAYS && longer.iter().all(|(_, rest)| fits(rest, nodes, 0));
    if is_small { Ok(longer) } else { Err(too_many()) }
}

fn prepend(part: &Part, before: Before, rest: Expr) -> Result<[Option<(Before, Expr)>; 2], Error> {
    Ok(match part {
        Part::After(other) if before.chars.ranges() == CharSet::ALL && before.start => {
            [Some((other.clone(), rest)), None]
        }
        Part::After(other) => [Some((before.and(other), rest)), None],
        Part::Ahead(language, _) if language.is_empty() => {
            [is_nullable(&rest).then(|| (before, Expr::empty())), None]
        }
        Part::Ahead(language, _) => [Some((before, Expr::and([rest, language.clone()]))), None],
        Part::Behind(_) => {
            return Err(Error::unsupported(
                "it has a look-behind of several characters that is not just before `$`",
            ));
        }
        Part::Guarded(guarded) => [Some(guarded.prepend(before, rest)?), None],
        Part::Text(text) if before == Before::anything() => {
            [Some((before, Expr::seq([text.clone(), rest]))), None]
        }
        Part::Text(text) => {
            let reads = (!before.chars.is_empty()).then(|| {
                let ends_right = Expr::and([
                    text.clone(),
                    Expr::seq([Expr::anything(), Expr::Class(before.chars.clone())]),
                ]);
                (Before::anything(), Expr::seq([ends_right, rest.clone()]))
            });
            [reads, is_nullable(text).then_some((before, rest))]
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
