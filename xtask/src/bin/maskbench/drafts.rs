//! Replays real answers as if a model wrote them, and counts the passes that drafts would save.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use grammar_convert::{Reader, Syntax};
use grammar_match::{Compiler, Drafter, Matcher, PromptLookup, TokenId};
use serde::Deserialize;
use serde_json::value::RawValue;
use test_oracles::cases::Case;

use crate::tokenizer::Tokenizer;
use crate::workloads;

const DRAFTS: usize = 8;

struct Answer {
    schema: String,
    prompt: Vec<u32>,
    text: String,
}

#[derive(Default)]
struct Tally {
    tokens: usize,
    passes: usize,
    drafted: usize,
    right: usize,
}

impl Tally {
    /// Returns how many tokens the pass gives.
    fn pass(&mut self, drafts: &[TokenId], rest: &[u32]) -> usize {
        let right =
            drafts.iter().zip(rest).take_while(|(draft, token)| draft.get() == **token).count();
        let given = rest.len().min(right + 1);
        (self.tokens, self.passes) = (self.tokens + given, self.passes + 1);
        (self.drafted, self.right) = (self.drafted + drafts.len(), self.right + right);
        given
    }

    fn add(&mut self, other: &Self) {
        (self.tokens, self.passes) = (self.tokens + other.tokens, self.passes + other.passes);
        (self.drafted, self.right) = (self.drafted + other.drafted, self.right + other.right);
    }

    fn per_pass(&self) -> f64 {
        self.tokens as f64 / self.passes as f64
    }
}

/// JSON that is on one line with `", "` and `": "`, laid out again.
fn laid_out(text: &str, indent: Option<&str>) -> String {
    let (mut out, mut depth, mut is_in_string, mut is_escaped) = (String::new(), 0, false, false);
    let line = |depth| indent.map_or(String::new(), |level| format!("\n{}", level.repeat(depth)));
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            _ if is_in_string => out.push(c),
            '{' | '[' if matches!(chars.peek(), Some('}' | ']')) => {
                out.extend([Some(c), chars.next()].iter().flatten())
            }
            '{' | '[' | ',' => {
                depth += usize::from(c != ',');
                out += &format!("{c}{}", line(depth));
            }
            '}' | ']' => {
                depth -= 1;
                out += &format!("{}{c}", line(depth));
            }
            ':' if indent.is_some() => out += ": ",
            ' ' => {}
            _ => out.push(c),
        }
        is_in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
    }
    out
}

fn calls(tokenizer: &Tokenizer, path: &Path) -> Result<Vec<Answer>> {
    #[derive(Deserialize)]
    struct Part {
        #[serde(alias = "parameters")]
        arguments: Box<RawValue>,
    }
    #[derive(Deserialize)]
    struct Line {
        question: String,
        tools: (Part,),
        call: Part,
    }
    let lines =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let answer = |line| {
        let Line { question, tools: (tool,), call } = serde_json::from_str(line)?;
        let (schema, text) = (tool.arguments.to_string(), call.arguments.to_string());
        Ok(Answer { schema, prompt: tokenizer.environment.tokenize(&question), text })
    };
    lines.lines().map(answer).collect()
}

pub fn run(tokenizer: &Tokenizer, cases: &[Case], tool_calls: Option<&Path>) -> Result<()> {
    let instances = |lay_out: &dyn Fn(&str) -> String| -> Vec<Answer> {
        let valid = cases.iter().flat_map(|case| {
            case.instances.iter().filter(|one| one.1).map(move |one| (case, &one.0))
        });
        valid
            .map(|(case, text)| Answer {
                schema: case.schema.clone(),
                prompt: Vec::new(),
                text: lay_out(text),
            })
            .collect()
    };
    println!(
        "| answers | count | prompt lookup | ours | drafts right | µs a proposal | µs to take the prompt |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    replay("on one line", tokenizer, &instances(&str::to_owned))?;
    replay("indented by 2", tokenizer, &instances(&|text| laid_out(text, Some("  "))))?;
    replay("compact", tokenizer, &instances(&|text| laid_out(text, None)))?;
    if let Some(path) = tool_calls {
        let mut answers = calls(tokenizer, path)?;
        replay("tool calls", tokenizer, &answers)?;
        let prose = workloads::prose(&mut fastrand::Rng::with_seed(1), 100_000);
        let long = &tokenizer.environment.tokenize(&prose)[..100_000];
        answers.iter_mut().for_each(|answer| answer.prompt = [long, &answer.prompt].concat());
        replay("the same after 100,000 tokens", tokenizer, &answers)?;
    }
    Ok(())
}

fn replay(name: &str, tokenizer: &Tokenizer, answers: &[Answer]) -> Result<()> {
    let (compiler, drafter) = (Compiler::new(tokenizer.vocabulary.clone()), Drafter::new());
    let (mut ours, mut looked_up, mut count) = (Tally::default(), Tally::default(), 0);
    let (mut proposing, mut prompting) = (Duration::ZERO, Duration::ZERO);
    for Answer { schema, prompt, text } in answers {
        let tokens = tokenizer.environment.tokenize(text);
        let reader = Reader::new().syntax(Syntax::JsonSchema);
        let Ok(grammar) = compiler.compile_text(&reader, schema) else { continue };
        let mut matcher = grammar.matcher();
        let clock = Instant::now();
        matcher.set_prompt(prompt);
        prompting += clock.elapsed();
        let mut tally = Tally::default();
        let Some(time) = follow(tokenizer, &drafter, &mut matcher, &tokens, &mut tally)? else {
            continue;
        };
        (proposing, count) = (proposing + time, count + 1);
        ours.add(&tally);

        let (mut lookup, mut rest) = (PromptLookup::default(), &tokens[..]);
        lookup.extend(prompt.iter().copied());
        while !rest.is_empty() {
            let given;
            (given, rest) = rest.split_at(looked_up.pass(lookup.propose(DRAFTS), rest));
            lookup.extend(given.iter().copied());
        }
    }
    println!(
        "| {name} | {count} | {:.2} | {:.2} | {:.0}% | {:.1} | {:.0} |",
        looked_up.per_pass(),
        ours.per_pass(),
        100.0 * ours.right as f64 / ours.drafted as f64,
        proposing.as_secs_f64() * 1e6 / ours.passes as f64,
        prompting.as_secs_f64() * 1e6 / count as f64,
    );
    Ok(())
}

/// The time of the proposals, apart from encoding. `None` if the grammar does not take the answer.
fn follow(
    tokenizer: &Tokenizer,
    drafter: &Drafter,
    matcher: &mut Matcher,
    mut rest: &[u32],
    tally: &mut Tally,
) -> Result<Option<Duration>> {
    let mut total = Duration::ZERO;
    while !rest.is_empty() {
        let (clock, mut encoding) = (Instant::now(), Duration::ZERO);
        let drafts = drafter.propose(matcher, DRAFTS, |text| {
            let (clock, tokens) = (Instant::now(), tokenizer.environment.tokenize(text));
            encoding = clock.elapsed();
            tokens
        })?;
        total += clock.elapsed() - encoding;
        let given;
        (given, rest) = rest.split_at(tally.pass(&drafts, rest));
        if given.iter().any(|&token| matcher.accept(token).is_err()) {
            return Ok(None);
        }
    }
    Ok(Some(total))
}
