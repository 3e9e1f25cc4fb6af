//! *Networks*: automata whose edges are whole expressions. One can be written as a single
//! expression, or as rules.

use std::collections::BTreeMap;

use grammar_core::ir::{Expr, Rule, RuleId, size};

/// Eliminating states takes cubic time, and its result is unreadable long before this many.
const MAX_ELIMINATED_STATES: usize = 48;
/// How many choices may nest before a state becomes a rule.
const MAX_INLINED_DEPTH: usize = 6;

/// The first state is the start.
#[derive(Clone, Default)]
pub(crate) struct Network {
    accepts: Vec<bool>,
    edges: Vec<Vec<(Expr, usize)>>,
}

impl Network {
    pub fn add_state(&mut self, accepts: bool) -> usize {
        self.accepts.push(accepts);
        self.edges.push(Vec::new());
        self.edges.len() - 1
    }

    pub fn add_edge(&mut self, from: usize, label: Expr, to: usize) {
        self.edges[from].push((label, to));
    }

    pub fn set_accepts(&mut self, state: usize, accepts: bool) {
        self.accepts[state] = accepts;
    }

    /// The language as one expression, or as rules named after `name` if those are shorter.
    pub fn spell(&self, name: &str, rules: &mut Vec<Rule>) -> Expr {
        let before = rules.len();
        let start = self.rules(name, rules);
        let spelled: usize = rules[before..].iter().map(|rule| 4 + size(&rule.body)).sum();
        let shorter = self.expression(size(&start) + spelled);
        shorter.inspect(|_| rules.truncate(before)).unwrap_or(start)
    }

    /// The language as one expression of at most `limit` nodes, by eliminating states.
    pub fn expression(&self, limit: usize) -> Option<Expr> {
        let count = self.edges.len();
        if count == 0 || count > MAX_ELIMINATED_STATES {
            return (count == 0).then(Expr::nothing);
        }
        let (entry, exit) = (count, count + 1);
        let mut labels = BTreeMap::from([((entry, 0), Expr::empty())]);
        let add = |labels: &mut BTreeMap<_, Expr>, ends: (usize, usize), label: Expr| {
            let old = labels.remove(&ends).unwrap_or_else(Expr::nothing);
            let label = either([old, label]);
            (size(&label) <= limit).then(|| labels.insert(ends, label))
        };
        for (from, edges) in self.edges.iter().enumerate() {
            for (label, to) in edges {
                add(&mut labels, (from, *to), label.clone())?;
            }
            if self.accepts[from] {
                add(&mut labels, (from, exit), Expr::empty())?;
            }
        }
        let mut left: Vec<usize> = (0..count).collect();
        while !left.is_empty() {
            let mut degrees = vec![(0, 0); count + 2];
            for &(from, to) in labels.keys().filter(|(from, to)| from != to) {
                degrees[from].1 += 1;
                degrees[to].0 += 1;
            }
            // Later states first among equals: that nests the choices as a person would.
            let paths = |&index: &usize| degrees[left[index]].0 * degrees[left[index]].1;
            let state = left.remove((0..left.len()).rev().min_by_key(paths)?);
            let turns = labels.remove(&(state, state)).map_or_else(Expr::empty, Expr::star);
            let inward: Vec<_> = labels.extract_if(.., |&(_, to), _| to == state).collect();
            let outward: Vec<_> = labels.extract_if(.., |&(from, _), _| from == state).collect();
            for ((from, _), first) in &inward {
                for ((_, to), last) in &outward {
                    let path = joined([first.clone(), turns.clone(), last.clone()]);
                    add(&mut labels, (*from, *to), path)?;
                }
            }
        }
        Some(labels.remove(&(entry, exit)).unwrap_or_else(Expr::nothing))
    }

    /// The language as a rule for each state that is entered from several places.
    pub fn rules(&self, name: &str, rules: &mut Vec<Rule>) -> Expr {
        if self.edges.is_empty() {
            return Expr::nothing();
        }
        let mut entries = vec![0; self.edges.len()];
        entries[0] = 1;
        for (from, edges) in self.edges.iter().enumerate() {
            edges.iter().filter(|(_, to)| *to != from).for_each(|(_, to)| entries[*to] += 1);
        }
        let ids = vec![None; self.edges.len()];
        let first_id = rules.len();
        let mut writer = Writer { network: self, entries, ids, named: Vec::new(), first_id };
        let start = writer.enter(0, 0);
        while let Some(&state) = writer.named.get(rules.len() - first_id) {
            rules.push(Rule::new(name, writer.body(state, 0)));
        }
        start
    }
}

struct Writer<'a> {
    network: &'a Network,
    entries: Vec<u32>,
    ids: Vec<Option<RuleId>>,
    /// The states that have rules, in the order of their ids.
    named: Vec<usize>,
    first_id: usize,
}

impl Writer<'_> {
    fn enter(&mut self, mut state: usize, depth: usize) -> Expr {
        let mut parts = Vec::new();
        while let [(label, to)] = &*self.network.edges[state]
            && self.entries[state] == 1
            && *to != state
            && !self.network.accepts[state]
        {
            parts.push(label.clone());
            state = *to;
        }
        let is_end = self.network.edges[state].is_empty();
        parts.push(if is_end || self.entries[state] == 1 && depth < MAX_INLINED_DEPTH {
            self.body(state, depth + 1)
        } else {
            Expr::Rule(*self.ids[state].get_or_insert_with(|| {
                self.named.push(state);
                RuleId::new(self.first_id + self.named.len() - 1)
            }))
        });
        joined(parts)
    }

    fn body(&mut self, state: usize, depth: usize) -> Expr {
        let (mut turns, mut exits) = (Vec::new(), Vec::new());
        for (label, to) in &self.network.edges[state] {
            if *to == state {
                turns.push(label.clone());
            } else {
                exits.push(joined([label.clone(), self.enter(*to, depth)]));
            }
        }
        exits.extend(self.network.accepts[state].then(Expr::empty));
        joined([Expr::choice(turns).star(), either(exits)])
    }
}

/// A flat choice, with `x?` for `x | ""`.
fn either(alternatives: impl IntoIterator<Item = Expr>) -> Expr {
    let (mut flat, mut optional) = (Vec::new(), false);
    for mut one in alternatives {
        if let Expr::Repeat { body, min: 0, max: Some(1) } = &one {
            (one, optional) = (Expr::clone(body), true);
        }
        match &one {
            Expr::Choice(inner) => flat.extend_from_slice(inner),
            _ if one.is_empty() => optional = true,
            _ => flat.push(one),
        }
    }
    match (Expr::choice(flat), optional) {
        (choice, false) => choice,
        (Expr::Repeat { body, min: 0 | 1, max }, true) => Expr::Repeat { body, min: 0, max },
        (choice, true) => choice.optional(),
    }
}

/// A flat sequence, with `"ab"` for `"a" "b"` and `x+` for `x x*`.
pub(crate) fn joined(parts: impl IntoIterator<Item = Expr>) -> Expr {
    let counted = |part: &Expr| match part {
        Expr::Repeat { body, min, max } => (Expr::clone(body), *min, *max),
        _ => (part.clone(), 1, Some(1)),
    };
    let merged = |last: &Expr, next: &Expr| {
        if let (Expr::Literal(last), Expr::Literal(next)) = (last, next) {
            return (last.len() < 256).then(|| Expr::literal(&format!("{last}{next}")));
        }
        let ((body, min, max), (other, more, most)) = (counted(last), counted(next));
        let max = match max.zip(most) {
            Some((max, most)) => Some(max.checked_add(most)?),
            None => None,
        };
        (body == other).then_some(body.repeat(min.checked_add(more)?, max))
    };
    let mut flat: Vec<Expr> = Vec::new();
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        let items = if let Expr::Seq(items) = &part { items } else { std::slice::from_ref(&part) };
        for item in items {
            match flat.last().and_then(|last| merged(last, item)) {
                Some(both) => *flat.last_mut().expect("it was merged with the last") = both,
                None => flat.push(item.clone()),
            }
        }
    }
    Expr::seq(flat)
}
