//! vLLM's three functions.

use grammar_convert::{Syntax, choice_as_grammar, convert_lark_to_ebnf, grammar_is_likely_lark};

use crate::case::{Case, read, verdicts};
use crate::examples;

#[test]
fn only_a_definition_is_not_lark() {
    for text in ["", " \n", "a ::= 'b'", "# it's\na::=b", "a: \"x\"\nb\n  ::= c"] {
        assert!(!grammar_is_likely_lark(text), "{text}");
    }
    let hidden =
        ["a: b # ::=", "// ::=\na: b", r#"a: "\"::=""#, "a: '::='", r"a: /\/::=/", "a: /\n::=/x"];
    for text in hidden.into_iter().chain(["plain words"]) {
        assert!(grammar_is_likely_lark(text), "{text}");
    }
}

#[test]
fn rules_keep_their_names_and_order() {
    for (lark, ebnf) in [
        ("rule: 'hello'", "root ::= rule\nrule ::= \"hello\""),
        (
            "my_a: 'a' # one\n  | B // two\nunused: root\nB: '\"'\n?start: my_a",
            "root ::= start\nmy_a ::= \"a\" | B\nunused ::= start\nB ::= \"\\\"\"\nstart ::= my_a",
        ),
        ("start: root\nroot: 'r'", "root ::= start\nstart ::= root_2\nroot_2 ::= \"r\""),
        (
            "a: 'x' a?\n%ignore ' '",
            "root ::= a\na ::= a_2 ignored\nignored ::= \" \"*\na_2 ::= ignored \"x\" a_2?",
        ),
        ("a: a 'x'", "root ::= a\na ::= a \"x\""),
        (
            "start: 'a'\n%ignore ' '",
            "root ::= start\nstart ::= ignored \"a\" ignored\nignored ::= \" \"*",
        ),
    ] {
        assert_eq!(convert_lark_to_ebnf(lark).unwrap(), ebnf);
    }
}

#[test]
fn the_conversion_keeps_the_language() {
    for case in examples::all().iter().filter(|case| case.syntax == Syntax::Lark) {
        let ebnf = convert_lark_to_ebnf(&case.source).unwrap();
        case.assert_agrees(&verdicts(&read(Syntax::Gbnf, &ebnf), &case.texts), &ebnf);
    }
}

#[test]
fn errors_name_the_cause_and_the_line() {
    for (lark, message, line) in [
        (" \n", "the grammar is empty", None),
        ("# only this", "the grammar has no rules", None),
        ("a: 'x'\nb: 'y\nc: 'z'", "unclosed quote", Some(2)),
        ("\n| 'x'", "`|` comes before any rule", Some(2)),
        ("a: zeta root\nb: alpha zeta\nC: MID", "undefined rules `MID`, `alpha`, `zeta`", Some(1)),
    ] {
        let error = convert_lark_to_ebnf(lark).unwrap_err();
        assert_eq!((error.message(), error.line()), (message, line));
    }
}

#[test]
fn choices_stay_text() {
    assert_eq!(choice_as_grammar(["a", "b"]).unwrap(), r#"root ::= "a" | "b""#);
    assert!(choice_as_grammar([""; 0]).is_err());
    let choices = ["\" | \"", "\\", "a\nroot ::= b", "\0\u{1}f\u{7f}\r\u{2028}", ""];
    let grammar = choice_as_grammar(choices).unwrap();
    assert!(!grammar.contains(char::is_control), "{grammar}");
    Case::new(Syntax::Gbnf, &grammar, &choices, &["a", "b", "\\\\"]).check();
}
