//! What the options of a rule do to its texts, in xgrammar's EBNF and in Lark.

use grammar_core::ir::{CharSet, Expr, Rule};

/// The texts of a regular language that do not go on after one of `early` has ended.
fn ending_with_first(texts: Expr, early: Expr) -> Expr {
    let longer = Expr::seq([early, Expr::Class(CharSet::any()).plus()]);
    Expr::and([texts, longer.complement()])
}

/// `lazy`: the rule ends as soon as it can.
pub(crate) fn shortest(texts: Expr) -> Expr {
    ending_with_first(texts.clone(), texts)
}

/// `max_chars`: once it has that many characters, the rule ends as soon as it can.
pub(crate) fn within_chars(texts: Expr, most: u32, rules: &[Rule]) -> Expr {
    let any = Expr::Class(CharSet::any());
    match resolved(&texts, rules) {
        // It can end anywhere, and a plain count is much cheaper to run.
        Expr::Repeat { body, min, .. } if *min <= most && is_one_char(body, rules, 0) => {
            Expr::and([texts, any.repeat(0, Some(most))])
        }
        _ => ending_with_first(texts.clone(), Expr::and([texts, any.repeat(most, None)])),
    }
}

/// These searches only choose between two forms of one language, so they may give up.
const MAX_DEPTH: usize = 3;
const MAX_ALTERNATIVES: usize = 8;

fn resolved<'a>(expr: &'a Expr, rules: &'a [Rule]) -> &'a Expr {
    (0..MAX_DEPTH).fold(expr, |expr, _| match expr {
        Expr::Rule(rule) => &rules[rule.index()].body,
        _ => expr,
    })
}

fn is_one_char(expr: &Expr, rules: &[Rule], depth: usize) -> bool {
    match resolved(expr, rules) {
        Expr::Class(_) => true,
        Expr::Literal(text) => text.chars().count() == 1,
        Expr::Choice(all) if depth < MAX_DEPTH && all.len() <= MAX_ALTERNATIVES => {
            all.iter().all(|one| is_one_char(one, rules, depth + 1))
        }
        _ => false,
    }
}
