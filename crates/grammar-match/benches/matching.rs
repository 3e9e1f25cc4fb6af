//! Compiling, masking and accepting, on a made-up vocabulary. `cargo xtask maskbench` uses a real
//! one, beside other engines.

use std::hint::black_box;

use criterion::Criterion;
use grammar_match::{CompiledGrammar, Compiler, Grammar, Limits, Vocabulary};

const SCHEMA: &str = r#"{"type": "object", "required": ["name", "age"], "properties": {
    "name": {"type": "string", "maxLength": 200},
    "age": {"type": "integer", "minimum": 0},
    "tags": {"type": "array", "items": {"enum": ["red", "green", "blue"]}}}}"#;
const DOCUMENT: &str =
    r#"{"name": "Ada Lovelace", "age": 36, "tags": ["red", "blue"], "note": null}"#;

/// Each byte, with its value as its id, and random words.
fn vocabulary() -> Vocabulary {
    let mut rng = fastrand::Rng::with_seed(1);
    let word =
        |_| (0..rng.usize(2..9)).map(|_| b"etaoinshrdlu ETA0123\",:"[rng.usize(..23)]).collect();
    let tokens = (0..=255).map(|byte| vec![byte]).chain((256..128_000).map(word));
    Vocabulary::builder().tokens(tokens.zip(0u32..)).eos([128_000u32]).build().unwrap()
}

fn follow(grammar: &CompiledGrammar, mask: &mut [i32]) {
    let mut matcher = grammar.matcher();
    for byte in DOCUMENT.bytes() {
        matcher.fill_mask(black_box(mask)).unwrap();
        matcher.accept(u32::from(byte)).unwrap();
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let compiler = Compiler::with_limits(vocabulary(), Limits::default().grammar_cache(0, 0));
    let compile =
        || compiler.compile(&Grammar::from_json_schema(black_box(SCHEMA)).unwrap()).unwrap();
    let warm = compile();
    let mut mask = vec![0; warm.mask_words()];
    criterion.bench_function("compile", |bench| bench.iter(compile));
    criterion.bench_function("compile and first mask", |bench| {
        bench.iter(|| compile().matcher().fill_mask(&mut mask))
    });
    criterion.bench_function("masks of a document, new grammar", |bench| {
        bench.iter(|| follow(&compile(), &mut mask))
    });
    criterion.bench_function("masks of a document, known grammar", |bench| {
        bench.iter(|| follow(&warm, &mut mask))
    });
    criterion.final_summary();
}
