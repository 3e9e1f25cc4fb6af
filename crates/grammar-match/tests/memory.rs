//! `memory_bytes` against a counting allocator. It is one test, since the count is the whole process's.

use grammar_convert::Reader;
use grammar_match::{CompiledGrammar, Compiler, Limits, Matcher, Vocabulary};
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn held_by<T>(make: impl FnOnce() -> T) -> (T, usize) {
    let before = ALLOCATOR.current_usage();
    let made = make();
    (made, ALLOCATOR.current_usage().saturating_sub(before))
}

fn follow(grammar: &CompiledGrammar, budget: Option<usize>, text: &str) -> Matcher {
    let mut matcher = grammar.matcher();
    budget.into_iter().for_each(|budget| matcher.set_token_budget(budget).unwrap());
    for byte in text.bytes() {
        matcher.mask_view().and_then(|_| matcher.accept(u32::from(byte))).unwrap();
    }
    matcher
}

fn compiler() -> Compiler {
    let bytes = (0..=255u8).map(|byte| ([byte], u32::from(byte)));
    let vocabulary = Vocabulary::builder().tokens(bytes).eos([256u32]).build().unwrap();
    Compiler::with_limits(vocabulary, Limits::default().grammar_cache(0, 0))
}

#[test]
fn memory_is_counted_and_history_is_shared() {
    let mut wrong = Vec::new();
    for stall in test_oracles::stalls::all() {
        let reader = Reader::new().any_order(true).syntax(stall.syntax.parse().unwrap());
        let compiler = compiler();
        let grammar = compiler.compile_text(&reader, &stall.grammar).unwrap();
        // Here a token is a byte, so the budget has to be larger.
        drop(follow(&grammar, stall.budget.map(|tokens| 8 * tokens), &stall.text));
        let counted = grammar.memory_bytes() + compiler.memory_bytes();
        let before = ALLOCATOR.current_usage();
        drop((grammar, compiler));
        let held = before - ALLOCATOR.current_usage();
        // It also held the vocabulary, which has 256 tokens.
        if held > counted * 5 / 4 + (1 << 17) || counted > held * 3 / 2 {
            wrong.push((stall.name, counted, held));
        }
    }
    assert_eq!(wrong, []);

    let schema = r#"{"type": "array", "uniqueItems": true, "items": {"type": "string"}}"#;
    let grammar = compiler().compile_text(&Reader::new(), schema).unwrap();
    let items: String = (0..4000).map(|index| format!("\"item {index}\", ")).collect();
    let text = format!("[{items}");
    drop(follow(&grammar, None, &text));
    let (matcher, held) = held_by(|| follow(&grammar, None, &text));
    let (_fork, copied) = held_by(|| matcher.clone());
    let per_token = [held, copied].map(|bytes| bytes / text.len());
    assert!(per_token[0] < 64 && per_token[1] < 12, "{per_token:?} bytes a token");
}
