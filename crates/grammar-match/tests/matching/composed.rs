//! Tool calls and reasoning.

use grammar_convert::{CallCount, Marker, Tool};
use grammar_match::{Compiler, Grammar, Recognizer};

use crate::budget::check_closes;
use crate::vocabularies::{self, CLOSE, EOS, OPEN, allowed, encode};

fn tools(trigger: Marker, count: CallCount) -> Grammar {
    let tool = |name: &str, schema| {
        Tool::new(trigger.clone(), format!("{name}>"), Grammar::from_json_schema(schema).unwrap())
            .then("</fn>")
    };
    Grammar::from_tools(
        &[
            tool("add", r#"{"type": "array", "items": {"type": "integer"}}"#),
            tool("say", r#"{"type": "string"}"#),
        ],
        count,
    )
    .unwrap()
}

#[test]
fn calls_are_counted_and_held_to_their_tools() {
    let cases = [
        ("", [true, false, false]),
        ("no <fn call <f", [true, false, false]),
        ("so <<fn=add>[1, 2]</fn>", [true, true, true]),
        ("<fn=say>\"<fn=add>\"</fn> done", [true, true, false]),
        ("<fn=add>[]</fn>\n<fn=say>\"\"</fn>", [true, true, false]),
        ("<fn=add>\"x\"</fn>", [false; 3]),
        ("<fn=other>[]</fn>", [false; 3]),
        ("<fn=add>[]</fn><fn=", [false; 3]),
    ];
    for (column, count) in
        [CallCount::Any, CallCount::AtLeastOne, CallCount::ExactlyOne].into_iter().enumerate()
    {
        let recognizer = Recognizer::new(&tools("<fn=".into(), count)).unwrap();
        for (text, expected) in cases {
            assert_eq!(
                recognizer.mismatch(text).unwrap().is_none(),
                expected[column],
                "{count:?}: {text}"
            );
        }
    }
    let tool = |trigger| Tool::new(trigger, "", Grammar::from_choices(["x"]).unwrap());
    assert!(
        Grammar::from_tools(&[tool("<a"), tool("<ab")], CallCount::Any)
            .unwrap_err()
            .message()
            .contains("can never be written")
    );
}

#[test]
fn a_trigger_may_straddle_tokens_or_be_a_special_one() {
    let vocabulary = vocabularies::json();
    let compiler = Compiler::new(vocabulary.clone());
    let straddling = compiler.compile(&tools("<fn=".into(), CallCount::Any)).unwrap();
    let tokens = encode(&vocabulary, "a<fn=add>[]</fn>");
    assert_eq!(vocabulary.token_bytes(tokens[1]), Some(&b"<f"[..]));
    assert_eq!(straddling.matcher().count_valid(&tokens), Ok(tokens.len()));
    assert_eq!(straddling.matcher().count_valid(&encode(&vocabulary, "a<fn=x")), Ok(3));

    let mut matcher =
        compiler.compile(&tools(Marker::token("<open>"), CallCount::AtLeastOne)).unwrap().matcher();
    assert_eq!(allowed(&mut matcher)[..2], [OPEN, 3]);
    matcher.accept(OPEN).unwrap();
    assert_eq!(matcher.count_valid(&encode(&vocabulary, "x")), Ok(0));
    encode(&vocabulary, "say>\"\"</fn>")
        .into_iter()
        .for_each(|token| matcher.accept(token).unwrap());
    assert_eq!(allowed(&mut matcher)[..2], [EOS, OPEN]);
}

#[test]
fn reasoning_ends_at_its_marker_or_its_limit() {
    let vocabulary = vocabularies::json();
    let (compiler, answer) =
        (Compiler::new(vocabulary.clone()), Grammar::from_choices(["yes", "no"]).unwrap());
    let valid = |grammar: &Grammar, text| {
        compiler
            .compile(grammar)
            .unwrap()
            .matcher()
            .count_valid(&encode(&vocabulary, text))
            .unwrap()
    };
    let (free, limited) = (
        answer.after_reasoning("</k>", None).unwrap(),
        answer.after_reasoning("</k>", Some(3)).unwrap(),
    );
    assert_eq!(
        (valid(&free, "hmmmm</k>yes"), valid(&free, "h</k>x"), valid(&free, "</k>\n\nno")),
        (10, 5, 8)
    );
    assert_eq!(
        (
            valid(&limited, "hmmm"),
            valid(&limited, "hmm</k>yes"),
            valid(&limited, "h</k>yes"),
            valid(&limited, "</k>no")
        ),
        (3, 8, 6, 6)
    );

    let special = answer.after_reasoning(Marker::token("<close>"), Some(1)).unwrap();
    let mut matcher = compiler.compile(&special).unwrap().matcher();
    matcher.accept(vocabulary.token_ids("abc")[0]).unwrap();
    assert_eq!(allowed(&mut matcher), [CLOSE]);
    matcher.rollback(1).unwrap();
    assert!(allowed(&mut matcher).len() > 100);
    "€".bytes().for_each(|byte| matcher.accept(vocabulary.token_ids([byte])[0]).unwrap());
    assert_eq!(allowed(&mut matcher), [CLOSE]);

    for grammar in [free, limited, special, tools("<fn=".into(), CallCount::AtLeastOne)] {
        (0..20)
            .for_each(|seed| check_closes(&compiler.compile(&grammar).unwrap(), &vocabulary, seed));
    }
}
