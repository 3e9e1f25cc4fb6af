//! Whether a term has a sentence, and how short one is. Intersection and complement make these a
//! search through derivatives.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::{OutOfFuel, Term, TermId, Terms, UNBOUNDED};

/// The work of a term in a long search, whose tables do not fit the CPU's caches.
const SEARCHED_TERM: usize = 16;

impl Terms {
    /// Whether the term has a sentence.
    #[inline]
    pub fn is_live(&mut self, term: TermId) -> Result<bool, OutOfFuel> {
        match self.known_live(term) {
            Some(live) => Ok(live),
            None => self.decide_live(term),
        }
    }

    #[inline]
    fn known_live(&self, term: TermId) -> Option<bool> {
        let entry = &self.entries[term.index()];
        if entry.facts.plain || entry.facts.nullable {
            Some(term != TermId::NOTHING)
        } else {
            entry.live
        }
    }

    fn decide_live(&mut self, term: TermId) -> Result<bool, OutOfFuel> {
        let live = match self.get(term) {
            Term::Concat(..) => {
                let mut rest = term;
                loop {
                    match (self.known_live(rest), self.get(rest)) {
                        (None, Term::Concat(head, tail)) => {
                            rest = if self.is_live(head)? { tail } else { TermId::NOTHING }
                        }
                        _ => break self.is_live(rest)?,
                    }
                    self.spend(1)?;
                }
            }
            Term::Or(list) => Vec::from(list)
                .into_iter()
                .try_fold(false, |found, one| Ok(found || self.is_live(one)?))?,
            Term::Repeat { body, .. } => self.is_live(body)?,
            Term::Json { content, at } => self.json_is_live(content, at)?,
            _ => self.is_plainly_live(term) || self.find_sentence(term)?,
        };
        self.entries[term.index()].live = Some(live);
        Ok(live)
    }

    /// Whether it is one of two common cases that surely have a sentence: the complement of a
    /// finite language, or a pattern with a length limit that its shortest sentence meets.
    fn is_plainly_live(&self, term: TermId) -> bool {
        let fits = |pattern: TermId, length: TermId| {
            let facts = self.facts(pattern);
            facts.min_is_bytes
                && self
                    .as_length(length)
                    .is_some_and(|(min, max)| (min..=max).contains(&facts.min_chars))
        };
        match self.get(term) {
            Term::Not(inner) => self.facts(inner).max_chars != UNBOUNDED,
            Term::And(&[a, b]) => fits(a, b) || fits(b, a),
            _ => false,
        }
    }

    /// Greedy best-first search. It marks the path it finds as live or else all it saw as dead.
    fn find_sentence(&mut self, start: TermId) -> Result<bool, OutOfFuel> {
        let mut came_from = HashMap::default();
        came_from.insert(start, start);
        let mut frontier = BinaryHeap::from([(Reverse(0), start)]);
        while let Some((_, term)) = frontier.pop() {
            self.spend(SEARCHED_TERM)?;
            for index in self.edge_span(term)?.range() {
                let target = self.edges[index].target;
                self.spend(1)?;
                match self.known_live(target) {
                    Some(false) => {}
                    None if !self.is_plainly_live(target) => {
                        came_from.entry(target).or_insert_with(|| {
                            frontier.push((Reverse(self.facts(target).min_chars), target));
                            term
                        });
                    }
                    _ => {
                        let mut on_path = term;
                        while self.entries[on_path.index()].live.replace(true).is_none() {
                            on_path = came_from[&on_path];
                        }
                        return Ok(true);
                    }
                }
            }
        }
        came_from.into_keys().for_each(|term| self.entries[term.index()].live = Some(false));
        Ok(false)
    }

    /// The bytes of the term's shortest sentence, or `UNBOUNDED` if it has none.
    pub fn distance(&mut self, start: TermId) -> Result<u32, OutOfFuel> {
        if let Some(distance) = self.known_distance(start) {
            return Ok(distance);
        }
        if !self.is_live(start)? {
            return Ok(UNBOUNDED);
        }
        // A*, guided by `min_chars`. Among equal estimates the farthest from the start goes first.
        let mut reached = HashMap::default();
        reached.insert(start, (0u32, start));
        let mut frontier = BinaryHeap::from([(Reverse(0), 0, start)]);
        while let Some((Reverse(total), bytes, term)) = frontier.pop() {
            if bytes > reached[&term].0 {
                continue;
            }
            if self.known_distance(term).is_some() {
                let mut on_path = term;
                while on_path != start {
                    on_path = reached[&on_path].1;
                    self.distances.insert(on_path, total - reached[&on_path].0);
                }
                return Ok(total);
            }
            for index in self.edge_span(term)?.range() {
                let edge = self.edges[index];
                self.spend(1)?;
                let bytes = bytes + char::from_u32(edge.low).map_or(3, char::len_utf8) as u32;
                if reached.get(&edge.target).is_none_or(|&(best, _)| bytes < best) {
                    reached.insert(edge.target, (bytes, term));
                    let rest = self
                        .known_distance(edge.target)
                        .unwrap_or(self.facts(edge.target).min_chars);
                    frontier.push((Reverse(bytes.saturating_add(rest)), bytes, edge.target));
                }
            }
        }
        Ok(UNBOUNDED)
    }

    fn known_distance(&self, term: TermId) -> Option<u32> {
        let facts = self.facts(term);
        if facts.nullable || facts.min_is_bytes {
            Some(facts.min_chars)
        } else {
            self.distances.get(&term).copied()
        }
    }
}
