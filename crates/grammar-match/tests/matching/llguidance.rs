//! The parts of llguidance's Lark that are about tokens.

use grammar_match::{Compiler, Grammar};
use outlines_vocab::{TokenId, Vocabulary};

const TEXT: [&str; 4] = ["a", "aa", ";", "1"];
const THINK: u32 = 4;
const EOS: u32 = 5;

/// The tokens that are allowed after some.
fn allowed(grammar: &Grammar, tokens: &[u32]) -> Vec<u32> {
    let vocabulary = Vocabulary::builder().tokens(TEXT.into_iter().zip(0..));
    let vocabulary =
        vocabulary.special_token("<think>", THINK).special_token("<eos>", EOS).eos([EOS]);
    let mut matcher =
        Compiler::new(vocabulary.build().unwrap()).compile(grammar).unwrap().matcher();
    tokens.iter().for_each(|&token| matcher.accept(TokenId::new(token)).unwrap());
    (0..=EOS).filter(|&token| matcher.clone().accept(TokenId::new(token)).is_ok()).collect()
}

#[test]
fn tokens_are_counted_and_named() {
    let limited = "start: text \"1\"\ntext[max_tokens=2]: /a*/";
    let ended = "start: text \"1\"\ntext[max_tokens=2, suffix=\";\"]: /.*/";
    let lazy = "start: text \"1\"\ntext[max_tokens=2, lazy]: /.*;/\n%ignore \" \"";
    let rows: [(&str, &[u32], &[u32]); 10] = [
        (limited, &[1], &[0, 1, 3]),
        (limited, &[1, 0], &[3]),
        (ended, &[1, 3], &[2]),
        (ended, &[0, 2], &[3]),
        (lazy, &[0], &[0, 1, 2, 3]),
        (lazy, &[0, 0], &[2]),
        ("start: <[*]>", &[], &[0, 1, 2, 3, THINK]),
        ("start: <[^1-2]>", &[], &[0, 3, THINK]),
        ("start: <[0, 3-4]>", &[], &[0, 3, THINK]),
        ("start: /a*/ <think>", &[0, THINK], &[EOS]),
    ];
    for (source, tokens, expected) in rows {
        let grammar = Grammar::from_llguidance(source).unwrap();
        assert_eq!(allowed(&grammar, tokens), expected, "{source} after {tokens:?}");
    }
    assert_eq!(allowed(&Grammar::from_lark("start: <[*]>").unwrap(), &[]), [0, 1, 2, 3]);
}
