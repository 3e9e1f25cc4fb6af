//! The shortcuts for JSON strings change no mask: slices, counted lengths and dropped exclusions.

use fastrand::Rng;
use grammar_convert::Reader;
use grammar_match::Vocabulary;
use serde_json::{Value, json};

use crate::vocabularies::{self, acceptable, allowed, compilers};

/// Every byte, and runs of pieces of strings: short and long, whole and cut inside a character.
fn vocabulary(rng: &mut Rng) -> Vocabulary {
    let pieces = [
        "a", "a", "b", "B", "1", "-", " ", "é", "\"", "\",", "\":", "\\", "\\n", "\\u0061", "\\u00",
    ];
    let token = |number: usize| {
        let kinds = &pieces[..rng.usize(2..=pieces.len())];
        let count = rng.usize(2..if number.is_multiple_of(8) { 24 } else { 5 });
        let mut bytes: Vec<u8> =
            (0..count).flat_map(|_| kinds[rng.usize(..kinds.len())].bytes()).collect();
        bytes.truncate(bytes.len() - usize::from(rng.u8(..6) == 0));
        bytes
    };
    vocabularies::of((0..=255).map(|byte| vec![byte]).chain((0..900).map(token)))
}

fn string(rng: &mut Rng) -> Value {
    let patterns = [
        "^[ab]*$",
        "^(ab)+$",
        "^a{3}[^b]*b$",
        r"^(\S+\s+){0,2}\S+$",
        "^[a-zA-Z ]*(éé|1)$",
        "ab",
        "[ab]{3}",
        "-$",
        "^a|B",
        "^(?!a).*$",
    ];
    let mut schema = json!({"type": "string"});
    if rng.u8(..4) > 0 {
        schema["pattern"] = patterns[rng.usize(..patterns.len())].into();
    }
    if rng.u8(..3) == 0 {
        schema["minLength"] = rng.u8(..6).into();
    }
    if rng.u8(..3) > 0 {
        schema["maxLength"] =
            [rng.u8(6..12), rng.u8(12..30), rng.u8(30..120)][rng.usize(..3)].into();
    }
    if rng.u8(..4) == 0 {
        let excluded = &["", "a", "aa", "ab", "a\n", "aaab"][rng.usize(..3)..];
        schema["not"] = json!({"enum": excluded});
    }
    schema
}

#[test]
fn masks_hold_the_tokens_that_are_accepted() {
    let vocabulary = vocabulary(&mut Rng::with_seed(0));
    let (compilers, mut masks) = (compilers(&vocabulary), 0);
    for seed in 0..160 {
        let rng = &mut Rng::with_seed(seed);
        let (schema, start) = match seed % 4 {
            0 => (
                json!({"properties": {"a": {}, "ab": {}, "-": {}}, "propertyNames": string(rng)}),
                "{",
            ),
            _ => (json!({"items": string(rng)}), "["),
        };
        let grammar = compilers[rng.usize(..2)].compile_text(&Reader::new(), &schema.to_string());
        let mut matcher = grammar.unwrap().matcher_after(start).unwrap();
        if rng.u8(..4) == 0 {
            matcher.set_token_budget(rng.usize(4..30)).unwrap();
        }
        for _ in 0..8 {
            let mask = allowed(&mut matcher);
            assert!(mask == acceptable(&mut matcher, &vocabulary), "seed {seed}: {schema}");
            masks += 1;
            let in_strings = |token: &u32| {
                vocabulary.token_bytes((*token).into()).is_some_and(|bytes| {
                    !bytes.trim_ascii().is_empty() && bytes != b"]" && bytes != b"}"
                })
            };
            let Some(token) = rng.choice(mask.into_iter().filter(in_strings).collect::<Vec<_>>())
            else {
                break;
            };
            matcher.accept(token).unwrap();
        }
    }
    assert!(masks > 800);
}
