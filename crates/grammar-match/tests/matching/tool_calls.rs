//! Tool calls stay valid once a server's parser has read them, and what xgrammar takes is not refused.

use fastrand::Rng;
use grammar_convert::{Reader, Style, Tool, ToolCalls, ToolChoice};
use grammar_match::{Compiler, Grammar, Recognizer, TokenId, Vocabulary};
use serde_json::{Value, json};

use crate::schemas::check;
use crate::vocabularies::{self, acceptable, allowed};

const HARMONY: [&str; 4] = ["<|channel|>", "<|message|>", "<|end|>", "<|start|>"];

/// A token for each byte, then EOS, then these special ones.
pub fn vocabulary(special: &[&str]) -> Vocabulary {
    let bytes = Vocabulary::builder().tokens((0..=255u8).map(|byte| ([byte], u32::from(byte))));
    let named = special.iter().zip(257u32..);
    named.fold(bytes, |all, (name, id)| all.special_token(*name, id)).eos([256u32]).build().unwrap()
}

pub fn takes(grammar: &Grammar, special: &[&str], mut text: &str) -> bool {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let named = special.iter().zip(257u32..).find(|(name, _)| text.starts_with(**name));
        let (spelled, rest) = text.split_at(named.map_or(first.len_utf8(), |(name, _)| name.len()));
        match named {
            Some((_, id)) => tokens.push(id),
            None => tokens.extend(spelled.bytes().map(u32::from)),
        }
        text = rest;
    }
    tokens.push(256);
    let compiled = Compiler::new(vocabulary(special)).compile(grammar).unwrap();
    compiled.matcher().count_valid(&tokens).unwrap() == tokens.len()
}

#[track_caller]
fn reads(text: &str, accept: &[&str], reject: &[&str]) {
    let recognizer = Recognizer::new(&Reader::new().read(text).unwrap()).unwrap();
    for (texts, expected) in [(accept, true), (reject, false)] {
        for text in texts {
            assert_eq!(recognizer.mismatch(text).unwrap().is_none(), expected, "{text:?}");
        }
    }
}

fn of(property: &Value) -> Value {
    json!({"type": "object", "properties": {"a": property}})
}

fn qwen_tag(name: &str, schema: &Value) -> Value {
    json!({
        "type": "tag",
        "begin": format!("<tool_call>\n<function={name}>\n"),
        "content": {"type": "json_schema", "style": "qwen_xml", "json_schema": schema},
        "end": "\n</function>\n</tool_call>",
    })
}

#[test]
fn the_shared_cases() {
    let Some(path) = test_oracles::shared_data("tags.jsonl") else { return };
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let texts = |key: &str| case[key].as_array().into_iter().flatten().flat_map(Value::as_str);
        let reader = Reader::new().syntax(case["syntax"].as_str().unwrap().parse().unwrap());
        let grammar = reader.read(case["grammar"].as_str().unwrap()).unwrap();
        let special = Vec::from_iter(texts("special_tokens"));
        texts("accept").for_each(|text| assert!(takes(&grammar, &special, text), "{text}"));
        texts("reject").for_each(|text| assert!(!takes(&grammar, &special, text), "{text}"));
    }
}

#[test]
fn a_string_matches_exactly_if_what_the_parser_leaves_of_it_is_valid() {
    let properties = [
        json!({"enum": ["a", "\na", "a\n", "", " "]}),
        json!({"type": "string", "maxLength": 2}),
        json!({"type": "string", "minLength": 2, "maxLength": 3}),
        json!({"type": "string", "pattern": "^a*\\n?$"}),
        json!({"type": "string", "pattern": "^ ?a$"}),
    ];
    let mut texts = vec![String::new()];
    for index in 0..364 {
        texts.extend(['a', ' ', '\n'].map(|c| format!("{}{c}", texts[index])));
    }
    let styles = [
        (Style::QwenXml, "<parameter=a>", "</parameter>"),
        (Style::GlmXml, "<arg_key>a</arg_key><arg_value>", "</arg_value>"),
        (Style::MinimaxXml, "<parameter name=\"a\">", "</parameter>"),
    ];
    for (property, (style, open, close)) in
        properties.iter().flat_map(|one| styles.map(|style| (one, style)))
    {
        let grammar = Reader::new().style(style).read(&of(property).to_string()).unwrap();
        let (ours, theirs) =
            (Recognizer::new(&grammar).unwrap(), jsonschema::validator_for(property).unwrap());
        for text in &texts {
            let mut value = text.as_str();
            if style == Style::QwenXml {
                value = value.strip_prefix('\n').unwrap_or(value);
                value = value.strip_suffix('\n').unwrap_or(value);
            }
            let is_match = ours.mismatch([open, text, close].concat()).unwrap().is_none();
            assert_eq!(is_match, theirs.is_valid(&json!(value)), "{style} {property} {text:?}");
        }
    }
}

#[test]
fn a_value_is_what_the_parser_takes_it_for() {
    let qwen = |reader: Reader, property: Value, accept: &[&str], reject: &[&str]| {
        let wrap = |all: &[&str]| {
            Vec::from_iter(all.iter().map(|one| format!("<parameter=a>{one}</parameter>")))
        };
        let [accept, reject] = [accept, reject].map(wrap);
        let [accept, reject] =
            [&accept, &reject].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
        check(reader.style(Style::QwenXml), &of(&property).to_string(), &accept, &reject);
    };
    let either = json!({"anyOf": [{"type": "string"}, {"type": "integer", "maximum": 5}]});
    qwen(Reader::new(), either, &["5", "6 cats", "6.5"], &["6", "\n 1_0\n"]);
    let flag = json!({"type": ["boolean", "null"]});
    qwen(Reader::new(), flag.clone(), &["\nTrue\n", "false", "null"], &[" true", "null ", "None"]);
    qwen(Reader::new().python_null(true), flag, &["None"], &["none"]);
    qwen(Reader::new(), json!({"const": true}), &["True"], &["False"]);
    qwen(Reader::new(), json!({"items": {"type": "boolean"}}), &[" [true] "], &["[True]"]);
}

#[test]
fn a_string_cannot_spell_a_marker_around_it() {
    let tag = qwen_tag("f", &of(&json!({"type": ["string", "array"]}))).to_string();
    let call = |value| {
        format!(
            "<tool_call>\n<function=f>\n<parameter=a>{value}</parameter>\n</function>\n</tool_call>"
        )
    };
    for marker in [
        "</parameter >",
        "< parameter\u{a0}=",
        "<function=g>",
        "</function>",
        "<tool_call>",
        "</tool_call>",
    ] {
        reads(&tag, &[&call("<b>a < parameter</b>".into())], &[&call(format!("a{marker}b"))]);
    }

    let string = json!({"type": "string", "maxLength": 300});
    for property in [json!({}), string, json!({"enum": ["a</tool_call>b", "<b>"]})] {
        let content = json!({"type": "json_schema", "json_schema": of(&property)});
        let tag = json!({"type": "tag", "begin": "<tool_call>", "content": content, "end": "</tool_call>"}).to_string();
        let call = |value| format!(r#"<tool_call>{{"a": "{value}"}}</tool_call>"#);
        let accept = ["<b>", r"a\u003c/tool_call>b", r"a<\/tool_call>b"].map(call);
        reads(&tag, &accept.each_ref().map(String::as_str), &[&call("a</tool_call>b")]);

        let pieces = ["</tool", "_call>", "_call>\"", "\"}", "\"a</tool_call>", r"\u003c", "b\"}<"];
        let vocabulary =
            vocabularies::of((0..=255).map(|byte| vec![byte]).chain(pieces.map(Vec::from)));
        for compiler in vocabularies::compilers(&vocabulary) {
            let mut matcher =
                compiler.compile(&Reader::new().read(&tag).unwrap()).unwrap().matcher();
            for byte in accept[1].bytes() {
                assert_eq!(allowed(&mut matcher), acceptable(&mut matcher, &vocabulary));
                matcher.accept(vocabulary.token_ids([byte])[0]).unwrap();
            }
        }
    }
}

#[test]
fn an_argument_that_a_tag_gives_as_free_text_cannot_spell_its_markers() {
    let fixed = |text| json!({"type": "const_string", "value": text});
    let (open, close, text) =
        (fixed("<arg_value>"), fixed("</arg_value>"), json!({"type": "any_text"}));
    let content = json!({"type": "sequence", "elements": [open, text, close, text]});
    let tag = json!({"type": "tag", "begin": "<call>", "content": content, "end": "</call>"});
    reads(
        &tag.to_string(),
        &["<call><arg_value><b></arg_value></call>", "<call><arg_value></arg_value><call></call>"],
        &[
            "<call><arg_value><call></arg_value></call>",
            "<call><arg_value><arg_value></arg_value></call>",
        ],
    );
}

#[test]
fn a_family_may_borrow_a_style_and_treat_line_breaks_otherwise() {
    let schema = of(&json!({"type": "string", "minLength": 1, "maxLength": 2}));
    let families = [
        ("<tool_call><function=f>", "qwen_xml", "<parameter=a>", "\n\n", "\nab\n"),
        ("<ernie:tool_call><invoke>", "minimax_xml", "<parameter name=\"a\">", "\n\nab\n", "\n"),
    ];
    for (begin, style, open, good, bad) in families {
        let content = json!({"type": "json_schema", "style": style, "json_schema": schema});
        let tag = json!({"type": "tag", "begin": begin, "content": content, "end": ""});
        let call = |value| format!("{begin}{open}{value}</parameter>");
        reads(&tag.to_string(), &[&call("ab"), &call(good)], &[&call(bad)]);
    }
}

#[test]
fn a_composed_tool_knows_its_markers_too() {
    let schema = of(&json!({})).to_string();
    let tool = Tool::from_schema("f", "<fn=", "f>", &schema, &Reader::new()).unwrap().then("STOP");
    let grammar = Grammar::from_format(&ToolCalls::new([tool]).into()).unwrap();
    let is_match = |value| takes(&grammar, &[], &format!(r#"<fn=f>{{"a": "{value}"}}STOP"#));
    assert_eq!(["stop", "STOP", "<fn=g>", r"\u0053TOP"].map(is_match), [true, false, false, true]);
}

#[test]
fn a_call_without_arguments_has_one_line_break() {
    let bare = "<tool_call>\n<function=f>\n</function>\n</tool_call>";
    for schema in [json!({"properties": {}}), json!(true), of(&json!({}))] {
        reads(&qwen_tag("f", &schema).to_string(), &[bare], &[]);
    }
    reads(&qwen_tag("f", &json!({"required": ["a"]})).to_string(), &[], &[bare]);
}

#[test]
fn any_key_that_the_parser_reads_can_be_written() {
    let key = |key: &str| format!("<parameter={key}>1</parameter>");
    let (accept, reject) =
        (["dry-run", "城市", "a b", "1.x"].map(key), ["", " a", "a ", "a\nb"].map(key));
    let reader = Reader::new().style(Style::QwenXml).exact(true);
    check(
        reader.clone(),
        "true",
        &accept.each_ref().map(String::as_str),
        &reject.each_ref().map(String::as_str),
    );
    let error = reader.read(r#"{"properties": {"a>b": {}}}"#).unwrap_err();
    assert!(error.message().contains(r#""a>b" cannot be written"#), "{error}");
}

#[test]
fn a_response_in_a_tag_keeps_its_reasoning_first() {
    let schema = r#"{"properties": {"why": {}, "is": {}}, "required": ["why", "is"]}"#;
    let content = format!(r#"{{"type": "json_schema", "json_schema": {schema}}}"#);
    let tag = |begin| {
        format!(r#"{{"type": "tag", "begin": "{begin}", "content": {content}, "end": ""}}"#)
    };
    let (listed, swapped) = (r#"{"why": 1, "is": 2}"#, r#"{"is": 2, "why": 1}"#);
    let either = format!(
        r#"{{"type": "or", "elements": [{}, {}, {content}]}}"#,
        tag("<call>"),
        tag("<answer>")
    );
    reads(
        &either,
        &[listed, &format!("<call>{swapped}")],
        &[swapped, &format!("<answer>{swapped}")],
    );
}

#[test]
fn a_tool_that_cannot_be_called_is_left_out_unless_it_is_the_only_one() {
    let never = json!({"type": "object", "properties": {"a": false}, "required": ["a"]});
    let (bad, good) = (qwen_tag("bad", &never), qwen_tag("good", &json!(true)));
    let tags = |tags| json!({"type": "triggered_tags", "triggers": ["<tool_call>"], "tags": tags});
    for format in [tags(json!([bad, good])), json!({"type": "or", "elements": [bad, good]})] {
        let grammar = Grammar::from_structural_tag(&format.to_string()).unwrap();
        let warning = grammar.warnings()[0].to_string();
        assert!(warning.contains("<function=bad>") && warning.contains("left out"), "{warning}");
        assert!(takes(&grammar, &[], "<tool_call>\n<function=good>\n</function>\n</tool_call>"));
    }
    let error = Grammar::from_structural_tag(&tags(json!([bad])).to_string()).unwrap_err();
    assert!(error.message().contains("<function=bad>"), "{error}");

    let tool = |name, schema: &Value| {
        Tool::from_schema(name, "<f=", name, &schema.to_string(), &Reader::new()).unwrap()
    };
    let calls = ToolCalls::new([tool("bad", &never), tool("good", &json!(true))]);
    let grammar = Grammar::from_format(&calls.clone().into()).unwrap();
    assert!(grammar.warnings().iter().any(|one| one.message().contains("`bad`: no text")));
    let error = Grammar::from_format(&calls.choice(ToolChoice::Named("bad".into())).into());
    assert!(error.unwrap_err().message().contains("`bad`"));
}

#[test]
fn a_regex_in_a_tag_is_pythons() {
    let regex = |pattern| json!({"type": "regex", "pattern": pattern}).to_string();
    reads(&regex(r"(?!admin)\w{,8}\Z"), &["zoë", ""], &["admin2"]);
    reads(&regex(r"\u{e9}+"), &["éé"], &["u"]);
}

#[test]
fn harmonys_tokens_are_in_free_text_what_their_names_are() {
    let pieces = [&HARMONY[..], &["a", "b", "<|", "end|>"]].concat();
    let (vocabulary, mut rng) = (vocabulary(&HARMONY), Rng::with_seed(1));
    let compiler = Compiler::new(vocabulary.clone());
    for _ in 0..150 {
        let mut text = |most| {
            String::from_iter((0..rng.usize(1..=most)).map(|_| *rng.choice(&pieces).unwrap()))
        };
        let (trigger, excluded) = (text(3), text(2));
        // A special token stands for a whole name, and not for the end of one.
        let trigger = if trigger.starts_with("end|>") { format!("a{trigger}") } else { trigger };
        let tags = json!([{"begin": trigger, "content": {"type": "const_string", "value": "!"}, "end": ""}]);
        let tag = json!({"type": "triggered_tags", "triggers": [trigger], "tags": tags, "excludes": [excluded]});
        let grammar = Grammar::from_structural_tag(&tag.to_string()).unwrap();
        let (spelled, compiled) =
            (Recognizer::new(&grammar).unwrap(), compiler.compile(&grammar).unwrap());
        for _ in 0..60 {
            let mut written =
                Vec::from_iter((0..rng.usize(..6)).map(|_| *rng.choice(&pieces).unwrap()));
            written.extend(rng.bool().then_some("!"));
            let tokens = written.iter().flat_map(|piece| match vocabulary.special_token(piece) {
                Some(token) => vec![token],
                None => piece.bytes().map(|byte| TokenId::new(byte.into())).collect(),
            });
            let tokens = Vec::from_iter(tokens.chain([TokenId::new(256)]));
            let is_match = compiled.matcher().count_valid(&tokens).unwrap() == tokens.len();
            assert_eq!(
                is_match,
                spelled.mismatch(written.concat()).unwrap().is_none(),
                "{tag} {written:?}"
            );
        }
    }
    let text = Grammar::from_structural_tag(r#"{"type": "any_text"}"#).unwrap();
    assert!(!takes(&text, &["<|end|>"], "a<|end|>"), "another family's `<|end|>` ends its turn");
    assert!(!takes(&text, &["<|message|>", "<|other|>"], "a<|other|>"));
}

#[test]
fn xgrammars_macros_and_rule_options() {
    reads(r#"root ::= Regex("a.\\w") "!""#, &["a\nb!"], &["a\né!"]);
    reads(r#"root ::= Regex("a.", flags="i")"#, &["Ab"], &["a\n"]);
    reads(
        r#"root ::= "\"" Regex("\\S+", json_string=true) "\"""#,
        &[r#""a<b""#],
        &[r#""a"b""#, r#""a\b""#],
    );
    reads(r#"root ::= Substring("abc", "de", "", "fg")"#, &["", "defg", "abcde"], &["ab", "abcfg"]);
    let dispatch = |options| {
        format!("root ::= TagDispatch(\n(\"<a>\", x), (\"--\", x,), {options})\nx ::= [0-9]")
    };
    reads(&dispatch("excludes=(\"no\",)"), &["", "so <a>1 and --2 <a"], &["<a>x", "a no", "---1"]);
    reads(&dispatch("loop_after_dispatch=false"), &["so", "so <a>1"], &["<a>1 "]);
    reads("root ::= w [0-9]\nw[lazy, capture=\"x\"] ::= l+\nl ::= [a-z]", &["a1"], &["ab1"]);
    reads("root[max_chars=2] ::= [^]*", &["é中"], &["abc"]);
    reads("root[max_chars=2] ::= [a-z]+ \"!\"+", &["a!", "abc!"], &["a!!", "abc!!"]);
    let lark = "%grammar_options {\"allow_initial_skip\": true}\n%ignore \" \"\nstart: w\nw[max_chars=2]: /[a-z]+/";
    reads(lark, &[" ab"], &["abc"]);

    let tokens =
        Grammar::from_gbnf("root ::= TokenTagDispatch((257, x), excludes=(98,))\nx ::= [0-9]")
            .unwrap();
    assert_eq!(
        ["a<t>1a", "<t>a", "b"].map(|text| takes(&tokens, &["<t>"], text)),
        [true, false, false]
    );
    let limited = Grammar::from_gbnf("root ::= t \"!\"\nt[max_tokens=2] ::= [a-z]*").unwrap();
    assert_eq!(["ab!", "abc!"].map(|text| takes(&limited, &[], text)), [true, false]);
    for (grammar, message) in [
        ("root ::= Regex(\"a\", greedy=true)", "has no `greedy`"),
        ("root ::= Regex(\"(\")", "unclosed group"),
        ("root ::= TagDispatch((\"a\", b))", "undefined rule `b`"),
        ("root[eager] ::= \"a\"", "unknown option"),
    ] {
        let error = Grammar::from_gbnf(grammar).unwrap_err();
        assert!(error.message().contains(message) && error.line() == Some(1), "{error}");
    }
}
