//! What MaskBench does not show: context-free grammars, growth, memory, threads and hostile grammars.

use std::time::Instant;

use anyhow::{Result, anyhow};
use fastrand::Rng;
use grammar_match::{CompiledGrammar, Compiler, Grammar};

use crate::engines::{Engine, Llguidance, Ours, Source};
use crate::figures::Times;
use crate::replay::{Instance, Run, replay};
use crate::tokenizer::Tokenizer;
use crate::workloads;

const RECORDS: &str = r#"{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"text":{"type":"string"}},"required":["id","text"]}}"#;

pub const HEADING: &str = "µs, ours / llguidance's\n| grammar | steps | first mask | step, mean | step, p99 | step, max |\n|---|--:|--:|--:|--:|--:|";

pub fn run(tokenizer: &Tokenizer) -> Result<()> {
    let rng = &mut Rng::with_seed(7);
    let records = |rng: &mut Rng, count| {
        let record = |id| format!(r#"{{"id": {id}, "text": "{}"}}"#, workloads::prose(rng, 8));
        format!("[{}]", (0..count).map(record).collect::<Vec<_>>().join(", "))
    };
    let (enumeration, chosen) = workloads::large_enum(rng);
    let (tools, long) = (workloads::tools_in_lark(), records(rng, 5000));
    let nested = r##"{"type":"array","items":{"$ref":"#"}}"##;
    let letters: String =
        (0..2000).map(|_| if rng.bool() { 'a' } else { 'b' }).chain(['a'; 41]).collect();
    let (palindromes, palindrome) = workloads::palindromes(&mut Rng::with_seed(8));
    let script = workloads::program(&mut Rng::with_seed(9));
    let rows = [
        ("SQL, with %ignore", Source::Lark(workloads::SQL), workloads::queries(rng)),
        ("a language, with %ignore", Source::Lark(workloads::LANGUAGE), workloads::program(rng)),
        ("a whole language, with %ignore", Source::Lark(workloads::WHOLE_LANGUAGE), script),
        ("palindromes over 26 letters", Source::Lark(&palindromes), palindrome),
        (
            "a rule for each character",
            Source::Lark("start: line+\nline: text \"\\n\"\ntext: /[a-z_ ]/ text |"),
            (workloads::prose(&mut Rng::with_seed(10), 20) + "\n").repeat(20),
        ),
        ("100 tools", Source::Either(&workloads::tools, &tools), workloads::tool_calls(rng)),
        ("an enum of 10,000", Source::Schema(&enumeration), chosen),
        (
            "maxLength 10,000",
            Source::Schema(r#"{"type":"string","maxLength":10000}"#),
            format!("\"{}\"", &workloads::prose(rng, 2000)[..9990]),
        ),
        ("nested 1,000 deep", Source::Schema(nested), "[ ".repeat(1000) + &" ]".repeat(1000)),
        ("5,000 records", Source::Schema(RECORDS), long.clone()),
        ("[ab]*a[ab]{40}", Source::Regex("[ab]*a[ab]{40}"), letters),
        ("e: e e | \"1\", 900 times", Source::Lark("start: e\ne: e e | \"1\""), "1".repeat(900)),
    ];
    println!("{HEADING}");
    let engines = (Ours::new(tokenizer), Llguidance::new(tokenizer)?);
    for (name, source, text) in &rows {
        compare(name, &engines, tokenizer, *source, text);
    }
    let large = Tokenizer::large()?;
    compare(
        "500 records, 200k tokens",
        &(Ours::new(&large), Llguidance::new(&large)?),
        &large,
        Source::Schema(RECORDS),
        &records(rng, 500),
    );

    budgets(tokenizer, rng);
    unique_items(tokenizer);

    let long = [Instance::new(tokenizer, &long, true)];
    let steps = replay(&engines.0, Source::Schema(RECORDS), &long).steps_us;
    let median_from = |first: usize| Times::of(steps.iter().copied().skip(first).take(1000)).p50;
    println!(
        "\nmedian of 1,000 steps from token 100: {:.2} µs; from token 100,000: {:.2} µs",
        median_from(100),
        median_from(100_000)
    );
    threads(&engines.0.compile(Source::Schema(RECORDS))?, &long[0].tokens)?;
    memory(tokenizer, rng)
}

pub fn compare(
    name: &str,
    engines: &(Ours, Llguidance),
    tokenizer: &Tokenizer,
    source: Source,
    text: &str,
) {
    let instances = [Instance::new(tokenizer, text, true)];
    let runs = [replay(&engines.0, source, &instances), replay(&engines.1, source, &instances)];
    let pair = |figure: fn(&Run, Times) -> f64| {
        runs.each_ref()
            .map(|run| format!("{:.1}", figure(run, Times::of(run.steps_us.iter().copied()))))
            .join(" / ")
    };
    let figures = [
        pair(|run, _| run.first_mask_us),
        pair(|_, steps| steps.mean),
        pair(|_, steps| steps.p99),
        pair(|_, steps| steps.max),
    ];
    println!("| {name} | {} | {} |", instances[0].tokens.len(), figures.join(" | "));
    for (engine, run) in ["ours", "llguidance"].iter().zip(&runs).filter(|(_, run)| !run.passes()) {
        let why = run
            .error
            .as_deref()
            .and_then(|error| error.lines().next())
            .unwrap_or("a token is refused");
        println!("  {engine} stops after {} steps: {why}", run.steps_us.len());
    }
}

/// Long lists with no budget, with 4,096 tokens, and with 20 more than the text takes.
fn budgets(tokenizer: &Tokenizer, rng: &mut Rng) {
    let rows = [
        ("50 different values of 1,000", workloads::unique_values(rng), false),
        ("300 keys in any order", workloads::required_keys(rng, 300, true), true),
        ("100 keys in order", workloads::required_keys(rng, 100, false), false),
    ];
    println!(
        "\nµs, mean / slowest step\n| schema | steps | no budget | 4,096 | 20 to spare |\n|---|--:|--:|--:|--:|"
    );
    for (name, (schema, text), any_order) in rows {
        let instances = [Instance::new(tokenizer, &text, true)];
        let steps = instances[0].tokens.len();
        let cells = [None, Some(4096), Some(steps + 20)].map(|budget| {
            let engine = Ours { budget, any_order, ..Ours::new(tokenizer) };
            let run = replay(&engine, Source::Schema(&schema), &instances);
            let times = Times::of(run.steps_us.iter().copied());
            match run.passes() {
                true => format!("{:.1} / {:.0}", times.mean, times.max),
                false => run.error.unwrap_or("a token is refused".into()),
            }
        });
        println!("| {name} | {steps} | {} |", cells.join(" | "));
    }
}

/// Arrays of 1,000 items, with `uniqueItems` and without. Each figure is the best of five rounds,
/// which compile a schema of their own.
fn unique_items(tokenizer: &Tokenizer) {
    println!("\nµs, mean step\n| 1,000 items | plain | unique | ratio |\n|---|--:|--:|--:|");
    let engine = Ours::new(tokenizer);
    for (name, item, text) in workloads::distinct_items(&mut Rng::with_seed(10)) {
        let instances = [Instance::new(tokenizer, &text, true)];
        let [plain, unique] = [false, true].map(|is_unique| {
            let mean = |round: u32| {
                let schema = format!(
                    r#"{{"properties":{{"{round}":true}},"items":{item},"uniqueItems":{is_unique}}}"#
                );
                let run = replay(&engine, Source::Schema(&schema), &instances);
                if run.passes() { Times::of(run.steps_us).mean } else { f64::NAN }
            };
            (0..5).map(mean).fold(f64::NAN, f64::min)
        });
        println!("| {name} | {plain:.2} | {unique:.2} | {:.1} |", unique / plain);
    }
}

fn follow(grammar: &CompiledGrammar, tokens: &[u32]) -> Result<()> {
    let (mut matcher, mut mask) = (grammar.matcher(), vec![0; grammar.mask_words()]);
    tokens.iter().try_for_each(|&token| {
        Ok(matcher.fill_mask(&mut mask).and_then(|()| matcher.accept(token))?)
    })
}

fn threads(grammar: &CompiledGrammar, tokens: &[u32]) -> Result<()> {
    let rate = |threads: usize| -> Result<f64> {
        let clock = Instant::now();
        std::thread::scope(|scope| {
            let workers: Vec<_> =
                (0..threads).map(|_| scope.spawn(|| follow(grammar, tokens))).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().map_err(|_| anyhow!("a thread panicked"))?)
        })?;
        Ok((threads * tokens.len()) as f64 / clock.elapsed().as_secs_f64())
    };
    let (mut one, mut two) = (0f64, 0f64);
    for _ in 0..20 {
        (one, two) = (one.max(rate(1)?), two.max(rate(2)?));
    }
    println!(
        "steps a second on one shared grammar, best of 20: {one:.0} with one thread, {two:.0} with two ({:.2} times)",
        two / one
    );
    Ok(())
}

/// The process's resident memory in MiB, where the system says.
fn resident() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status.lines().find_map(|line| {
        line.strip_prefix("VmRSS:")?.trim_end_matches("kB").trim().parse::<u64>().ok()
    });
    kibibytes.map_or("?".to_owned(), |kibibytes| (kibibytes >> 10).to_string())
}

fn memory(tokenizer: &Tokenizer, rng: &mut Rng) -> Result<()> {
    let compiler = Compiler::new(tokenizer.vocabulary.clone());
    print!("resident MiB (and the vocabulary's share) after each 10,000 different schemas:");
    for number in 1..=40_000 {
        let schema = format!(
            r#"{{"properties":{{"key_{number}":{{"type":"string","maxLength":{}}},"code":{{"type":"string","pattern":"^{number}-[a-z]+$"}}}}}}"#,
            60 + number % 500
        );
        let text = format!(
            r#"{{"key_{number}": "{}", "code": "{number}-abc"}}"#,
            workloads::prose(rng, 4)
        );
        follow(
            &compiler.compile(&Grammar::from_json_schema(&schema)?)?,
            &Instance::new(tokenizer, &text, true).tokens,
        )?;
        if number % 10_000 == 0 {
            print!(" {} ({})", resident(), compiler.memory_bytes() >> 20);
        }
    }
    print!("\nresident MiB after each 500,000 steps in a counted string, where no state repeats:");
    let grammar = compiler
        .compile(&Grammar::from_json_schema(r#"{"type":"string","maxLength":100000000}"#)?)?;
    let (mut matcher, mut mask) = (grammar.matcher_after("\"")?, vec![0; grammar.mask_words()]);
    let words = tokenizer.environment.tokenize(&workloads::prose(rng, 1000));
    for (step, &token) in (1..=3_000_000).zip(words.iter().cycle()) {
        matcher.fill_mask(&mut mask)?;
        matcher.accept(token)?;
        if step % 500_000 == 0 {
            print!(" {}", resident());
        }
    }
    println!();
    Ok(())
}
