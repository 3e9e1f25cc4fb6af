//! With a token budget, output always closes.

use fastrand::Rng;
use grammar_convert::Reader;
use grammar_match::{CompiledGrammar, Compiler, Error, Grammar, Vocabulary};
use serde_json::json;

use crate::vocabularies::{self, EOS, acceptable, allowed, compilers};
use crate::{random_grammar, random_schema};

/// Takes random tokens, EOS last of all, under a budget a little above the least.
pub fn check_closes(grammar: &CompiledGrammar, vocabulary: &Vocabulary, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let (mut matcher, mut free) = (grammar.matcher(), grammar.matcher());
    let mut budget = match matcher.set_token_budget(0) {
        Ok(()) => 0,
        Err(Error::BudgetTooSmall { needed, .. }) => needed,
        Err(error) => panic!("seed {seed}: {error}"),
    };
    budget += rng.usize(..12);
    matcher.set_token_budget(budget).unwrap();
    let mut was_narrowed = false;
    for _ in 0..=budget {
        let mask = allowed(&mut matcher);
        assert_eq!(mask, acceptable(&mut matcher, vocabulary), "seed {seed}");
        let unlimited = allowed(&mut free);
        assert!(mask.iter().all(|token| unlimited.contains(token)), "seed {seed}");
        was_narrowed |= mask != unlimited;
        assert!(was_narrowed || !matcher.was_cut_short(), "seed {seed}");
        let forced = free.forced_bytes().unwrap();
        let loses_text = unlimited.iter().filter(|token| !mask.contains(token)).any(|&token| {
            vocabulary.token_bytes(token.into()).is_some_and(|text| !forced.starts_with(text))
        });
        let mut ample = free.clone();
        ample.set_token_budget(100_000).unwrap();
        assert_eq!(allowed(&mut ample), unlimited, "seed {seed}");
        let token = rng
            .choice(mask.into_iter().filter(|&token| token != EOS).collect::<Vec<_>>())
            .unwrap_or(EOS);
        matcher.accept(token).and_then(|()| free.accept(token)).unwrap();
        assert!(matcher.was_cut_short() || !loses_text, "seed {seed}");
    }
    assert!(matcher.is_finished(), "seed {seed}");
}

#[test]
fn random_grammars_and_schemas_close_in_time() {
    let vocabulary = vocabularies::json();
    let compilers = compilers(&vocabulary);
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let grammar = match seed % 2 {
            0 => Ok(random_grammar::grammar(rng)),
            _ => {
                Reader::new().any_order(rng.bool()).read(&random_schema::schema(rng, 2).to_string())
            }
        };
        if let Ok(Ok(grammar)) =
            grammar.map(|grammar| compilers[seed as usize / 2 % 2].compile(&grammar))
        {
            check_closes(&grammar, &vocabulary, seed);
        }
    }
}

#[test]
fn the_budget_is_counted_in_tokens() {
    let vocabulary = vocabularies::json();
    let compile = |regex| {
        Compiler::new(vocabulary.clone())
            .compile(&Grammar::from_regex(regex).unwrap())
            .unwrap()
            .matcher()
    };
    let mut matcher = compile("truefalse(null)*");
    assert!(matches!(
        matcher.set_token_budget(1),
        Err(Error::BudgetTooSmall { budget: 1, needed: 2, .. })
    ));
    matcher.set_token_budget(2).unwrap();
    assert_eq!(allowed(&mut matcher), [vocabulary.token_ids("true")[0].get()]);
    matcher.set_token_budget(5).unwrap();
    assert_eq!(allowed(&mut matcher).len(), 2);
    assert!(matches!(
        compile("a{1000000000}").set_token_budget(100),
        Err(Error::BudgetTooSmall { .. })
    ));
}

#[test]
fn a_matcher_says_whether_its_budget_cut_the_text_short() {
    let vocabulary = vocabularies::json();
    let after = |regex, budget, tokens: &[&str]| {
        let grammar = Grammar::from_regex(regex).unwrap();
        let mut matcher = Compiler::new(vocabulary.clone()).compile(&grammar).unwrap().matcher();
        matcher.set_token_budget(budget).unwrap();
        tokens.iter().for_each(|text| matcher.accept(vocabulary.token_ids(text)[0]).unwrap());
        matcher
    };
    for (regex, budget, tokens, is_cut) in [
        ("[0-9]+", 2, &["1", "2"][..], true),
        ("[0-9]+", 3, &["1", "2"], false),
        ("[0-9]{2}", 2, &["1", "2"], false),
        ("[0-9]*", 0, &[], true),
        ("1+x", 2, &["1", "x"], true),
        ("1+x", 3, &["1", "x"], false),
        ("truefalse", 2, &["true", "false"], false),
    ] {
        let mut matcher = after(regex, budget, tokens);
        assert_eq!(matcher.was_cut_short(), is_cut, "{regex} in {budget}");
        matcher.accept(EOS).unwrap();
        assert_eq!(matcher.clone().was_cut_short(), is_cut, "{regex} in {budget}");
        matcher.rollback(1).unwrap();
        assert_eq!(matcher.was_cut_short(), is_cut, "{regex} in {budget}");
        matcher.reset().unwrap();
        assert_eq!(matcher.was_cut_short(), budget == 0, "{regex} in {budget}");
    }
    let mut extended = after("[0-9]+", 1, &["1"]);
    extended.set_token_budget(5).unwrap();
    assert!(!extended.was_cut_short());
}

#[test]
fn strings_with_patterns_and_lengths_close_in_time() {
    let vocabulary = vocabularies::json();
    let compiler = Compiler::new(vocabulary.clone());
    let patterns = ["^(abc)*$", "^(a|bcccccccc)+$", "^(?!.*ab).*éé$", r#"^(?=.*")(?=.*\n)"#];
    for seed in 0..160 {
        let rng = &mut Rng::with_seed(seed);
        let mut schema = json!({"type": "string", "pattern": patterns[seed as usize % 4]});
        for (keyword, count) in [("minLength", rng.u8(..9)), ("maxLength", rng.u8(9..200))] {
            if rng.bool() {
                schema[keyword] = count.into();
            }
        }
        let grammar = compiler.compile(&Grammar::from_json_schema(&schema.to_string()).unwrap());
        let mut matcher = grammar.unwrap().matcher();
        // Every budget on the way down meets the point at which masks stop being ample.
        for _ in 0..6 {
            for budget in (0..90).step_by(7) {
                let mut limited = matcher.clone();
                if limited.set_token_budget(budget).is_ok() {
                    let mask = allowed(&mut limited);
                    assert_eq!(mask, acceptable(&mut limited, &vocabulary), "seed {seed}");
                }
            }
            let token = rng.choice(allowed(&mut matcher)).unwrap();
            matcher.accept(token).unwrap();
        }
    }
}

#[test]
fn long_lists_in_any_order_close_in_time() {
    let vocabulary = vocabularies::json();
    let compiler = Compiler::new(vocabulary.clone());
    let names: Vec<String> = (0..1000).map(|number| format!("name {}", number * 7)).collect();
    let keys = |count: usize| {
        let properties =
            names[..count].iter().map(|name| (name.clone(), json!({"type": "string"})));
        serde_json::Map::from_iter(properties)
    };
    let cases = [
        (
            json!({"type": "array", "items": {"enum": names}, "uniqueItems": true, "minItems": 50}),
            true,
        ),
        (json!({"type": "object", "properties": keys(300), "required": names[..40]}), true),
        (
            json!({"type": "object", "properties": keys(30), "minProperties": 9, "additionalProperties": false}),
            false,
        ),
    ];
    for (seed, (schema, any_order)) in (0..).zip(cases) {
        let grammar =
            compiler.compile_text(&Reader::new().any_order(any_order), &schema.to_string());
        let (mut matcher, rng) = (grammar.unwrap().matcher(), &mut Rng::with_seed(seed));
        let Err(Error::BudgetTooSmall { needed, .. }) = matcher.set_token_budget(0) else {
            panic!()
        };
        matcher.set_token_budget(needed + 10).unwrap();
        while !matcher.is_finished() {
            let token = vocabularies::pick(&mut matcher, rng);
            matcher.accept(token).unwrap();
        }
        assert!(matcher.tokens().len() <= needed + 11);
        let text = vocabularies::text(&vocabulary, &matcher.tokens()[..matcher.tokens().len() - 1]);
        assert!(jsonschema::is_valid(&schema, &serde_json::from_str(&text).unwrap()), "{text}");
    }
}

#[test]
fn stop_tokens_and_named_tokens_with_a_text_leave_no_dead_end() {
    let vocabulary = vocabularies::json();
    let abc = vocabulary.token_ids("abc")[0].get();
    for (source, stops) in [
        (r#"start: "xabcx""#.to_owned(), vec![abc]),
        (format!(r#"start: <[{abc}]> "XXXXXXXX" | "abcqzjv""#), vec![EOS]),
        (format!(r#"start: "a" <[{EOS}]>?"#), vec![vocabularies::CLOSE]),
    ] {
        let grammar =
            Compiler::new(vocabulary.clone()).compile(&Grammar::from_lark(&source).unwrap());
        let (grammar, mut closed) = (grammar.unwrap(), 0);
        for seed in 0..90 {
            let (mut matcher, budget) = (grammar.matcher(), seed as usize % 9);
            let results = match seed % 2 {
                0 => [matcher.set_stop_tokens(&stops), matcher.set_token_budget(budget)],
                _ => [matcher.set_token_budget(budget), matcher.set_stop_tokens(&stops)],
            };
            if results.iter().any(Result::is_err) {
                continue;
            }
            let rng = &mut Rng::with_seed(seed);
            for _ in 0..=budget {
                let mask = allowed(&mut matcher);
                assert_eq!(mask, acceptable(&mut matcher, &vocabulary), "{source}");
                matcher.accept(rng.choice(mask).unwrap()).unwrap();
            }
            assert!(matcher.is_finished(), "{source}");
            closed += 1;
        }
        assert!(closed > 10);
    }
}
