//! Loading a tokenizer and indexing regexes. `cargo xtask peers vocab` runs beside the peers.
//!
//! The tokenizer is the file or folder in `TOKENIZER`, or else a made-up one of 128,000 tokens.

use std::collections::BTreeSet;
use std::{env, fs};

use criterion::Criterion;
use outlines_vocab::{Guide, Index, Vocabulary};
use serde_json::{Map, json};

const PATTERNS: [(&str, &str); 3] = [
    ("email", r"[a-z0-9._%+-]+@[a-z0-9.-]+\.[a-z]{2,}"),
    ("date", r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"),
    ("json", r#"\{"name": "[^"\\]*", "age": (0|[1-9][0-9]*)\}"#),
];

fn made_up_tokenizer() -> String {
    let mut random = fastrand::Rng::with_seed(0);
    let mut tokens: BTreeSet<String> = ('!'..='~').chain(['Ġ']).map(String::from).collect();
    while tokens.len() < 128_000 {
        let word: String = (0..random.usize(2..9)).map(|_| random.lowercase()).collect();
        tokens.insert(if random.bool() { format!("Ġ{word}") } else { word });
    }
    let vocab: Map<_, _> = tokens.into_iter().zip((1..).map(Into::into)).collect();
    json!({"model": {"vocab": vocab}, "decoder": {"type": "ByteLevel"}}).to_string()
}

fn benchmarks(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tokenizer.json"), made_up_tokenizer()).unwrap();
    fs::write(folder.path().join("config.json"), r#"{"eos_token_id": 0}"#).unwrap();
    let path = env::var_os("TOKENIZER").unwrap_or(folder.path().into());
    let load = || Vocabulary::from_file(&path).unwrap();
    criterion.bench_function("load to a trie", |b| b.iter(|| load().trie().max_depth()));

    let vocabulary = load();
    for (name, regex) in PATTERNS {
        let index = || Index::new(regex, &vocabulary).unwrap();
        criterion.bench_function(&format!("index/{name}"), |b| b.iter(index));
        let (guide, mut words) = (Guide::new(&index()), vec![0; vocabulary.size().div_ceil(32)]);
        criterion
            .bench_function(&format!("mask/{name}"), |b| b.iter(|| guide.fill_mask(&mut words)));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    benchmarks(&mut criterion);
    criterion.final_summary();
}
