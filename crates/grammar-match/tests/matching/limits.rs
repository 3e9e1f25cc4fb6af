//! Large and hostile input is handled, or refused by the name of a limit.

use grammar_convert::ErrorKind;
use grammar_match::{Compiler, Error, Grammar, Limits, Recognizer};

use crate::vocabularies::{self, allowed};

fn matches(grammar: &Grammar, text: &str, limits: Limits) -> Result<bool, Error> {
    Ok(Recognizer::with_limits(grammar, limits)?.mismatch(text)?.is_none())
}

#[test]
fn long_and_deep_texts_need_no_call_stack_and_bounded_tables() {
    let any = Grammar::from_json_schema("{}").unwrap();
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(matches(&any, &nested(20_000), Limits::default()), Ok(true));
    assert_eq!(
        matches(&any, &nested(200_000), Limits::default().table_bytes(1 << 20)),
        Err(Error::TableMemory(1 << 20))
    );

    let vocabulary = vocabularies::json();
    let compiler =
        Compiler::with_limits(vocabulary.clone(), Limits::default().table_bytes(200_000));
    let counted = compiler
        .compile(&Grammar::from_json_schema(r#"{"type": "string", "maxLength": 30000}"#).unwrap())
        .unwrap();
    let mut matcher = counted.matcher_after("\"").unwrap();
    for _ in 0..10_000 {
        matcher.accept(vocabulary.token_ids("abc")[0]).unwrap();
        assert!(counted.memory_bytes() < 500_000);
    }
    assert_eq!(allowed(&mut matcher), [vocabulary.token_ids("\"")[0].get()]);
}

#[test]
fn recursion_on_either_side_takes_no_more_work_as_the_text_grows() {
    for source in [
        "root ::= root \"a\" | \"\"",
        "root ::= \"a\" root | \"\"",
        "root ::= x \"a\" | \"\"\nx ::= \"b\"? root",
    ] {
        assert_eq!(
            matches(
                &Grammar::from_gbnf(source).unwrap(),
                &"a".repeat(20_000),
                Limits::default().step_work(200)
            ),
            Ok(true)
        );
    }
}

#[test]
fn ambiguity_is_polynomial_and_its_limit_harms_no_other_request() {
    let branching =
        Grammar::from_gbnf("root ::= \"a\" root \"b\" | \"a\" root \"c\" | \"\"").unwrap();
    assert_eq!(
        matches(&branching, &("a".repeat(200) + &"bc".repeat(100)), Limits::default()),
        Ok(true)
    );

    let vocabulary = vocabularies::small();
    let compiler = Compiler::with_limits(vocabulary.clone(), Limits::default().step_work(5000));
    let grammar =
        compiler.compile(&Grammar::from_gbnf("root ::= root root | \"a\"").unwrap()).unwrap();
    let (mut hostile, before) = (grammar.matcher(), allowed(&mut grammar.matcher()));
    assert_eq!(
        (0..1000).find_map(|_| hostile.accept(vocabulary.token_ids("a")[0]).err()),
        Some(Error::StepWork(5000))
    );
    assert_eq!(allowed(&mut grammar.matcher()), before);
}

#[test]
fn schemas_that_loop_or_explode_are_refused() {
    let list =
        |count, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(",");
    let either = list(40, &|n| {
        format!(r#"{{"anyOf": [{{"required": ["a{n}"]}}, {{"required": ["b{n}"]}}]}}"#)
    });
    let chain = list(5000, &|n| format!(r##""{n}": {{"$ref": "#/$defs/{}"}}"##, n + 1));
    let cases = [
        (r##"{"$ref": "#"}"##.to_owned(), ErrorKind::Invalid, "loop"),
        (
            r##"{"anyOf": [{"not": {"$ref": "#"}}], "unevaluatedProperties": false}"##.to_owned(),
            ErrorKind::Invalid,
            "loop",
        ),
        (
            format!(r#"{{"allOf": [{either}]}}"#),
            ErrorKind::Limit,
            "`anyOf` has too many combinations",
        ),
        (
            format!(r##"{{"$ref": "#/$defs/0", "$defs": {{{chain}}}}}"##),
            ErrorKind::Limit,
            "nesting limit of 256",
        ),
        (r#"{"not":"#.repeat(100_000), ErrorKind::Limit, "nesting limit of 256"),
        (
            format!(r#"{{"pattern": "{}"}}"#, "(".repeat(100_000)),
            ErrorKind::Limit,
            "nesting limit of 256",
        ),
        (
            r#"{"contains": {"type": "null"}, "minContains": 1000000000}"#.to_owned(),
            ErrorKind::Limit,
            "work limit",
        ),
        (r#"{"maximum": 1e999999}"#.to_owned(), ErrorKind::Limit, "400 digits"),
    ];
    for (schema, kind, words) in cases {
        let error = Grammar::from_json_schema(&schema).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(words), "{error}");
    }
}

#[test]
fn a_long_chain_of_rules_needs_no_call_stack_for_its_mask() {
    let rules = (0..20_000).map(|n| format!("r{n} ::= \"b\" [0-9]+ | r{} \"c\"?\n", n + 1));
    let source = format!("root ::= r0\n{}r20000 ::= \"a\"+ \"b\"", rules.collect::<String>());
    let vocabulary = vocabularies::json();
    let grammar = Compiler::new(vocabulary.clone()).compile(&Grammar::from_gbnf(&source).unwrap());
    let mut matcher = grammar.unwrap().matcher();
    matcher.set_token_budget(1).unwrap_err();
    matcher.set_token_budget(2).unwrap();
    let expected = ["a", "b", "abc"].map(|text| vocabulary.token_ids(text)[0].get());
    assert_eq!(allowed(&mut matcher), expected);
}

#[test]
fn rules_that_read_one_character_at_a_time_keep_their_tables_small() {
    let Some(vocabulary) = vocabularies::real() else { return };
    let compiler = Compiler::new(vocabulary.clone());
    for source in [
        r#"root ::= [^.] root | ".""#,
        r#"root ::= root [a-zA-Z ] | "a""#,
        r#"root ::= ([^()] | "(" root ")")*"#,
        "root ::= [^ .] inside | \".\"\ninside ::= [^ .] inside | \" \" root",
    ] {
        let grammar = compiler.compile(&Grammar::from_gbnf(source).unwrap()).unwrap();
        let mut matcher = grammar.matcher_after("a").unwrap();
        matcher.set_token_budget(100).unwrap();
        let mask = allowed(&mut matcher);
        assert!(grammar.memory_bytes() < 4 << 20, "{source}: {}", grammar.memory_bytes());
        assert!(mask == vocabularies::acceptable(&mut matcher, &vocabulary), "{source}");
    }
}

/// Thousands of tokens run from one name into the next here, so the first masks inside a name are found
/// by a walk. Each further walk would take as long as the first, and add to the tables.
#[test]
fn a_grammar_whose_first_masks_are_walked_goes_back_to_shared_layers() {
    const QUERIES: &str = r#"
start: (select ";")+
select: "SELECT" columns "FROM" NAME ["AS" NAME] ["WHERE" sum ("=" sum | "IN" "(" select ")")]
columns: "*" | sum ["AS" NAME] ("," sum ["AS" NAME])*
sum: product | sum ("+" | "-") product
product: atom | product ("*" | "/") atom
atom: NAME ["." NAME] | NAME "(" columns ")" | /[0-9]+/ | /'[^']*'/ | "(" sum ")"
NAME: /[a-z_][a-z0-9_]*/
%ignore /[ \t\n]+/
"#;
    let Some(vocabulary) = vocabularies::large() else { return };
    let text = "SELECT total(price * 12), a.b AS c FROM d WHERE (e - f) IN (".repeat(20);
    // With the second, one full turn is not enough for exploring.
    for limits in [Limits::default(), Limits::default().explore_work(40_000)] {
        let compiler = Compiler::with_limits(vocabulary.clone(), limits);
        let grammar = compiler.compile(&Grammar::from_lark(QUERIES).unwrap()).unwrap();
        let mut matcher = grammar.matcher();
        for byte in text.bytes() {
            matcher.mask().unwrap();
            matcher.accept(vocabulary.token_ids([byte])[0]).unwrap();
        }
        assert!(grammar.memory_bytes() < 4 << 20, "{}", grammar.memory_bytes());
    }
}
