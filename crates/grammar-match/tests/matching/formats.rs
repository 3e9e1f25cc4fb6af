//! The combinators, and OpenAI's tool choices in them.

use grammar_convert::{ErrorKind, Format, Reader, Reasoning, Style, Tool, ToolCalls, ToolChoice};
use grammar_match::{Grammar, Recognizer};

fn accepted<'a>(format: impl Into<Format>, texts: &[&'a str]) -> Vec<&'a str> {
    let recognizer = Recognizer::new(&Grammar::from_format(&format.into()).unwrap()).unwrap();
    texts.iter().copied().filter(|text| recognizer.mismatch(text).unwrap().is_none()).collect()
}

fn calls() -> ToolCalls {
    let digit = || Grammar::from_regex("[0-9]").unwrap();
    ToolCalls::new(["a", "b"].map(|name| Tool::new("<", name, digit()).then(">").named(name)))
}

#[test]
fn tool_choices() {
    let texts = ["", "hi", "<a1>", "<b1>", "hi<a1>", "<a1>hi", "<a1><b2>", "<a1>,<b2>", "<c1>"];
    let required = || calls().choice(ToolChoice::Required);
    let cases: [(ToolCalls, &[&str]); 10] = [
        (calls(), &texts[..8]),
        (calls().parallel(false), &texts[..5]),
        (calls().separator(","), &["", "hi", "<a1>", "<b1>", "hi<a1>", "<a1>,<b2>"]),
        (calls().parallel(false).text_before(false), &texts[..4]),
        (required(), &["<a1>", "<b1>", "<a1>hi", "<a1><b2>", "<a1>,<b2>"]),
        (required().parallel(false), &["<a1>", "<b1>"]),
        (required().separator(""), &["<a1>", "<b1>", "<a1><b2>"]),
        (required().text_before(true), &texts[2..8]),
        (calls().choice(ToolChoice::Named("b".into())), &["<b1>"]),
        (calls().choice(ToolChoice::None), &["", "hi"]),
    ];
    for (index, (calls, expected)) in cases.into_iter().enumerate() {
        assert_eq!(accepted(calls, &texts), expected, "case {index}");
    }
}

#[test]
fn reasoning_may_be_optional_or_opened() {
    let texts = ["hm)\nok", "(hm)ok", "ok", "(hm", "(hm)ok)", "(hm)<a1>"];
    let until = || Reasoning::until(")");
    assert_eq!(accepted(until().then("ok"), &texts), ["hm)\nok", "(hm)ok"]);
    assert_eq!(accepted(until().opened_by("(").then("ok"), &texts), ["(hm)ok"]);
    let optional = until().opened_by("(").optional(true);
    assert_eq!(accepted(optional.then(calls()), &texts), ["(hm)ok", "ok", "(hm)<a1>"]);
}

/// Every text of up to eight characters, against a search for the marker.
#[test]
fn free_text_ends_where_its_marker_first_does() {
    let texts: Vec<String> = (2..512u32).map(|bits| format!("{bits:b}")[1..].to_owned()).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    for marker in ["0", "000", "010", "0101", "001", "11011"] {
        let ends_first =
            |text: &&str| text.find(marker).is_some_and(|at| at + marker.len() == text.len());
        let expected: Vec<&str> = texts.iter().copied().filter(ends_first).collect();
        assert_eq!(accepted(Format::text_until(marker), &texts), expected, "{marker}");
    }
}

#[test]
fn sections_repeat_and_nest() {
    let item = Format::tag("[", Format::text().max_chars(2).without(["x"]), "]");
    let inner = Grammar::from_format(&item.separated_by(",", 2, Some(3))).unwrap();
    let outer = Grammar::from_format(&Format::choice([inner.into(), Format::from("-")])).unwrap();
    let texts = ["-", "[],[ab]", "[],[],[]", "[]", "[],[],[],[]", "[],[abc]", "[],[x]", "[],[]]"];
    assert_eq!(accepted(outer, &texts), texts[..3]);
}

#[test]
fn mistakes_are_refused_by_name() {
    let deep = (0..100_000).fold(Format::text(), |format, _| format.optional());
    let number = Grammar::from_regex("[0-9]+").unwrap();
    let cases = [
        (Format::text_until(""), ErrorKind::Invalid, "the end marker is empty"),
        (Format::text().repeat(2, Some(1)), ErrorKind::Invalid, "minimum of 2"),
        (calls().choice(ToolChoice::Named("c".into())).into(), ErrorKind::Invalid, "names `c`"),
        (Format::tag("<", number, ">").max_chars(3), ErrorKind::Unsupported, "`max_chars`"),
        (deep, ErrorKind::Limit, "nesting limit"),
    ];
    for (format, kind, message) in cases {
        let error = Grammar::from_format(&format).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(message), "{error}");
    }
}

#[test]
fn errors_and_warnings_name_the_tool() {
    let reader = Reader::new().style(Style::QwenXml).strict_objects(true);
    let tool = |schema| Tool::from_schema("weather", "<f=", "weather>", schema, &reader);
    let error = tool(r#"{"required": 1}"#).unwrap_err();
    assert!(error.message().starts_with("in the tool `weather`: `required`"), "{error}");

    let tool = tool(r#"{"properties": {"city": {"format": "city"}}}"#).unwrap();
    let grammar = Grammar::from_format(&ToolCalls::new([tool]).into()).unwrap();
    let [warning] = grammar.warnings() else { panic!("{:?}", grammar.warnings()) };
    assert!(warning.message().starts_with("in the tool `weather`: the format `city`"));
}
