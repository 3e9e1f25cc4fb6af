//! Drafts: that they are valid, change nothing, keep requests apart, and save passes.

use fastrand::Rng;
use grammar_convert::{Reader, Syntax};
use grammar_match::{
    Compiler, Drafter, Grammar, Matcher, PromptLookup, TokenId, ToolFormat, ToolRequest, Vocabulary,
};
use serde_json::json;

use crate::random_schema;
use crate::vocabularies::{self, allowed, compilers, encode, pick};

/// A model that knows its answer.
struct Model {
    compiler: Compiler,
    drafter: Drafter,
}

impl Model {
    /// Its tokens are bytes, so a draft reads as text.
    fn new() -> Self {
        Self::of(vocabularies::of((0..=255).map(|byte| vec![byte])))
    }

    fn of(vocabulary: Vocabulary) -> Self {
        Self { compiler: Compiler::new(vocabulary), drafter: Drafter::new() }
    }

    fn encode(&self, text: &str) -> Vec<TokenId> {
        encode(self.compiler.vocabulary(), text)
    }

    fn after(&self, grammar: &Grammar, prompt: &str, written: &str) -> Matcher {
        let mut matcher = self.compiler.compile(grammar).unwrap().matcher();
        matcher.set_prompt(&self.encode(prompt));
        self.encode(written).into_iter().for_each(|token| matcher.accept(token).unwrap());
        matcher
    }

    fn propose(&self, matcher: &mut Matcher) -> String {
        let drafts = self.drafter.propose(matcher, 64, |text| self.encode(text)).unwrap();
        vocabularies::text(self.compiler.vocabulary(), &drafts)
    }

    #[track_caller]
    fn drafts(&self, grammar: &Grammar, prompt: &str, written: &str, expected: &str) {
        let drafts = self.propose(&mut self.after(grammar, prompt, written));
        assert!(drafts.starts_with(expected), "after {written:?} it drafts {drafts:?}");
    }
}

fn trip() -> Grammar {
    let schema = r#"{"required": ["city", "unit"], "properties": {
        "city": {"type": "string"},
        "unit": {"enum": ["celsius", "fahrenheit"]},
        "stops": {"type": "array", "items": {"properties": {"day": {"type": "integer"}, "name": {"type": "string"}}}}
    }}"#;
    Grammar::from_json_schema(schema).unwrap()
}

#[test]
fn drafts_are_valid_and_change_nothing() {
    let (vocabulary, drafter, mut drafted) = (vocabularies::json(), Drafter::new(), 0);
    let compilers = compilers(&vocabulary);
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let schema = random_schema::schema(&mut rng, 3).to_string();
        let Ok(grammar) = Grammar::from_json_schema(&schema) else { continue };
        let Ok(compiled) = rng.choice(&compilers).unwrap().compile(&grammar) else { continue };
        let mut matcher = compiled.matcher();
        if rng.bool() && matcher.set_token_budget(rng.usize(8..40)).is_err() {
            continue;
        }
        let mut plain = matcher.clone();
        matcher.set_prompt(&encode(&vocabulary, &random_schema::value(&mut rng, 3).to_string()));
        for _ in 0..24 {
            let most = rng.usize(..9);
            let drafts = drafter.propose(&mut matcher, most, |text| encode(&vocabulary, text));
            let (drafts, mut ahead) = (drafts.unwrap(), plain.clone());
            assert!(drafts.len() <= most, "{schema}");
            assert!(drafts.iter().all(|&token| ahead.accept(token).is_ok()), "{schema}");
            drafted += drafts.len();
            if matcher.is_finished() {
                break;
            }
            assert_eq!(allowed(&mut matcher), allowed(&mut plain), "{schema}");
            let token = drafts.first().filter(|_| rng.bool()).map(|token| token.get());
            let token = token.unwrap_or_else(|| pick(&mut plain, &mut rng));
            let undone = if rng.u8(..8) == 0 { rng.usize(..=plain.tokens().len()) } else { 0 };
            for one in [&mut matcher, &mut plain] {
                one.accept(token).unwrap();
                one.rollback(undone).unwrap();
            }
        }
    }
    assert!(drafted > 500, "{drafted}");
}

#[test]
fn the_layout_is_the_one_that_the_model_has_used() {
    for (written, expected) in [
        (r#"{"city":"Oslo""#, r#","unit":""#),
        (r#"{"city": "Oslo""#, r#", "unit": ""#),
        ("{\n    \"city\": \"Oslo\"", ",\n    \"unit\": \""),
        ("{\n\t\"city\": \"Oslo\",\n\t\"unit\": \"celsius\",\n\t\"stops\": [", "\n\t\t{\n\t\t\t\""),
    ] {
        Model::new().drafts(&trip(), "", written, expected);
    }
}

#[test]
fn a_request_leaves_its_layout_and_none_of_its_text() {
    let drafts_after = |earlier: &str| {
        let model = Model::new();
        let written = format!("{{\n   \"city\": \"{earlier}\",\n   \"unit\": \"");
        model.propose(&mut model.after(&trip(), earlier, &written));
        ["", "{\n   \"city\": \"", "{\n   \"city\": \"Secret"]
            .map(|written| model.propose(&mut model.after(&trip(), "", written)))
    };
    let drafts = drafts_after("Secret Harbour");
    assert!(drafts[0].starts_with("{\n   \"city\": \""), "{drafts:?}");
    assert_eq!(drafts, drafts_after("Rome"));

    let model = Model::new();
    let mut matcher = model.after(&trip(), "Go to Secret Harbour now.", r#"{"city": "Secret"#);
    assert!(model.propose(&mut matcher).starts_with(" Harbour"));
    let written = matcher.tokens().to_vec();
    matcher.reset().unwrap();
    written.into_iter().for_each(|token| matcher.accept(token).unwrap());
    assert!(!model.propose(&mut matcher).contains("Harbour"));
}

#[test]
fn values_come_from_the_prompt_and_keys_from_the_last_record() {
    let (model, prompt) = (Model::new(), "How warm is it in San Francisco, in Fahrenheit?");
    model.drafts(&trip(), prompt, r#"{"city": "San"#, " Francisco");
    model.drafts(&trip(), prompt, r#"{"city": "Oslo", "unit": ""#, r#"fahrenheit""#);
    let stops = r#"{"city": "", "unit": "celsius", "stops": [{"name": "A", "day": 1}, {"#;
    model.drafts(&trip(), "", stops, r#""name": ""#);
}

#[test]
fn every_syntax_has_drafts() {
    for (syntax, text) in [
        (Syntax::Regex, "SELECT [a-z]+ FROM users"),
        (Syntax::Gbnf, r#"root ::= "SELECT " [a-z]+ " FROM users""#),
        (Syntax::Lark, r#"start: "SELECT " /[a-z]+/ " FROM users""#),
    ] {
        let (model, grammar) = (Model::new(), Reader::new().syntax(syntax).read(text).unwrap());
        model.drafts(&grammar, "", "", "SELECT");
        model.drafts(&grammar, "", "SELECT id ", "FROM users");
    }
}

#[test]
fn tool_calls_have_drafts_in_each_style_and_reasoning_only_lookups() {
    let city = json!({"required": ["city"], "properties": {"city": {"type": "string"}}});
    let tools = json!([{"type": "function", "name": "weather", "parameters": city}]).to_string();
    for (name, written, expected) in [
        ("hermes", "<tool_call>\n{", r#""name": "weather", "arguments": {"city": ""#),
        ("qwen3-coder", "<tool_call>\n<", "function=weather>\n<parameter=city>"),
        ("qwen3-coder", "<tool_call>\n<function=weather>\n<parameter=city>\nNew", " York"),
        ("glm", "<tool_call>", "weather"),
        ("qwen3", "<think>\nSo, the weather in New", " York"),
    ] {
        let format = ToolFormat::new(name, ToolRequest::new(&tools, "required").unwrap()).unwrap();
        let (model, grammar) = (Model::new(), format.grammar().clone());
        model.drafts(&grammar, "Tell me the weather in New York.", written, expected);
        if name == "qwen3" {
            assert_eq!(model.propose(&mut model.after(&grammar, "", "<think>\nLet me see")), "");
        }
    }
}

#[test]
fn a_tokenizer_that_adds_a_space_gives_the_same_drafts() {
    let model = Model::of(vocabularies::json().with_leading_space_dropped(true));
    for (written, expected) in [("", r#"{"city"#), (r#"{"city": "Oslo","#, r#" "unit"#)] {
        let encode = |text: &str| model.encode(&format!(" {text}"));
        let drafts = model.drafter.propose(&mut model.after(&trip(), "", written), 32, encode);
        let text =
            model.compiler.vocabulary().decode(&[model.encode(written), drafts.unwrap()].concat());
        assert!(
            text.starts_with([written, expected].concat().as_bytes()),
            "{}",
            text.escape_ascii()
        );
    }
}

#[test]
fn prompt_lookup_follows_the_latest_match() {
    let mut lookup = PromptLookup::default();
    assert_eq!(lookup.propose(4), []);
    lookup.extend([1u32, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 0, 1, 2]);
    assert_eq!(lookup.propose(8), [0, 1].map(TokenId::new));
    lookup.extend([3u32, 4]);
    assert_eq!(lookup.propose(5), [5, 6, 7, 8, 9].map(TokenId::new));
}
