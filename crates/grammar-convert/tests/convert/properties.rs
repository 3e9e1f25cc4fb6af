//! Seeded properties of reading and printing.

use std::collections::BTreeSet;

use grammar_convert::{Dialect, Grammar, Syntax};
use grammar_core::ir::Expr;

use crate::case::{Case, DIALECTS, reread};
use crate::random::{self, Notation, seeds, texts};

#[test]
fn printing_then_reading_keeps_the_language() {
    for mut rng in seeds(150) {
        Case::judged(Syntax::Gbnf, random::gbnf(&mut rng), texts("ab", 5)).check();
        Case::judged(Syntax::Lark, random::lark(&mut rng), texts("ab #", 4)).check();
    }
}

#[test]
fn printing_is_stable() {
    for mut rng in seeds(100) {
        let case = Case::judged(Syntax::Gbnf, random::gbnf(&mut rng), Vec::new());
        for dialect in DIALECTS {
            let Some(printed) = case.print(dialect) else { continue };
            assert_eq!(case.print(dialect).unwrap(), printed);
            assert_eq!(reread(&printed, dialect).print(dialect).unwrap(), printed);
        }
    }
}

#[test]
fn regexes_agree_with_the_regex_crate() {
    let notation = Notation {
        leaves: &[
            "a",
            "a",
            " ",
            r"\n",
            r"\r",
            ".",
            r"\w",
            r"\W",
            "[^a]",
            "",
            "^",
            "$",
            "(?m:^)",
            "(?m:$)",
            "(?mR:^)",
            "(?mR:$)",
            r"\b",
            r"\B",
            r"\<",
            r"\>",
            r"\b{start-half}",
            r"\b{end-half}",
        ],
        repeats: &["*", "+?", "?", "{2}", "{0,2}"],
        space: "",
    };
    for mut rng in seeds(400) {
        let source = notation.expression(&mut rng, 4);
        let oracle = regex::Regex::new(&format!(r"\A(?:{source})\z")).unwrap();
        let texts = texts("a \n\r", 4);
        let verdicts = texts.iter().map(|text| oracle.is_match(text)).collect();
        Case { syntax: Syntax::Regex, source, texts, verdicts }.check();
    }
}

#[test]
fn gbnf_has_no_left_recursion() {
    for mut rng in seeds(400) {
        let case = Case::judged(Syntax::Gbnf, random::gbnf(&mut rng), Vec::new());
        if let Some(printed) = case.print(Dialect::Gbnf) {
            assert!(!is_left_recursive(&reread(&printed, Dialect::Gbnf)), "{printed}");
        }
    }
    for source in ["root ::= \"a\"? root \"b\" | \"c\"", "root ::= x* \"b\"\nx ::= \"a\"?"] {
        assert!(is_left_recursive(&Grammar::from_gbnf(source).unwrap()));
    }
}

/// Whether something can be empty, and the rules that it can begin with.
type Beginning = (bool, BTreeSet<usize>);

/// A repeat without end of what can be empty counts, as it does in llama.cpp.
fn is_left_recursive(grammar: &Grammar) -> bool {
    fn begin(expr: &Expr, rules: &[Beginning], spins: &mut bool) -> Beginning {
        let parts: Vec<_> = expr.children().map(|child| begin(child, rules, spins)).collect();
        let solid = parts.iter().position(|part| !part.0);
        let (is_nullable, leading) = match expr {
            Expr::Rule(rule) => {
                let (is_nullable, corners) = &rules[rule.index()];
                return (*is_nullable, corners.iter().copied().chain([rule.index()]).collect());
            }
            Expr::Seq(_) => (solid.is_none(), solid.map_or(parts.len(), |at| at + 1)),
            Expr::Repeat { min, max, .. } => {
                *spins |= max.is_none() && solid.is_none();
                (*min == 0 || solid.is_none(), 1)
            }
            _ => (expr.is_empty() || parts.iter().any(|part| part.0), parts.len()),
        };
        (is_nullable, parts[..leading].iter().flat_map(|part| part.1.clone()).collect())
    }
    let (mut known, mut spins) = (vec![Beginning::default(); grammar.rules().len()], false);
    loop {
        let next = Vec::from_iter(
            grammar.rules().iter().map(|rule| begin(&rule.body, &known, &mut spins)),
        );
        if next == known {
            return spins
                || known.iter().enumerate().any(|(rule, (_, first))| first.contains(&rule));
        }
        known = next;
    }
}
