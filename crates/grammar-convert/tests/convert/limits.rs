//! Very deep, very large and endless grammars, on a test thread's small stack.

use grammar_convert::Syntax::{Gbnf, Lark, Llguidance, PythonRegex, Regex};
use grammar_convert::{ErrorKind, Reader, Syntax};

use crate::case::{DIALECTS, read, reread};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn nested(depth: usize) -> [(Syntax, String); 9] {
    let wrap = |open: &str, core: &str, close: &str| {
        [&open.repeat(depth), core, &close.repeat(depth)].concat()
    };
    [
        (Lark, format!("start: {}", wrap("(\"a\" | \"b\" ", "\"c\"", ")*"))),
        (Lark, format!("start: A\nA: {}", wrap("[\"a\" ", "\"c\"", "]"))),
        (Lark, format!("start: /{}/", wrap("(a|b", "c", ")?"))),
        (Gbnf, format!("root ::= {}", wrap("(\"a\" | \"b\" ", "root", ")*"))),
        (Regex, wrap("(a|b", "c", ")*")),
        (PythonRegex, wrap("(a|b", "c", ")*")),
        (Llguidance, format!("start: {}", wrap("(\"a\" | \"b\" ", "\"c\"", ")*"))),
        (Llguidance, format!("start: A\nA: {}", wrap("[\"a\" ", "\"c\"", "]"))),
        (Llguidance, format!("start: /{}/", wrap("(a|b", "c", ")?"))),
    ]
}

#[test]
fn what_passes_a_limit_is_refused_by_name() {
    let deep = [
        (Lark, format!("start: \"a\"{}", "?".repeat(100_000))),
        (Lark, format!("start: {}", "t{".repeat(100_000))),
        (Lark, lines(100_000, |n| format!("T{n}: T{}", n + 1)) + "T100000: \"a\""),
        (Lark, "T0: \"a\"\n".to_owned() + &lines(100_000, |n| format!("T{}: T{n}", n + 1))),
        (Llguidance, lines(100_000, |n| format!("T{n}: T{}", n + 1)) + "T100000: \"a\""),
        (Llguidance, "start: %lark {\n".repeat(100_000)),
        (PythonRegex, "(?=".repeat(100_000)),
        (Gbnf, format!("root ::= \"a\"{}", "{2}".repeat(100_000))),
        (Regex, "[".repeat(100_000) + "a" + &"]".repeat(100_000)),
    ];
    let costly = [
        (Lark, "start: t{\"a\"}\nt{x}: x | t{w{x}}\nw{x}: x x".to_owned()),
        (Lark, lines(60, |n| format!("T{n}: T{0} T{0}", n + 1)) + "T60: \"a\""),
        (Lark, "start: /(a|b)*?a(a|b){40}/".to_owned()),
        (Lark, "start: /(a{1000}){1000000}?b??/".to_owned()),
        (Regex, r"((a|b)*a(a|b){40}\b.*)+".to_owned()),
    ];
    let large = [(Regex, "a".repeat((16 << 20) + 1))];
    let groups: [(&[_], _); 5] = [
        (&nested(100_000), "nesting limit"),
        (&nested(257), "nesting limit"),
        (&deep, "nesting limit"),
        (&costly, "work limit"),
        (&large, "size limit"),
    ];
    for (group, limit) in groups {
        for (syntax, source) in group {
            let start = &source[..source.len().min(60)];
            let error = Reader::new().syntax(*syntax).read(source).map(drop).expect_err(start);
            assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
            assert!(error.message().contains(limit), "{error}");
        }
    }
}

#[test]
fn what_is_within_the_limits_is_read_and_printed() {
    let long = [
        (Lark, "start: \"a\"~1000000000 (\"b\" | \"c\")~7..4000000000".to_owned()),
        (Lark, lines(20_000, |n| format!("r{n}: r{} \"a\" |", n + 1)) + "r20000: r0 \"b\""),
        (Gbnf, "root ::= (".to_owned() + &lines(5_000, |n| format!("\"{n}\"?")) + ")*"),
    ];
    for (syntax, source) in nested(250).into_iter().chain(long) {
        let grammar = read(syntax, &source);
        for dialect in DIALECTS {
            let printed = grammar.print(dialect).unwrap();
            assert!(printed.len() < 100 * source.len(), "{}", printed.len());
            reread(&printed, dialect);
        }
    }
}
