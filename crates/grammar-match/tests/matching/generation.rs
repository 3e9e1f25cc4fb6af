//! The default reading of a schema leaves a model's valid answer alone, and allows no other.

use grammar_convert::{Reader, Syntax, Whitespace};
use grammar_match::{Grammar, Recognizer};
use serde_json::{Value, json};

use crate::schemas::check;

#[track_caller]
fn generates(schema: &str, accept: &[&str], reject: &[&str]) {
    check(Reader::new(), schema, accept, reject);
}

/// An object of these keys in this order. A `!` marks a required one, and `k=v` a constant.
fn record(keys: &str) -> String {
    let (mut properties, mut required) = (Vec::new(), Vec::new());
    for key in keys.split(' ') {
        let (name, value) =
            key.trim_end_matches('!').split_once('=').unwrap_or((key.trim_end_matches('!'), ""));
        properties.push(format!(
            "\"{name}\": {}",
            if value.is_empty() { json!({}) } else { json!({"const": value}) }
        ));
        required.extend(key.ends_with('!').then_some(name));
    }
    format!(r#"{{"properties": {{{}}}, "required": {}}}"#, properties.join(","), json!(required))
}

fn object(keys: &str) -> String {
    let pairs = keys.split(' ').map(|key| key.split_once('=').unwrap_or((key, "")));
    format!(
        "{{{}}}",
        Vec::from_iter(pairs.map(|(key, value)| format!("\"{key}\": \"{value}\""))).join(", ")
    )
}

#[track_caller]
fn orders(reader: Reader, schema: &str, accept: &[&str], reject: &[&str]) {
    let [accept, reject] =
        [accept, reject].map(|all| Vec::from_iter(all.iter().map(|keys| object(keys))));
    let [accept, reject] =
        [&accept, &reject].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
    check(reader, schema, &accept, &reject);
}

#[test]
fn the_shared_cases() {
    #[derive(serde::Deserialize)]
    struct Case {
        grammar: String,
        accept: Vec<String>,
        reject: Vec<String>,
    }
    let Some(path) = test_oracles::shared_data("defaults.jsonl") else { return };
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let Case { grammar, accept, reject } = serde_json::from_str(line).unwrap();
        let [accept, reject] =
            [&accept, &reject].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
        generates(&grammar, &accept, &reject);
    }
}

/// Every order of every subset of five keys, against the rule as it is worded.
#[test]
fn no_key_comes_before_a_required_key_that_is_listed_ahead_of_it() {
    let mut sequences = vec![Vec::new()];
    for index in 0..206 {
        let known: Vec<usize> = sequences[index].clone();
        sequences.extend(
            (0..5).filter(|key| !known.contains(key)).map(|key| [&known[..], &[key]].concat()),
        );
    }
    for required in 0..16 {
        // The fifth key is undeclared.
        let is_required = |key: usize| required >> key & 1 == 1;
        let keys = Vec::from_iter(
            (0..4).map(|key| format!("k{key}{}", if is_required(key) { "!" } else { "" })),
        );
        let schema = record(&keys.join(" ")).replacen('{', r#"{"additionalProperties": true, "#, 1);
        let recognizer = Recognizer::new(&Grammar::from_json_schema(&schema).unwrap()).unwrap();
        for keys in &sequences[1..] {
            let has_all_below =
                |keys: &[usize], end| (0..end).all(|key| !is_required(key) || keys.contains(&key));
            let expected = has_all_below(keys, 4)
                && (0..keys.len()).all(|at| has_all_below(&keys[..at], keys[at]));
            let text = object(&Vec::from_iter(keys.iter().map(|key| format!("k{key}"))).join(" "));
            assert_eq!(recognizer.mismatch(&text).unwrap().is_none(), expected, "{schema}: {text}");
        }
    }
}

#[test]
fn options_make_the_order_free_or_the_schemas() {
    let schema = record("a! b c");
    orders(Reader::new(), &schema, &["a c b"], &["b a"]);
    orders(Reader::new().any_order(true), &schema, &["b a"], &["b"]);
    orders(Reader::new().tool_arguments(true), &schema, &["b a"], &["b"]);
    orders(Reader::new().any_order(false), &schema, &["a c"], &["a c b"]);
    orders(Reader::for_validation(), &schema, &["x c b a"], &["b"]);
    generates(&schema, &["\n {\"a\": 1}"], &[]);
    check(
        Reader::new().whitespace(Whitespace::Compact),
        &schema,
        &[r#"{"a":1}"#],
        &[r#" {"a":1}"#],
    );
    generates(&format!("start: %json {schema}"), &[r#"{"a": 1}"#], &[r#" {"a": 1}"#]);
}

#[test]
fn the_first_key_does_not_choose_a_branch() {
    let union = |kind: &str, branches: [&str; 2]| {
        format!(r#"{{"{kind}": [{}]}}"#, branches.map(record).join(","))
    };
    for kind in ["anyOf", "oneOf"] {
        let tagged = union(kind, ["why! path! do=read!", "do=move! from! path!"]);
        let accept =
            ["do=read why path", "why do=read path", "from path do=move", "path from do=move"];
        orders(Reader::new(), &tagged, &accept, &["do=read path why", "do=move path from"]);
        orders(Reader::new(), &union(kind, ["a! b!", "b! c!"]), &["b a", "a b", "b c"], &["c b"]);
        orders(
            Reader::new(),
            &union(kind, ["why! answer!", "error!"]),
            &["error"],
            &["answer why"],
        );
    }
    // The branches differ only further down.
    let [read, delete] = ["path! do=read!", "do=delete! path!"]
        .map(|keys| format!(r#"{{"items": {}}}"#, record(keys)));
    let schema = format!(
        r#"{{"anyOf": [{{"properties": {{"all": {read}}}}}, {{"properties": {{"all": {delete}}}}}]}}"#
    );
    generates(&schema, &[&format!(r#"{{"all": [{}]}}"#, object("do=read path"))], &[]);
}

#[test]
fn a_key_that_the_author_declared_anywhere_can_be_written() {
    let condition = r#"{"properties": {"zip": {}}, "if": {"properties": {"land": {"const": "US"}}, "required": ["land"]}, "then": {"required": ["zip"]}}"#;
    orders(Reader::new(), condition, &["land=CA", "land=US zip"], &["land=US", "other"]);
    let parts = format!(
        r#"{{"properties": {{"name": {{}}}}, "anyOf": [{}, {}]}}"#,
        record("mail!"),
        record("phone!")
    );
    orders(Reader::new(), &parts, &["name mail phone"], &["name", "mail other"]);
}

#[test]
fn an_object_that_declares_nothing_is_a_map_unless_it_is_a_tools() {
    for schema in [r#"{"type": "object", "properties": {}}"#, r#"{"type": "object"}"#] {
        generates(schema, &[r#"{"Accept": "text/html"}"#], &["[]"]);
        check(Reader::new().tool_arguments(true), schema, &["{}"], &[r#"{"a": 1}"#]);
    }
    check(
        Reader::new().tool_arguments(true),
        r#"{"properties": {"a": {"properties": {}}}}"#,
        &[r#"{"a": {"b": 1}}"#],
        &[],
    );
    check(Reader::new().tool_arguments(true), "true", &[r#"{"a": 1}"#], &[]);
}

#[test]
fn keywords_imply_a_type_only_where_the_schema_names_none() {
    generates(r#"{"required": ["a"]}"#, &[r#"{"a": 1}"#], &["1"]);
    generates(r#"{"items": {"properties": {"a": {}}}}"#, &["[{}]"], &["[1]", "{}"]);
    generates(r#"{"properties": {"a": {}}, "nullable": true}"#, &["null", "{}"], &["1"]);
    generates(r#"{"minItems": 1, "minLength": 1}"#, &["[1]", r#""a""#], &["null"]);
    let all = r#"{"type": ["object", "array", "string", "number", "boolean", "null"], "properties": {"a": {}}}"#;
    generates(all, &["1", "[]", "{}"], &[]);
    generates(r#"{"properties": {"a": {}}, "not": {"type": "null"}}"#, &["{}"], &["1"]);
    generates(r#"{"oneOf": [{"required": ["a"]}, {"type": "array"}]}"#, &[r#"{"a": 1}"#], &["1"]);
    generates(r#"{"required": ["a"], "not": {"type": "object"}}"#, &["1"], &["{}"]);
    let branches = [record("t=a!"), record("t=b!")].join(",");
    let tagged = format!(r#"{{"anyOf": [{branches}], "discriminator": {{"propertyName": "t"}}}}"#);
    generates(&tagged, &[r#"{"t": "a"}"#], &["1"]);
}

#[test]
fn a_number_is_valid_as_a_float_too() {
    let (long, zeros) = ("9".repeat(4301), "0".repeat(308));
    let accept = ["12e3", "0e0", "1.7976931348623157e308", "5e-324", "-0.0", &long[..308]];
    let reject = ["1e999", "1.8e308", "-1e309", "1e-400", &long, &format!("0.{}", &long[..41])];
    generates(r#"{"type": "number"}"#, &accept, &reject);
    generates(r#"{"type": "integer", "minimum": 0}"#, &["0", &long[..308]], &["-0", &long[..309]]);
    generates(
        r#"{"exclusiveMinimum": 0}"#,
        &["5e-324", "0.001"],
        &["1e-324", "0.0", &format!("2{zeros}")],
    );
    generates(r#"{"maximum": 1e350}"#, &["1e308"], &["2e308"]);
    generates(
        r#"{"maximum": 9223372036854775807}"#,
        &["9223372036854775807"],
        &["9223372036854775807.0"],
    );
    generates(r#"{"not": {"const": 1}}"#, &["1.0000000000000002"], &["1.0000000000000001"]);
    generates(
        r#"{"not": {"type": "integer"}}"#,
        &["0.30000000000000004"],
        &["1.00000000000000001", "9007199254740992.5"],
    );
    generates(
        r#"{"multipleOf": 3}"#,
        &["3.0", "300000000000000000003"],
        &["300000000000000000003.0"],
    );
    generates(r#"{"minimum": 0, "maximum": 1e-50}"#, &[&format!("0.{}1", &zeros[..49])], &[]);
    let repeats =
        ["[0.1, 0.10000000000000001]", "[0.29999999999999999, 0.3]", "[1, 0.99999999999999999]"];
    generates(r#"{"uniqueItems": true}"#, &["[0.3, 0.30000000000000004]"], &repeats);
}

#[test]
fn a_whole_number_among_floats_may_have_a_point() {
    generates(r#"{"enum": [0.5, 1, 1.5]}"#, &["1", "1.0", "1.5"], &["1.1"]);
    generates(r#"{"const": 2.0}"#, &["2", "2.0"], &[]);
    generates(r#"{"enum": [1, 2]}"#, &["1"], &["1.0"]);
    generates(r#"{"type": "integer", "enum": [1.0]}"#, &["1"], &["1.0"]);
    generates(
        r#"{"items": {"enum": [1.0, 2.0]}, "uniqueItems": true}"#,
        &["[1.0, 2]"],
        &["[1.0, 1]"],
    );
}

/// Each float near a bound, as it is printed, against the comparison of floats.
#[test]
fn the_floats_beside_a_bound_are_on_their_side_of_it() {
    for bound in [0.0, 1.0, -1.0, 0.1, 0.5, 100.0, -273.15, 1e-7, 1e15, 1e21, 123_456.789_f64] {
        for keyword in ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"] {
            let grammar = Grammar::from_json_schema(&format!(r#"{{"{keyword}": {bound:?}}}"#));
            let recognizer = Recognizer::new(&grammar.unwrap()).unwrap();
            for value in [bound.next_down(), bound, bound.next_up(), bound - 0.25, bound + 1000.0] {
                let is_valid = match value.total_cmp(&bound) {
                    std::cmp::Ordering::Equal => !keyword.starts_with("exclusive"),
                    side => side.is_gt() == keyword.ends_with("inimum"),
                };
                let is_accepted = recognizer.mismatch(format!("{value:?}")).unwrap().is_none();
                assert_eq!(is_accepted, is_valid, "{keyword} {bound:?}: {value:?}");
            }
        }
    }
}

#[test]
fn hosts_and_addresses_have_every_length() {
    let format = |name: &str, accept: &[&str], reject: &[&str]| {
        let [accept, reject] = [accept, reject]
            .map(|all| Vec::from_iter(all.iter().map(|text| json!(text).to_string())));
        let [accept, reject] =
            [&accept, &reject].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
        generates(&json!({"format": name}).to_string(), &accept, &reject);
    };
    let (label, dots) = ("a".repeat(63), "a.".repeat(127));
    let longest = format!("{label}.{label}.{label}.{}", &label[2..]);
    format(
        "hostname",
        &[&longest, &dots[..253], "r3---sn-a.example"],
        &[&format!("{longest}a"), &format!("{dots}a")],
    );
    let address = format!("{label}a@{label}.{label}.{}", &label[2..]);
    format(
        "email",
        &[&address, "a@xn--bcher-kva.example"],
        &[&format!("{address}a"), &format!("{label}aa@b.c")],
    );
    let names = [
        "bücher.example",
        "пример.рф",
        "例え.テスト",
        "실례.테스트",
        "مثال.إختبار",
        "उदाहरण.परीक्षा",
        "𠮷野家.jp",
        "มหาวิทยาลัยเชียงใหม่.ไทย",
        "3ü.123.Example.COM",
        "münchen.web.api.production-us-east-payments.svc.cluster.local",
        &longest,
    ];
    let too_long = format!("ü{}", &longest[62..].replacen('.', &format!(".{}.", &label[5..]), 1));
    format("idn-hostname", &names, &["-ü.example", "ü..example", "a b", "1a.مثال", &too_long]);
    let mailboxes = ["用户@例子.广告", "josé@example.org", "александр.константинович@почта.рф"];
    format("idn-email", &mailboxes, &["用户", &format!("{}@a.b", "é".repeat(33))]);
    assert_eq!(Reader::new().exact(true).read(r#"{"format": "email"}"#).unwrap().warnings(), []);
}

#[track_caller]
fn is_mended(schema: &Value, words: &str, accept: &[&str], reject: &[&str]) {
    let schema = schema.to_string();
    let reader = Reader::new().syntax(Syntax::JsonSchema);
    let warnings = reader.read(&schema).unwrap().warnings().to_vec();
    assert!(
        warnings.iter().any(|warning| warning.message().contains(words)),
        "{schema}: {warnings:?}"
    );
    assert!(reader.exact(true).read(&schema).unwrap_err().message().contains(words), "{schema}");
    generates(&schema, accept, reject);
}

#[test]
fn a_mistake_with_one_plain_meaning_is_read_with_a_warning() {
    for keyword in
        ["required", "enum", "properties", "items", "minimum", "anyOf", "$ref", "format", "not"]
    {
        let schema =
            json!({"type": ["integer", "object"], "additionalProperties": false, keyword: null});
        is_mended(&schema, &format!("`{keyword}` is `null`"), &["1", "{}"], &["null"]);
    }
    let flags = json!({"$schema": "http://json-schema.org/draft-03/schema#", "properties": {"a": {"required": true}, "b": {"required": false}}});
    is_mended(&flags, "draft 3", &[r#"{"a": 1}"#], &[r#"{"b": 1}"#]);
    let referred = json!({"properties": {"a": {"$ref": "#/definitions/A"}}, "definitions": {"A": {"required": true}}});
    is_mended(&referred, "draft 3", &[r#"{"a": 1}"#], &["{}"]);
    is_mended(&json!({"if": true, "then": null}), "`then` is `null`", &["1"], &[]);
    is_mended(
        &json!({"type": "ARRAY", "items": {"type": ["int", "None"]}}),
        "`ARRAY`",
        &["[1, null]"],
        &["[1.5]"],
    );
    let nested = json!({"items": {"$ref": "#/$defs/A", "$defs": {"A": {"const": 1}}}});
    is_mended(&nested, "#/items/$defs/A", &["[1]"], &["[2]"]);
    let pasted = [1, 2].map(|one| json!({"$ref": "#/$defs/A", "$defs": {"A": {"const": one}}}));
    is_mended(&json!({"prefixItems": pasted}), "as #/prefixItems/", &["[1, 2]"], &["[1, 1]"]);
    let draft = "http://json-schema.org/draft-07/schema#";
    let no_reference = json!({"$schema": draft, "$ref": null, "type": "integer"});
    is_mended(&no_reference, "`$ref` is `null`", &["1"], &["{}"]);
    is_mended(
        &json!({"type": "string", "pattern": r"^\x{e9}\Z"}),
        "ECMA",
        &[r#""é""#],
        &[r#""é\n""#],
    );

    let twice = json!({"$ref": "#/$defs/A", "items": {"$defs": {"A": true}}, "not": {"$defs": {"A": false}}});
    let extends = json!({"$schema": "http://json-schema.org/draft-03/schema#", "extends": {}});
    let serialised = json!({"grammars": [{"lark_grammar": "start: \"a\""}]});
    for (schema, words) in
        [(twice, "points to nothing"), (extends, "`extends`"), (serialised, "llguidance")]
    {
        assert!(
            Reader::new().read(&schema.to_string()).unwrap_err().message().contains(words),
            "{schema}"
        );
    }
}

#[test]
fn a_property_that_no_value_can_satisfy_is_named() {
    let with = |property: &Value| json!({"properties": {"ok": {}, "tags": property}});
    for property in [
        json!({"type": "array", "enum": ["a", "b"]}),
        json!({"type": "integer", "minimum": 0.2, "maximum": 0.8}),
        json!({"type": "string", "pattern": "^a+$", "maxLength": 0}),
        json!({"type": "array", "minItems": 2, "maxItems": 1}),
        json!({"type": "object", "required": ["a"], "additionalProperties": false}),
        json!({"type": "array", "minItems": 1, "items": {"$ref": "#/properties/tags"}}),
    ] {
        is_mended(&with(&property), "the property `tags`", &[r#"{"ok": 1}"#], &[]);
    }
    is_mended(&json!({"items": {"type": "string", "enum": [1]}}), "`items`", &["[]"], &["[1]"]);
    for property in [json!(false), json!({"not": {}}), json!({"not": true, "title": "Gone"})] {
        assert_eq!(
            Reader::new().exact(true).read(&with(&property).to_string()).unwrap().warnings(),
            []
        );
    }
}

#[test]
fn for_validation_a_schema_may_have_no_document_and_a_key_any_escape() {
    check(Reader::for_validation(), "false", &[], &["1", ""]);
    let schema = r#"{"properties": {"a": {"enum": ["b"]}}}"#;
    check(Reader::for_validation(), schema, &[r#"{"\u0061": "\u0062"}"#], &[r#"{"\u0061": "c"}"#]);
}
