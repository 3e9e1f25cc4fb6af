//! How the time to read and print grows with a grammar, and how soon a hostile one is dealt with.

use std::time::{Duration, Instant};

use grammar_convert::{Dialect, Error, Reader};

const ROUNDS: usize = 3;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// Reads a grammar and prints it as GBNF.
fn convert(reader: &Reader, source: &str) -> (Duration, Result<String, Error>) {
    let start = Instant::now();
    let printed = reader.read(source).and_then(|grammar| grammar.print(Dialect::Gbnf));
    (start.elapsed(), printed)
}

fn grammars(count: usize) -> [(&'static str, String); 5] {
    let lark =
        lines(count, |n| format!("r{n}: r{n} \"k{n}\" | T{n} r{}\nT{n}: /t{n}[a-z]+/", n + 1));
    let lark = format!("{lark}r{count}: \"end\"\n");
    let keywords = lines(count, |n| format!("  | \"word{n}\""));
    let gbnf = lines(count, |n| format!("r{n} ::= \"k{n}\" [a-z]+ r{}?", n + 1));
    [
        ("Lark with `%ignore`", format!("{lark}%ignore /[ \\n]+/")),
        ("Lark, left-recursive rules and terminals", lark),
        ("Lark, one terminal of keywords", format!("start: A\nA: \"a\"\n{keywords}")),
        ("GBNF", format!("root ::= r0\n{gbnf}r{count} ::= \"end\"")),
        ("Regex", Vec::from_iter((0..count).map(|n| format!(r"w{n}\d+"))).join("|")),
    ]
}

fn hostile() -> [(&'static str, String); 8] {
    let brackets = format!("{}\"a\"{}", "(".repeat(100_000), ")".repeat(100_000));
    let keys = Vec::from_iter((0..40).map(|n| format!("{n}"))).join(",");
    [
        ("100,000 brackets in Lark", format!("start: {brackets}")),
        ("100,000 brackets in a regex", brackets),
        ("`\"a\"~1000000000`", "start: \"a\"~1000000000".into()),
        ("A template without end", "start: t{\"a\"}\nt{x}: x | t{w{x}}\nw{x}: x x".into()),
        (
            "60 terminals that double",
            lines(60, |n| format!("T{n}: T{0} T{0}", n + 1)) + "T60: \"a\"",
        ),
        ("A lazy terminal with 2^40 states", "start: /(a|b)*?a(a|b){40}/".into()),
        ("`multipleOf` 9,999,991", r#"{"type": "integer", "multipleOf": 9999991}"#.into()),
        ("40 unique items", format!(r#"{{"items": {{"enum": [{keys}]}}, "uniqueItems": true}}"#)),
    ]
}

fn main() {
    // The largest grammars take seconds, which the default limit does not allow.
    let patient = Reader::new().max_work(u64::MAX);
    let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
    println!("| Grammar | 5,000 rules, ms | 50,000 rules, ms | Ratio |\n|---|---:|---:|---:|");
    for ((name, small), (_, large)) in grammars(5_000).iter().zip(&grammars(50_000)) {
        let mut best = [Duration::MAX; 2];
        for _ in 0..ROUNDS {
            for (source, best) in [small, large].into_iter().zip(&mut best) {
                let (time, printed) = convert(&patient, source);
                printed.unwrap_or_else(|error| panic!("{name}: {error}"));
                *best = time.min(*best);
            }
        }
        let [small, large] = best.map(milliseconds);
        println!("| {name} | {small:.1} | {large:.1} | {:.1} |", large / small);
    }
    println!("\n| Grammar | Outcome | ms |\n|---|---|---:|");
    for (name, source) in hostile() {
        let rounds = (0..ROUNDS).map(|_| convert(&Reader::new(), &source));
        let (time, printed) = rounds.min_by_key(|round| round.0).expect("there are rounds");
        let outcome =
            printed.map_or_else(|error| format!("{:?}", error.kind()), |_| "Printed".into());
        println!("| {name} | {outcome} | {:.1} |", milliseconds(time));
    }
}
