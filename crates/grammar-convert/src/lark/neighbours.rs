//! Terminals that look at the text around them, such as `/if\b/` and `/^#.*$/m`.
//!
//! The state between two terminals is a *boundary*. It has the kind of character that came last,
//! and a *demand*: what earlier terminals still ask of the rest of the text. After `/if\b/`, the
//! demand is "no letter comes next".

use std::rc::Rc;

use foldhash::HashMap;
use grammar_core::ir::{CharSet, Expr, Rule, RuleId};
use grammar_core::{Fuel, OutOfFuel};

use super::product::{State, Transitions, Ways, product, united};
use super::rule_terms::{RuleTerms, expression};
use crate::automaton::pattern::Neighbour;
use crate::automaton::{Dfa, partition};

/// Some texts of a terminal, with what must stand around them.
pub(super) struct Placed {
    pub before: Neighbour,
    pub text: Expr,
    pub rest: Dfa,
}

/// The terminals that look around. The key is a rule with all of the terminal's texts, wherever
/// they may stand.
pub(super) type LookArounds = HashMap<RuleId, Vec<Placed>>;

/// Rewrites the grammar so that each such terminal stands only where it matches. Returns the start.
pub(super) fn enforce(
    look_arounds: &LookArounds,
    start: RuleId,
    rules: &mut Vec<Rule>,
    fuel: &Fuel,
) -> Result<RuleId, OutOfFuel> {
    let befores = look_arounds.values().flatten().map(|placed| &placed.before);
    let looks_behind = befores.clone().any(|before| !before.is_anything());
    let mut neighbours = Neighbours {
        look_arounds,
        terms: RuleTerms::new(fuel),
        classes: match looks_behind {
            true => partition(befores.map(|before| before.chars.clone()).collect(), fuel)?,
            false => Vec::new(),
        },
        demands: Vec::new(),
        demand_numbers: HashMap::default(),
        conjunctions: HashMap::default(),
        boundaries: Vec::new(),
        states: HashMap::default(),
    };
    let free = neighbours.terms.automaton(&Expr::anything(), rules, fuel)?;
    let demand = neighbours.demand(free);
    neighbours.state(Boundary { last: None, demand });
    product(&mut neighbours, start, rules, fuel)
}

/// If `expr` is a terminal that looks around, or some of its texts, that terminal's placements.
pub(super) fn look_around<'l>(
    expr: &Expr,
    look_arounds: &'l LookArounds,
    rules: &[Rule],
) -> Option<&'l [Placed]> {
    match expr {
        Expr::Rule(rule) => look_arounds.get(rule).map(Vec::as_slice).or_else(|| {
            let Expr::Rule(inner) = &rules[rule.index()].body else { return None };
            look_arounds.get(inner).map(Vec::as_slice)
        }),
        // Ignored text before it may have narrowed it.
        Expr::And(operands) => look_around(&operands[0], look_arounds, rules),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Boundary {
    /// The class of the last character. `None` at the start, or if no terminal asks.
    last: Option<usize>,
    demand: usize,
}

/// What the rest of the text must be.
struct Demand {
    dfa: Rc<Dfa>,
    /// One for each state of `dfa`, made on first use.
    remainders: Option<Rc<[Remainder]>>,
}

/// What is left of a demand after some texts.
struct Remainder {
    after: Expr,
    demand: usize,
}

struct Neighbours<'a> {
    look_arounds: &'a LookArounds,
    terms: RuleTerms,
    /// The kinds of character that the look-behinds tell apart.
    classes: Vec<CharSet>,
    /// The first asks for nothing.
    demands: Vec<Demand>,
    demand_numbers: HashMap<Rc<Dfa>, usize>,
    conjunctions: HashMap<[usize; 2], usize>,
    boundaries: Vec<Boundary>,
    states: HashMap<Boundary, State>,
}

impl Neighbours<'_> {
    fn state(&mut self, boundary: Boundary) -> State {
        *self.states.entry(boundary).or_insert_with(|| {
            self.boundaries.push(boundary);
            self.boundaries.len() - 1
        })
    }

    fn demand(&mut self, dfa: Dfa) -> usize {
        *self.demand_numbers.entry(Rc::new(dfa)).or_insert_with_key(|dfa| {
            self.demands.push(Demand { dfa: dfa.clone(), remainders: None });
            self.demands.len() - 1
        })
    }

    fn both(&mut self, pair: [usize; 2], fuel: &Fuel) -> Result<usize, OutOfFuel> {
        if let Some(&known) = self.conjunctions.get(&pair) {
            return Ok(known);
        }
        let [first, second] = pair.map(|demand| expression(&self.demands[demand].dfa, fuel));
        let dfa = self.terms.automaton(&Expr::and([first?, second?]), &[], fuel)?;
        let demand = self.demand(dfa);
        self.conjunctions.insert(pair, demand);
        Ok(demand)
    }

    fn remainders(&mut self, demand: usize, fuel: &Fuel) -> Result<Rc<[Remainder]>, OutOfFuel> {
        let Demand { dfa, remainders } = &self.demands[demand];
        if let Some(known) = remainders {
            return Ok(known.clone());
        }
        let (dfa, mut remainders) = (dfa.clone(), Vec::new());
        for state in 0..dfa.state_count() {
            let texts = expression(&dfa.ending_in(&[state], fuel)?, fuel)?;
            let demand = self.demand(dfa.starting_at(state, fuel)?);
            remainders.push(Remainder { after: texts, demand });
        }
        Ok(self.demands[demand].remainders.insert(remainders.into()).clone())
    }

    /// The parts of a language that may come after a boundary, each with the boundary after it.
    fn divide(
        &mut self,
        texts: &Expr,
        from: Boundary,
        rules: &[Rule],
        fuel: &Fuel,
    ) -> Result<Vec<(Boundary, Expr)>, OutOfFuel> {
        let remainders = self.remainders(from.demand, fuel)?;
        if let Expr::Literal(text) = texts {
            let last = text.chars().next_back().map_or(from.last, |last| {
                self.classes.iter().position(|class| class.contains(last))
            });
            let state = self.demands[from.demand].dfa.state_after(text);
            let boundary = state.map(|state| Boundary { last, demand: remainders[state].demand });
            return Ok(Vec::from_iter(boundary.map(|boundary| (boundary, texts.clone()))));
        }
        let mut endings = vec![(None, Expr::anything())];
        if !self.classes.is_empty() {
            let ending =
                |class: &CharSet| Expr::seq([Expr::anything(), Expr::Class(class.clone())]);
            endings = (0..).map(Some).zip(self.classes.iter().map(ending)).collect();
            endings.push((from.last, Expr::empty()));
        }
        let mut parts = Vec::new();
        for (last, ending) in endings {
            let texts = self.terms.narrow(texts, &ending, rules)?;
            for Remainder { after, demand } in remainders.iter().filter(|_| !texts.is_nothing()) {
                let part = self.terms.narrow(&texts, after, rules)?;
                parts.extend(
                    (!part.is_nothing()).then_some((Boundary { last, demand: *demand }, part)),
                );
            }
        }
        Ok(parts)
    }

    fn allows(&self, before: &Neighbour, last: Option<usize>) -> bool {
        last.map_or(before.edge, |class| {
            char::from_u32(self.classes[class].ranges()[0].0)
                .is_some_and(|c| before.chars.contains(c))
        })
    }
}

impl Transitions for Neighbours<'_> {
    fn read(
        &mut self,
        leaf: &Expr,
        state: State,
        rules: &mut Vec<Rule>,
        fuel: &Fuel,
    ) -> Result<Option<Ways>, OutOfFuel> {
        let from = self.boundaries[state];
        let mut parts = Vec::new();
        if let Some(all) = look_around(leaf, self.look_arounds, rules) {
            for Placed { before, text, rest } in all {
                fuel.spend(20 + rest.size())?;
                if !self.allows(before, from.last) {
                    continue;
                }
                let own = self.demand(rest.clone());
                let text = self.terms.narrow(text, leaf, rules)?;
                for (after, part) in self.divide(&text, from, rules, fuel)? {
                    let demand = self.both([after.demand, own], fuel)?;
                    parts.push((Boundary { demand, ..after }, part));
                }
            }
        } else {
            let is_inner = matches!(leaf, Expr::Rule(rule) if !rules[rule.index()].is_terminal);
            if is_inner || self.terms.term(leaf, rules).is_none() {
                return Ok(None);
            }
            parts = self.divide(leaf, from, rules, fuel)?;
        }
        fuel.spend(0)?;
        Ok(Some(united(parts.into_iter().map(|(boundary, part)| (self.state(boundary), part)))))
    }

    fn finish(&mut self, state: State, _: &mut Vec<Rule>) -> Result<Expr, OutOfFuel> {
        let may_end = self.demands[self.boundaries[state].demand].dfa.accepts_empty();
        Ok(if may_end { Expr::empty() } else { Expr::nothing() })
    }
}
