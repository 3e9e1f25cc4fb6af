//! Masks equal the naive reference's, bit for bit.

use fastrand::Rng;
use grammar_convert::{Reader, Whitespace};
use grammar_match::{Compiler, Error, Grammar, Matcher, Vocabulary};

use crate::random_grammar;
use crate::reference::Reference;
use crate::vocabularies::{self, acceptable, allowed, compilers, encode};

/// Walks the matchers and the reference together, along `tokens` and then at random.
fn compare(
    mut matchers: Vec<Matcher>,
    mut reference: Reference,
    vocabulary: &Vocabulary,
    text: &str,
    random: usize,
    seed: u64,
) {
    let (rng, tokens) = (&mut Rng::with_seed(seed), encode(vocabulary, text));
    for step in 0..tokens.len() + random {
        let expected = reference.allowed(vocabulary);
        for (variant, matcher) in matchers.iter_mut().enumerate() {
            let actual = matcher.mask().map(|mask| mask.iter().collect::<Vec<_>>());
            let expected =
                if expected.is_empty() { Err(Error::Unspellable) } else { Ok(expected.clone()) };
            assert!(
                actual == expected,
                "seed {seed}, variant {variant}, after {:?} of {text:?}",
                matcher.tokens()
            );
        }
        let texts =
            expected.into_iter().filter(|&token| vocabulary.token_bytes(token.into()).is_some());
        let Some(token) = tokens
            .get(step)
            .copied()
            .or_else(|| rng.choice(texts.collect::<Vec<_>>()).map(Into::into))
        else {
            break;
        };
        assert!(reference.feed(vocabulary.token_bytes(token).unwrap()));
        matchers.iter_mut().for_each(|matcher| matcher.accept(token).unwrap());
    }
}

fn compare_random(compilers: &[Compiler], seeds: std::ops::Range<u64>, steps: usize) {
    let mut with_sentences = 0;
    for seed in seeds.clone() {
        let grammar = random_grammar::grammar(&mut Rng::with_seed(seed));
        let Some(reference) = Reference::new(&grammar) else {
            assert_eq!(
                compilers[0].compile(&grammar).unwrap_err(),
                Error::NoSentence,
                "seed {seed}"
            );
            continue;
        };
        let matchers = compilers
            .iter()
            .map(|compiler| compiler.compile(&grammar).unwrap().matcher())
            .collect();
        compare(matchers, reference, compilers[0].vocabulary(), "", steps, seed);
        with_sentences += 1;
    }
    assert!(with_sentences > seeds.count() / 2);
}

#[test]
fn random_grammars_with_each_cache_on_off_and_tiny() {
    compare_random(&compilers(&vocabularies::small()), 0..500, 4);
}

#[test]
fn random_grammars_on_a_real_vocabulary() {
    let Some(vocabulary) = vocabularies::real() else { return };
    compare_random(&compilers(&vocabulary)[..2], 1000..1008, 2);
}

#[test]
fn written_grammars_on_a_real_vocabulary() {
    let Some(vocabulary) = vocabularies::real() else { return };
    let compilers = compilers(&vocabulary);
    let cases = [
        (
            r#"root ::= sum
            sum ::= sum " "* [-+] " "* atom | atom
            atom ::= [a-z_] [a-z0-9_]* | [0-9]+ | "(" sum ")""#,
            "(total + x",
        ),
        (r#"root ::= [a-z]{2,5} "." [^\n]{0,3} [а-я]+"#, "ab.cd"),
        (r#"root ::= ("yes" | "yesterday" | " no") "!"?"#, "yes"),
    ];
    for (source, text) in cases {
        let grammar = Grammar::from_gbnf(source).unwrap();
        let matchers = compilers
            .iter()
            .map(|compiler| compiler.compile(&grammar).unwrap().matcher())
            .collect();
        compare(matchers, Reference::new(&grammar).unwrap(), &vocabulary, text, 1, 0);
    }
}

/// The reference cannot run a schema, so it runs the same language written out by hand.
#[test]
fn json_strings_and_undeclared_keys() {
    let schema = r#"{"type": "object", "properties": {"a": {"const": true}}, "additionalProperties": {"type": "string", "minLength": 1, "maxLength": 6}}"#;
    let by_hand = r#"
        root ::= "{" (other ("," other)* | (other ",")* "\"a\":true" ("," other)*)? "}"
        other ::= "\"" (not-a char* | a char+)? "\":\"" char{1,6} "\""
        char ::= a | not-a
        a ::= "a" | "\\u0061"
        not-a ::= [^a"\\\x00-\x1f] | "\\" ["\\/bfnrt] | "\\u" (plain | [dD] [89abAB] x x "\\u" [dD] [c-fC-F] x x)
        plain ::= [1-9a-cefA-CEF] x x x | [dD] [0-7] x x | "0" ([1-9a-fA-F] x x | "0" ([0-57-9a-fA-F] x | "6" [02-9a-fA-F]))
        x ::= [0-9a-fA-F]"#;
    let grammar = Reader::new().whitespace(Whitespace::Compact).read(schema).unwrap();
    let check = |vocabulary: &Vocabulary, text, random, seed| {
        let matchers = compilers(vocabulary)
            .iter()
            .map(|compiler| compiler.compile(&grammar).unwrap().matcher())
            .collect();
        compare(
            matchers,
            Reference::new(&Grammar::from_gbnf(by_hand).unwrap()).unwrap(),
            vocabulary,
            text,
            random,
            seed,
        );
    };
    check(&vocabularies::json(), r#"{"\u0061b":"\ud83d\uDE42é\n","a":true,"":"abcdef"}"#, 1, 0);
    (0..10).for_each(|seed| check(&vocabularies::json(), "", 20, seed));
    if let Some(vocabulary) = vocabularies::real() {
        check(&vocabulary, r#"{"a b":"cat"#, 1, 0);
    }
}

/// `accept` reads a token's bytes with the parser alone, without the splits that masks are made of.
#[test]
fn masks_of_real_schemas_hold_the_tokens_that_are_accepted() {
    let (Some(folder), Some(vocabulary)) =
        (test_oracles::shared_data("maskbench"), vocabularies::real())
    else {
        return;
    };
    let (compiler, rng, mut masks) = (Compiler::new(vocabulary.clone()), &mut Rng::with_seed(0), 0);
    for case in test_oracles::cases::read(&folder).unwrap().iter().step_by(9) {
        let (Ok(grammar), Some((text, _))) =
            (Grammar::from_json_schema(&case.schema), case.instances.first())
        else {
            continue;
        };
        let (mut matcher, tokens) =
            (compiler.compile(&grammar).unwrap().matcher(), encode(&vocabulary, text));
        for &token in &tokens {
            if rng.usize(..tokens.len()) < 2 {
                assert!(
                    allowed(&mut matcher) == acceptable(&mut matcher, &vocabulary),
                    "{} after {} tokens",
                    case.name,
                    matcher.tokens().len()
                );
                masks += 1;
            }
            if matcher.accept(token).is_err() {
                break;
            }
        }
    }
    assert!(masks > 100);
}
