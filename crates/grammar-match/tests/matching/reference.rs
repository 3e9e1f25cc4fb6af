//! A textbook Earley recogniser over characters, which shares no code with the matcher.

use grammar_core::ir::Expr;
use grammar_match::{Grammar, TokenId, Vocabulary};

#[derive(Clone, PartialEq)]
enum Symbol {
    Chars(Vec<(u32, u32)>),
    Rule(usize),
}

#[derive(Clone, Copy, PartialEq)]
struct Item {
    production: usize,
    dot: usize,
    origin: usize,
}

pub struct Reference {
    productions: Vec<(usize, Vec<Symbol>)>,
    rules: usize,
    start: usize,
    chart: Vec<Vec<Item>>,
    /// The bytes of an unfinished character.
    pending: Vec<u8>,
}

impl Reference {
    /// `None` if the grammar has no sentence.
    pub fn new(grammar: &Grammar) -> Option<Self> {
        let (rules, start) = (grammar.rules().len(), grammar.start().index());
        let mut reference =
            Self { productions: Vec::new(), rules, start, chart: Vec::new(), pending: Vec::new() };
        for (index, rule) in grammar.rules().iter().enumerate() {
            let body = reference.symbols(&rule.body);
            reference.productions.push((index, body));
        }
        let mut productive = vec![false; reference.rules];
        let derives = |symbols: &[Symbol], productive: &[bool]| {
            symbols.iter().all(|symbol| match symbol {
                Symbol::Chars(ranges) => !ranges.is_empty(),
                Symbol::Rule(rule) => productive[*rule],
            })
        };
        while let Some((rule, _)) = reference
            .productions
            .iter()
            .find(|(rule, body)| !productive[*rule] && derives(body, &productive))
        {
            productive[*rule] = true;
        }
        reference.productions.retain(|(_, body)| derives(body, &productive));
        reference.close(reference.predictions(start, 0).collect());
        productive[start].then_some(reference)
    }

    fn rule(&mut self, alternatives: impl FnOnce(Symbol) -> Vec<Vec<Symbol>>) -> Symbol {
        let rule = self.rules;
        self.rules += 1;
        self.productions
            .extend(alternatives(Symbol::Rule(rule)).into_iter().map(|body| (rule, body)));
        Symbol::Rule(rule)
    }

    fn symbols(&mut self, expr: &Expr) -> Vec<Symbol> {
        match expr {
            Expr::Literal(text) => {
                text.chars().map(|c| Symbol::Chars(vec![(c.into(), c.into())])).collect()
            }
            Expr::Class(set) => vec![Symbol::Chars(set.ranges().to_vec())],
            Expr::Rule(rule) => vec![Symbol::Rule(rule.index())],
            Expr::Seq(parts) => parts.iter().flat_map(|part| self.symbols(part)).collect(),
            Expr::Choice(alternatives) => {
                let alternatives = alternatives.iter().map(|one| self.symbols(one)).collect();
                vec![self.rule(|_| alternatives)]
            }
            Expr::Repeat { body, min, max } => {
                let body = self.symbols(body);
                let mut tail = self.rule(|this| {
                    [vec![]]
                        .into_iter()
                        .chain(max.is_none().then(|| [&[this], &body[..]].concat()))
                        .collect()
                });
                for _ in *min..max.unwrap_or(0) {
                    tail = self.rule(|_| vec![vec![], [&body[..], &[tail]].concat()]);
                }
                (0..*min).flat_map(|_| body.clone()).chain([tail]).collect()
            }
            // The random grammars intersect only with short texts over three letters.
            Expr::And(_) => {
                let mut texts = vec![String::new()];
                for index in 0..1 + 3 + 9 {
                    texts.extend(["a", "b", "é"].map(|letter| texts[index].clone() + letter));
                }
                self.symbols(&Expr::choice(
                    texts.iter().filter(|text| matches(expr, text)).map(|text| Expr::literal(text)),
                ))
            }
            other => panic!("the reference cannot run {other:?}"),
        }
    }

    fn predictions(&self, rule: usize, origin: usize) -> impl Iterator<Item = Item> {
        (0..self.productions.len())
            .filter(move |&index| self.productions[index].0 == rule)
            .map(move |production| Item { production, dot: 0, origin })
    }

    fn next(&self, item: Item) -> Option<&Symbol> {
        self.productions[item.production].1.get(item.dot)
    }

    fn close(&mut self, mut items: Vec<Item>) {
        let (here, mut before) = (self.chart.len(), 0);
        while std::mem::replace(&mut before, items.len()) < items.len() {
            let mut index = 0;
            while let Some(&item) = items.get(index) {
                let found: Vec<Item> = match self.next(item) {
                    Some(Symbol::Chars(_)) => Vec::new(),
                    Some(&Symbol::Rule(rule)) => self.predictions(rule, here).collect(),
                    None => {
                        let done = Symbol::Rule(self.productions[item.production].0);
                        let callers = self
                            .chart
                            .get(item.origin)
                            .unwrap_or(&items)
                            .iter()
                            .filter(|&&caller| self.next(caller) == Some(&done));
                        callers.map(|&caller| Item { dot: caller.dot + 1, ..caller }).collect()
                    }
                };
                for new in found {
                    if !items.contains(&new) {
                        items.push(new);
                    }
                }
                index += 1;
            }
        }
        self.chart.push(items);
    }

    /// The items after some character of `low..=high`.
    fn scan(&self, low: u32, high: u32) -> Vec<Item> {
        let reads = |item: &&Item| matches!(self.next(**item), Some(Symbol::Chars(ranges)) if ranges.iter().any(|range| range.0 <= high && low <= range.1));
        self.chart
            .last()
            .unwrap()
            .iter()
            .filter(reads)
            .map(|&item| Item { dot: item.dot + 1, ..item })
            .collect()
    }

    /// Whether the text can still be completed after these bytes.
    pub fn feed(&mut self, bytes: &[u8]) -> bool {
        bytes.iter().all(|&byte| {
            self.pending.push(byte);
            let Some((low, high)) =
                completion(&self.pending, false).zip(completion(&self.pending, true))
            else {
                return false;
            };
            let items = self.scan(low, high);
            let is_live = !items.is_empty();
            if is_live && low == high {
                self.pending.clear();
                self.close(items);
            }
            is_live
        })
    }

    pub fn is_complete(&self) -> bool {
        let ends = |&item: &Item| {
            item.origin == 0
                && self.next(item).is_none()
                && self.productions[item.production].0 == self.start
        };
        self.pending.is_empty() && self.chart.last().unwrap().iter().any(ends)
    }

    /// Tries each token in turn.
    pub fn allowed(&mut self, vocabulary: &Vocabulary) -> Vec<u32> {
        let (length, pending) = (self.chart.len(), self.pending.clone());
        let is_allowed = |&token: &u32| match vocabulary.token_bytes(TokenId::new(token)) {
            None => vocabulary.eos_ids().contains(&token.into()) && self.is_complete(),
            Some(bytes) => {
                let is_live = self.feed(bytes);
                self.chart.truncate(length);
                self.pending.clone_from(&pending);
                is_live
            }
        };
        (0..vocabulary.size() as u32).filter(is_allowed).collect()
    }
}

/// The lowest or the highest character that starts with these bytes.
fn completion(bytes: &[u8], is_highest: bool) -> Option<u32> {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.chars().next().map(u32::from),
        Err(error) if error.error_len().is_some() => None,
        Err(_) => (0..64).find_map(|n| {
            completion(
                &[bytes, &[if is_highest { 0xBF - n } else { 0x80 + n }]].concat(),
                is_highest,
            )
        }),
    }
}

fn matches(expr: &Expr, text: &str) -> bool {
    let mut cuts = (0..=text.len()).filter_map(|cut| text.split_at_checked(cut));
    match expr {
        Expr::Literal(literal) => **literal == *text,
        Expr::Class(set) => {
            text.chars().count() == 1
                && text.chars().all(|c| {
                    set.ranges().iter().any(|range| (range.0..=range.1).contains(&c.into()))
                })
        }
        Expr::Seq(parts) => cuts.any(|(head, tail)| {
            matches(&parts[0], head) && matches(&Expr::seq(parts[1..].to_vec()), tail)
        }),
        Expr::Choice(alternatives) => alternatives.iter().any(|one| matches(one, text)),
        Expr::And(operands) => operands.iter().all(|one| matches(one, text)),
        Expr::Not(inner) => !matches(inner, text),
        Expr::Repeat { body, min, .. } if text.is_empty() => *min == 0 || matches(body, ""),
        Expr::Repeat { body, min, max } => {
            let rest = Expr::clone(body).repeat(min.saturating_sub(1), max.map(|max| max - 1));
            cuts.skip(1).any(|(head, tail)| matches(body, head) && matches(&rest, tail))
        }
        other => panic!("not regular: {other:?}"),
    }
}
