//! What the printers write.

use grammar_convert::{Dialect, ErrorKind, Grammar, Reader};

use crate::case::DIALECTS;

fn print(source: &str, dialect: Dialect) -> String {
    Reader::new().read(source).unwrap().print(dialect).unwrap_or_else(|error| error.to_string())
}

#[test]
fn a_grammar_reads_well_in_each_dialect() {
    let source = r#"
        ?start: my_sum
        my_sum: my_sum /[-+]/ num | num
        num: NUM | ESCAPED_STRING
        NUM: "0".."9"~1..3
        unused: "x"
        %import common.ESCAPED_STRING
    "#;
    let expected = [
        r#"root ::= my-sum
my-sum ::= num ([+\x2D] num)*
num ::= NUM | ESCAPED-STRING
NUM ::= [0-9]{1,3}
ESCAPED-STRING ::= "\"" ([^\n"\\] | "\\" [^\n])* "\""
"#,
        r#"root ::= my_sum
my_sum ::= my_sum [+\-] num | num
num ::= NUM | ESCAPED_STRING
NUM ::= [0-9]{1,3}
ESCAPED_STRING ::= "\"" ([^\n"\\] | "\\" [^\n])* "\""
"#,
        r#"start: my_sum
my_sum: my_sum /[+\-]/ num | num
num: num_2 | escaped_string
num_2: /[0-9]/~1..3
escaped_string: "\"" (/[^\n"\\]/ | "\\" /[^\n]/)* "\""
"#,
    ];
    assert_eq!(DIALECTS.map(|dialect| print(source, dialect)), expected);
}

#[test]
fn tokens_are_printed_or_refused_by_name() {
    for (source, expected) in [
        (
            "start: <|end|>",
            [
                "root ::= <|end|>\n",
                "ebnf cannot say the token `<|end|>` by its name; refer to it by its id",
                "start: <|end|>\n",
            ],
        ),
        (
            "start: <[1-2,7]>+",
            [
                "root ::= (<[1]> | <[2]> | <[7]>)+\n",
                "root ::= Token(1, 2, 7)+\n",
                "start: <[1-2,7]>+\n",
            ],
        ),
        ("root ::= !<[5]>", ["root ::= !<[5]>\n", "root ::= ExcludeToken(5)\n", "start: <[^5]>\n"]),
        (
            "root ::= ExcludeToken(1, 3)",
            [
                "gbnf cannot say this set of tokens: every token but those listed",
                "root ::= ExcludeToken(1, 3)\n",
                "start: <[^1,3]>\n",
            ],
        ),
    ] {
        assert_eq!(DIALECTS.map(|dialect| print(source, dialect)), expected);
    }
    assert_eq!(print("root ::= !</think>*", Dialect::Gbnf), "root ::= !</think>*\n");
}

#[test]
fn a_token_limit_is_refused() {
    let grammar =
        Grammar::from_choices(["a"]).unwrap().after_reasoning("</think>", Some(3)).unwrap();
    let error = grammar.print(Dialect::Gbnf).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.message().contains("limit on the number of tokens"));
}

#[test]
fn a_long_pattern_is_narrowed_only_when_asked_and_needed() {
    let schema = |max| format!(r#"{{"type": "string", "format": "uri", "maxLength": {max}}}"#);
    let printer = grammar_convert::Printer::new(Dialect::Gbnf).max_work(4_000_000);
    let url = Grammar::from_json_schema(&schema(2083)).unwrap();
    assert!(printer.print(&url).is_err());
    let printed = printer.print_or_narrow(&url).unwrap();
    assert!(matches!(&*printed.warnings, [only] if only.narrows()));

    let part = |length| "a".repeat(length);
    let with_parts = |length| format!("{0}://{0}@{0}:1/{0}?b#{0}", part(length));
    let texts =
        ["https://[::1]:80/a%20b?c=d#e".into(), with_parts(200), with_parts(420), "a b".into()];
    let subset = Grammar::from_gbnf(&printed.text).unwrap();
    let found = crate::case::verdicts(&subset, &texts.map(|text| format!("\"{text}\"")));
    assert_eq!(found, [true, true, false, false]);

    let short = Grammar::from_json_schema(&schema(12)).unwrap();
    assert_eq!(printer.print_or_narrow(&short).unwrap().warnings, []);
}
