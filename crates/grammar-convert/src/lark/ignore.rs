//! What `%ignore` allows before each terminal and at the end.
//!
//! lark skips only the longest match of an ignored terminal: a comment cannot stop in the middle of
//! its line to let a terminal begin. So each way for a match to end has the texts that would have
//! extended it, and whatever comes next may not begin with one of those.

use foldhash::HashMap;

use crate::automaton::{Dfa, Network};
use crate::ir::{CharSet, Expr, Rule, RuleId};
use crate::terms::{OutOfFuel, TermId, Terms};
use crate::work::Work;

/// The largest expression for a part of an ignored terminal.
const LARGEST: usize = 2000;

pub(super) struct Gaps {
    terms: Terms,
    rule_terms: HashMap<RuleId, Option<TermId>>,
    /// For each state of `network`, the texts that may not come next. The start forbids none.
    forbidden: Vec<(Expr, TermId)>,
    network: Network,
    /// The rule for the runs of ignored text that end in each set of states.
    runs: HashMap<Vec<bool>, Expr>,
}

/// How much of a language may follow a state.
enum Share {
    All,
    Part(Expr),
    None,
}

impl Gaps {
    pub fn new(ignored: &[Expr], rules: &[Rule], work: &mut Work) -> Result<Self, OutOfFuel> {
        let mut gaps = Self {
            terms: Terms::new(work.left()),
            rule_terms: HashMap::default(),
            forbidden: vec![(Expr::nothing(), TermId::NOTHING)],
            network: Network::default(),
            runs: HashMap::default(),
        };
        gaps.network.add_state(true);
        let mut matches = Vec::new();
        for terminal in ignored {
            let terminal = gaps.without_empty(terminal, rules)?.0;
            let term = gaps.term(&terminal, rules).ok_or(OutOfFuel)?;
            let dfa = Dfa::of_term(&mut gaps.terms, term, work)?;
            let mut ends = Vec::new();
            for end in dfa.accepting_states() {
                ends.push((gaps.state_after(&dfa.extensions(end, work)?, rules)?, end));
            }
            ends.sort_unstable();
            for group in ends.chunk_by(|a, b| a.0 == b.0) {
                let mut part = terminal.clone();
                if group.len() < ends.len() {
                    let ends: Vec<usize> = group.iter().map(|&(_, end)| end).collect();
                    part = dfa
                        .ending_in(&ends, work)?
                        .network()
                        .expression(LARGEST)
                        .ok_or(OutOfFuel)?;
                }
                matches.push((part, group[0].0));
            }
        }
        for (part, to) in matches {
            for (from, share) in gaps.shares(&part, rules)?.into_iter().enumerate() {
                match share {
                    Share::All => gaps.network.add_edge(from, part.clone(), to),
                    Share::Part(allowed) => gaps.network.add_edge(from, allowed, to),
                    Share::None => {}
                }
            }
        }
        Ok(gaps)
    }

    fn state_after(&mut self, extensions: &Dfa, rules: &[Rule]) -> Result<usize, OutOfFuel> {
        let extensions = extensions.network().expression(LARGEST).ok_or(OutOfFuel)?;
        let texts = Expr::seq([extensions, Expr::anything()]);
        let term = self.term(&texts, rules).ok_or(OutOfFuel)?;
        self.terms.spend(self.forbidden.len())?;
        Ok(self.forbidden.iter().position(|(_, known)| *known == term).unwrap_or_else(|| {
            self.forbidden.push((texts, term));
            self.network.add_state(true)
        }))
    }

    /// Ignored text and then the terminal.
    pub fn before(&mut self, terminal: &Expr, rules: &mut Vec<Rule>) -> Result<Expr, OutOfFuel> {
        if terminal.is_empty() {
            return Ok(Expr::empty());
        }
        let (terminal, is_optional) = self.without_empty(terminal, rules)?;
        let shares = self.shares(&terminal, rules)?;
        let whole = shares.iter().map(|share| matches!(share, Share::All)).collect();
        let mut ways = vec![Expr::seq([self.run(whole, rules)?, terminal])];
        for (state, share) in shares.iter().enumerate() {
            if let Share::Part(allowed) = share {
                let only = (0..shares.len()).map(|other| other == state).collect();
                ways.push(Expr::seq([self.run(only, rules)?, allowed.clone()]));
            }
        }
        Ok(Expr::choice(ways).repeat(u32::from(!is_optional), Some(1)))
    }

    /// The ignored text before a JSON value, which has no automaton to compare.
    pub fn before_json(&mut self, rules: &mut Vec<Rule>) -> Result<Expr, OutOfFuel> {
        let opening = Expr::Class(CharSet::of("{[\"-0123456789tfn"));
        let shares = self.shares(&opening, rules)?;
        self.run(shares.iter().map(|share| !matches!(share, Share::None)).collect(), rules)
    }

    /// The ignored text before the end, or before a special token.
    pub fn last(&mut self, rules: &mut Vec<Rule>) -> Result<Expr, OutOfFuel> {
        self.run(vec![true; self.forbidden.len()], rules)
    }

    fn run(&mut self, ends: Vec<bool>, rules: &mut Vec<Rule>) -> Result<Expr, OutOfFuel> {
        if let Some(known) = self.runs.get(&ends) {
            return Ok(known.clone());
        }
        self.terms.spend(100 * ends.len() * ends.len())?;
        ends.iter()
            .enumerate()
            .for_each(|(state, &is_end)| self.network.set_accepts(state, is_end));
        let body = self.network.expression(LARGEST / 10);
        let body = body.unwrap_or_else(|| self.network.rules("ignored", rules));
        rules.push(Rule::new("ignored", body));
        let run = Expr::Rule(RuleId::new(rules.len() - 1));
        self.runs.insert(ends, run.clone());
        Ok(run)
    }

    fn shares(&mut self, next: &Expr, rules: &[Rule]) -> Result<Vec<Share>, OutOfFuel> {
        if self.forbidden.len() == 1 {
            return Ok(vec![Share::All]);
        }
        let term = self.term(next, rules).ok_or(OutOfFuel)?;
        let mut shares = Vec::new();
        for (texts, forbidden) in &self.forbidden {
            self.terms.spend(4)?;
            let others = self.terms.not(*forbidden);
            let [lost, kept] = [*forbidden, others].map(|part| self.terms.and(&[term, part]));
            shares.push(if !self.terms.is_live(lost)? {
                Share::All
            } else if self.terms.is_live(kept)? {
                Share::Part(Expr::and([next.clone(), texts.clone().complement()]))
            } else {
                Share::None
            });
        }
        Ok(shares)
    }

    /// The terminal without the empty text, and whether it had it. Python's lark refuses such a
    /// terminal; llguidance does not.
    fn without_empty(
        &mut self,
        terminal: &Expr,
        rules: &[Rule],
    ) -> Result<(Expr, bool), OutOfFuel> {
        let term = self.term(terminal, rules);
        self.terms.spend(1)?;
        Ok(match term.is_some_and(|term| self.terms.facts(term).nullable) {
            true => (Expr::and([terminal.clone(), Expr::Class(CharSet::any()).plus()]), true),
            false => (terminal.clone(), false),
        })
    }

    /// `None` for the rare terminal that was too intricate to write without recursion.
    fn term(&mut self, expr: &Expr, rules: &[Rule]) -> Option<TermId> {
        let mut mentioned = Vec::new();
        expr.visit_rules(&mut |rule| mentioned.push(rule));
        for rule in mentioned {
            if !self.rule_terms.contains_key(&rule) {
                self.rule_terms.insert(rule, None);
                let Rule { body, is_terminal, .. } = &rules[rule.index()];
                let term = if *is_terminal { self.term(body, rules) } else { None };
                self.rule_terms.insert(rule, term);
            }
        }
        self.terms.from_expr(expr, &|rule| self.rule_terms[&rule])
    }
}
