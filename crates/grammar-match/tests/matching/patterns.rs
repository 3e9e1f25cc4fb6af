//! JSON Schema's `pattern`, by example and against a backtracking engine.

use fastrand::Rng;
use grammar_convert::Reader;
use grammar_match::{Error, Grammar, Recognizer};
use serde_json::json;

use crate::schemas::check;

#[test]
fn patterns_have_their_ecma_meaning() {
    let cases: [(&str, &[&str], &[&str]); 22] = [
        ("b+", &["abc", r"\u0062"], &["a"]),
        (r"^\d\w$", &["1_"], &["१a", "1é", r"1a\n"]),
        ("^a|b$", &["ax", "xb"], &["xa", "bx"]),
        ("(^|/)a($|/)", &["a", "x/a/y"], &["xa", "ax"]),
        (r"^(?=.*\d)(?!.*x).{2,3}$", &["a1", "🙂1é"], &["ab", "x1", "1", "abc1"]),
        (r"\bcat\b", &["a cat.", "cat"], &["cats", "_cat"]),
        (r"(?<!a)b", &["b", "abb"], &["ab"]),
        (r"^(\d(,|$))+", &["1,2", "1,x"], &["12", ",1"]),
        (r"^[\w-.]{a}[^]\p{Lu}$", &[r"-{a}\nÉ"], &["/{a}xÉ", "-{a}xé"]),
        (r"^\uD83D\uDE42$", &["🙂", r"\ud83d\ude42"], &[r"\ud83d"]),
        (r"^((?!-)[a-z-]{1,63}(?<!-)\.)+[a-z]{2,6}$", &["a-b.c.org"], &["a.-b.org", "a-.org"]),
        (r"^((?!\.\.).)*\.json$", &["a.b.json", ".json"], &["a..b.json", "a..json"]),
        ("(?i)^[^a-c]é$", &["dÉ", "Dé"], &["Bé", "de"]),
        ("^a(?i:b(?-i:c))d$", &["aBcd"], &["Abcd", "abCd", "abcD"]),
        (r"(?i)^\W$", &["-"], &["k", "S"]),
        ("^(?is)a.$", &[r"A\n"], &["A"]),
        (r"^[a-z\d](?:[a-z\d]|-(?=[a-z\d])){0,38}$", &["a-b-1"], &["a--b", "a-", "-a"]),
        ("^([a-z]|-(?!-))+$", &["-a-"], &["a--", ""]),
        (r"^.*(?<!\.js)$", &["a.json", "js"], &["a.js"]),
        ("^a{,2}$", &["", "aa"], &["aaa", "a{,2}"]),
        ("^[^]]+$", &["abc"], &["a]"]),
        (r"^[^]\][a]$", &["x]a"], &["x"]),
    ];
    for (pattern, accept, reject) in cases {
        let [accept, reject] = [accept, reject]
            .map(|texts| texts.iter().map(|text| format!("\"{text}\"")).collect::<Vec<_>>());
        let [accept, reject] =
            [&accept, &reject].map(|texts| texts.iter().map(String::as_str).collect::<Vec<_>>());
        check(Reader::for_validation(), &json!({"pattern": pattern}).to_string(), &accept, &reject);
    }
}

#[test]
fn what_engines_disagree_on_gets_a_warning() {
    for (pattern, warnings) in [("a{,2}", 1), ("[]a]", 1), ("[[:alpha:]]", 1), ("[^]a{,}[[:]", 0)] {
        let grammar = Grammar::from_json_schema(&json!({"pattern": pattern}).to_string()).unwrap();
        assert_eq!(grammar.warnings().len(), warnings, "{pattern}");
    }
}

fn piece(rng: &mut Rng, depth: u32) -> String {
    let pick = |rng: &mut Rng, all: &[&str]| all[rng.usize(..all.len())].to_owned();
    let repeat = |rng: &mut Rng| pick(rng, &["*", "+", "?", "{2,}", "{1,5}"]);
    match rng.u8(..if depth == 0 { 6 } else { 10 }) {
        0..3 => pick(rng, &["a", "b", "-", ".", "[ab]", "ab"]),
        3 => pick(rng, &["a", "[a-]", "."]) + &repeat(rng),
        4 | 5 => pick(
            rng,
            &["(?!a)", "(?!ab)", "(?=.b)", "(?!-$)", "(?<!-)", "(?<=a)", "(?<!ab)", r"\b"],
        ),
        6 => format!("(?:{}|{})", piece(rng, depth - 1), piece(rng, depth - 1)),
        7 => format!("(?:[ab]|-{}){}", piece(rng, 0), repeat(rng)),
        _ => {
            let round = [piece(rng, depth - 1), pick(rng, &[".", "[ab]", "a.", "b+"])].concat();
            let tail = if rng.u8(..3) == 0 { piece(rng, 0) } else { String::new() };
            format!("(?:{round}{tail}){}", repeat(rng))
        }
    }
}

#[test]
fn random_assertions_agree_with_the_validator() {
    let mut texts = vec![String::new()];
    for index in 0..121 {
        texts.extend(["a", "b", "-"].map(|last| texts[index].clone() + last));
    }
    let mut enforced = 0;
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let middle: String = (0..rng.usize(1..4)).map(|_| piece(rng, 2)).collect();
        let [start, end] = ["^", "$"].map(|anchor| if rng.u8(..4) > 0 { anchor } else { "" });
        let schema = json!({"type": "string", "pattern": format!("{start}{middle}{end}")});
        let Ok(grammar) = Grammar::from_json_schema(&schema.to_string()) else { continue };
        let (validator, recognizer) =
            (jsonschema::validator_for(&schema).unwrap(), Recognizer::new(&grammar));
        assert!(matches!(recognizer, Ok(_) | Err(Error::NoSentence)), "{schema}");
        for text in texts.iter().map(|text| json!(text)) {
            let is_accepted = recognizer
                .as_ref()
                .is_ok_and(|recognizer| recognizer.mismatch(text.to_string()).unwrap().is_none());
            assert_eq!(is_accepted, validator.is_valid(&text), "{schema} on {text}");
        }
        enforced += 1;
    }
    assert!(enforced > 400, "{enforced}");
}
