//! What JSON Schema's options, spellings and refusals mean, by example.

use grammar_convert::{Reader, Whitespace};
use grammar_match::{Compiler, Grammar, Recognizer};
use serde_json::json;

use crate::vocabularies::{self, sample};

#[track_caller]
pub fn check(reader: Reader, schema: &str, accept: &[&str], reject: &[&str]) {
    let recognizer = Recognizer::new(&reader.read(schema).unwrap()).unwrap();
    for text in accept {
        assert_eq!(recognizer.mismatch(text).unwrap(), None, "{schema} refuses {text}");
    }
    for text in reject {
        assert!(recognizer.mismatch(text).unwrap().is_some(), "{schema} accepts {text}");
    }
}

const AB: &str = r#"{"properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}"#;

#[test]
fn key_order() {
    let (ordered, swapped, twice) =
        (r#"{"a":1,"x":0,"b":2}"#, r#"{"b":2,"a":1}"#, r#"{"a":1,"a":2}"#);
    let listed = || Reader::for_validation().any_order(false);
    check(listed(), AB, &[ordered, r#"{"x":0,"b":2}"#], &[swapped, twice]);
    check(Reader::for_validation(), AB, &[ordered, swapped], &[twice]);
    let merged = format!(
        r#"{{"properties": {{"c": {{}}, "kind": {{}}}}, "allOf": [{AB}, {{"properties": {{"kind": {{}}}}}}]}}"#
    );
    check(
        listed(),
        &merged,
        &[r#"{"a":1,"b":2,"c":3,"kind":4}"#, r#"{"kind":4,"c":3,"a":1}"#],
        &[swapped],
    );

    let many: Vec<String> = (0..300).map(|n| format!(r#""k{n}": {{"type": "null"}}"#)).collect();
    let backwards: Vec<String> = (0..300).rev().map(|n| format!(r#""k{n}":null"#)).collect();
    check(
        Reader::for_validation().any_order(true),
        &format!(r#"{{"properties": {{{}}}}}"#, many.join(",")),
        &[&format!("{{{}}}", backwards.join(","))],
        &[],
    );
}

#[test]
fn a_declared_key_is_never_an_undeclared_one() {
    let schema = r#"{"properties": {"a/é": {"type": "integer"}}}"#;
    let accept = [r#"{"a\/\u00e9":1}"#, r#"{"a/\u00E9":1}"#, r#"{"a/\u00e8":"x"}"#];
    check(
        Reader::for_validation(),
        schema,
        &accept,
        &[r#"{"a\/é":"x"}"#, r#"{"\u0061\u002F\u00e9":"x"}"#],
    );
    check(
        Reader::for_validation(),
        r#"{"minProperties": 2}"#,
        &[r#"{"a":1,"b":1}"#, r#"{"k1":1,"k2":1}"#],
        &[r#"{"a":1,"\u0061":1}"#],
    );
}

#[test]
fn whitespace() {
    let (pretty, spaced, compact) =
        ("{\r\n\t\"a\" : 1,\n\n    \"x\": [ ]\n}", r#"{"a": 1, "x": []}"#, r#"{"a":1,"x":[]}"#);
    let wide = ["{\n\n\n}", &format!("{{{}}}", " ".repeat(17)), "   {}", "{} "];
    check(Reader::for_generation().strict_objects(false), AB, &[pretty, spaced, compact], &wide);
    check(Reader::for_validation(), AB, &wide, &["{\u{c}}"]);
    check(Reader::for_validation().whitespace(Whitespace::Compact), AB, &[compact], &[spaced]);
    let separators = |item: &str| {
        Reader::for_validation()
            .whitespace(Whitespace::Separators { item: item.into(), key: ": ".into() })
    };
    check(separators(", "), AB, &[spaced], &[compact, pretty]);
    assert!(separators(";").read(AB).is_err());
}

#[test]
fn whitespace_by_pattern() {
    let reader =
        |pattern: &str| Reader::for_validation().whitespace(Whitespace::Pattern(pattern.into()));
    check(reader("^ ?$"), AB, &[r#"{ "a" :1, "b":2}"#], &[r#"{"a":  1}"#, "{\n}"]);
    check(reader(r"\s*"), AB, &["{\r\n\t }"], &["{\u{c}}"]);
    check(reader(""), AB, &[r#"{"a":1}"#], &[r#"{"a": 1}"#]);
    for refused in ["x", r"\d?", "(", r" \b "] {
        assert!(reader(refused).read(AB).unwrap_err().message().contains("whitespace pattern"));
    }
}

#[test]
fn closed_objects() {
    let closed = || Reader::for_validation().strict_objects(true).closed_objects(true);
    for more in ["additionalProperties", "unevaluatedProperties", "propertyNames"] {
        let schema = json!({"properties": {"a": {}}, "patternProperties": {"^p": {}}, more: true});
        check(closed(), &schema.to_string(), &[r#"{"a":0,"p1":0}"#], &[r#"{"x":0}"#]);
    }
    let map = r#"{"additionalProperties": {"type": "integer"}}"#;
    check(closed(), map, &[r#"{"x":0}"#], &[r#"{"x":""}"#]);
}

#[test]
fn strict_objects() {
    let strict = || Reader::for_validation().strict_objects(true);
    check(strict(), AB, &[r#"{"a":1}"#], &[r#"{"a":1,"x":0}"#]);
    check(strict(), r#"{"type": "object"}"#, &[r#"{"x":{"y":0}}"#], &[]);
    check(
        strict(),
        r#"{"properties": {"a": {}}, "additionalProperties": true}"#,
        &[r#"{"x":0}"#],
        &[],
    );
    check(
        strict(),
        r#"{"properties": {"a": {}}, "patternProperties": {"^x": {}}, "required": ["r"]}"#,
        &[r#"{"r":0,"x1":0}"#],
        &[r#"{"r":0,"y":0}"#],
    );
    check(
        strict(),
        &format!(r#"{{"allOf": [{AB}, {{"properties": {{"c": {{}}}}}}]}}"#),
        &[r#"{"a":1,"c":0}"#],
        &[r#"{"x":0}"#],
    );
}

#[test]
fn numbers_are_compared_exactly() {
    let hundredths =
        [-12_345i64, -1000, -101, -100, -7, 0, 1, 10, 99, 100, 105, 990, 1000, 1999, 100_000];
    let plain = |value: i64| {
        format!(
            "{}{}.{:02}",
            if value < 0 { "-" } else { "" },
            value.abs() / 100,
            value.abs() % 100
        )
    };
    let spellings = |value: i64| {
        [
            plain(value),
            plain(value) + "0",
            format!("{}", value as f64 / 100.0),
            format!("{:e}", value as f64 / 100.0),
        ]
    };
    type Holds = fn(i64, i64) -> bool;
    let keywords: [(&str, Holds); 6] = [
        ("minimum", |a, b| a >= b),
        ("maximum", |a, b| a <= b),
        ("exclusiveMinimum", |a, b| a > b),
        ("exclusiveMaximum", |a, b| a < b),
        ("multipleOf", |a, b| a % b == 0),
        ("const", |a, b| a == b),
    ];
    for ((keyword, holds), bound) in
        keywords.into_iter().flat_map(|keyword| hundredths.map(|bound| (keyword, bound)))
    {
        let Ok(grammar) =
            Reader::for_validation().read(&format!(r#"{{"{keyword}": {}}}"#, plain(bound)))
        else {
            assert!(keyword == "multipleOf" && bound <= 0);
            continue;
        };
        let recognizer = Recognizer::new(&grammar).unwrap();
        for value in
            hundredths.into_iter().flat_map(|value| [value - 1, value, value + 1, value * 3])
        {
            let has_exponent = keyword.ends_with("imum") && value != 0;
            for text in &spellings(value)[..3 + usize::from(has_exponent)] {
                assert_eq!(
                    recognizer.mismatch(text).unwrap().is_none(),
                    holds(value, bound),
                    "{keyword} {bound}: {text}"
                );
            }
        }
    }
    check(
        Reader::for_validation(),
        r#"{"maximum": 9007199254740992}"#,
        &["9007199254740992", "1E+15"],
        &["9007199254740993", "01"],
    );
    check(Reader::for_validation(), r#"{"type": "integer"}"#, &["1.0", "-0"], &["1.5", "1."]);
    check(
        Reader::for_validation().plain_integers(true),
        r#"{"type": "integer", "format": "uint8"}"#,
        &["0", "255"],
        &["1.0", "-0", "256"],
    );
}

#[test]
fn schemas_as_pydantic_zod_and_openapi_write_them() {
    let pydantic = r##"{"$defs": {
        "Cat": {"properties": {"kind": {"const": "cat", "title": "Kind", "type": "string"}}, "required": ["kind"], "type": "object"},
        "Dog": {"properties": {"kind": {"const": "dog", "type": "string"}, "tags": {"items": {"type": "string"}, "type": "array", "uniqueItems": true}}, "required": ["kind"], "type": "object"}},
      "properties": {
        "pet": {"discriminator": {"propertyName": "kind"}, "oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}]},
        "price": {"anyOf": [{"type": "number"}, {"pattern": "^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$", "type": "string"}, {"type": "null"}], "default": null}},
      "required": ["pet"], "type": "object"}"##;
    let accept = [r#"{"pet": {"kind": "dog", "tags": ["old", "good"]}, "price": "1.50"}"#];
    check(
        Reader::for_validation(),
        pydantic,
        &accept,
        &[r#"{"pet": {"kind": "cow"}}"#, r#"{"pet": {"kind": "cat"}, "price": "."}"#],
    );
    let zod = r#"{"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "propertyNames": {"type": "string"},
      "additionalProperties": {"type": "string", "format": "email",
        "pattern": "^(?!\\.)(?!.*\\.\\.)([A-Za-z0-9_'+\\-\\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\\-]*\\.)+[A-Za-z]{2,}$"}}"#;
    check(
        Reader::for_validation(),
        zod,
        &[r#"{"x": "a.b@example.org"}"#],
        &[r#"{"x": "a..b@example.org"}"#],
    );
    check(
        Reader::for_validation(),
        "\u{feff}{\"type\": \"string\",\r\n\"nullable\": true}",
        &["null", "\"\""],
        &["1"],
    );
}

#[test]
fn outside_documents_come_from_the_resolver() {
    let schema = r#"{"$id": "https://example.org/a/root.json", "items": {"$ref": "../b/item.json#/$defs/id"}}"#;
    let resolver = |uri: &str| match uri {
        "https://example.org/b/item.json" => {
            Ok(r#"{"$defs": {"id": {"$ref": "int.json"}}}"#.to_owned())
        }
        "https://example.org/b/int.json" => Ok(r#"{"type": "integer"}"#.to_owned()),
        _ => Err("unknown".to_owned()),
    };
    check(Reader::for_validation().resolver(resolver), schema, &["[1]"], &["[null]"]);
    assert_eq!(Grammar::from_json_schema(schema).unwrap_err().pointer(), Some("#/items/$ref"));
}

#[test]
fn refusals_and_warnings_name_the_keyword_and_its_place() {
    let error =
        Grammar::from_json_schema("{\"properties\": {\n  \"a/b\": {\"pattern\": \"(a)\\\\1\"}}}")
            .unwrap_err();
    let expected = r#"the pattern `(a)\1` cannot be enforced: it has a back-reference (at #/properties/a~1b/pattern)
 --> line 2, column 11
2 |   "a/b": {"pattern": "(a)\\1"}}}
  |           ^"#;
    assert_eq!(error.to_string(), expected);
    for (schema, words) in [
        (r#"{"type": "text"}"#, "`type` must be"),
        (r#"{"minItems": -1}"#, "`minItems` must be"),
        (r#"{"a": 1,}"#, "no comma"),
    ] {
        assert!(
            Grammar::from_json_schema(schema).unwrap_err().to_string().contains(words),
            "{schema}"
        );
    }
    let grammar = Reader::for_validation()
        .read(r#"{"xy": 1, "format": "regex", "items": {"format": "colour"}}"#)
        .unwrap();
    let mut warnings: Vec<_> =
        grammar.warnings().iter().map(|warning| (warning.pointer(), warning.narrows())).collect();
    warnings.sort_unstable();
    assert_eq!(warnings, [("#/format", true), ("#/items/format", false), ("#/xy", false)]);
}

#[test]
fn a_rust_type_gives_documents_that_deserialise() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    enum Tree {
        Empty,
        Leaf(u8, Option<i32>),
        Branch { name: String, children: Vec<Tree> },
    }
    let vocabulary = vocabularies::json();
    let grammar =
        Compiler::new(vocabulary.clone()).compile(&Grammar::from_type::<Tree>().unwrap()).unwrap();
    let tree = |seed| {
        serde_json::from_str(&sample(
            grammar.matcher(),
            &vocabulary,
            &mut fastrand::Rng::with_seed(seed),
            300,
        ))
        .unwrap()
    };
    let trees: Vec<Tree> = (0..100).map(tree).collect();
    assert!(
        trees.contains(&Tree::Empty) && trees.iter().any(|tree| matches!(tree, Tree::Leaf(..)))
    );
}

#[test]
fn a_range_that_only_a_format_gives_is_never_negated() {
    let schema =
        r#"{"oneOf": [{"type": "integer", "format": "uint8"}, {"type": "number", "minimum": 0}]}"#;
    check(Reader::for_validation().plain_integers(true), schema, &["0.5"], &["5", "299"]);
}

#[test]
fn one_of_many_constants() {
    let branches: Vec<String> =
        (0..20_000).chain([7]).map(|n| format!(r#"{{"const": "v{n}", "title": "x"}}"#)).collect();
    check(
        Reader::for_validation(),
        &format!(r#"{{"oneOf": [{}]}}"#, branches.join(",")),
        &[r#""v0""#, r#""v19999""#],
        &[r#""v7""#, r#""v""#],
    );
}

#[test]
fn a_schema_that_cannot_be_met_says_why() {
    let misspelt =
        r#"{"required": ["nmae"], "properties": {"name": {}}, "additionalProperties": false}"#;
    let warning = Grammar::from_json_schema(misspelt).unwrap().warnings()[0].to_string();
    assert_eq!(warning, "`required` names `nmae`, which the object may not have (at #/required)");
}

/// Key `n` needs key `needed(n)`.
fn dependent_keys(count: usize, needed: impl Fn(usize) -> Vec<usize>) -> serde_json::Value {
    let name = |n: usize| format!("k{n:02}");
    let properties: serde_json::Value =
        (0..count).map(|n| (name(n), json!({"type": "null"}))).collect();
    let needs: serde_json::Value = (0..count)
        .map(|n| (name(n), needed(n).into_iter().map(name).collect::<Vec<_>>()))
        .collect();
    json!({"type": "object", "properties": properties, "dependentRequired": needs})
}

#[test]
fn independent_dependencies_do_not_multiply() {
    let schema = dependent_keys(80, |n| vec![n ^ 1]).to_string();
    let accept = ["{}", r#"{"k00":null,"k01":null,"k78":null,"x":1,"k79":null}"#];
    let reject = [r#"{"k00":null}"#, r#"{"k01":null}"#, r#"{"k00":null,"k01":null,"k79":null}"#];
    for any_order in [false, true] {
        check(Reader::for_validation().any_order(any_order), &schema, &accept, &reject);
    }
}

#[test]
fn dependencies_are_exact_in_order_and_close_in_time() {
    let vocabulary = vocabularies::json();
    let compiler = Compiler::new(vocabulary.clone());
    for seed in 0..150 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let needs: Vec<Vec<usize>> =
            (0..5).map(|_| (0..5).filter(|_| rng.u8(..5) == 0).collect()).collect();
        let mut schema = dependent_keys(5, |n| needs[n].clone());
        let key = format!("k{:02}", rng.usize(..5));
        match seed % 5 {
            0 => schema["required"] = json!([key]),
            1 => {
                schema["properties"][key] =
                    json!({"type": "string", "minLength": 2, "maxLength": 1})
            }
            2 => schema["minProperties"] = json!(1),
            3 => schema["maxProperties"] = json!(3),
            _ => {}
        }
        schema["additionalProperties"] = json!(false);
        let validator = jsonschema::validator_for(&schema).unwrap();
        let (valid, invalid): (Vec<_>, Vec<_>) = (0..32)
            .map(|keys| (0..5).filter(move |n| keys >> n & 1 == 1))
            .map(|keys| keys.map(|n| (format!("k{n:02}"), json!(null))).collect())
            .partition(|object: &serde_json::Value| validator.is_valid(object));
        let [valid, invalid] =
            [valid, invalid].map(|all| all.iter().map(ToString::to_string).collect::<Vec<_>>());
        let [valid, invalid] =
            [&valid, &invalid].map(|all| all.iter().map(String::as_str).collect::<Vec<_>>());
        let reader = Reader::for_validation().whitespace(Whitespace::Compact).any_order(rng.bool());
        let grammar = compiler.compile(&reader.read(&schema.to_string()).unwrap()).unwrap();
        check(reader, &schema.to_string(), &valid, &invalid);
        crate::budget::check_closes(&grammar, &vocabulary, seed);
    }
}

#[test]
fn a_search_that_passes_the_work_limit_names_its_keyword() {
    for (schema, pointer) in [
        (r#"{"minLength": 1000000, "pattern": "^(ab)+c$"}"#, "#/pattern"),
        (r#"{"items": {"not": {"pattern": "a.{30}$"}, "pattern": "a.{29}b$"}}"#, "#/items/pattern"),
        (
            r#"{"allOf": [{"multipleOf": 199999}, {"multipleOf": 199967}], "minimum": 1}"#,
            "#/allOf/1/multipleOf",
        ),
    ] {
        let error = Reader::for_validation().max_work(200_000).read(schema).unwrap_err();
        assert_eq!(error.pointer(), Some(pointer), "{error}");
    }
}

#[test]
fn of_a_key_that_comes_twice_the_last_counts() {
    let schema = r#"{"not": {"type": "string", "minimum": 0, "type": "integer"}}"#;
    check(Reader::for_validation(), schema, &[r#""a""#], &["1"]);
    assert_eq!(Grammar::from_json_schema(schema).unwrap().warnings()[0].pointer(), "#/not/type");
}

#[test]
fn one_of_many_open_objects_is_narrowed() {
    let keys = |branch: usize| (0..4).map(move |key| format!("k{branch}_{key}"));
    let branch = |branch| {
        let properties: serde_json::Value =
            keys(branch).map(|key| (key, json!({"type": "null"}))).collect();
        json!({"type": "object", "properties": properties, "required": keys(branch).collect::<Vec<_>>()})
    };
    let schema = json!({"oneOf": (0..12).map(branch).collect::<Vec<_>>()}).to_string();
    let object = |branches: &[usize]| {
        let all = branches.iter().flat_map(|&branch| keys(branch));
        all.map(|key| (key, json!(null))).collect::<serde_json::Value>().to_string()
    };
    for strict in [false, true] {
        let reader = Reader::for_validation().strict_objects(strict);
        let warning = reader.read(&schema).unwrap().warnings()[0].clone();
        assert_eq!((warning.pointer(), warning.narrows()), ("#/oneOf", true));
        check(reader, &schema, &[&object(&[0]), &object(&[11])], &[&object(&[2, 7]), "{}"]);
    }
}

#[test]
fn a_switch_on_an_optional_key_does_not_multiply() {
    let case = |n| json!({"if": {"properties": {"t": {"const": n}}}, "then": {"required": [format!("k{n}")]}});
    let schema = json!({"properties": {"t": {"type": "integer"}}, "allOf": (0..50).map(case).collect::<Vec<_>>()});
    let accept = [r#"{"t":7,"k7":0}"#, r#"{"t":50}"#];
    check(
        Reader::for_validation(),
        &schema.to_string(),
        &accept,
        &[r#"{"t":7,"k8":0}"#, r#"{"k7":0}"#],
    );
}
