//! Small random grammars: ambiguous, left-recursive, nullable and without sentences among them.

use fastrand::Rng;
use grammar_core::ir::{CharSet, Expr, Rule, RuleId};
use grammar_match::Grammar;

pub fn grammar(rng: &mut Rng) -> Grammar {
    let count = rng.usize(1..5);
    let rule = |_| {
        let body = Expr::choice((0..rng.usize(1..4)).map(|_| expr(rng, 2, count)));
        if rng.u8(..4) == 0 { Rule::terminal("r", body) } else { Rule::new("r", body) }
    };
    Grammar::from_rules((0..count).map(rule).collect(), RuleId::new(0))
}

/// With no `rules` to mention, it is regular.
fn expr(rng: &mut Rng, depth: u32, rules: usize) -> Expr {
    match rng.u8(..if depth == 0 { 7 } else { 18 }) {
        0..3 if rules > 0 => Expr::Rule(RuleId::new(rng.usize(..rules))),
        0..5 => Expr::literal(["a", "b", "(", "é", "ab", "", "aab"][rng.usize(..7)]),
        5 => Expr::Class(CharSet::of(["ab", "aé", "b(", "abé("][rng.usize(..4)])),
        6 => Expr::Class(CharSet::of(["a", "é", "(", ""][rng.usize(..4)]).complement()),
        7..12 => Expr::seq((0..rng.usize(2..4)).map(|_| expr(rng, depth - 1, rules))),
        12 => Expr::choice((0..rng.usize(0..4)).map(|_| expr(rng, depth - 1, rules))),
        13..17 => {
            let min = rng.u32(..3);
            expr(rng, depth - 1, rules)
                .repeat(min, [None, None, Some(min + 1), Some(min + 8)][rng.usize(..4)])
        }
        _ => {
            let short = Expr::Class(CharSet::of("abé")).repeat(0, Some(3));
            Expr::And([short, expr(rng, 2, 0), expr(rng, 2, 0).complement()].into())
        }
    }
}
