//! Refusals: their kind, their cause and their place.

use grammar_convert::ErrorKind::{Invalid, Unsupported};
use grammar_convert::Syntax::{Gbnf, Lark, Regex};
use grammar_convert::{Grammar, Reader};

#[test]
fn an_error_shows_its_line_a_caret_and_a_hint() {
    let error = Grammar::from_lark("value: \"é\"\nstart: \"é\" valeu").unwrap_err();
    let expected = "undefined rule `valeu`
 --> line 2, column 12
2 | start: \"é\" valeu
  |            ^
hint: did you mean `value`?";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn each_refusal_names_its_cause_and_place() {
    #[rustfmt::skip]
    let refusals = [
        (Lark, r"start: /(a)\1/", Unsupported, "back-references", (1, 12)),
        (Lark, r"start: /(?P<x>a)(?P=x)/", Unsupported, "back-references", (1, 17)),
        (Lark, "start: /a(?=bc)./", Unsupported, "look-around", (1, 10)),
        (Lark, "start: A\nA: /a(?!b)/", Unsupported, "look-around", (2, 1)),
        (Lark, r"start: /\bfoo/", Unsupported, "look-around", (1, 8)),
        (Lark, "start: /a++/", Unsupported, "possessive", (1, 10)),
        (Lark, "start: X\n%declare X", Unsupported, "`%declare`", (2, 1)),
        (Lark, "start[stop=\"x\"]: /.*/", Unsupported, "attribute", (1, 6)),
        (Lark, "start: %regex {}", Unsupported, "`%regex`", (1, 8)),
        (Lark, "root ::= \"a\"", Invalid, "hint: this looks like GBNF", (1, 6)),
        (Lark, "start: NUMBER", Invalid, "hint: add `%import common.NUMBER`", (1, 8)),
        (Lark, "%import common.NUMBR", Invalid, "did you mean `NUMBER`?", (1, 1)),
        (Lark, "start: (\"a\"\nb: \"b\"", Invalid, "unclosed `(`", (1, 8)),
        (Lark, "start: /a\nb: /b/", Invalid, "unclosed regex", (1, 8)),
        (Lark, "start: “a”", Invalid, "straight quotes", (1, 8)),
        (Lark, "a: \"a\"\na: \"b\"", Invalid, "`a` is defined twice", (2, 1)),
        (Lark, "start: A\nA: \"a\" A?", Invalid, "`A` contains itself", (2, 8)),
        (Lark, "start: A\nA: start", Invalid, "cannot contain the rule `start`", (2, 4)),
        (Lark, "start: t{\"a\"}\nt{x, y}: x y", Invalid, "takes 2 arguments, not 1", (1, 8)),
        (Lark, "start: \"a\"\nt{x}: x gone", Invalid, "undefined rule `gone`", (2, 9)),
        (Lark, "start: \"a\"~3..2", Invalid, "minimum is above", (1, 11)),
        (Lark, "%extend a: \"a\"", Invalid, "`a` cannot be extended", (1, 9)),
        (Lark, "\nstart: %json {\n  \"type\": ]}", Invalid, "JSON", (3, 11)),
        (Gbnf, "start: \"a\"", Invalid, "hint: this looks like Lark", (1, 6)),
        (Gbnf, "main ::= \"a\"", Invalid, "hint: add `root ::= main`", (1, 1)),
        (Gbnf, "root ::= itme\nitem ::= \"a\"", Invalid, "did you mean `item`?", (1, 10)),
        (Gbnf, "root ::= \"a b\nb ::= \"b\"", Invalid, "unclosed quote", (1, 10)),
        (Gbnf, "root ::= (\"a\"\nb ::= \"b\"", Invalid, "unclosed `(`", (1, 10)),
        (Gbnf, r"root ::= [\d]", Invalid, "bad escape", (1, 11)),
        (Gbnf, "root ::= [z-a]", Invalid, "backwards", (1, 11)),
        (Gbnf, "root ::= TagDispatch()", Unsupported, "`TagDispatch`", (1, 10)),
        (Regex, r"(a)\1", Unsupported, "back-references", (1, 4)),
        (Regex, "a(?!b)", Unsupported, "look-around", (1, 2)),
        (Regex, r"a(?-u:\xFF)", Unsupported, "invalid UTF-8", (1, 7)),
        (Regex, "a(b", Invalid, "unclosed group", (1, 2)),
    ];
    for (syntax, source, kind, cause, (line, column)) in refusals {
        let error = Reader::new().syntax(syntax).read(source).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        let found = (error.kind(), error.line(), error.column());
        assert_eq!(found, (kind, Some(line), Some(column)), "{error}");
    }
}
