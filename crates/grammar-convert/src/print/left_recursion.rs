//! Removes left recursion, which llama.cpp refuses.
//!
//! The rules of a cycle are linear equations, `x = x a | y b | c`, and are solved one by one with
//! Arden's rule: `x = (y b | c) a*`. llama.cpp turns a repeat into a rule, so a repeat of what can
//! be empty is left recursion too.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use grammar_core::OutOfFuel;
use grammar_core::ir::{Expr, RuleId, components, size};

use super::draft::{Draft, RULE_WORK, try_rebuild};
use crate::Error;

/// An expression with more nodes becomes a rule before it is copied.
const MAX_COPIED_NODES: usize = 16;

/// Returns the new start rule.
pub(super) fn remove(draft: &mut Draft, start: RuleId) -> Result<RuleId, Error> {
    let mut remover = Remover {
        nullable: draft.nullable(),
        draft,
        nonempty: HashMap::default(),
        pending: Vec::new(),
        current: start,
    };
    remover.run(start).map_err(|_| {
        let Remover { draft, current, .. } = &remover;
        draft.too_much_work("left recursion", &draft.rules[current.index()].name)
    })
}

/// A body as `head tail` for each rule of the cycle that it can begin with, or else `others`.
#[derive(Default)]
struct Equation {
    tails: BTreeMap<RuleId, Vec<Expr>>,
    /// None of them can be empty.
    others: Vec<Expr>,
}

struct Remover<'d> {
    draft: &'d mut Draft,
    nullable: Vec<bool>,
    /// For a rule that can be empty, the rule with all its other texts.
    nonempty: HashMap<RuleId, RuleId>,
    pending: Vec<RuleId>,
    current: RuleId,
}

impl Remover<'_> {
    fn run(&mut self, mut start: RuleId) -> Result<RuleId, OutOfFuel> {
        let cycles = self.cycles();
        let stripped: BTreeSet<RuleId> =
            cycles.iter().flatten().copied().filter(|rule| self.nullable[rule.index()]).collect();
        if stripped.contains(&start) {
            start = self.add(start, Expr::Rule(start));
        }
        // A rule of a cycle gives up the empty text, and its mentions become optional.
        stripped.iter().for_each(|rule| self.nullable[rule.index()] = false);
        for index in 0..self.draft.rules.len() {
            self.current = RuleId::new(index);
            let body = self.draft.rules[index].body.map_rules(&mut |rule| {
                Expr::Rule(rule).repeat(u32::from(!stripped.contains(&rule)), Some(1))
            });
            let mut body = self.with_nonempty_repeats(&body)?;
            if stripped.contains(&self.current) {
                body = self.without_empty(&body)?;
            }
            self.draft.rules[index].body = body;
        }
        for cycle in &cycles {
            self.solve(cycle)?;
        }
        while let Some(rule) = self.pending.pop() {
            let body = self.without_empty(&self.draft.rules[rule.index()].body.clone())?;
            self.draft.rules[self.nonempty[&rule].index()].body = body;
        }
        self.draft.drop_unproductive();
        Ok(start)
    }

    /// The groups of rules that can begin with one another.
    fn cycles(&self) -> Vec<Vec<RuleId>> {
        let (rules, mut cycles) = (&self.draft.rules, Vec::new());
        let left_corners = |rule: u32, found: &mut Vec<u32>| {
            self.left_corners(&rules[rule as usize].body, &mut |rule| {
                found.push(rule.index() as u32)
            });
        };
        components(rules.len(), 0..rules.len() as u32, left_corners, |members| {
            let mut own = Vec::new();
            left_corners(members[0], &mut own);
            if members.len() > 1 || own.contains(&members[0]) {
                cycles.push(members.iter().map(|&rule| RuleId::new(rule as usize)).collect());
            }
        });
        cycles
    }

    /// Visits the rules that an expression can begin with, and says whether it can be empty.
    fn left_corners(&self, expr: &Expr, visit: &mut impl FnMut(RuleId)) -> bool {
        match expr {
            Expr::Rule(rule) => {
                visit(*rule);
                self.nullable[rule.index()]
            }
            Expr::Seq(parts) => parts.iter().all(|part| self.left_corners(part, visit)),
            Expr::Choice(list) => {
                list.iter().filter(|one| self.left_corners(one, visit)).count() > 0
            }
            Expr::Repeat { body, min, .. } => self.left_corners(body, visit) || *min == 0,
            leaf => leaf.is_empty(),
        }
    }

    fn is_nullable(&self, expr: &Expr) -> bool {
        self.left_corners(expr, &mut |_| {})
    }

    /// Adds a rule that is named after another.
    fn add(&mut self, after: RuleId, body: Expr) -> RuleId {
        self.nullable.push(self.is_nullable(&body));
        self.draft.add(&self.draft.rules[after.index()].name.clone(), body)
    }

    fn shared(&mut self, expr: Expr) -> Result<Expr, OutOfFuel> {
        let size = size(&expr);
        self.draft.fuel.spend(4 * size + if size > MAX_COPIED_NODES { RULE_WORK } else { 0 })?;
        Ok(if size > MAX_COPIED_NODES { Expr::Rule(self.add(self.current, expr)) } else { expr })
    }

    fn with_nonempty_repeats(&mut self, expr: &Expr) -> Result<Expr, OutOfFuel> {
        let expr = try_rebuild(expr, |child| self.with_nonempty_repeats(child))?;
        match &expr {
            Expr::Repeat { body, max, .. } if *max != Some(1) && self.is_nullable(body) => {
                Ok(self.without_empty(body)?.repeat(0, *max))
            }
            _ => Ok(expr),
        }
    }

    fn without_empty(&mut self, expr: &Expr) -> Result<Expr, OutOfFuel> {
        self.draft.fuel.spend(size(expr))?;
        match expr {
            _ if !self.is_nullable(expr) => Ok(expr.clone()),
            Expr::Rule(rule) => {
                if !self.nonempty.contains_key(rule) {
                    let nonempty = self.add(*rule, Expr::nothing());
                    self.draft.rules[nonempty.index()].name += "_nonempty";
                    self.nonempty.insert(*rule, nonempty);
                    self.pending.push(*rule);
                }
                Ok(Expr::Rule(self.nonempty[rule]))
            }
            Expr::Seq(parts) => {
                // Halving keeps the result near the size of the sequence, not its square.
                let (left, right) = parts.split_at(parts.len() / 2);
                let [left, right] = [left, right].map(|half| Expr::seq(half.iter().cloned()));
                let first = Expr::seq([self.without_empty(&left)?, right.clone()]);
                Ok(Expr::choice([first, self.without_empty(&right)?]))
            }
            Expr::Choice(_) => try_rebuild(expr, |one| self.without_empty(one)),
            Expr::Repeat { body, max, .. } => Ok(self.without_empty(body)?.repeat(1, *max)),
            _ => Ok(Expr::nothing()),
        }
    }

    fn solve(&mut self, cycle: &[RuleId]) -> Result<(), OutOfFuel> {
        let members = BTreeSet::from_iter(cycle.iter().copied());
        let mut equations = BTreeMap::new();
        let mut users: HashMap<RuleId, Vec<RuleId>> = HashMap::default();
        for &rule in cycle {
            self.current = rule;
            let mut equation = Equation::default();
            let body = self.draft.rules[rule.index()].body.clone();
            self.divide(&body, &Expr::empty(), &members, &mut equation)?;
            equation.tails.keys().for_each(|&head| users.entry(head).or_default().push(rule));
            equations.insert(rule, equation);
        }
        while let Some((rule, Equation { mut tails, others })) = equations.pop_last() {
            self.current = rule;
            let turn = Expr::choice(tails.remove(&rule).unwrap_or_default());
            let turns = self.without_empty(&turn)?.star();
            let mut ways: Vec<(Option<RuleId>, Expr)> =
                tails.into_iter().map(|(head, tails)| (Some(head), Expr::choice(tails))).collect();
            ways.push((None, Expr::choice(others)));

            for user in users.remove(&rule).unwrap_or_default() {
                let Some(equation) = equations.get_mut(&user) else { continue };
                let Some(after) = equation.tails.remove(&rule) else { continue };
                let after = self.shared(Expr::seq([turns.clone(), Expr::choice(after)]))?;
                for (head, way) in &mut ways {
                    *way = self.shared(way.clone())?;
                    let longer = Expr::seq([way.clone(), after.clone()]);
                    let Some(head) = *head else {
                        equation.others.push(longer);
                        continue;
                    };
                    equation.tails.entry(head).or_default().push(longer);
                    users.entry(head).or_default().push(user);
                }
            }
            let ways = ways
                .into_iter()
                .map(|(head, way)| Expr::seq([head.map_or_else(Expr::empty, Expr::Rule), way]));
            self.draft.rules[rule.index()].body = Expr::seq([Expr::choice(ways), turns]);
        }
        Ok(())
    }

    /// Adds to an equation the texts of `expr` other than the empty one, each followed by `tail`.
    fn divide(
        &mut self,
        expr: &Expr,
        tail: &Expr,
        cycle: &BTreeSet<RuleId>,
        equation: &mut Equation,
    ) -> Result<(), OutOfFuel> {
        self.draft.fuel.spend(size(expr))?;
        let mut is_recursive = false;
        self.left_corners(expr, &mut |rule| is_recursive |= cycle.contains(&rule));
        match expr {
            Expr::Rule(rule) if is_recursive => {
                equation.tails.entry(*rule).or_default().push(tail.clone());
            }
            Expr::Choice(list) if is_recursive => {
                let tail = self.shared(tail.clone())?;
                for one in list.iter() {
                    self.divide(one, &tail, cycle, equation)?;
                }
            }
            Expr::Seq(parts) if is_recursive => {
                let nonempty = parts.iter().position(|part| !self.is_nullable(part));
                let (leading, rest) = parts.split_at(nonempty.map_or(parts.len(), |at| at + 1));
                let mut tail = Expr::seq(rest.iter().chain([tail]).cloned());
                for part in leading.iter().rev() {
                    tail = if leading.len() > 1 { self.shared(tail)? } else { tail };
                    self.divide(part, &tail, cycle, equation)?;
                    tail = Expr::seq([part.clone(), tail]);
                }
            }
            Expr::Repeat { body, min, max } if is_recursive => {
                let more = Expr::clone(body).repeat(min.saturating_sub(1), max.map(|max| max - 1));
                let tail = self.shared(Expr::seq([more, tail.clone()]))?;
                self.divide(body, &tail, cycle, equation)?;
            }
            _ => equation.others.push(Expr::seq([self.without_empty(expr)?, tail.clone()])),
        }
        Ok(())
    }
}
