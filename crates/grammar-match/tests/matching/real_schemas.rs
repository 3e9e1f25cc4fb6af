//! Schemas as OpenAPI, model APIs and other engines have them.

use std::sync::{Arc, Mutex};

use grammar_convert::{Reader, Syntax, Whitespace};
use grammar_match::Grammar;
use serde_json::json;

use crate::schemas::check;

#[track_caller]
fn check_refusal(reader: Reader, schema: &str, words: &str, pointer: &str) {
    let error = reader.read(schema).unwrap_err();
    assert!(error.to_string().contains(words), "{schema}: {error}");
    assert_eq!(error.pointer(), Some(pointer), "{schema}");
}

#[test]
fn a_lone_surrogate_is_no_other_character() {
    let near = [r#""\ud7ff""#, r#""\ue000""#, r#""\ufffd""#, r#""\\u{D800}""#];
    for (schema, is_listed) in [
        (r#"{"enum": ["a", "\ud800", "\udfff"]}"#, true),
        (r#"{"pattern": "^(a|\ud800|\\\udc00)$"}"#, false),
        (r#"{"pattern": "^[a\ud800-\udfff]$"}"#, false),
    ] {
        check(Reader::new(), schema, &[r#""a""#], &near);
        let grammar = Grammar::from_json_schema(schema).unwrap();
        assert_eq!(grammar.warnings().iter().any(|warning| warning.narrows()), is_listed);
    }
    check(Reader::new(), r#"{"not": {"const": "\ud800"}}"#, &near, &[]);
    check(Reader::new(), r#"{"pattern": "^[^\ud800-\udfff]+$"}"#, &near, &[]);
    check(Reader::new(), r#"{"enum": [1, ["\ud800"]]}"#, &["1"], &[r#"["\ud7ff"]"#]);
    let keys = r#"{"patternProperties": {"\ud800": {}}, "additionalProperties": false}"#;
    check(Reader::new(), keys, &["{}"], &[r#"{"\ud7ff":1}"#]);
    for (schema, pointer) in [
        (r#"{"required": ["\ud800"]}"#, "#/required/0"),
        (r#"{"properties": {"\ud800": {}}}"#, r"#/properties/\u{D800}"),
        (r#"{"const": {"\udc00": 1}}"#, r"#/const/\u{DC00}"),
        (r#"{"dependentRequired": {"a": ["\ud800"]}}"#, "#/dependentRequired/a/0"),
        (r##"{"$ref": "#/$defs/\ud800", "$defs": {"\ud801": {}}}"##, "#/$ref"),
        (r#"{"type": "const_string", "value": "\ud800"}"#, "#/value"),
    ] {
        check_refusal(Reader::new(), schema, "surrogate", pointer);
    }
}

#[test]
fn nullable_reaches_past_references_and_branches() {
    let integer = json!({"type": "integer"});
    for (keyword, value) in [
        ("allOf", json!([integer])),
        ("anyOf", json!([integer])),
        ("oneOf", json!([integer, {"type": "null"}, {"const": null}])),
        ("$ref", json!("#/components/schemas/N")),
    ] {
        let mut schema = json!({keyword: value, "components": {"schemas": {"N": integer}}});
        check(Reader::new(), &schema.to_string(), &["1"], &["null"]);
        schema["nullable"] = json!(true);
        check(Reader::new(), &schema.to_string(), &["1", "null"], &["true"]);
        schema["type"] = json!("number");
        check(Reader::new(), &schema.to_string(), &["1", "null"], &["1.5"]);
    }
}

#[test]
fn text_anchors() {
    let schema = r#"{"pattern": "\\Aa+\\z|\\Ab"}"#;
    check(Reader::new(), schema, &[r#""aa""#, r#""bx""#], &[r#""xa""#, r#""a\n""#, r#""xb""#]);
}

#[test]
fn x_guidance_sets_the_punctuation() {
    let (compact, spaced, loose) = (r#"{"a":[1,2]}"#, r#"{"a": [1, 2]}"#, r#"{ "a": [1 , 2]}"#);
    let with = |options| json!({"x-guidance": options}).to_string();
    let tight = with(json!({"whitespace_flexible": false}));
    let tag = format!(r#"{{"type": "json_schema", "json_schema": {tight}}}"#);
    for text in [&tight, &tag, &format!("start: %json {tight}")] {
        check(Reader::new(), text, &[compact], &[spaced]);
    }
    let fixed =
        json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": "});
    check(Reader::new(), &with(fixed), &[spaced], &[compact, loose]);
    let either =
        json!({"whitespace_flexible": false, "item_separator": r",\s?", "key_separator": ": ?"});
    check(Reader::new(), &with(either), &[compact, spaced], &[loose]);
    check(Reader::new(), &with(json!({"item_separator": ", "})), &[spaced, loose], &[compact]);
    let flexible = with(json!({"whitespace_flexible": true}));
    check(Reader::new().whitespace(Whitespace::Compact), &flexible, &[compact, loose], &[]);
    for wrong in [json!(";"), json!(",?"), json!(",+"), json!("("), json!(1)] {
        let schema = with(json!({"item_separator": wrong}));
        check_refusal(Reader::new(), &schema, "must be", "#/x-guidance/item_separator");
    }
}

#[test]
fn a_wrapper_is_refused_with_the_place_of_its_schema() {
    let schema = json!({"type": "object"});
    let (tool, format) = ("a tool definition", "a `response_format`");
    let named = json!({"name": "f", "strict": true, "schema": schema});
    for (wrapper, words, pointer) in [
        (json!({"name": "f", "description": "d", "inputSchema": schema}), tool, "#/inputSchema"),
        (json!({"name": "f", "input_schema": schema}), tool, "#/input_schema"),
        (json!({"type": "function", "name": "f", "parameters": schema}), tool, "#/parameters"),
        (
            json!({"type": "function", "function": {"parameters": schema}}),
            tool,
            "#/function/parameters",
        ),
        (json!({"type": "function", "function": {"name": "f"}}), tool, "#/function"),
        (json!({"type": "json_schema", "json_schema": named}), format, "#/json_schema/schema"),
        (json!({"type": "json_schema", "name": "f", "schema": schema}), format, "#/schema"),
        (json!({"type": "json_object"}), format, "#"),
        (named, format, "#/schema"),
    ] {
        for reader in [Reader::new(), Reader::new().syntax(Syntax::JsonSchema)] {
            check_refusal(reader, &wrapper.to_string(), words, pointer);
        }
    }
    check(Reader::new(), r#"{"type": "null", "parameters": {}}"#, &["null"], &["1"]);
}

#[test]
fn harmless_annotations_get_no_warning() {
    let schema = r#"{"x-order": 1, "components": {},
        "prefixItems": [{"format": "int64"}, {"format": "double"}, {"format": "regex"}, {"format": "sku"}]}"#;
    let reader = Reader::new().ignored_formats(["regex", "sku"]);
    assert_eq!(reader.read(schema).unwrap().warnings(), []);
    check(reader, schema, &[r#"[1,2,"("]"#], &[]);
    assert_eq!(Grammar::from_json_schema(schema).unwrap().warnings().len(), 2);
}

#[test]
fn an_exact_reader_refuses_what_would_lose_values() {
    let exact = || Reader::new().exact(true);
    for (schema, pointer) in [
        (r#"{"items": {"format": "idn-hostname"}}"#, "#/items/format"),
        (r#"{"not": {"uniqueItems": true}}"#, "#/not/uniqueItems"),
        (r#"{"const": "\ud800"}"#, "#/const"),
        (r#"{"type": "json_schema", "json_schema": {"format": "regex"}}"#, "#/json_schema/format"),
    ] {
        assert!(Reader::new().read(schema).unwrap().warnings()[0].narrows());
        check_refusal(exact(), schema, "would be lost", pointer);
    }
    check(exact(), r#"{"unknown": 1, "type": "null"}"#, &["null"], &["1"]);
}

#[test]
fn references_are_resolved_against_any_base() {
    for (base, reference, expected) in [
        ("http://a/b/c/d;p?q", "?y", "http://a/b/c/d;p?y"),
        ("http://a/b/c/d;p?q", "../../../g", "http://a/g"),
        ("http://a/b/c/d;p?q", "g/..", "http://a/b/c/"),
        ("http://a/b/c/d;p?q", "g?y/../x", "http://a/b/c/g?y/../x"),
        ("http://a/b/c/d;p?q", "//g", "http://g"),
        ("http://a/my files/x", "é 1%20.json", "http://a/my files/é 1%20.json"),
        ("urn:a:b", "urn:c", "urn:c"),
        ("", "./a.json", "a.json"),
        ("", "../a.json", "../a.json"),
        ("../b/c.json", "../../d.json", "../../d.json"),
        ("b/c.json", "../d.json", "d.json"),
        ("b/c.json", "/d.json", "/d.json"),
        ("/b/c.json", "d.json", "/b/d.json"),
    ] {
        let asked = Arc::new(Mutex::new(String::new()));
        let noted = asked.clone();
        let reader = Reader::new().resolver(move |uri| {
            uri.clone_into(&mut noted.lock().unwrap());
            Ok("true".to_owned())
        });
        reader.read(&json!({"$id": base, "$ref": reference}).to_string()).unwrap();
        assert_eq!(*asked.lock().unwrap(), expected, "{reference} from {base}");
    }
}
