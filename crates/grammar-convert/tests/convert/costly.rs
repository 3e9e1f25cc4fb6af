//! Small inputs that would cost far more than their size, each in another way.

use grammar_convert::Syntax::{Gbnf, JsonSchema, Lark, Llguidance, PythonRegex, Regex};
use grammar_convert::{ErrorKind, Reader, Syntax};
use serde_json::{Map, Value, json};

/// A twentieth of the default, so that the inputs can be small too.
const WORK: u64 = 500_000;

fn list(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

fn map(count: usize, prefix: &str, value: impl Fn(usize) -> Value) -> Map<String, Value> {
    (0..count).map(|index| (format!("{prefix}{index}"), value(index))).collect()
}

fn words(count: usize, word: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(word)).join(" ")
}

fn schemas() -> Vec<(&'static str, Value)> {
    let long = "k".repeat(100_000);
    let uses = |definition: Value| {
        let branches = list(300, |n| json!({"$ref": "#/$defs/d", "required": [format!("r{n}")]}));
        json!({"$defs": {"d": definition}, "anyOf": branches})
    };
    let with_own_length = |definition: Value| {
        let uses = map(300, "p", |n| json!({"$ref": "#/$defs/d", "minLength": n}));
        json!({"$defs": {"d": definition}, "properties": uses})
    };
    vec![
        ("copies of a key", uses(json!({"properties": {&long: {}}}))),
        ("spellings of a key", uses(json!({"properties": {"é".repeat(1000): {}}}))),
        ("copies of a constant", with_own_length(json!({"const": long}))),
        ("copies of a pattern", with_own_length(json!({"pattern": long[..50_000]}))),
        (
            "URI joins",
            json!({"$id": format!("https://e.example/{long}/"), "$ref": "d0",
                   "$defs": map(300, "d", |n| json!({"$id": format!("d{n}")}))}),
        ),
        ("pointers", json!({"properties": {long.repeat(2): map(200, "u", |_| json!(1))}})),
        ("a long `$schema`", json!({"$schema": long, "properties": map(300, "p", |_| json!({}))})),
        (
            "conjunctions",
            json!({"allOf": list(5000, |n| json!({"additionalProperties": {"maximum": n}}))}),
        ),
        (
            "items by a tuple",
            json!({"allOf": [{"prefixItems": list(3000, |_| json!(true))},
                   {"allOf": list(300, |n| json!({"items": {"maximum": n}}))}]}),
        ),
        (
            "dynamic anchors",
            json!({"$defs": map(3000, "d", |n| json!({"$dynamicAnchor": format!("a{n}")}))}),
        ),
        ("case folding", json!({"pattern": format!("(?i){}", r"[\0-\u{10ffff}]".repeat(100))})),
        ("Unicode properties", json!({"pattern": r"\p{L}".repeat(1000)})),
    ]
}

fn grammars() -> Vec<(&'static str, Syntax, String)> {
    let long = "k".repeat(100_000);
    let uses = |body: &str| {
        format!("start: {}\nt{{x}}: x {body}", words(300, |n| format!("t{{\"{n}\"}}")))
    };
    let search = |n| {
        let (ends, other) = ("a[ab]{7}$", format!("a[ab]{{7}}$|c{n}"));
        format!("%json {}", json!({"allOf": [{"pattern": ends}, {"not": {"pattern": other}}]}))
    };
    let spaces = |n| {
        format!(
            r#"%json {{"x-guidance": {{"whitespace_pattern": "(?i)[\\x00-\\x{{fffff}}]{{{n}}}"}}}}"#
        )
    };
    let doubling = words(40, |n| format!("\nT{n}: T{0} T{0}", n + 1));
    vec![
        ("a template's string", Lark, uses(&format!("\"{long}\""))),
        ("a template's name", Lark, uses(&format!("{long}\n{long}: \"a\""))),
        ("a template's token", Lark, uses(&format!("<{long}>"))),
        ("a template's schema", Lark, uses(&format!("%json {{\"title\": \"{long}\"}}"))),
        ("many searches", Lark, format!("start: {}", words(100, search))),
        ("many whitespace patterns", Lark, format!("start: {}", words(100, spaces))),
        ("folded strings", Lark, format!("start: \"{long}\"i")),
        ("many nodes", Lark, format!("start: {}", "start ".repeat(100_000))),
        ("counted neighbours", Lark, r"start: (/\ba/ | /-/)~1000000".to_owned()),
        ("doubling terminals", Llguidance, format!("start: T0{doubling}\nT40: \"a\"")),
        ("substrings", Llguidance, format!("start: %regex {{\"substring_chars\": \"{long}\"}}")),
        (
            "rows",
            Llguidance,
            "start: (a | b)* a (a | b)~15 (a | b)~15\na[lazy]: /a/\nb: /b/".to_owned(),
        ),
        ("many elements", Gbnf, format!("root ::= {}", ".".repeat(200_000))),
        ("a long regex", Regex, long.repeat(2)),
        ("a long regex", PythonRegex, long.repeat(2)),
        ("folding before negation", Regex, format!("(?i){}", r"\P{Any}".repeat(100))),
        ("case folding", PythonRegex, format!("(?i){}", r"[\0-\U0010ffff]".repeat(100))),
        ("conditions", PythonRegex, "(?:a(?=.{30}b)|[^a])*x*".to_owned()),
    ]
}

#[test]
fn each_kind_of_work_is_charged() {
    let schemas =
        schemas().into_iter().map(|(kind, schema)| (kind, JsonSchema, schema.to_string()));
    let mut uncharged = Vec::new();
    for (kind, syntax, source) in schemas.chain(grammars()) {
        match Reader::new().syntax(syntax).max_work(WORK).read(&source) {
            Err(error)
                if error.kind() == ErrorKind::Limit && error.message().contains("work limit") => {}
            other => uncharged.push((kind, other.err().map(|error| error.message().to_owned()))),
        }
    }
    assert_eq!(uncharged, []);
}

/// Work that is cut short must never leave a grammar that differs.
#[test]
fn any_limit_gives_the_same_grammar_or_a_refusal() {
    let schema = json!({
        "properties": {"é": {"enum": ["a/b", 1], "pattern": "^(?!x)a"}, "b": {"$ref": "d"}},
        "$defs": {"d": {"$id": "d", "oneOf": [{"minimum": 1}, {"type": "string"}]}}, "unknown": 1,
    });
    for (syntax, source) in [
        (JsonSchema, schema.to_string()),
        (Lark, "start: /(?a)a\\b/ /b*/ \"c\"+\n%ignore / +/".to_owned()),
        (Llguidance, "start: a* /[a-z]*/\na[lazy]: /.*b/\n%ignore / +/".to_owned()),
    ] {
        let reader = Reader::new().syntax(syntax);
        let whole = reader.read(&source).unwrap();
        let mut limits = std::iter::successors(Some(0), |limit| Some(limit + 1 + limit / 100));
        let enough = limits.find_map(|limit| match reader.clone().max_work(limit).read(&source) {
            Ok(grammar) => Some((limit, grammar)),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
                None
            }
        });
        let (limit, grammar) = enough.unwrap();
        assert!(limit > 0 && grammar == whole, "{source} with {limit}");
    }
}
