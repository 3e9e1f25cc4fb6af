//! `uniqueItems` loses no valid array, lets no repeat through, and has no dead end.

use std::collections::BTreeSet;

use fastrand::Rng;
use grammar_convert::{Dialect, Reader, Whitespace};
use grammar_match::{Compiler, Grammar, Limits, Matcher, Recognizer};
use serde_json::{Value, json};

use crate::budget::check_closes;
use crate::vocabularies::{self, EOS, acceptable, allowed, encode};

fn unique(items: Value, more: Value) -> Value {
    let mut schema = json!({"type": "array", "items": items, "uniqueItems": true});
    schema.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    schema
}

/// Every array of up to `most` of the items.
fn arrays(items: &[String], most: usize) -> Vec<String> {
    let (mut lists, mut done) = (vec![Vec::new()], 0);
    while let Some(list) = lists.get(done).filter(|list| list.len() < most).cloned() {
        lists.extend(items.iter().map(|item| [&list[..], &[item.as_str()]].concat()));
        done += 1;
    }
    lists.iter().map(|list| format!("[{}]", list.join(","))).collect()
}

/// Schemas with finitely many compact documents, each with a list that holds them all.
fn finite_cases() -> Vec<(Value, Vec<String>)> {
    let texts = |texts: &[&str]| Vec::from_iter(texts.iter().map(|&text| text.to_owned()));
    let digit = json!({"enum": [1, 2]});
    let pair = json!({"type": "object", "properties": {"a": digit, "b": {"const": 1}}, "required": ["a"], "additionalProperties": false});
    let pairs = texts(&[
        r#"{"a":1}"#,
        r#"{"a":2}"#,
        r#"{"a":1,"b":1}"#,
        r#"{"b":1,"a":1}"#,
        r#"{"a":2,"b":1}"#,
        r#"{"b":1,"a":2}"#,
    ]);
    let word = json!({"type": "string", "pattern": "^[ab]{0,2}$"});
    let words = texts(&[r#""""#, r#""a""#, r#""b""#, r#""aa""#, r#""ab""#, r#""ba""#, r#""bb""#]);
    let number = json!({"type": "integer", "minimum": 0, "maximum": 21});
    let numbers = Vec::from_iter((0..22).map(|number| number.to_string()));
    let boxed = json!({"type": "array", "items": digit, "maxItems": 1});
    let boxes = arrays(&texts(&["1", "2"]), 1);
    let set = unique(json!({"enum": [[], [1]]}), json!({}));
    let sets = arrays(&texts(&["[]", "[1]"]), 2);
    let either = json!({"anyOf": [unique(boxed.clone(), json!({})), {"type": "array", "items": boxed, "maxItems": 2}]});
    vec![
        (unique(pair.clone(), json!({})), arrays(&pairs, 5)),
        (unique(pair.clone(), json!({"minItems": 4})), arrays(&pairs, 5)),
        (
            unique(
                pair.clone(),
                json!({"contains": {"required": ["b"]}, "minContains": 2, "maxItems": 3}),
            ),
            arrays(&pairs, 3),
        ),
        (
            unique(pair, json!({"contains": {"required": ["b"]}, "maxContains": 1, "minItems": 3})),
            arrays(&pairs, 5),
        ),
        (unique(word.clone(), json!({"maxItems": 4, "minItems": 2})), arrays(&words, 4)),
        (
            unique(word.clone(), json!({"maxItems": 3, "contains": {"const": "a"}})),
            arrays(&words, 3),
        ),
        (
            unique(
                word,
                json!({"maxItems": 3, "prefixItems": [{"enum": ["a", "b"]}, {"const": "a"}]}),
            ),
            arrays(&words, 3),
        ),
        (unique(number, json!({"maxItems": 3})), arrays(&numbers, 3)),
        (unique(set, json!({"minItems": 2, "maxItems": 5})), arrays(&sets, 5)),
        (either, arrays(&boxes, 4)),
    ]
}

#[test]
fn masks_are_the_prefixes_of_what_a_validator_accepts() {
    let reader = Reader::for_validation()
        .whitespace(Whitespace::Compact)
        .plain_integers(true)
        .any_order(true);
    for (schema, candidates) in finite_cases() {
        let validator = jsonschema::validator_for(&schema).unwrap();
        let is_valid = |text: &&String| validator.is_valid(&serde_json::from_str(text).unwrap());
        let valid: BTreeSet<&str> =
            candidates.iter().filter(is_valid).map(|text| &**text).collect();
        // Pieces of the documents, some of which span several items.
        let rng = &mut Rng::with_seed(1);
        let mut pieces = BTreeSet::from_iter("[]{},:\"ab0123456789".bytes().map(|byte| vec![byte]));
        for _ in 0..400 {
            let text = rng.choice(&candidates).unwrap().as_bytes();
            let rest = &text[rng.usize(..text.len())..];
            pieces.insert(rest[..rng.usize(1..=rest.len().min(14))].to_vec());
        }
        let vocabulary = vocabularies::of(pieces);
        let grammar = reader.read(&schema.to_string()).unwrap();
        assert_eq!(grammar.warnings(), []);
        let recognizer = Recognizer::new(&grammar).unwrap();
        for text in candidates.iter().step_by(7) {
            assert_eq!(
                recognizer.mismatch(text).unwrap().is_none(),
                valid.contains(&**text),
                "{text}"
            );
        }
        for limits in [Limits::default(), Limits::default().table_bytes(2000)] {
            let compiled =
                Compiler::with_limits(vocabulary.clone(), limits).compile(&grammar).unwrap();
            let mut matcher = compiled.matcher();
            for _ in 0..250 {
                let text = vocabularies::text(&vocabulary, matcher.tokens());
                let goes_on = |token: &u32| {
                    let Some(bytes) = vocabulary.token_bytes((*token).into()) else {
                        return *token == EOS && valid.contains(&*text);
                    };
                    let longer = text.clone() + str::from_utf8(bytes).unwrap();
                    valid.range(&*longer..).next().is_some_and(|next| next.starts_with(&longer))
                };
                let expected = Vec::from_iter((0..vocabulary.size() as u32).filter(goes_on));
                assert_eq!(allowed(&mut matcher), expected, "{schema} after {text}");
                assert_eq!(
                    acceptable(&mut matcher, &vocabulary),
                    expected,
                    "{schema} after {text}"
                );
                assert_eq!(
                    allowed(&mut compiled.matcher_after(&text).unwrap()),
                    expected,
                    "{text}"
                );
                match rng.choice(expected).filter(|&token| token != EOS) {
                    Some(token) => matcher.accept(token).unwrap(),
                    None => matcher.rollback(rng.usize(1..=matcher.tokens().len())).unwrap(),
                }
            }
            (0..10).for_each(|seed| check_closes(&compiled, &vocabulary, seed));
        }
    }
}

#[test]
fn values_are_equal_however_they_are_spelt() {
    let grammar = Reader::for_validation().exact(true).read(r#"{"uniqueItems": true}"#).unwrap();
    let recognizer = Recognizer::new(&grammar).unwrap();
    let classes: &[&[&str]] = &[
        &["2", "2.0", "2.000", "2e0", "2.0E+00"],
        &["20", "2e1", "20.0"],
        &["0.02", "2e-2", "0.0200"],
        &["-2"],
        &["2.002"],
        &["0.3", "0.29999999999999999", "3.00000000000000001e-1"],
        &["0.30000000000000004"],
        &["2002"],
        &["1e+308"],
        &["5e-324"],
        &["0", "-0", "0.0", "-0.00"],
        &["9007199254740993"],
        &["9007199254740992"],
        &[r#""2""#, r#""\u0032""#],
        &[r#""é/🙂\n""#, r#""\u00E9\/\ud83d\ude42\u000a""#],
        &[r#""""#],
        &[r#""\u0000""#],
        &["true"],
        &["false"],
        &["null"],
        &["1"],
        &["[]", "[ ]"],
        &["{}", "{\n}"],
        &["[[]]"],
        &["[1,2]", "[ 1.0 , 2 ]"],
        &["[2,1]"],
        &["[1,1]"],
        &["[[1],2]"],
        &["[[1,2]]"],
        &[r#"{"a":1,"b":[2]}"#, r#"{"b": [2.0], "\u0061": 1}"#],
        &[r#"{"a":[2],"b":1}"#],
        &[r#"{"a":{"b":1}}"#],
        &[r#"{"b":{"a":1}}"#],
        &[r#"{"0":1}"#],
    ];
    let all = || {
        classes
            .iter()
            .enumerate()
            .flat_map(|(class, texts)| texts.iter().map(move |text| (class, text)))
    };
    for ((a_class, a), (b_class, b)) in all().flat_map(|a| all().map(move |b| (a, b))) {
        let mismatch = recognizer.mismatch(format!("[{a}, \"x\", {b}]")).unwrap();
        assert_eq!(mismatch.is_some(), a_class == b_class, "{a} and {b}");
        assert!(mismatch.is_none_or(|mismatch| mismatch.to_string().contains("uniqueItems")));
    }
}

#[test]
fn open_ended_items_close_in_time_and_validate() {
    let vocabulary = vocabularies::json();
    let compiler = Compiler::new(vocabulary.clone());
    let items = [
        json!({"type": "string"}),
        json!({"type": "string", "maxLength": 1}),
        json!({"type": "string", "format": "date"}),
        json!({"type": "integer"}),
        json!({"type": "integer", "multipleOf": 1000, "minimum": 0, "maximum": 90_000}),
        json!({"type": "number", "minimum": 0, "maximum": 1}),
        json!({"type": "object", "properties": {"a": {"type": "boolean"}}, "required": ["a"]}),
        unique(json!({"type": "string"}), json!({})),
        json!({}),
    ];
    for seed in 0..4 * items.len() {
        let more =
            [json!({}), json!({"minItems": 3}), json!({"minItems": 12}), json!({"contains": {}})];
        let list = unique(items[seed / 4].clone(), more[seed % 4].clone());
        let schema = json!({"type": "object", "properties": {"b": list}, "required": ["b"], "additionalProperties": false});
        let grammar =
            compiler.compile_text(&Reader::for_validation(), &schema.to_string()).unwrap();
        check_closes(&grammar, &vocabulary, seed as u64);
        let text = vocabularies::sample(
            grammar.matcher(),
            &vocabulary,
            &mut Rng::with_seed(seed as u64),
            250,
        );
        assert!(jsonschema::is_valid(&schema, &serde_json::from_str(&text).unwrap()), "{text}");
    }
}

#[test]
fn a_budget_closes_an_array_that_may_also_be_a_plain_one() {
    let vocabulary =
        vocabularies::of(["[", "]", ",", "1", "t", "r", "u", "e", "true"].map(Vec::from));
    let plain = json!({"type": "array", "items": {"const": true}, "minItems": 3});
    let schema = json!({"anyOf": [unique(json!({"type": "integer"}), json!({})), plain]});
    let compiler = Compiler::new(vocabulary.clone());
    let mut matcher =
        compiler.compile_text(&Reader::for_validation(), &schema.to_string()).unwrap().matcher();
    matcher.set_token_budget(7).unwrap();
    for token in encode(&vocabulary, "[true,true,true]") {
        assert!(allowed(&mut matcher).contains(&token.get()));
        matcher.accept(token).unwrap();
    }
    assert_eq!(allowed(&mut matcher), [EOS]);
}

#[test]
fn no_spelling_uses_up_the_value_that_contains_needs() {
    let vocabulary = vocabularies::json();
    let schema = unique(json!({"type": "number"}), json!({"contains": {"const": 0}})).to_string();
    for reader in [Reader::for_validation(), Reader::new().plain_integers(true)] {
        let grammar = reader.read(&schema).unwrap();
        let compiled = Compiler::new(vocabulary.clone()).compile(&grammar).unwrap();
        let recognizer = Recognizer::new(&grammar).unwrap();
        assert_eq!(recognizer.mismatch("[0.5, 0, 1]").unwrap(), None);
        for zero in ["0", "-0", "0.0", "-0.00", "0e0"] {
            let can_go_on = compiled.matcher_after(format!("[{zero},")).is_ok();
            let can_close = recognizer.mismatch(format!("[{zero},1]")).unwrap().is_none();
            assert_eq!(can_go_on, can_close, "{zero}");
        }
        (0..20).for_each(|seed| check_closes(&compiled, &vocabulary, seed));
    }
}

#[test]
fn a_model_can_write_what_it_meant_to() {
    let Some(vocabulary) = vocabularies::real() else { return };
    let compiler = Compiler::new(vocabulary.clone());
    for (items, new, repeat) in [
        (json!({"type": "integer"}), "[1969, 1989, 2001, 19, 196, 19690", ", 1989]"),
        (json!({"type": "string"}), r#"["apple", "apricot", "app", "apples""#, r#", "app""#),
        (
            json!({"type": "string", "format": "date"}),
            r#"["2020-01-01", "2020-01-02""#,
            r#", "2020-01-01"#,
        ),
    ] {
        let schema = unique(items, json!({})).to_string();
        let mut matcher =
            compiler.compile_text(&Reader::for_validation(), &schema).unwrap().matcher();
        let tokens = encode(&vocabulary, &format!("{new}{repeat}"));
        assert_eq!(matcher.count_valid(&tokens), Ok(tokens.len() - 1));
        for (index, &token) in tokens.iter().enumerate() {
            let mask = allowed(&mut matcher);
            assert_eq!(mask.contains(&token.get()), index + 1 < tokens.len());
            assert!(index + 3 < tokens.len() || mask == acceptable(&mut matcher, &vocabulary));
            assert_eq!(matcher.accept(token).is_ok(), index + 1 < tokens.len());
        }
    }
}

#[test]
fn what_cannot_be_done_is_refused_by_name() {
    let compile = |schema: Value| {
        Compiler::new(vocabularies::json())
            .compile_text(&Reader::for_validation(), &schema.to_string())
    };
    let too_few = compile(unique(json!({"enum": [[1], [2]]}), json!({"minItems": 3})));
    assert!(too_few.unwrap_err().to_string().contains("`uniqueItems` at #/uniqueItems"));

    let inner = unique(json!({"type": "string"}), json!({"minItems": 2}));
    let printed = Grammar::from_json_schema(&inner.to_string()).unwrap().print(Dialect::Gbnf);
    assert_eq!(printed.unwrap_err().pointer(), Some("#/uniqueItems"));
}

#[test]
fn nested_forced_items_close_within_a_budget() {
    let (vocabulary, forced) = (vocabularies::json(), json!({"minItems": 2}));
    let schema = unique(unique(json!({"type": "string"}), forced.clone()), forced);
    let validator = jsonschema::validator_for(&schema).unwrap();
    let compiler = Compiler::new(vocabulary.clone());
    let grammar = compiler.compile_text(&Reader::new(), &schema.to_string()).unwrap();
    for seed in 0..30 {
        let (mut matcher, rng) = (grammar.matcher(), &mut Rng::with_seed(seed));
        matcher.set_token_budget(99).unwrap();
        while !matcher.is_finished() {
            let token = vocabularies::pick(&mut matcher, rng);
            matcher.accept(token).unwrap();
        }
        let text = vocabularies::text(&vocabulary, matcher.tokens());
        assert!(matcher.tokens().len() <= 100, "{text}");
        assert!(validator.is_valid(&serde_json::from_str(&text).unwrap()), "{text}");
    }
}

#[test]
fn a_long_history_rolls_back_and_forks() {
    let vocabulary = vocabularies::json();
    let schema = unique(json!({"type": "integer"}), json!({})).to_string();
    let grammar = Compiler::new(vocabulary.clone()).compile_text(&Reader::new(), &schema).unwrap();
    let (mut matcher, mut ends) = (grammar.matcher_after("[").unwrap(), Vec::new());
    let item = |number: u32| vocabularies::encode(&vocabulary, &format!("{number},"));
    for number in 0..600 {
        item(number).into_iter().for_each(|token| matcher.accept(token).unwrap());
        ends.push(matcher.tokens().len());
    }
    let is_new = |matcher: &mut Matcher, number| {
        matcher.count_valid(&item(number)) == Ok(item(number).len())
    };
    for kept in [590, 300, 5] {
        let mut fork = matcher.clone();
        fork.rollback(ends[599] - ends[kept]).unwrap();
        let numbers = [0, kept as u32, kept as u32 + 1, 599];
        assert_eq!(numbers.map(|number| is_new(&mut fork, number)), [false, false, true, true]);
        assert_eq!(numbers.map(|number| is_new(&mut matcher, number)), [false; 4]);
    }
}
