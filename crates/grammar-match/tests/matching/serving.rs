//! Rollback, forks, drafts, batches, threads and forced text.

use fastrand::Rng;
use grammar_convert::{Reader, Whitespace};
use grammar_match::{CompiledGrammar, Compiler, Error, Grammar, Matcher, TokenId, fill_batch};

use crate::random_grammar;
use crate::vocabularies::{self, EOS, OPEN, allowed, compilers, encode, pick, text};

const SCHEMA: &str = r#"{"type": "array", "minItems": 2, "items": {"type": "object", "required": ["name"],
    "properties": {"name": {"type": "string", "maxLength": 9}, "n": {"type": "integer", "maximum": 120}}}}"#;

fn replay(grammar: &CompiledGrammar, tokens: &[TokenId]) -> Matcher {
    let mut matcher = grammar.matcher();
    tokens.iter().for_each(|&token| matcher.accept(token).unwrap());
    matcher
}

#[test]
fn any_mix_of_operations_equals_a_fresh_replay() {
    let all = [compilers(&vocabularies::small()), compilers(&vocabularies::json())];
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let (compilers, grammar) = match seed % 4 {
            0 => (&all[1], Reader::new().any_order(rng.bool()).read(SCHEMA).unwrap()),
            _ => (&all[0], random_grammar::grammar(rng)),
        };
        let Ok(fresh) = compilers[0].compile(&grammar) else { continue };
        let mut matchers =
            vec![compilers[rng.usize(..compilers.len())].compile(&grammar).unwrap().matcher()];
        for _ in 0..30 {
            let mut matcher = matchers.swap_remove(rng.usize(..matchers.len()));
            let mut tokens = matcher.tokens().to_vec();
            let Ok(mask) = matcher.mask().cloned() else { break };
            match rng.u8(..10) {
                0 => matchers.push(matcher.clone()),
                1 => {
                    let count = rng.usize(..tokens.len() + 2);
                    assert_eq!(matcher.rollback(count).is_ok(), count <= tokens.len());
                    tokens.truncate(tokens.len().checked_sub(count).unwrap_or(tokens.len()));
                }
                2 if rng.bool() => {
                    matcher.reset().unwrap();
                    tokens.clear();
                }
                choice => {
                    let token = if choice < 5 {
                        rng.u32(..mask.len() as u32 + 2)
                    } else {
                        pick(&mut matcher, rng)
                    };
                    let expected = if mask.is_allowed(token) {
                        Ok(())
                    } else {
                        Err(Error::TokenRefused(token.into()))
                    };
                    tokens.extend(expected.is_ok().then_some(TokenId::new(token)));
                    assert_eq!(matcher.accept(token), expected, "seed {seed}");
                }
            }
            let mut expected = replay(&fresh, &tokens);
            assert_eq!(
                (matcher.tokens(), matcher.is_finished()),
                (expected.tokens(), expected.is_finished()),
                "seed {seed}"
            );
            assert_eq!(matcher.mask(), expected.mask(), "seed {seed}");
            matchers.push(matcher);
        }
    }
}

#[test]
fn a_batch_of_draft_windows_equals_single_steps() {
    let vocabulary = vocabularies::json();
    for compiler in compilers(&vocabulary) {
        let grammar = compiler.compile(&Grammar::from_json_schema(SCHEMA).unwrap()).unwrap();
        let drafts = [r#"[{"name": "a"#, "", "[{}]"].map(|text| encode(&vocabulary, text));
        let mut matchers = [(); 3].map(|()| grammar.matcher());
        let width = grammar.mask_words() + 1;
        let mut bitmask =
            vec![7; width * drafts.iter().map(|drafts| drafts.len() + 1).sum::<usize>()];
        let mut fill = |bitmask: &mut [i32]| {
            fill_batch(matchers.iter_mut().zip(drafts.iter().map(Vec::as_slice)), bitmask)
        };
        assert!(matches!(fill(&mut bitmask[1..]), Err(Error::BufferShape { .. })));
        assert!(bitmask.iter().all(|&word| word == 7));
        let valid = [drafts[0].len(), 0, 1];
        assert_eq!(fill(&mut bitmask).unwrap(), valid.map(Ok));

        let mut rows = bitmask.chunks(width);
        for ((drafts, valid), matcher) in drafts.iter().zip(valid).zip(&mut matchers) {
            assert_eq!((matcher.count_valid(drafts), matcher.tokens().len()), (Ok(valid), 0));
            for position in 0..=drafts.len() {
                let expected = if position <= valid {
                    [replay(&grammar, &drafts[..position]).mask().unwrap().words(), &[0]].concat()
                } else {
                    vec![-1; width]
                };
                assert_eq!(rows.next().unwrap(), expected);
            }
        }
    }
}

#[test]
fn eight_threads_get_the_masks_of_one() {
    let (vocabulary, grammar) = (vocabularies::json(), Grammar::from_json_schema(SCHEMA).unwrap());
    let walk = |compiler: &Compiler, seed| {
        let (mut matcher, rng) =
            (compiler.compile(&grammar).unwrap().matcher(), &mut Rng::with_seed(seed));
        let step = |_| {
            let mask = allowed(&mut matcher);
            matcher.accept(mask[rng.usize(..mask.len())]).unwrap();
            mask
        };
        (0..300).map(step).collect::<Vec<_>>()
    };
    let alone = Compiler::new(vocabulary.clone());
    let expected: Vec<_> = (0..8).map(|seed| walk(&alone, seed)).collect();
    for compiler in &compilers(&vocabulary) {
        std::thread::scope(|scope| {
            for (seed, expected) in (0..).zip(&expected) {
                scope.spawn(move || assert!(walk(compiler, seed) == *expected));
            }
        });
    }
}

#[test]
fn special_tokens_are_not_text_and_eos_ends_only_a_complete_text() {
    let vocabulary = vocabularies::small();
    let compiler = Compiler::new(vocabulary.clone());
    let compile = |source| compiler.compile(&Grammar::from_gbnf(source).unwrap());
    let mut any_text = compile("root ::= .+").unwrap().matcher();
    assert!(allowed(&mut any_text).iter().all(|&token| token > 2));
    assert_eq!(any_text.accept(EOS), Err(Error::TokenRefused(EOS.into())));

    let mut named = compile("root ::= <open> \"a\"? <eos>").unwrap().matcher();
    assert_eq!(allowed(&mut named), [OPEN]);
    named.accept(OPEN).unwrap();
    assert_eq!(allowed(&mut named), [EOS, vocabulary.token_ids("a")[0].get()]);
    named.accept(EOS).unwrap();
    assert!(named.is_finished());
    assert_eq!(allowed(&mut named), [EOS]);

    assert_eq!(compile("root ::= <other>").unwrap_err(), Error::UnknownToken("`<other>`".into()));
    assert_eq!(compile("root ::= \"z\"").unwrap().matcher().mask(), Err(Error::Unspellable));
}

#[test]
fn forced_tokens_stop_before_one_that_could_be_joined() {
    let vocabulary = vocabularies::json();
    let schema = r#"{"type": "object", "required": ["name", "abc"], "properties": {"name": {"type": "string"}, "abc": {"type": "boolean"}}}"#;
    let separators = Whitespace::Separators { item: ", ".into(), key: ": ".into() };
    let grammar = Reader::new().whitespace(separators).strict_objects(true).read(schema).unwrap();
    let grammar = Compiler::new(vocabulary.clone()).compile(&grammar).unwrap();
    // `""` and `a"` are tokens, so the quote that opens a string stays with the model.
    let cases = [
        ("", r#"{"name": ""#, r#"{"name"#),
        (r#"{"name": "x"#, "", ""),
        (r#"{"name": "x""#, r#", "abc": "#, r#", "abc": "#),
        (r#"{"name": "x", "abc": t"#, "rue}", "rue}"),
    ];
    for (prefix, bytes, tokens) in cases {
        let mut matcher = grammar.matcher_after(prefix).unwrap();
        assert_eq!(matcher.forced_bytes().unwrap(), bytes.as_bytes());
        let forced = matcher.forced_tokens(|text| encode(&vocabulary, text)).unwrap();
        assert_eq!((text(&vocabulary, &forced).as_str(), matcher.tokens().len()), (tokens, 0));
    }
}
