//! The first token, where the decoder drops its space.

use fastrand::Rng;
use grammar_match::{Compiler, Error, Grammar, Healed, Recognizer, TokenId, Vocabulary};

use crate::vocabularies::{self, EOS, acceptable, allowed, compilers, pick};

fn vocabulary() -> Vocabulary {
    let words = [" yes", "yes", " no", " a", "  ", "  a", " [", " [1,1", " [1,2", "[1,1", " \""];
    let bytes = (0..=255).map(|byte| vec![byte]);
    vocabularies::of(bytes.chain(words.map(Vec::from))).with_leading_space_dropped(true)
}

fn id(text: &str) -> u32 {
    vocabulary().token_ids(text)[0].get()
}

fn grammars() -> Vec<Grammar> {
    let regexes = ["yes|no", " yes", "[a ]{3}", " ?a", "(yes)?", "( a)+"].map(Grammar::from_regex);
    let others = [
        Grammar::from_gbnf("root ::= root \" a\" | \"a\" | \" \" root \"no\""),
        Grammar::from_lark("start: <open> \" a\" | \"a\""),
        Grammar::from_json_schema(
            r#"{"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": true}"#,
        ),
    ];
    regexes.into_iter().chain(others).map(Result::unwrap).collect()
}

#[test]
fn a_first_token_is_allowed_exactly_if_its_decoded_text_is() {
    let vocabulary = vocabulary();
    let keeping = Compiler::new(vocabulary.with_leading_space_dropped(false));
    for (compiler, grammar) in compilers(&vocabulary)
        .iter()
        .flat_map(|compiler| grammars().into_iter().map(move |grammar| (compiler, grammar)))
    {
        let plain = keeping.compile(&grammar).unwrap();
        let after = |token: u32| match vocabulary.token_bytes(token.into()) {
            Some(_) => plain.matcher_after(vocabulary.decode(&[token])).ok(),
            None => Some(plain.matcher()).and_then(|mut one| one.accept(token).map(|()| one).ok()),
        };
        let expected =
            Vec::from_iter((0..vocabulary.size() as u32).filter(|&t| after(t).is_some()));
        let mut matcher = compiler.compile(&grammar).unwrap().matcher();
        assert_eq!(acceptable(&mut matcher, &vocabulary), expected, "{grammar:?}");
        for &token in &expected {
            assert_eq!(allowed(&mut matcher), expected, "{grammar:?}");
            matcher.accept(token).unwrap();
            assert_eq!(allowed(&mut matcher), allowed(&mut after(token).unwrap()), "{grammar:?}");
            matcher.rollback(1).unwrap();
        }
    }
}

#[test]
fn the_decoded_text_matches_within_any_budget_that_is_taken() {
    let (vocabulary, rng) = (vocabulary(), &mut Rng::with_seed(1));
    let compiler = Compiler::new(vocabulary.clone());
    for grammar in grammars() {
        let recognizer = Recognizer::new(&grammar).unwrap();
        for budget in (0..6).cycle().take(120) {
            let mut matcher = compiler.compile(&grammar).unwrap().matcher();
            if budget % 2 == 0 {
                matcher.set_stop_tokens(&[EOS, id(" no")]).unwrap();
            }
            if let Err(error) = matcher.set_token_budget(budget) {
                assert!(matches!(error, Error::BudgetTooSmall { .. }) && budget < 5, "{error}");
                continue;
            }
            assert_eq!(allowed(&mut matcher), acceptable(&mut matcher, &vocabulary));
            while !matcher.is_finished() {
                let token = pick(&mut matcher, rng);
                matcher.accept(token).unwrap();
            }
            let (_stop, tokens) = matcher.tokens().split_last().unwrap();
            assert!(tokens.len() <= budget);
            assert_eq!(recognizer.mismatch(vocabulary.decode(tokens)).unwrap(), None);
        }
    }
}

#[test]
fn a_budget_counts_the_tokens_that_the_decoder_needs() {
    let compiler = Compiler::new(vocabulary());
    let matcher = |regex| compiler.compile(&Grammar::from_regex(regex).unwrap()).unwrap().matcher();
    let (mut no, mut spaced) = (matcher("no"), matcher(" yes"));
    no.set_token_budget(1).unwrap();
    assert_eq!(allowed(&mut no), [id(" no")]);
    assert!(matches!(spaced.set_token_budget(1), Err(Error::BudgetTooSmall { needed: 2, .. })));
}

#[test]
fn only_the_start_of_the_text_is_special() {
    let compiler = Compiler::new(vocabulary());
    let compiled = compiler.compile(&Grammar::from_regex("ayes").unwrap()).unwrap();
    assert_eq!(allowed(&mut compiled.matcher_after("a").unwrap()), [id("y"), id("yes")]);

    // The model chooses between `a` and ` a`.
    let (mut matcher, encode) = (compiled.matcher(), |text: &str| vec![id(text)]);
    assert_eq!(matcher.forced_bytes().unwrap(), b"ayes");
    assert_eq!(matcher.forced_tokens(encode).unwrap(), []);
    matcher.accept(id(" a")).unwrap();
    assert_eq!(matcher.forced_tokens(encode).unwrap(), [TokenId::new(id("yes"))]);
}

#[test]
fn healing_does_not_ask_for_the_space_twice() {
    let (vocabulary, yes) = (vocabulary(), Grammar::from_regex("yes").unwrap());
    let healed = Healed::new(&vocabulary, &[id(":"), id(" ")], &yes).unwrap();
    assert_eq!((healed.prompt_tokens, healed.repeated.as_str()), (1, ""));
    let mut matcher = Compiler::new(vocabulary).compile(&healed.grammar).unwrap().matcher();
    matcher.accept(id(" yes")).unwrap();
    assert!(matcher.is_complete());
}
