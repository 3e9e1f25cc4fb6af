//! The texts that a terminal stands for.
//!
//! `dynamic_complete` takes Python's match at a place, then the match within each of its prefixes.
//! So a text can be a token exactly when Python's first match on that text alone is all of it:
//! `/a+/` has every run of `a`, but `/a|ab/` has only `a`, and `/".*?"/` ends at the second quote.

use crate::automaton::{Dfa, Semantics};
use crate::ir::{CharSet, Expr, Rule};
use crate::pattern::Pattern;
use crate::terms::OutOfFuel;
use crate::work::Work;

/// Sizes of expression: one that is read at a glance, and the largest that is worth making.
const SMALL: usize = 40;
const LARGE: usize = 2000;

pub(super) enum Language {
    /// Order and laziness make no difference.
    Plain(Expr),
    Narrowed(Expr),
    /// An assertion is about the text around the terminal.
    LooksOutside,
}

pub(super) fn language(
    pattern: &Pattern,
    name: &str,
    rules: &mut Vec<Rule>,
    work: &mut Work,
) -> Result<Language, OutOfFuel> {
    let plain = pattern.plain();
    match &plain {
        Some(plain)
            if is_longest_first(pattern) || is_forward(pattern, &CharSet::of(""), work)? =>
        {
            return Ok(Language::Plain(plain.clone()));
        }
        None if looks_outside(pattern, true) || looks_outside(pattern, false) => {
            return Ok(Language::LooksOutside);
        }
        _ => {}
    }
    let tokens = Dfa::of_pattern(pattern, Semantics::FirstMatch, work)?;
    let network = tokens.network();
    if let Some(plain) = plain {
        let all = Dfa::of_pattern(pattern, Semantics::AnyMatch, work)?;
        if all == tokens {
            return Ok(Language::Plain(plain));
        }
        if network.expression(SMALL).is_none() && all.shortest(work)? == tokens {
            let longer = Expr::seq([plain.clone(), Expr::Class(CharSet::any()).plus()]);
            return Ok(Language::Narrowed(Expr::and([plain, longer.complement()])));
        }
    }
    work.spend(LARGE)?;
    Ok(Language::Narrowed(network.expression(LARGE).unwrap_or_else(|| network.rules(name, rules))))
}

/// The least and the most characters of a match.
pub(super) fn width(pattern: &Pattern) -> (u64, u64) {
    match pattern {
        Pattern::Char(_) | Pattern::Class(_) => (1, 1),
        Pattern::Behind(_) | Pattern::Ahead(_) => (0, 0),
        Pattern::Named(_, inner) => width(inner),
        Pattern::Seq(parts) => parts.iter().map(width).fold((0, 0), |(min, max), part| {
            (min.saturating_add(part.0), max.saturating_add(part.1))
        }),
        Pattern::Choice(list) => {
            list.iter().map(width).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0))
        }
        Pattern::Repeat { body, min, max, .. } => {
            let (least, most) = width(body);
            (
                least.saturating_mul((*min).into()),
                most.saturating_mul(max.map_or(u64::MAX, u64::from)),
            )
        }
    }
}

fn has_one_width(pattern: &Pattern) -> bool {
    let (min, max) = width(pattern);
    min == max
}

/// A list of keywords with the longer ones first.
fn is_longest_first(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Choice(list) => {
            list.iter().all(has_one_width) && list.iter().map(width).is_sorted_by(|a, b| a >= b)
        }
        Pattern::Named(_, inner) => is_longest_first(inner),
        _ => false,
    }
}

/// Whether the next character settles every choice, and stopping is always tried last. Most
/// terminals pass, and then need no automaton however large their counts are.
fn is_forward(pattern: &Pattern, follow: &CharSet, work: &mut Work) -> Result<bool, OutOfFuel> {
    if has_one_width(pattern) {
        return Ok(true);
    }
    match pattern {
        Pattern::Named(_, inner) => is_forward(inner, follow, work),
        Pattern::Seq(parts) => {
            let mut follow = follow.clone();
            for part in parts.iter().rev() {
                if !is_forward(part, &follow, work)? {
                    return Ok(false);
                }
                follow = first(part, &follow, work)?;
            }
            Ok(true)
        }
        Pattern::Choice(list) => {
            let mut ranges = Vec::new();
            for (index, one) in list.iter().enumerate() {
                let stops_early = index + 1 < list.len() && width(one).0 == 0;
                if stops_early || !is_forward(one, follow, work)? {
                    return Ok(false);
                }
                ranges.extend_from_slice(first(one, follow, work)?.ranges());
            }
            ranges.sort_unstable();
            Ok(ranges.is_sorted_by(|a, b| a.1 < b.0))
        }
        Pattern::Repeat { body, max, lazy, .. } => {
            let again = first(body, follow, work)?;
            if *lazy || width(body).0 == 0 || !again.intersection(follow).is_empty() {
                return Ok(false);
            }
            is_forward(
                body,
                &if *max == Some(1) { follow.clone() } else { again.union(follow) },
                work,
            )
        }
        _ => Ok(false),
    }
}

/// The characters that the pattern, and then one of `follow`, can begin with.
fn first(pattern: &Pattern, follow: &CharSet, work: &mut Work) -> Result<CharSet, OutOfFuel> {
    fn gather(pattern: &Pattern, ranges: &mut Vec<(u32, u32)>) -> bool {
        match pattern {
            Pattern::Char(c) => ranges.push((u32::from(*c), u32::from(*c))),
            Pattern::Class(set) => ranges.extend_from_slice(set.ranges()),
            Pattern::Named(_, inner) => return gather(inner, ranges),
            Pattern::Seq(parts) => return parts.iter().all(|part| gather(part, ranges)),
            Pattern::Choice(list) => {
                return list.iter().filter(|one| gather(one, ranges)).count() > 0;
            }
            Pattern::Repeat { body, min, .. } => return gather(body, ranges) || *min == 0,
            Pattern::Behind(_) | Pattern::Ahead(_) => return true,
        }
        false
    }
    let mut ranges = Vec::new();
    if gather(pattern, &mut ranges) {
        ranges.extend_from_slice(follow.ranges());
    }
    work.spend(ranges.len() / 4)?;
    Ok(CharSet::new(ranges))
}

/// Whether an assertion can be about the character before, or else after, the whole match.
fn looks_outside(pattern: &Pattern, before: bool) -> bool {
    match pattern {
        Pattern::Behind(_) => before,
        Pattern::Ahead(_) => !before,
        Pattern::Choice(list) => list.iter().any(|one| looks_outside(one, before)),
        Pattern::Repeat { body, .. } => looks_outside(body, before),
        Pattern::Seq(parts) => {
            let solid = |part: &Pattern| width(part).0 > 0;
            let outermost = match before {
                true => parts.split_inclusive(solid).next().unwrap_or_default(),
                false => &parts[parts.iter().rposition(solid).unwrap_or(0)..],
            };
            outermost.iter().any(|part| looks_outside(part, before))
        }
        Pattern::Char(_) | Pattern::Class(_) | Pattern::Named(..) => false,
    }
}
