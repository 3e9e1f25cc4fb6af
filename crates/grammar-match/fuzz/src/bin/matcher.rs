//! An input is a grammar in any syntax, a NUL, and bytes that choose the limits and each step.
//!
//! Nothing may panic or hang. A mask must hold just the tokens that are accepted, whatever the
//! limits, and a text must be complete when its budget ends.

#![no_main]

use std::sync::LazyLock;

use grammar_convert::Reader;
use grammar_match::{Compiler, Error, Limits, Matcher, Vocabulary};

/// Far below the default, so that the fuzzer's time goes to many inputs.
const WORK: u64 = 100_000;
const EOS: u32 = 0;

/// One with room, and one whose tables are spent at every step.
static COMPILERS: LazyLock<[Compiler; 2]> = LazyLock::new(|| {
    let words = [
        "ab",
        "aaa",
        "a\"",
        "\",",
        "\":",
        "\"}",
        "{\"",
        "[[",
        "]]",
        "))",
        "\\n",
        "é",
        " a",
        "10",
        "aaaaaaaaaaaaaaaaaa",
    ];
    let tokens = (0..=255).map(|byte| vec![byte]).chain(words.map(Vec::from));
    let builder = Vocabulary::builder().special_token("<eos>", EOS).special_token("<a>", 1u32);
    let vocabulary = builder.tokens(tokens.zip(2u32..)).eos([EOS]).build().unwrap();
    let limits = Limits::default().compile_work(WORK).step_work(WORK).grammar_cache(0, 0);
    [limits, limits.table_bytes(0).vocabulary_cache_bytes(0)]
        .map(|limits| Compiler::with_limits(vocabulary.clone(), limits))
});

fn allowed(matcher: &mut Matcher) -> Result<Vec<u32>, Error> {
    Ok(matcher.mask()?.iter().collect())
}

fn run(text: &str, choices: &[u8]) -> Result<(), Error> {
    let grammar = Reader::new().max_work(WORK).max_bytes(1 << 12).read(text)?;
    let mut matchers =
        [COMPILERS[0].compile(&grammar)?.matcher(), COMPILERS[1].compile(&grammar)?.matcher()];
    let (size, mut deadline) = (COMPILERS[0].vocabulary().size() as u32, None);
    for &[action, choice] in choices.as_chunks().0.iter().take(24) {
        let accepted = matchers[0].tokens().len();
        let mask = allowed(&mut matchers[0])?;
        assert_eq!(mask, allowed(&mut matchers[1])?);
        let drafts = (0..size).map(|token| matchers[0].count_valid(&[token]));
        let valid: Vec<usize> = drafts.collect::<Result<_, _>>()?;
        assert!(mask.iter().copied().eq((0..size).filter(|&token| valid[token as usize] == 1)));
        assert!(matchers[0].is_complete() || deadline.is_none_or(|deadline| accepted < deadline));
        for matcher in &mut matchers {
            match action % 16 {
                0 if deadline.is_none() => {
                    matcher.rollback(usize::from(choice) % (accepted + 1))?
                }
                1 => *matcher = matcher.clone(),
                2 => matcher.set_token_budget(usize::from(choice % 32))?,
                3 => drop(matcher.forced_bytes()?),
                _ => matcher
                    .accept(mask[(usize::from(action) * 16 + usize::from(choice)) % mask.len()])?,
            }
        }
        if action % 16 == 2 {
            deadline = Some(accepted + usize::from(choice % 32));
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let text = String::from_utf8_lossy(parts.next().unwrap_or_default());
    // Every byte is a token, so there is no dead end either.
    let result = run(&text, parts.next().unwrap_or_default());
    assert!(!matches!(result, Err(Error::TokenRefused(_) | Error::Unspellable)), "{result:?}");
});
