//! The rules of a grammar while the printer rewrites them.

use foldhash::HashMap;
use grammar_core::Fuel;
use grammar_core::ir::{Expr, Rule, RuleId};

use crate::{Error, Warning};

/// What a new rule counts for towards the work limit.
pub(super) const RULE_WORK: usize = 40;

pub(super) struct Draft {
    pub rules: Vec<Rule>,
    pub fuel: Fuel,
    pub max_work: u64,
    pub warnings: Vec<Warning>,
    /// The rule made for each expression that was given a name.
    named: HashMap<Expr, RuleId>,
}

impl Draft {
    pub fn new(rules: Vec<Rule>, max_work: u64, extra_work: u64) -> Self {
        let fuel = Fuel::new(max_work.saturating_add(extra_work));
        Self { rules, fuel, max_work, warnings: Vec::new(), named: HashMap::default() }
    }

    /// Goes on with rules that have other ids.
    pub fn restart(&mut self, rules: Vec<Rule>) {
        self.rules = rules;
        self.named.clear();
    }

    /// Each message is given once, at its first place.
    pub fn warn(&mut self, warning: Warning) {
        if self.warnings.iter().all(|earlier| earlier.message != warning.message) {
            self.warnings.push(warning);
        }
    }

    pub fn add(&mut self, name: &str, body: Expr) -> RuleId {
        self.rules.push(Rule::new(name, body));
        RuleId::new(self.rules.len() - 1)
    }

    /// Puts `body` in a rule of its own, and returns a mention of that. Equal bodies share one
    /// rule.
    pub fn name(&mut self, name: &str, body: Expr) -> Expr {
        if matches!(body, Expr::Rule(_)) || body.is_empty() || body.is_nothing() {
            return body;
        }
        Expr::Rule(*self.named.entry(body).or_insert_with_key(|body| {
            self.rules.push(Rule::new(name, body.clone()));
            RuleId::new(self.rules.len() - 1)
        }))
    }

    /// The refusal of `what`, in the rule of this name.
    pub fn too_much_work(&self, what: &str, rule: &str) -> Error {
        let limit = self.max_work;
        Error::limit(format!(
            "writing out {what} in `{rule}` passes the work limit of {limit} steps"
        ))
    }

    /// For each rule, whether it matches the empty text.
    pub fn nullable(&self) -> Vec<bool> {
        self.derives(Expr::is_empty)
    }

    /// Removes the mentions of rules that have no sentence.
    pub fn drop_unproductive(&mut self) {
        fn prune(expr: &Expr, productive: &[bool]) -> Expr {
            match expr {
                Expr::Rule(rule) if !productive[rule.index()] => Expr::nothing(),
                Expr::Class(set) if set.is_empty() => Expr::nothing(),
                _ => rebuild(expr, |child| prune(child, productive)),
            }
        }
        let productive = self.derives(|leaf| !matches!(leaf, Expr::Class(set) if set.is_empty()));
        self.rules.iter_mut().for_each(|rule| rule.body = prune(&rule.body, &productive));
    }

    /// For each rule, whether it has a derivation whose leaves all pass `is_good`, in linear time.
    fn derives(&self, is_good: impl Fn(&Expr) -> bool) -> Vec<bool> {
        // A node is satisfied once `needs` of its operands are. The first nodes are the rules.
        let mut needs = vec![1; self.rules.len()];
        let mut users: Vec<Vec<usize>> = vec![Vec::new(); self.rules.len()];
        let mut parents = Vec::new();
        let mut open: Vec<_> = self.rules.iter().map(|rule| &rule.body).zip(0..).collect();
        let mut satisfied = Vec::new();
        while let Some((expr, parent)) = open.pop() {
            let operands = match expr {
                Expr::Rule(rule) => {
                    users[rule.index()].push(parent);
                    continue;
                }
                Expr::Seq(parts) => parts.len(),
                Expr::Repeat { min: 0, .. } => 0,
                Expr::Choice(_) | Expr::Repeat { .. } => 1,
                leaf if is_good(leaf) => 0,
                _ => continue,
            };
            if operands == 0 {
                satisfied.push(parent);
                continue;
            }
            open.extend(expr.children().map(|child| (child, needs.len())));
            needs.push(operands);
            parents.push(parent);
        }
        while let Some(node) = satisfied.pop() {
            if needs[node] == 1 {
                match users.get(node) {
                    Some(users) => satisfied.extend(users),
                    None => satisfied.push(parents[node - users.len()]),
                }
            }
            needs[node] = needs[node].saturating_sub(1);
        }
        needs[..self.rules.len()].iter().map(|&left| left == 0).collect()
    }
}

/// A sequence, choice or repeat with each operand replaced; anything else as it is.
pub(super) fn rebuild(expr: &Expr, mut replace: impl FnMut(&Expr) -> Expr) -> Expr {
    let Ok(rebuilt) = try_rebuild(expr, |child| Ok::<_, std::convert::Infallible>(replace(child)));
    rebuilt
}

pub(super) fn try_rebuild<E>(
    expr: &Expr,
    mut replace: impl FnMut(&Expr) -> Result<Expr, E>,
) -> Result<Expr, E> {
    if !matches!(expr, Expr::Seq(_) | Expr::Choice(_) | Expr::Repeat { .. }) {
        return Ok(expr.clone());
    }
    let mut operands = Vec::new();
    for child in expr.children() {
        operands.push(replace(child)?);
    }
    Ok(match expr {
        Expr::Choice(_) => Expr::choice(operands),
        Expr::Repeat { min, max, .. } => Expr::seq(operands).repeat(*min, *max),
        _ => Expr::seq(operands),
    })
}
