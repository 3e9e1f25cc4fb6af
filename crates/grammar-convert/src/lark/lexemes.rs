//! What llguidance's lexer does, beyond matching each terminal. A *lexeme* is what that lexer reads
//! in one piece: a terminal, or a rule with an attribute such as `lazy`.
//!
//! - Ignored text comes between lexemes, but not before the first.
//! - A lazy lexeme wins as soon as it has matched, over all others that are expected at the same
//!   place. So a lazy `TEXT "<call>"` forces a call, where `TEXT` alone could have gone on.
//! - The text of a `stop` is written once, not twice, if all that can follow begins with it.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use grammar_core::ir::{CharSet, Expr, Rule, RuleId, expr_steps};
use grammar_core::terms::TermId;
use grammar_core::{Fuel, OutOfFuel};

use super::ignore::Gaps;
use super::product::{State, Transitions, Ways, product, united};
use super::rows::{Row, Symbol, rows};
use super::rule_terms::RuleTerms;

/// The deepest term that the matcher can intersect. `%regex` over a long text is deeper.
const MAX_TERM_DEPTH: u16 = 580;

/// What the lexer reads in one piece.
#[derive(Clone)]
pub(super) struct Lexeme {
    pub text: Expr,
    /// Whether lazy lexemes and ignored text never take texts away from it. That is so for a
    /// special token, `%json`, `%lark`, and a term that is too deep to intersect.
    pub is_grammar: bool,
    /// If it is lazy, the texts at which it wins.
    pub lazy: Option<Expr>,
    pub stop: Option<Arc<str>>,
    pub limit: Option<Limit>,
}

#[derive(Clone)]
pub(super) struct Limit {
    pub max_tokens: u32,
    /// What follows the counted text, and ends it.
    pub suffix: Expr,
}

impl Lexeme {
    pub fn plain(text: Expr) -> Self {
        Self { text, is_grammar: false, lazy: None, stop: None, limit: None }
    }

    pub fn grammar(text: Expr) -> Self {
        Self { is_grammar: true, ..Self::plain(text) }
    }

    /// The expression for `text`, which is some of the lexeme's texts, with its limit and suffix.
    pub fn spell(&self, text: Expr) -> Expr {
        match &self.limit {
            Some(Limit { max_tokens, suffix }) if !text.is_nothing() => Expr::seq([
                Expr::Limited { text: text.into(), max_tokens: *max_tokens },
                suffix.clone(),
            ]),
            _ => text,
        }
    }

    fn suffix(&self) -> Expr {
        self.limit.as_ref().map_or_else(Expr::empty, |limit| limit.suffix.clone())
    }
}

pub(super) struct Lexer {
    /// The rules that are lexemes, other than plain terminals.
    pub lexemes: HashMap<RuleId, Lexeme>,
    pub gaps: Option<Gaps>,
    pub allows_initial_gap: bool,
}

impl Lexer {
    /// Rewrites the grammar to do what the lexer would, and returns its start.
    pub fn apply(
        self,
        start: RuleId,
        rules: &mut Vec<Rule>,
        fuel: &Fuel,
    ) -> Result<RuleId, OutOfFuel> {
        let has_lazy = self.lexemes.values().any(|lexeme| lexeme.lazy.is_some());
        if self.gaps.is_none() && !has_lazy {
            return Ok(start);
        }
        let is_first = self.gaps.is_some() && !self.allows_initial_gap;
        let mut lexing = Lexing {
            allows_final_gap: self.may_go_on(start, rules),
            lexer: self,
            terms: RuleTerms::new(fuel),
            symbols: Vec::new(),
            symbol_numbers: HashMap::default(),
            rows: Vec::new(),
            lazy_texts: Vec::new(),
            matters: Vec::new(),
            places: Vec::new(),
            states: HashMap::default(),
        };
        if has_lazy {
            let symbol_of = &mut |leaf: &Expr, fuel: &Fuel| lexing.symbol(leaf, rules, fuel);
            lexing.rows = rows(rules, start, symbol_of, fuel)?;
            lexing.find_lazy_conflicts(rules, fuel)?;
        }
        let row = lexing.matters.first().is_some_and(|&matters| matters).then_some(0);
        lexing.state(Place { is_first, row, written: None });
        product(&mut lexing, start, rules, fuel)
    }

    /// `None` for a rule that is made of lexemes.
    fn lexeme(&self, leaf: &Expr, rules: &[Rule]) -> Option<Lexeme> {
        match leaf {
            Expr::Rule(rule) => {
                self.lexemes.get(rule).cloned().or_else(|| {
                    rules[rule.index()].is_terminal.then(|| Lexeme::plain(leaf.clone()))
                })
            }
            Expr::Token(_) => Some(Lexeme::grammar(leaf.clone())),
            _ => Some(Lexeme::plain(leaf.clone())),
        }
    }

    /// Whether the grammar seems to have a sentence that a further lexeme could extend. Only then
    /// may ignored text come last, since llguidance skips text only while it expects a lexeme. It
    /// is true of `item+`, and false of `"(" item* ")"`.
    fn may_go_on(&self, start: RuleId, rules: &[Rule]) -> bool {
        fn parts(expr: &Expr) -> &[Expr] {
            if let Expr::Seq(parts) = expr { parts } else { std::slice::from_ref(expr) }
        }
        let start = Expr::Rule(start);
        let (mut last_parts, mut seen) = (vec![(&start, None)], HashSet::default());
        while let Some((last, within)) = last_parts.pop() {
            match last {
                Expr::Repeat { min, max, .. } if *max != Some(*min) => return true,
                Expr::Repeat { body, .. } => last_parts.push((body, within)),
                Expr::Seq(parts) => last_parts.extend(parts.last().map(|last| (last, within))),
                Expr::Choice(alternatives) => {
                    let mut lengths = HashMap::default();
                    for all in alternatives.iter().map(parts) {
                        let is_left_recursive = Some(&all[0]) == within;
                        let other_length = *lengths.entry(&all[0]).or_insert(all.len());
                        if all[0].is_empty() || is_left_recursive || other_length != all.len() {
                            return true;
                        }
                    }
                    last_parts.extend(alternatives.iter().map(|one| (one, within)));
                }
                Expr::Rule(rule) if self.lexeme(last, rules).is_none() && seen.insert(*rule) => {
                    last_parts.push((&rules[rule.index()].body, Some(last)));
                }
                _ => {}
            }
        }
        false
    }
}

/// What makes two lexemes the same to the lexer, whatever their names.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Regular { term: TermId, is_lazy: bool, stop: Option<Arc<str>> },
    Other(Expr),
}

/// A place between two lexemes.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    /// Whether no ignored text may come yet.
    is_first: bool,
    /// The row of lexemes that are expected here. `None` once no later row changes any lexeme.
    row: Option<usize>,
    /// The `stop` that the last lexeme has written for the next.
    written: Option<Arc<str>>,
}

struct Lexing {
    lexer: Lexer,
    allows_final_gap: bool,
    terms: RuleTerms,
    symbols: Vec<Lexeme>,
    symbol_numbers: HashMap<Identity, usize>,
    rows: Vec<Row>,
    /// For each row, the texts at which one of its lazy lexemes wins.
    lazy_texts: Vec<Expr>,
    /// For each row, whether it or one after it changes a lexeme.
    matters: Vec<bool>,
    places: Vec<Place>,
    states: HashMap<Place, State>,
}

impl Lexing {
    fn state(&mut self, place: Place) -> State {
        *self.states.entry(place).or_insert_with_key(|place| {
            self.places.push(place.clone());
            self.places.len() - 1
        })
    }

    fn lexeme(&mut self, leaf: &Expr, rules: &[Rule]) -> Option<Lexeme> {
        let mut lexeme = self.lexer.lexeme(leaf, rules)?;
        if !lexeme.is_grammar {
            let term = self.terms.term(&lexeme.text, rules);
            lexeme.is_grammar =
                term.is_some_and(|term| self.terms.terms.facts(term).depth > MAX_TERM_DEPTH);
        }
        Some(lexeme)
    }

    fn symbol(
        &mut self,
        leaf: &Expr,
        rules: &[Rule],
        fuel: &Fuel,
    ) -> Result<Option<Symbol>, OutOfFuel> {
        let Some(lexeme) = self.lexeme(leaf, rules) else { return Ok(None) };
        let whole = Expr::seq([lexeme.text.clone(), lexeme.suffix()]);
        fuel.spend(expr_steps(&whole))?;
        let term = if lexeme.is_grammar { None } else { self.terms.term(&whole, rules) };
        fuel.spend(0)?;
        let identity = term.map_or(Identity::Other(whole), |term| Identity::Regular {
            term,
            is_lazy: lexeme.lazy.is_some(),
            stop: lexeme.stop.clone(),
        });
        let number = *self.symbol_numbers.entry(identity).or_insert_with(|| {
            self.symbols.push(lexeme);
            self.symbols.len() - 1
        });
        let is_nullable = term.is_some_and(|term| self.terms.terms.facts(term).nullable);
        Ok(Some(Symbol { number, is_nullable }))
    }

    /// Fills `lazy_texts` and `matters`.
    fn find_lazy_conflicts(&mut self, rules: &[Rule], fuel: &Fuel) -> Result<(), OutOfFuel> {
        let mut sources = vec![Vec::new(); self.rows.len()];
        let mut changing = Vec::new();
        for number in 0..self.rows.len() {
            let row = self.rows[number].clone();
            let lazy = row.keys().filter_map(|&symbol| self.symbols[symbol].lazy.clone());
            self.lazy_texts.push(Expr::choice(lazy));
            for (symbol, next) in row {
                sources[next].push(number);
                let lexeme = self.symbols[symbol].clone();
                if lexeme.stop.is_some() || self.surviving(&lexeme, number, rules)? != lexeme.text {
                    changing.push(number);
                }
                fuel.spend(0)?;
            }
        }
        self.matters = vec![false; self.rows.len()];
        while let Some(row) = changing.pop() {
            self.matters[row] = true;
            changing.append(&mut sources[row]);
        }
        Ok(())
    }

    /// The texts of a lexeme that no lazy one of its row cuts short.
    fn surviving(
        &mut self,
        lexeme: &Lexeme,
        row: usize,
        rules: &[Rule],
    ) -> Result<Expr, OutOfFuel> {
        let lazy_texts = &self.lazy_texts[row];
        if lexeme.is_grammar || lazy_texts.is_nothing() || lexeme.lazy.as_ref() == Some(lazy_texts)
        {
            return Ok(lexeme.text.clone());
        }
        // Lazy lexemes that end together all win.
        let further = Expr::Class(CharSet::any()).repeat(lexeme.lazy.is_some().into(), None);
        self.terms.narrow(
            &lexeme.text,
            &Expr::seq([lazy_texts.clone(), further]).complement(),
            rules,
        )
    }

    fn after(&self, symbol: Symbol, row: Option<usize>, rules: &[Rule]) -> Place {
        let next = row.and_then(|row| self.rows[row].get(&symbol.number).copied());
        let written = self.symbols[symbol.number].stop.clone().filter(|stop| {
            let begins_so = |&symbol: &usize| {
                fixed_text(&self.symbols[symbol].text, rules)
                    .is_some_and(|text| text.starts_with(&**stop))
            };
            next.is_some_and(|next| self.rows[next].keys().all(begins_so))
        });
        Place { is_first: false, row: next.filter(|&next| self.matters[next]), written }
    }
}

impl Transitions for Lexing {
    fn read(
        &mut self,
        leaf: &Expr,
        state: State,
        rules: &mut Vec<Rule>,
        fuel: &Fuel,
    ) -> Result<Option<Ways>, OutOfFuel> {
        let Some(lexeme) = self.lexeme(leaf, rules) else { return Ok(None) };
        let Some(symbol) = self.symbol(leaf, rules, fuel)? else { return Ok(None) };
        let Place { is_first, row, written } = self.places[state].clone();
        let next = self.state(self.after(symbol, row, rules));
        let mut text = match (row, &written) {
            (_, Some(stop)) => {
                let rest =
                    fixed_text(&lexeme.text, rules).and_then(|text| text.strip_prefix(&**stop));
                rest.map_or_else(Expr::nothing, Expr::literal)
            }
            (Some(row), None) => self.surviving(&lexeme, row, rules)?,
            (None, None) => lexeme.text.clone(),
        };
        let mut ways = Vec::new();
        if symbol.is_nullable && (next != state || self.lexer.gaps.is_some()) {
            ways.push((state, Expr::empty()));
            text = self.terms.narrow(&text, &Expr::Class(CharSet::any()).plus(), rules)?;
        }
        let text = match &mut self.lexer.gaps {
            Some(gaps) if !is_first && written.is_none() && !text.is_nothing() => {
                let text = match lexeme.is_grammar || lexeme.limit.is_some() {
                    true => Expr::seq([gaps.last(rules)?, lexeme.spell(text)]),
                    false => gaps.before(&text, rules)?,
                };
                fuel.spend(0).map(|()| text)?
            }
            _ => lexeme.spell(text),
        };
        ways.push((next, text));
        fuel.spend(0).map(|()| Some(united(ways)))
    }

    fn finish(&mut self, state: State, rules: &mut Vec<Rule>) -> Result<Expr, OutOfFuel> {
        match &mut self.lexer.gaps {
            Some(gaps) if self.allows_final_gap && !self.places[state].is_first => gaps.last(rules),
            _ => Ok(Expr::empty()),
        }
    }
}

/// The one text of a terminal, if it is written as a string.
pub(super) fn fixed_text<'e>(mut expr: &'e Expr, rules: &'e [Rule]) -> Option<&'e str> {
    loop {
        match expr {
            Expr::Literal(text) => return Some(text),
            Expr::Rule(rule) if rules[rule.index()].is_terminal => expr = &rules[rule.index()].body,
            _ => return None,
        }
    }
}
