//! What a server sets or reads per request: stop tokens, views of masks, texts and batches.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use grammar_convert::{Reader, Syntax};
use grammar_match::{
    Batch, CompiledGrammar, Compiler, Error, Grammar, Limits, MaskView, OnFailure, ReusedRows,
    Threads,
};

use crate::vocabularies::{self, CLOSE, EOS, OPEN, acceptable, allowed, compilers, encode};
use crate::{random_grammar, random_schema};

fn tokens_of(view: &MaskView) -> Vec<u32> {
    let mut tokens = BTreeSet::new();
    for words in view.layers().map(|layer| layer.words()) {
        let all = 0..32 * words.len() as u32;
        tokens.extend(all.filter(|token| words[*token as usize / 32] >> (token % 32) & 1 == 1));
    }
    assert!(view.layers().len() <= 4);
    assert!(view.holes().iter().all(|hole| tokens.remove(hole) && !view.listed().contains(hole)));
    tokens.extend(view.listed());
    tokens.into_iter().collect()
}

#[test]
fn stop_tokens_replace_eos_and_views_say_the_same_as_masks() {
    let vocabulary = vocabularies::json();
    let compilers = compilers(&vocabulary);
    let (mut masks, mut layers, mut holes) = (HashMap::new(), HashMap::new(), 0);
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let grammar = match seed % 2 {
            0 => Ok(random_grammar::grammar(rng)),
            _ => Reader::new().read(&random_schema::schema(rng, 2).to_string()),
        };
        let compiler = &compilers[rng.usize(..compilers.len())];
        let Ok(Ok(grammar)) = grammar.map(|grammar| compiler.compile(&grammar)) else { continue };
        let texts = ["a", "abc", "\"}"].map(|text| vocabulary.token_ids(text)[0].get());
        let stops: Vec<u32> =
            [EOS, CLOSE].into_iter().chain(texts).filter(|_| rng.bool()).collect();
        let (mut own, mut plain) = (grammar.matcher(), grammar.matcher());
        own.set_stop_tokens(&stops).unwrap();
        for _ in 0..12 {
            let mut expected = allowed(&mut plain);
            expected.retain(|token| *token != EOS && !stops.contains(token));
            let next = rng.choice(&expected).copied();
            expected.extend(stops.iter().filter(|_| plain.is_complete()));
            expected.sort_unstable();
            assert_eq!(acceptable(&mut own, &vocabulary), expected, "seed {seed}");
            if expected.is_empty() {
                assert_eq!(own.mask_view().unwrap_err(), Error::Unspellable);
                break;
            }
            let view = own.mask_view().unwrap();
            assert_eq!(
                (&allowed(&mut own), &tokens_of(&view)),
                (&expected, &expected),
                "seed {seed}"
            );
            assert_eq!(masks.entry(view.id()).or_insert(expected.clone()), &expected);
            for layer in view.layers() {
                assert_eq!(
                    layers.entry(layer.id()).or_insert(layer.words().to_vec()),
                    layer.words()
                );
            }
            holes += view.holes().len();
            if let Some(&stop) = stops.last().filter(|_| own.is_complete()) {
                own.accept(stop).unwrap();
                assert!(own.is_finished());
                assert_eq!(allowed(&mut own), Vec::from_iter(BTreeSet::from_iter(stops.clone())));
                own.rollback(1).unwrap();
                assert!(!own.is_finished());
            }
            let Some(next) = next else { break };
            own.accept(next).and_then(|()| plain.accept(next)).unwrap();
        }
    }
    assert!(holes > 0 && layers.len() > 10);
}

#[test]
fn a_stop_token_must_exist_and_may_be_named_by_the_grammar() {
    let vocabulary = vocabularies::json();
    let grammar = Reader::new().syntax(Syntax::Lark).read(r#"start: <open> "a" <close>"#).unwrap();
    let mut matcher = Compiler::new(vocabulary.clone()).compile(&grammar).unwrap().matcher();
    let past = vocabulary.size() as u32;
    assert_eq!(matcher.set_stop_tokens(&[past]), Err(Error::UnknownStopToken(past.into())));
    matcher.set_stop_tokens(&[OPEN, CLOSE]).unwrap();
    for token in [OPEN, vocabulary.token_ids("a")[0].get(), CLOSE] {
        assert_eq!((matcher.is_finished(), allowed(&mut matcher)), (false, vec![token]));
        matcher.accept(token).unwrap();
    }
    assert!(matcher.is_finished());
}

#[test]
fn a_row_that_holds_the_mask_is_not_written_again() {
    let vocabulary = vocabularies::json();
    let schema = r#"{"type": "array", "items": {"type": "string", "maxLength": 500}}"#;
    let grammar = Compiler::new(vocabulary.clone()).compile_text(&Reader::new(), schema).unwrap();
    let mut matcher = grammar.matcher_after("[\"").unwrap();
    let (mut row, mut held) = (vec![0; grammar.mask_words()], None);
    matcher.refill_mask(&mut row, &mut held).unwrap();
    assert_eq!(row, matcher.mask().unwrap().words());

    // Another request, in another state, has the same mask.
    let mut other = grammar.matcher_after("[\"a\", \"bc").unwrap();
    row.fill(7);
    other.refill_mask(&mut row, &mut held).unwrap();
    assert!(row.iter().all(|&word| word == 7));

    other.accept(vocabulary.token_ids("\"")[0]).unwrap();
    other.refill_mask(&mut row, &mut held).unwrap();
    assert_eq!(
        (&*row, held),
        (other.mask().unwrap().clone().words(), other.mask_view().ok().map(|view| view.id()))
    );
}

/// Only grammars that share their tables have masks with one id.
pub fn is_same(a: &CompiledGrammar, b: &CompiledGrammar) -> bool {
    a.matcher().mask_view().unwrap().id() == b.matcher().mask_view().unwrap().id()
}

#[test]
fn a_text_is_found_again_only_with_the_same_options() {
    let compiler = Compiler::new(vocabularies::json());
    let schema = r#"{"properties": {"a": {"format": "unheard-of"}, "b": {}}, "required": ["a"]}"#;
    let compile = |reader: Reader| compiler.compile_text(&reader, schema).unwrap();
    let first = compile(Reader::new());
    assert_eq!(first.warnings(), Reader::new().read(schema).unwrap().warnings());
    assert!(!first.warnings().is_empty() && is_same(&first, &compile(Reader::new())));
    assert!(!is_same(&first, &compile(Reader::new().any_order(true))));
    let refusal = compiler.compile_text(&Reader::new().max_bytes(8), schema).unwrap_err();
    assert_eq!(refusal, Error::Grammar(Reader::new().max_bytes(8).read(schema).unwrap_err()));

    let by_reference = |document: &'static str| {
        let reader = Reader::new().resolver(move |_| Ok(document.to_owned()));
        let grammar = compiler.compile_text(&reader, r#"{"$ref": "https://example.com/a"}"#);
        grammar.unwrap().matcher_after("  ").unwrap().forced_bytes().unwrap()
    };
    assert_eq!(by_reference(r#"{"const": true}"#), b"true");
    assert_eq!(by_reference(r#"{"const": null}"#), b"null");
}

#[test]
fn a_batch_is_the_same_on_any_threads_and_a_failed_row_can_be_safe() {
    let vocabulary = vocabularies::json();
    let compiler = Compiler::with_limits(vocabulary.clone(), Limits::default().step_work(20_000));
    let compile = |source| compiler.compile(&Grammar::from_gbnf(source).unwrap()).unwrap();
    let (digits, ambiguous) = (compile("root ::= [0-9]+"), compile("root ::= root root | \"a\""));
    let (words, drafts) =
        (digits.mask_words(), [encode(&vocabulary, "1x"), encode(&vocabulary, &"a".repeat(600))]);
    let fill = |batch: Batch| {
        let mut matchers = [digits.matcher(), ambiguous.matcher()];
        matchers[1].set_stop_tokens(&[CLOSE]).unwrap();
        let mut bitmask = vec![7; (3 + 601) * words];
        let results =
            batch.fill(matchers.iter_mut().zip(drafts.iter().map(Vec::as_slice)), &mut bitmask);
        assert_eq!(results.unwrap(), [Ok(1), Err(Error::StepWork(20_000))]);
        let failed = bitmask.split_off(3 * words);
        (bitmask, failed)
    };
    let (rows, failed) = fill(Batch::new().on_failure(OnFailure::AllowAll));
    assert!(failed.iter().all(|&word| word == -1));
    let views = digits.matcher().draft_mask_views(&drafts[0]).unwrap();
    for (view, row) in views.iter().zip(rows.chunks(words)) {
        let mut written = vec![7; words];
        view.write(&mut written).unwrap();
        assert_eq!((views.len(), &*written), (2, row));
    }
    let only_stop = [vec![1 << CLOSE], vec![0; words - 1]].concat().repeat(601);
    assert!(fill(Batch::new()) == (rows.clone(), only_stop.clone()));
    assert_eq!(Threads::default(), Threads::Caller);
    for threads in [Threads::GlobalPool, Threads::Caller, Threads::Scoped(0), Threads::Scoped(8)] {
        let safe = fill(Batch::new().threads(threads));
        assert!(safe == (rows.clone(), only_stop.clone()), "{threads:?}");
    }
}

#[test]
fn reused_rows_hold_what_fresh_ones_would() {
    let words = (0..4000).map(|number| format!("w{number}").into_bytes());
    let vocabulary = vocabularies::of((0..=255).map(|byte| vec![byte]).chain(words));
    let (compiler, rng) = (Compiler::new(vocabulary.clone()), &mut fastrand::Rng::with_seed(3));
    let unique =
        r#"{"type": "array", "items": {"type": "string", "maxLength": 5}, "uniqueItems": true}"#;
    let grammars =
        [Grammar::from_json_schema(unique), Grammar::from_regex("([ab]|cw[0-9]{1,4}[de])*")];
    let grammars = grammars.map(|grammar| compiler.compile(&grammar.unwrap()).unwrap());
    let mut matchers = Vec::from_iter((0..4).map(|index| grammars[index % 2].matcher()));
    matchers[1].set_stop_tokens(&encode(&vocabulary, "w7")).unwrap();
    let row_words = grammars[0].mask_words() + 1;
    let (mut rows, mut bitmask) = (ReusedRows::new(row_words), vec![7; 4 * row_words]);
    for _ in 0..3000 {
        let (first, matcher) = (rng.usize(..3), &mut matchers[rng.usize(..4)]);
        let (mut expected, part) = (bitmask.clone(), first * row_words..(first + 2) * row_words);
        match rng.u32(..12) {
            0 => {
                rows.forget(first..first + 2);
                bitmask[part].fill(7);
                continue;
            }
            1 => {
                let token = rng.u32(..2);
                rows.allow_all_but(&mut bitmask, first..first + 2, &[token, u32::MAX]).unwrap();
                expected[part.clone()].fill(-1);
                expected[part].iter_mut().step_by(row_words).for_each(|word| *word = !(1 << token));
            }
            _ => {
                let token = vocabularies::pick(matcher, rng);
                let draft = [if rng.bool() { token } else { CLOSE }];
                let valid = matcher.fill_draft_masks(&draft, &mut expected[part]);
                assert_eq!(rows.fill(&mut bitmask, first, matcher, &draft), valid);
                if matcher.is_finished() { matcher.reset() } else { matcher.accept(token) }
                    .unwrap();
            }
        }
        assert!(bitmask == expected);
    }
    let past_the_end = rows.fill(&mut bitmask, 3, &mut matchers[0], &[CLOSE]);
    assert!(matches!(past_the_end, Err(Error::BufferShape { .. })));
}
