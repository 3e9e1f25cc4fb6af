//! What an operator sees: a compiler's figures, and where a mask overrode the model.

use grammar_convert::Reader;
use grammar_match::{Compiler, Grammar, Limits, Matcher, Vocabulary};

use crate::vocabularies::{self, EOS, OPEN, encode};

#[test]
fn a_compiler_counts_what_it_and_its_matchers_do() {
    let compiler =
        Compiler::with_limits(vocabularies::small(), Limits::default().step_work(20_000));
    let compile = |text| compiler.compile_text(&Reader::new(), text);
    for _ in 0..2 {
        compile(r#"{"type": "integer", "maximun": 120}"#).unwrap();
    }
    compile(r#"{"type": "integer", "minimum": 2, "maximum": 1}"#).unwrap_err();
    compile(r#"{"type": "string", "pattern": "(a)\\1"}"#).unwrap_err();
    let mut matcher = compile("root ::= root root | \"a\"").unwrap().matcher();
    let a = encode(compiler.vocabulary(), "a")[0];
    matcher.mask().unwrap();
    matcher.draft_mask_views(&[a, a]).unwrap();
    matcher.accept(EOS).unwrap_err();
    matcher.count_valid(&[a; 600]).unwrap_err();
    compile("root ::= \"z\"").unwrap().matcher().mask().unwrap_err();

    let stats = compiler.stats();
    assert_eq!(
        (stats.compiles, stats.cache_hits, stats.cached_grammars, stats.masks),
        (5, 1, 3, 4)
    );
    assert!(!stats.compile_time.is_zero() && !stats.mask_time.is_zero());
    assert!(stats.cache_bytes > 0 && stats.vocabulary_bytes == compiler.memory_bytes());
    assert_eq!(stats.warnings, [("ignored", 1), ("narrowed", 0)].into());
    assert_eq!(stats.refusals, [("invalid", 1), ("limit", 0), ("unsupported", 1)].into());
    assert_eq!(stats.failures, [("step_work", 1), ("table_memory", 0), ("unspellable", 1)].into());
}

#[test]
fn the_cache_is_bounded_by_bytes_alone() {
    let stats_of = |limits| {
        let compiler = Compiler::with_limits(vocabularies::small(), limits);
        for number in (0..1000).chain(0..1000) {
            compiler.compile_text(&Reader::new(), &format!("root ::= \"a{number}\"")).unwrap();
        }
        compiler.stats()
    };
    let all = stats_of(Limits::default());
    assert_eq!((all.compiles, all.cache_hits, all.cached_grammars), (1000, 1000, 1000));
    let half = stats_of(Limits::default().grammar_cache_bytes(all.cache_bytes / 2));
    assert!(half.cache_bytes <= all.cache_bytes / 2 && (450..=550).contains(&half.cached_grammars));
}

fn want(matcher: &mut Matcher, vocabulary: &Vocabulary, token: u32) -> Option<String> {
    let mut logits = vec![f32::NEG_INFINITY; vocabulary.size()];
    (logits[token as usize], logits[5], logits[6]) = (3f32.ln(), 0.0, f32::NAN);
    matcher.observe(&logits).unwrap().map(ToString::to_string)
}

#[test]
fn an_override_says_what_was_wanted_and_what_was_expected() {
    let vocabulary = vocabularies::json();
    let (compiler, id) =
        (Compiler::new(vocabulary.clone()), |text| encode(&vocabulary, text)[0].get());
    let unique = r#"{"type": "array", "items": {"type": "string"}, "uniqueItems": true}"#;
    let rows = [
        (
            "root ::= \"é\" \"true\"",
            "é",
            id("false"),
            "2, the model wanted `false` (75%); expected `true`",
        ),
        (
            "root ::= \"ab\" [0-9]",
            "",
            id("abc"),
            "0, the model wanted `abc` (75%); expected one of [0-9] after `ab`",
        ),
        ("root ::= \"ab\"", "a", EOS, "1, the model wanted `<eos>` (75%); expected `b`"),
        (
            "root ::= \"a\"",
            "a",
            OPEN,
            "1, the model wanted `<open>` (75%); expected the end of the text",
        ),
        ("root ::= \"a\"", "", 3 + 0xC3, "0, the model wanted `\\xc3` (75%); expected `a`"),
        (
            unique,
            r#"["a","#,
            id("\"a\""),
            "5, the model wanted `\"a\"` (75%); expected a key or an item that does not repeat an earlier one",
        ),
    ];
    for (source, text, token, told) in rows {
        let compiled = compiler.compile_text(&Reader::new(), source).unwrap();
        let mut matcher = compiled.matcher();
        encode(&vocabulary, text).into_iter().for_each(|token| matcher.accept(token).unwrap());
        for mut matcher in [matcher, compiled.matcher_after(text).unwrap()] {
            assert_eq!(want(&mut matcher, &vocabulary, token), Some(format!("at byte {told}")));
        }
    }
}

#[test]
fn overrides_follow_the_matcher() {
    let vocabulary = vocabularies::json();
    let [a, b] = ["a", "b"].map(|text| encode(&vocabulary, text)[0].get());
    let grammar = Grammar::from_regex("a+").unwrap();
    let mut matcher = Compiler::new(vocabulary.clone()).compile(&grammar).unwrap().matcher();
    let places = |matcher: &Matcher| Vec::from_iter(matcher.overrides().map(|one| one.position));
    matcher.set_token_budget(3).unwrap();
    for wanted in [b, a, b] {
        assert_eq!(want(&mut matcher, &vocabulary, wanted).is_some(), wanted == b);
        matcher.accept(a).unwrap();
    }
    assert!(want(&mut matcher, &vocabulary, a).unwrap().ends_with("within its token budget"));
    assert_eq!(places(&matcher.clone()), [0, 2, 3]);
    matcher.rollback(1).unwrap();
    assert_eq!(places(&matcher), [0, 2]);
    assert_eq!(matcher.observe_choice(a, 0.5), Ok(None));
    assert_eq!((matcher.observe(&[]).unwrap().cloned(), places(&matcher)), (None, vec![0]));
    matcher.reset().unwrap();
    assert_eq!(matcher.overrides().len(), 0);
}
