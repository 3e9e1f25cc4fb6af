//! Markers as tokens, and limits of tokens.

use fastrand::Rng;
use grammar_convert::{Format, Marker, Reader, Reasoning};
use grammar_match::{Compiler, Error, Grammar, Matcher, TokenId, Vocabulary};
use serde_json::{Value, json};

use crate::budget::check_closes;
use crate::vocabularies::{self, EOS, acceptable, allowed, compilers};

/// As Qwen's: `<open>` and `<close>` are special, and the other markers are text tokens.
fn vocabulary() -> Vocabulary {
    let words =
        ["<call>", "</call>", "</think>", "END", "--", "---", "ab", "x\n", "\nx", "x<", ">x"];
    vocabularies::of((0..=255).map(|byte| vec![byte]).chain(words.map(Vec::from)))
}

/// The tokens of a text that has `|` between them.
fn tokens(text: &str) -> Vec<TokenId> {
    let vocabulary = vocabulary();
    let token =
        |name| vocabulary.special_token(name).unwrap_or_else(|| vocabulary.token_ids(name)[0]);
    text.split('|').filter(|name| !name.is_empty()).map(token).collect()
}

fn matcher(grammar: &Grammar) -> Matcher {
    Compiler::new(vocabulary()).compile(grammar).unwrap().matcher()
}

/// Each text is valid but for its last token if it ends with `!`. Masks must agree with `accept`.
#[track_caller]
fn check(grammar: &Grammar, texts: &[&str]) {
    let vocabulary = vocabulary();
    for compiler in compilers(&vocabulary) {
        let compiled = compiler.compile(grammar).unwrap();
        let mut matcher = compiled.matcher();
        for text in texts {
            let tokens = tokens(text.trim_end_matches('!'));
            let valid = tokens.len() - usize::from(text.ends_with('!'));
            matcher.reset().unwrap();
            assert_eq!(matcher.count_valid(&tokens), Ok(valid), "{text}");
            for &token in &tokens[..valid] {
                matcher.accept(token).unwrap();
                assert_eq!(allowed(&mut matcher), acceptable(&mut matcher, &vocabulary), "{text}");
            }
            matcher.rollback(valid / 2).unwrap();
            assert_eq!(matcher.count_valid(&tokens[valid - valid / 2..]), Ok(valid / 2), "{text}");
        }
        (0..3).for_each(|seed| check_closes(&compiled, &vocabulary, seed));
    }
}

fn of(format: Format) -> Grammar {
    Grammar::from_format(&format).unwrap()
}

fn tag(format: Value) -> Grammar {
    Grammar::from_structural_tag(&format.to_string()).unwrap()
}

fn calls(trigger: &str, begin: &str, end: &str) -> Grammar {
    let tags = ["a", "b"].map(|name| {
        json!({"begin": format!("{begin}{name}"), "content": {"json_schema": {"type": "string"}}, "end": end})
    });
    tag(json!({"triggers": [trigger], "tags": tags, "excludes": ["</think>"]}))
}

#[test]
fn a_marker_matches_its_special_token_or_its_text() {
    // The trigger is the token, goes on after it, or ends inside it.
    for trigger in ["<open>", "<open>=", "<op"] {
        check(
            &calls(trigger, "<open>=", ";<close>"),
            &[
                "x|<open>|=|a|\"|\"|;|<close>|<eos>",
                "x<|o|p|e|n|>|=|b|\"|\"|;|<|c|l|o|s|e|>x|<open>",
                "<open>|x!",
                "<close>!",
                "<open>|=|a|\"|<close>!",
            ],
        );
    }
    let regex = tag(json!({"type": "regex", "pattern": "[^<]*<close>"}));
    check(&regex, &["x|<close>|<eos>", "<open>!"]);
    check(&Grammar::from_regex("[^<]*<close>").unwrap(), &["x|<close>!"]);
}

#[test]
fn a_marker_token_is_not_text() {
    let grammar = calls("<call>", "<call>", "</call>");
    check(
        &grammar,
        &[
            "<call>|a|\"|END|\"|</call>|<eos>",
            "<call>|a|\"|</call>!",
            "<call>|a|\"|<call>!",
            "<call>|a|\"|</think>!",
            "</call>!",
            "<call>|a|\"|<|/|c|a|l|l|>!",
            "<call>|a|\"|<|/|c|a|l|l|\"|</call>",
        ],
    );
    check(&grammar.with_marker_tokens(["END"]), &["<call>|a|\"|END!", "E|N|D"]);

    let anything = Grammar::from_regex(".*").unwrap();
    for end in [Marker::text("</think>"), Marker::token("</think>")] {
        let grammar = anything.after_reasoning(end, None).unwrap();
        check(&grammar, &["x|</think>|<call>", "</think>|x|</think>!"]);
    }
    // Punctuation is no marker token, though a marker holds it.
    check(&anything.after_reasoning("---", None).unwrap(), &["---|---"]);

    let named = Reader::new().marker_tokens(["</think>"]).read("</think>|.*x").unwrap();
    check(&named, &["</think>!", "<|/|t|h|i|n|k|>|<eos>"]);
    let listed = Grammar::from_choices(["</think>"]).unwrap().with_marker_tokens(["</think>"]);
    check(&listed, &["</think>!", "<|/|t|h|i|n|k|>|<eos>"]);
    let unknown = Compiler::new(vocabulary()).compile(&anything.with_marker_tokens(["<none>"]));
    assert_eq!(unknown.unwrap_err(), Error::UnknownToken("`<none>`".into()));
}

#[test]
fn formats_of_tokens() {
    let token = |token: Value| json!({"type": "token", "token": token});
    let call = json!({
        "begin": token("<open>".into()),
        "content": {"type": "any_tokens", "exclude_tokens": ["x"], "max_tokens": 2},
        "end": token("</call>".into()),
    });
    let triggered = json!({"type": "token_triggered_tags", "trigger_tokens": [1], "tags": [call], "exclude_tokens": ["END"]});
    check(
        &tag(triggered),
        &[
            "x|<open>|ab|END|</call>|x|<eos>",
            "<open>|x!",
            "<open>|a|a|a!",
            "END!",
            "<open>|</call>|<close>!",
        ],
    );
    let other = json!({"type": "exclude_token", "exclude_tokens": ["a"]});
    let dispatch = json!({"type": "token_dispatch", "rules": [["<call>", other]], "loop": false});
    check(&tag(dispatch), &["a|<call>|ab|<eos>", "<call>|a!", "<call>|b|b!", "<eos>"]);
}

#[test]
fn forced_tokens_go_through_markers() {
    let vocabulary = vocabulary();
    let as_text = |text: &str| vocabularies::encode(&vocabulary, text);
    let as_special = |text: &str| {
        let parts = text.split("<open>").map(as_text);
        parts.collect::<Vec<_>>().join(&TokenId::new(vocabularies::OPEN))
    };
    let digit = || Format::from(Grammar::from_regex("[0-9]").unwrap());
    for open in [Marker::text("<open>"), Marker::token("<open>")] {
        let format =
            Format::sequence(["abx".into(), open.clone().into(), "xab</call>;".into(), digit()]);
        let mut matcher = matcher(&of(format));
        let expected = tokens("ab|x|<open>|x|ab|</call>|;");
        assert_eq!(matcher.forced_tokens(as_text).unwrap(), expected);
        assert_eq!(matcher.forced_tokens(as_special).unwrap(), expected);
        let bytes = if open == Marker::text("<open>") { "abx<open>xab</call>;" } else { "abx" };
        assert_eq!(matcher.forced_bytes().unwrap(), bytes.as_bytes());
    }
    let forced = |format| matcher(&of(format)).forced_tokens(as_text).unwrap();
    assert_eq!(forced(Format::choice(["ab<open>", "ab<close>"])), tokens("ab"));
    assert_eq!(forced(Format::choice(["ab<open>", "ab<other>"])), tokens("ab"));
    assert_eq!(forced(Marker::token_id(2).into()), tokens("<close>"));
    assert_eq!(forced("ab<eos>".into()), tokens("ab"));
}

#[test]
fn a_marker_may_overlap_itself() {
    let answer = Grammar::from_choices(["yes"]).unwrap();
    check(
        &answer.after_reasoning("---", Some(3)).unwrap(),
        &[
            "-|-|-|y|e|s|<eos>",
            "---|y",
            "x|x|-|-|-|y",
            "x|x|x|---|y",
            "x|x|x|x!",
            "x|x|-|x!",
            "---|-!",
        ],
    );
}

#[test]
fn each_section_counts_its_own_tokens() {
    let section = || Format::tag("<open>", Format::text(), "<close>").max_tokens(2);
    check(
        &of(Format::sequence([Format::from("abab"), section().repeat(1, None)])),
        &[
            "ab|ab|<open>|x|ab|<close>|<open>|x|x|<close>|<eos>",
            "ab|ab|<open>|x|<close>|<open>|x|x|x!",
        ],
    );
    // One token ends a line and starts the next.
    let lines = Format::text_until("\n").max_tokens(2).repeat(0, None);
    check(&of(lines), &["x|x\n|x|x|\nx|x|\n", "x|\nx|x|x!"]);
    // A limit ends only its own section, and a later start counts.
    check(&of(Format::choice([Format::text().max_tokens(1), "xxx".into()])), &["x|x|x", "x|a!"]);
    let late = Format::sequence([Format::from("x").repeat(0, None), Format::text().max_tokens(2)]);
    check(&of(late), &["x|x|x|a|a|<eos>", "x|x|x|a|a|a!"]);

    let reasoning = Reasoning::until("</think>").opened_by("<open>").optional(true).max_tokens(1);
    check(&of(reasoning.then(Format::text())), &["<open>|x|</think>|x|x", "<open>|x|x!", "x|x"]);
}

#[test]
fn a_limit_inside_a_character_ends_after_it() {
    let vocabulary = vocabularies::of((0..=255).map(|byte| vec![byte]).chain([vec![0xA9, 0xC3]]));
    let compiled = Compiler::new(vocabulary.clone()).compile(&of(Format::text().max_tokens(1)));
    let mut matcher = compiled.unwrap().matcher();
    matcher.accept(vocabulary.token_ids([0xC3])[0]).unwrap();
    assert!(matcher.accept(vocabulary.token_ids([0xA9, 0xC3])[0]).is_err());
    matcher.accept(vocabulary.token_ids([0xA9])[0]).unwrap();
    assert_eq!(allowed(&mut matcher), [EOS]);
}

/// Random walks, against a count of the tokens that each line's text touches.
#[test]
fn no_section_passes_its_limit() {
    let (vocabulary, choices) = (vocabulary(), tokens("x|ab|\n|x\n|\nx"));
    let lines = of(Format::text_until("\n").max_tokens(3).repeat(0, None));
    for (seed, compiler) in (0..).zip(compilers(&vocabulary)) {
        let (mut rng, mut matcher) =
            (Rng::with_seed(seed), compiler.compile(&lines).unwrap().matcher());
        for _ in 0..500 {
            let bytes = |token: &TokenId| vocabulary.token_bytes(*token).unwrap();
            let in_line = matcher.tokens().rsplit(|token| bytes(token).contains(&b'\n')).next();
            let count = in_line.unwrap().len();
            let opener = matcher.tokens().iter().nth_back(count);
            let count = count + usize::from(opener.is_some_and(|token| bytes(token) == b"\nx"));
            let token = choices[rng.usize(..choices.len())];
            assert_eq!(matcher.accept(token).is_ok(), count < 3 || bytes(&token)[0] == b'\n');
            if rng.u8(..8) == 0 {
                matcher.rollback(rng.usize(..=matcher.tokens().len().min(5))).unwrap();
            }
        }
    }
}

#[test]
fn a_changed_tool_gives_the_masks_of_a_fresh_compiler() {
    let (vocabulary, mut rng) = (vocabulary(), Rng::with_seed(1));
    let mut tool = |name: usize| {
        let schema = json!({"anyOf": [crate::random_schema::schema(&mut rng, 2), {"$ref": "#/$defs/list"}],
            "$defs": {"list": {"type": "array", "items": {"$ref": "#"}}}});
        let style = ["json", "gemma"][name % 2];
        json!({"begin": format!("<call>{name}:"), "content": {"json_schema": schema, "style": style}, "end": "<close>"})
    };
    let mut tools: Vec<Value> = (0..8).map(&mut tool).collect();
    let (shared, mut rng) = (Compiler::new(vocabulary.clone()), Rng::with_seed(2));
    for round in 0..40 {
        tools[round * 3 % 8] = tool(round + 8);
        let format = json!({"triggers": ["<call>"], "tags": tools, "at_least_one": true});
        let Ok(grammar) = Grammar::from_structural_tag(&format.to_string()) else { continue };
        let (mut reused, mut fresh) =
            (shared.compile(&grammar).unwrap().matcher(), matcher(&grammar));
        for _ in 0..40 {
            let mask = allowed(&mut fresh);
            assert_eq!(allowed(&mut reused), mask, "round {round}");
            let token = rng.choice(mask).unwrap();
            reused.accept(token).and(fresh.accept(token)).unwrap();
        }
    }
}

/// The longest token has 8 bytes, so the count is at first left out of the partial masks.
#[test]
fn a_counted_string_without_its_closing_tag_has_exact_masks() {
    let vocabulary = vocabulary();
    let string = json!({"type": "string", "minLength": 2, "maxLength": 24});
    for (value, opening) in [(string.clone(), ""), (json!({"items": string}), "[\"")] {
        let schema = json!({"properties": {"p": value}});
        let grammar =
            tag(json!({"json_schema": schema, "style": "qwen_xml", "excludes": ["abab"]}));
        let compiled = Compiler::new(vocabulary.clone()).compile(&grammar).unwrap();
        let mut matcher = compiled.matcher_after(format!("<parameter=p>{opening}")).unwrap();
        for (count, token) in tokens("a|b| |<").into_iter().cycle().take(24).enumerate() {
            assert_eq!(allowed(&mut matcher), acceptable(&mut matcher, &vocabulary), "{count}");
            matcher.accept(token).unwrap();
        }
        assert_eq!(matcher.count_valid(&tokens("a")), Ok(0));
    }
}
