//! Writes out JSON strings: each character of the value, in every spelling that JSON has for it.

use foldhash::HashMap;
use grammar_core::ir::{CharSet, Expr, RuleId, SHORT_ESCAPES, UNESCAPED};

use super::draft::{Draft, RULE_WORK, rebuild};
use crate::Error;
use crate::automaton::{joined, one_of};
use crate::languages::reachable::reachable;

type Ranges = Vec<(u32, u32)>;

pub(super) fn spell(draft: &mut Draft, roots: &[RuleId]) -> Result<(), Error> {
    let is_used = reachable(&draft.rules, roots);
    let mut speller = Speller {
        draft,
        copies: HashMap::default(),
        pending: Vec::new(),
        characters: HashMap::default(),
        steps: 0,
    };
    // A rule within a string is copied from its body as it was.
    let bodies: Vec<Expr> = speller.draft.rules.iter().map(|rule| rule.body.clone()).collect();
    for (index, body) in bodies.iter().enumerate().filter(|&(index, _)| is_used[index]) {
        speller.draft.rules[index].body = speller.outside(body);
        while let Some((rule, copy)) = speller.pending.pop() {
            speller.draft.rules[copy.index()].body = speller.inside(&bodies[rule.index()]);
        }
        let Speller { draft, steps, .. } = &mut speller;
        if draft.fuel.spend(std::mem::take(steps)).is_err() {
            return Err(draft.too_much_work("a JSON string", &draft.rules[index].name));
        }
    }
    Ok(())
}

struct Speller<'d> {
    draft: &'d mut Draft,
    /// For each rule, the one that spells its texts within a string.
    copies: HashMap<RuleId, RuleId>,
    pending: Vec<(RuleId, RuleId)>,
    characters: HashMap<CharSet, Expr>,
    steps: usize,
}

impl Speller<'_> {
    fn outside(&mut self, expr: &Expr) -> Expr {
        match expr {
            Expr::JsonString(content) => {
                Expr::seq([Expr::literal("\""), self.inside(content), Expr::literal("\"")])
            }
            _ => rebuild(expr, |child| self.outside(child)),
        }
    }

    fn inside(&mut self, expr: &Expr) -> Expr {
        match expr {
            Expr::Literal(text) => {
                Expr::seq(text.chars().map(|c| self.character(&CharSet::new([(c, c)]))))
            }
            Expr::Class(set) => self.character(set),
            Expr::Rule(rule) => Expr::Rule(*self.copies.entry(*rule).or_insert_with(|| {
                let name = self.draft.rules[rule.index()].name.clone();
                let copy = self.draft.add(&name, Expr::nothing());
                self.pending.push((*rule, copy));
                copy
            })),
            Expr::JsonString(_) => {
                let inner = self.outside(expr);
                self.inside(&inner)
            }
            _ => rebuild(expr, |child| self.inside(child)),
        }
    }

    #[inline(never)]
    fn character(&mut self, set: &CharSet) -> Expr {
        if let Some(known) = self.characters.get(set) {
            return known.clone();
        }
        self.steps += RULE_WORK * (1 + set.ranges().len());
        let letters = SHORT_ESCAPES.into_iter().filter(|&(_, c)| set.contains(c));
        let short = one_of(CharSet::new(letters.map(|(letter, _)| (letter, letter))));
        let long = joined([Expr::literal("u"), self.code_units(set.ranges())]);
        let escape = joined([Expr::literal("\\"), Expr::choice([short, long])]);
        let name = match *set.ranges() {
            [(low, high)] if low == high => match char::from_u32(low) {
                Some(c @ ('a'..='z' | '0'..='9')) => format!("char_{c}"),
                Some(c @ 'A'..='Z') => format!("char_capital_{}", c.to_ascii_lowercase()),
                _ => format!("char_{low:04x}"),
            },
            _ if set.ranges() == CharSet::ALL => "char".to_owned(),
            _ => "chars".to_owned(),
        };
        let unescaped = one_of(set.intersection(&CharSet::new(UNESCAPED)));
        let rule = self.draft.name(&name, Expr::choice([unescaped, escape]));
        self.characters.insert(set.clone(), rule.clone());
        rule
    }

    /// What follows `\u`: four digits, or a surrogate pair.
    fn code_units(&mut self, ranges: &[(u32, u32)]) -> Expr {
        let basic = within(ranges, 0, 0x1_0000);
        let mut pairs = Vec::new();
        for (seconds, firsts) in divide(&within(ranges, 0x1_0000, 0x10_0000), 0x400, 0x400) {
            let shifted = |ranges: Ranges, base: u32| -> Ranges {
                ranges.into_iter().map(|(low, high)| (base + low, base + high)).collect()
            };
            let first = self.digits(&shifted(firsts, 0xD800), 4);
            let second = self.digits(&shifted(seconds, 0xDC00), 4);
            pairs.push(Expr::seq([first, Expr::literal("\\u"), second]));
        }
        let pairs = self.draft.name("surrogate_pair", Expr::choice(pairs));
        Expr::choice([self.digits(&basic, 4), pairs])
    }

    /// The numbers in `ranges`, as `count` hex digits of either case.
    fn digits(&mut self, ranges: &[(u32, u32)], count: u32) -> Expr {
        if ranges == [(0, (1 << (4 * count)) - 1)] {
            let digit = (count > 0).then(|| self.draft.name("hex", hex_digit(&[(0, 15)])));
            return digit.map_or_else(Expr::empty, |digit| digit.repeat(count, Some(count)));
        }
        let groups = divide(ranges, 16, 1 << (4 * (count - 1))).into_iter();
        Expr::choice(
            groups.map(|(rest, leading)| {
                joined([hex_digit(&leading), self.digits(&rest, count - 1)])
            }),
        )
    }
}

fn hex_digit(values: &[(u32, u32)]) -> Expr {
    let digits = values.iter().flat_map(|&(low, high)| low..=high);
    let digits = digits.filter_map(|value| char::from_digit(value, 16));
    one_of(CharSet::new(digits.flat_map(|c| [c, c.to_ascii_uppercase()]).map(|c| (c, c))))
}

/// The parts of `ranges` in the `length` numbers from `start`, counted from there.
fn within(ranges: &[(u32, u32)], start: u32, length: u32) -> Ranges {
    let later = &ranges[ranges.partition_point(|&(_, high)| high < start)..];
    let inside = later.iter().take_while(|&&(low, _)| low < start + length);
    inside.map(|&(low, high)| (low.max(start) - start, (high - start).min(length - 1))).collect()
}

/// Cuts `ranges` into `count` blocks of `length`. Gives each distinct content, with the blocks
/// that have it.
fn divide(ranges: &[(u32, u32)], count: u32, length: u32) -> Vec<(Ranges, Ranges)> {
    let mut groups: Vec<(Ranges, Ranges)> = Vec::new();
    for block in 0..if ranges.is_empty() { 0 } else { count } {
        let content = within(ranges, block * length, length);
        match groups.iter_mut().find(|(known, _)| *known == content) {
            Some((_, blocks)) => match blocks.last_mut() {
                Some((_, last)) if *last + 1 == block => *last = block,
                _ => blocks.push((block, block)),
            },
            None if content.is_empty() => {}
            None => groups.push((content, vec![(block, block)])),
        }
    }
    groups
}
