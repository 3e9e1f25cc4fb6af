//! The formats of the families, by name.

use fastrand::Rng;
use grammar_match::{Compiler, Error, Reply, Thinking, ToolFormat, ToolRequest};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::tool_calls::takes;
use crate::vocabularies;

fn parameters() -> Value {
    json!({"type": "object", "required": ["city"], "properties": {
        "city": {"type": "string"},
        "days": {"type": ["integer", "null"], "maximum": 14},
        "code": {"anyOf": [{"type": "string", "minLength": 2}, {"const": true}]},
        "tags": {"type": "array", "items": {"type": "object", "properties": {"k": {"enum": ["a", 1]}}}},
    }})
}

fn request(choice: &str) -> ToolRequest {
    let tools = json!([
        {"type": "function", "function": {"name": "get", "parameters": parameters()}},
        {"type": "function", "name": "get.time"},
    ]);
    ToolRequest::new(&tools.to_string(), choice).unwrap()
}

fn calls(reply: &Reply) -> Vec<(&str, Value)> {
    let calls = reply.calls.iter();
    calls.map(|call| (&*call.name, serde_json::from_str(&call.arguments).unwrap())).collect()
}

#[test]
fn each_family_reads_what_its_template_writes() {
    let json = r#"{"days": 3, "city": "12"}"#;
    let dsml = |section| {
        format!(
            "\n\n<｜DSML｜{section}>\n<｜DSML｜invoke name=\"get\">\n<｜DSML｜parameter name=\"days\" string=\"false\">3</｜DSML｜parameter>\n<｜DSML｜parameter name=\"city\" string=\"true\">12</｜DSML｜parameter>\n</｜DSML｜invoke>\n<｜DSML｜invoke name=\"get.time\">\n</｜DSML｜invoke>\n</｜DSML｜{section}>"
        )
    };
    let think = "<think>\nHm.\n</think>\n\n";
    let outputs = [
        ("qwen3", think, format!("<tool_call>\n{{\"name\": \"get\", \"arguments\": {json}}}\n</tool_call>\n<tool_call>\n{{\"name\": \"get.time\", \"arguments\": {{}}}}\n</tool_call>")),
        ("Qwen3-Coder", think, "<tool_call>\n<function=get>\n<parameter=days>\n3\n</parameter>\n<parameter=city>\n12\n</parameter>\n</function>\n</tool_call>\n<tool_call>\n<function=get.time>\n</function>\n</tool_call>".into()),
        ("llama3", "", format!("<|python_tag|>{{\"name\": \"get\", \"parameters\": {json}}}; {{\"name\": \"get.time\", \"parameters\": {{}}}}")),
        ("mistral", "[THINK]Hm.[/THINK]", format!("[TOOL_CALLS]get[ARGS]{json}[TOOL_CALLS]get.time[ARGS]{{}}")),
        ("glm", "\n<think>Hm.</think>\n", "<tool_call>get\n<arg_key>days</arg_key>\n<arg_value>3</arg_value>\n<arg_key>city</arg_key>\n<arg_value>12</arg_value>\n</tool_call>\n<tool_call>get.time</tool_call>".into()),
        ("deepseek_r1", think, format!("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get\n```json\n{json}\n```<｜tool▁call▁end｜>\n<｜tool▁call▁begin｜>function<｜tool▁sep｜>get.time\n```json\n{{}}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>")),
        ("deepseek", think, format!("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get<｜tool▁sep｜>{json}<｜tool▁call▁end｜><｜tool▁call▁begin｜>get.time<｜tool▁sep｜>{{}}<｜tool▁call▁end｜><｜tool▁calls▁end｜>")),
        ("deepseek-v3.2", "<think>Hm.</think>", dsml("function_calls")),
        ("deepseek_v4", "<think>Hm.</think>", dsml("tool_calls")),
        ("kimi", think, format!("<|tool_calls_section_begin|><|tool_call_begin|>functions.get:0<|tool_call_argument_begin|>{json}<|tool_call_end|><|tool_call_begin|>functions.get.time:1<|tool_call_argument_begin|>{{}}<|tool_call_end|><|tool_calls_section_end|>")),
        ("gemma", "<|channel>thought\nHm.<channel|>", "<|tool_call>call:get{days:3,city:<|\"|>12<|\"|>}<tool_call|><|tool_call>call:get.time{}<tool_call|>".into()),
    ];
    let expected = [("get", json!({"days": 3, "city": "12"})), ("get.time", json!({}))];
    for (name, reasoning, output) in outputs {
        let format = |choice| ToolFormat::new(name, request(choice)).unwrap();
        for choice in ["auto", "required"] {
            let reply = format(choice).parse(&[reasoning, &output].concat());
            let reply = reply.unwrap_or_else(|error| panic!("{name} {choice}: {error}"));
            assert_eq!(calls(&reply), expected, "{name}");
            assert_eq!(
                (&*reply.reasoning, &*reply.text),
                (&"Hm."[..reasoning.len().min(3)], ""),
                "{name}"
            );
        }
        let reply = format("auto")
            .parse(&format!("I'll look. {}", output.replace("<|python_tag|>", "")))
            .unwrap();
        assert_eq!((&*reply.text, reply.calls.len()), ("I'll look.", 2), "{name}");
        assert_eq!(format("none").parse("No.").unwrap().text, "No.");
        let serial = ToolFormat::new(name, request("auto").parallel(false)).unwrap();
        for (format, text) in
            [(format("none"), &*output), (format("required"), "No."), (serial, &output)]
        {
            assert!(matches!(format.parse(text), Err(Error::Mismatch(_))), "{name}");
        }
    }
}

#[test]
fn harmony_has_channels() {
    let format = ToolFormat::new("harmony", request("auto")).unwrap();
    let special =
        ["<|channel|>", "<|message|>", "<|end|>", "<|start|>", "<|constrain|>", "<|call|>"];
    let start = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant";
    let call = format!(
        "{start}<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant<|channel|>commentary to=functions.get <|constrain|>json<|message|>{{\"city\":\"x\"}}<|call|>"
    );
    let answer = format!("{start}<|channel|>final<|message|>Yes.");
    assert!(takes(format.grammar(), &special, &call) && takes(format.grammar(), &special, &answer));
    let expected = json!({"reasoning": "Hm.", "text": "Wait.", "calls": [{"name": "get", "arguments": "{\"city\":\"x\"}"}]});
    assert_eq!(
        serde_json::from_str::<Value>(&format.parse(&call).unwrap().to_json()).unwrap(),
        expected
    );
    assert_eq!(format.parse(&answer).unwrap().text, "Yes.");
}

#[test]
fn the_prompt_may_have_opened_the_reasoning() {
    let reasoning = |choice, thinking, text| {
        let format = ToolFormat::new("glm", request(choice).thinking(thinking)).unwrap();
        format.parse(text).ok().map(|reply| reply.reasoning)
    };
    let opened = "Hm.</think><tool_call>get.time</tool_call>";
    assert_eq!(reasoning("auto", Thinking::Auto, opened).unwrap(), "Hm.");
    assert_eq!(reasoning("required", Thinking::Open, opened).unwrap(), "Hm.");
    assert_eq!(reasoning("required", Thinking::Auto, opened), None);
    assert_eq!(reasoning("auto", Thinking::Off, opened), None);
    let in_value =
        "<tool_call>get<arg_key>city</arg_key><arg_value></think></arg_value></tool_call>";
    assert_eq!(reasoning("auto", Thinking::Auto, in_value).unwrap(), "");
}

#[test]
fn whatever_the_masks_allow_is_read_back_valid() {
    let words = [
        "city",
        "days",
        "code",
        "tags",
        "get",
        ".time",
        "True",
        "None",
        "null",
        "12",
        "\"a\"",
        "[{",
        "<think>",
        "</think>",
        "<tool_call>",
        "</tool_call>",
        "<|\"|>",
        "</parameter>",
        "</arg_value>",
        "<parameter=",
        "<arg_key>",
        "</｜DSML｜parameter>",
        "<|end|>",
    ];
    let bytes = (0..=255u8).filter(|byte| !(0xC0..0xE2).contains(byte)).map(|byte| vec![byte]);
    let vocabulary = vocabularies::of(bytes.chain(words.map(Vec::from)));
    let (compiler, mut rng) = (Compiler::new(vocabulary.clone()), Rng::with_seed(2));
    let validator = jsonschema::validator_for(&parameters()).unwrap();
    for name in ToolFormat::names() {
        let format = ToolFormat::new(name, request("required").thinking(Thinking::Off)).unwrap();
        let compiled = compiler.compile(format.grammar()).unwrap();
        let mut with_arguments = 0;
        for round in 0..25 {
            // Harmony may make a remark first, and a random one lasts until only the shortest call fits.
            let prefix = if name == "harmony" && round % 2 == 0 { " to=" } else { "" };
            let mut matcher = compiled.matcher_after(prefix).unwrap();
            matcher.set_token_budget(400).unwrap();
            while !matcher.is_finished() {
                let all = vocabularies::allowed(&mut matcher);
                let is_word = |token: &&u32| {
                    vocabulary
                        .token_bytes((**token).into())
                        .is_some_and(|bytes| bytes.len() > 1 || b"\",\n".contains(&bytes[0]))
                };
                let word = rng.choice(Vec::from_iter(all.iter().filter(is_word))).copied();
                matcher
                    .accept(word.filter(|_| rng.u8(..4) > 0).or(rng.choice(all)).unwrap())
                    .unwrap();
            }
            let text = prefix.to_owned() + &vocabularies::text(&vocabulary, matcher.tokens());
            let reply =
                format.parse(&text).unwrap_or_else(|error| panic!("{name} {text:?}: {error}"));
            assert!(!reply.calls.is_empty(), "{name} {text:?}");
            for (function, arguments) in calls(&reply) {
                let is_valid = if function == "get" {
                    validator.is_valid(&arguments)
                } else {
                    arguments == json!({})
                };
                assert!(is_valid, "{name} {text:?} {arguments}");
                with_arguments += usize::from(function == "get");
            }
        }
        assert!(with_arguments > 0, "{name}");
    }
}

#[test]
fn real_calls_match_in_any_order_of_their_arguments() {
    #[derive(Deserialize)]
    struct Case {
        tools: Box<RawValue>,
        call: Value,
    }
    let Some(path) = test_oracles::shared_data("tool-calls/bfcl.jsonl") else { return };
    let mut rng = Rng::with_seed(3);
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let Case { tools, call } = serde_json::from_str(line).unwrap();
        let name = call["name"].as_str().unwrap();
        let mut arguments = Vec::from_iter(call["arguments"].as_object().unwrap());
        let [hermes, coder] = ["hermes", "qwen3_coder"].map(|family| {
            ToolFormat::new(family, ToolRequest::new(tools.get(), "required").unwrap()).unwrap()
        });
        for _ in 0..4 {
            rng.shuffle(&mut arguments);
            let members = Vec::from_iter(
                arguments.iter().map(|(key, value)| format!("{}: {value}", json!(key))),
            );
            let json = format!(
                "<tool_call>\n{{\"name\": \"{name}\", \"arguments\": {{{}}}}}\n</tool_call>",
                members.join(", ")
            );
            let parameters = String::from_iter(arguments.iter().map(|(key, value)| {
                format!(
                    "<parameter={key}>\n{}\n</parameter>\n",
                    value.as_str().map_or(value.to_string(), str::to_owned)
                )
            }));
            let xml =
                format!("<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>");
            for (format, text) in [(&hermes, json), (&coder, xml)] {
                let reply = format.parse(&text).unwrap_or_else(|error| panic!("{text}: {error}"));
                assert_eq!(calls(&reply), [(name, call["arguments"].clone())]);
            }
        }
    }
}

#[test]
fn a_wrong_request_is_named() {
    let tools = r#"[{"name": "f"}]"#;
    for (tools, choice, message) in [
        ("{}", "auto", "`tools` cannot be read"),
        (r#"[{"type": "web_search"}]"#, "auto", "`tools[0]` has the type `web_search`"),
        (r#"[{"name": "f"}, {"name": "f"}]"#, "auto", "`tools[1]` repeats"),
        (r#"[{"name": "a\"b"}]"#, "auto", "a quote"),
        ("[]", "required", "there is no tool"),
        (tools, "always", "not `always`"),
        (tools, r#"{"type": "function", "function": {"name": "g"}}"#, "names `g`"),
    ] {
        let error = ToolRequest::new(tools, choice).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let error = ToolFormat::new("bert", request("auto")).unwrap_err().to_string();
    assert!(error.contains("`bert`") && error.contains("qwen3_coder"), "{error}");
}
