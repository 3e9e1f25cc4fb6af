//! No key repeats and no unique item does, in any style, and that leads to no dead end.

use fastrand::Rng;
use grammar_convert::{Reader, Syntax, Whitespace};
use grammar_match::{Compiler, Recognizer, Vocabulary};
use serde_json::{Value, json};

use crate::budget::check_closes;
use crate::schemas::check;
use crate::styles::{STYLES, write};
use crate::vocabularies::{self, EOS, acceptable, allowed};

#[test]
fn keys_are_compared_by_value_within_their_own_object() {
    let accept = [r#"{"a": {"a": {"a": 1}, "b": "\"a\": {"}, "b": [{"a": 1}, {"a": 1}], "": 1}"#];
    let reject = [
        r#"{"a": {"b": 1}, "\u0061": 1}"#,
        r#"[{"a": {"b": {}, "c": 1, "b": 1}}]"#,
        r#"{"": 1, "": 1}"#,
    ];
    for reader in [Reader::for_generation(), Reader::for_validation()] {
        check(reader, "true", &accept, &reject);
    }
    let either = r#"{"anyOf": [{"properties": {"a": {}}, "required": ["b"]}, {"type": "object"}]}"#;
    check(Reader::new(), either, &[r#"{"a": 1, "b": 1}"#], &[r#"{"a": 1, "b": 1, "a": 1}"#]);
    let witness = r#"{"type": "object", "not": {"additionalProperties": {"type": "integer"}}}"#;
    check(
        Reader::new().exact(true),
        witness,
        &[r#"{"a": "x", "b": 1}"#],
        &[r#"{"a": "x", "a": 1}"#],
    );
}

#[test]
fn depth_costs_no_more_memory_than_length() {
    let compiled =
        Compiler::new(vocabularies::json()).compile_text(&Reader::new(), "true").unwrap();
    let deep = r#"{"a":1,"b":"#.repeat(20_000) + "0" + &"}".repeat(19_999);
    assert!(compiled.matcher_after(deep.clone() + r#","c""#).is_ok());
    assert!(compiled.matcher_after(deep + r#","a""#).is_err());
}

fn reader(style: &str) -> Reader {
    Reader::new().syntax(Syntax::JsonSchema).style(style.parse().unwrap())
}

fn list_of(items: &Value) -> Value {
    json!({"properties": {"p": {"type": "array", "items": items, "uniqueItems": true}}, "required": ["p"]})
}

#[test]
fn every_style_compares_keys_and_items() {
    for style in STYLES {
        let accepts = |schema: &Value, text: &str| {
            let grammar = reader(style).read(&schema.to_string()).unwrap();
            Recognizer::new(&grammar).unwrap().mismatch(text).unwrap().is_none()
        };
        let point = json!({"properties": {"x": {"type": "integer"}, "y": {"type": "array", "items": {"type": "integer"}}}});
        for (items, a, b) in [
            (json!({"type": "string"}), json!("bar"), json!("ber")),
            (json!({"type": "number"}), json!(1969), json!(196.9)),
            (point, json!({"x": 1, "y": [1, 1]}), json!({"x": 1, "y": [1]})),
        ] {
            assert!(accepts(&list_of(&items), &write(style, &json!({"p": [a, b]}))), "{style} {a}");
            assert!(
                !accepts(&list_of(&items), &write(style, &json!({"p": [a, b, a]}))),
                "{style} {a}"
            );
        }
        if style != "minimax_m3_xml" {
            let (text, map) = (
                write(style, &json!({"bar": {"bar": 1}, "ber": 1, "twice": 1})),
                json!({"minProperties": 3, "additionalProperties": true}),
            );
            assert!(accepts(&map, &text), "{style}");
            assert!(!accepts(&map, &text.replace("twice", "bar")), "{style}");
        }
    }
}

/// Random walks over a vocabulary with few letters, so that they keep coming to repeats.
fn check_walks(reader: &Reader, schema: &Value, example: &str, judge: impl Fn(&str)) {
    let rng = &mut Rng::with_seed(0);
    let mut pieces = std::collections::BTreeSet::from_iter((0..=255).map(|byte| vec![byte]));
    for _ in 0..200 {
        let rest = &example.as_bytes()[rng.usize(..example.len())..];
        pieces.insert(rest[..rng.usize(1..=rest.len().min(40))].to_vec());
    }
    let markers =
        ["<eos>", "<arg_key>", "</arg_key>", "</arg_value>", "<|\"|>", "<|open|>", "<|sep|>"];
    let builder = (0u32..)
        .zip(markers)
        .fold(Vocabulary::builder(), |all, (id, name)| all.special_token(name, id));
    let vocabulary =
        builder.tokens(pieces.into_iter().zip(markers.len() as u32..)).eos([EOS]).build().unwrap();
    let spelling = |token: u32| {
        vocabulary.token_bytes(token.into()).unwrap_or_else(|| markers[token as usize].as_bytes())
    };
    let grammar =
        Compiler::new(vocabulary.clone()).compile_text(reader, &schema.to_string()).unwrap();
    for seed in 0..6 {
        check_closes(&grammar, &vocabulary, seed);
        let (mut matcher, mut text) = (grammar.matcher(), Vec::new());
        if seed % 2 == 0 {
            matcher.set_token_budget(example.len().max(130) + 500 * (seed as usize % 4)).unwrap();
        }
        for _ in 0..60 {
            let mask = allowed(&mut matcher);
            assert_eq!(
                mask,
                acceptable(&mut matcher, &vocabulary),
                "{schema} after {}",
                String::from_utf8_lossy(&text)
            );
            // The longer the text and token go on as the example does somewhere, the likelier.
            let score = |&token: &u32| {
                let longer = [&text[text.len().saturating_sub(3)..], spelling(token)].concat();
                (
                    token != EOS,
                    example.as_bytes().windows(longer.len()).any(|part| part == longer),
                    rng.u32(..),
                )
            };
            let token = mask.into_iter().max_by_key(score).unwrap();
            matcher.accept(token).unwrap();
            if token == EOS {
                judge(str::from_utf8(&text).unwrap());
                break;
            }
            text.extend(spelling(token));
        }
    }
}

#[test]
fn masks_agree_with_accepting_and_are_never_empty() {
    let digit = json!({"const": 1});
    let example = r#"{"a":1,"b":1,"":1,"ab":1,"a":1,"":1,"ba":{"a":1,"a":1},"ab":1,"b":1}"#;
    for schema in [
        json!({"type": "object"}),
        json!({"properties": {"b": digit}, "required": ["b"], "additionalProperties": digit}),
        json!({"additionalProperties": digit, "minProperties": 4}),
        json!({"additionalProperties": digit, "propertyNames": {"maxLength": 1}}),
        json!({"additionalProperties": digit, "propertyNames": {"pattern": "^(a|b[a-z]{0,2})$"}, "minProperties": 2}),
        json!({"additionalProperties": digit, "propertyNames": {"pattern": "^[ab]{1,2}$"}, "minProperties": 6}),
        json!({"type": "object", "not": {"additionalProperties": digit}}),
    ] {
        check_walks(&Reader::new().whitespace(Whitespace::Compact), &schema, example, |text| {
            let value: Value = serde_json::from_str(text).unwrap();
            assert!(jsonschema::is_valid(&schema, &value), "{schema}: {text}");
        });
    }
    let numbers = json!({"items": {"type": "number"}, "uniqueItems": true});
    let example = "[0.3,0.29999999999999999,0.30000000000000004,0.30000000000000001,1,0.99999999999999999,0.3]";
    check_walks(&Reader::new(), &numbers, example, |text| {
        let mut all: Vec<f64> = text
            .trim()
            .trim_matches(['[', ']'])
            .split_terminator(',')
            .map(|one| one.trim().parse().unwrap())
            .collect();
        all.sort_by(f64::total_cmp);
        assert!(all.is_sorted_by(|a, b| a < b), "{text}");
    });
}

#[test]
fn so_do_they_in_every_style() {
    for style in STYLES {
        let strings = list_of(&json!({"type": "string", "pattern": "^[ab]{1,5}$"}));
        check_walks(
            &reader(style),
            &strings,
            &write(style, &json!({"p": ["a", "ab", "a", "b", "ab"]})),
            |_| {},
        );
        let text =
            write(style, &json!({"a": 1, "ab": 1, "b": 1, "c": 1, "d": 1})).replace("c:", "a:");
        let twice = text.repeat(if style == "gemma" { 1 } else { 2 });
        for names in [json!(true), json!({"maxLength": 2})] {
            let map = json!({"additionalProperties": {"const": 1}, "propertyNames": names});
            check_walks(&reader(style), &map, &twice, |_| {});
        }
    }
}
