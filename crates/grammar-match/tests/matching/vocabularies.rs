//! Vocabularies for tests, and ways to walk a matcher over them.

use std::sync::LazyLock;

use fastrand::Rng;
use grammar_match::{Compiler, Limits, Matcher, TokenId, Vocabulary};

pub const EOS: u32 = 0;
pub const OPEN: u32 = 1;
pub const CLOSE: u32 = 2;

pub fn of(tokens: impl IntoIterator<Item = Vec<u8>>) -> Vocabulary {
    let specials = Vocabulary::builder()
        .special_token("<eos>", EOS)
        .special_token("<open>", OPEN)
        .special_token("<close>", CLOSE);
    specials.tokens(tokens.into_iter().zip(3u32..)).eos([EOS]).build().unwrap()
}

/// Every run of up to three of the bytes of `a`, `b`, `(` and `é`, some longer ones and a duplicate.
pub fn small() -> Vocabulary {
    let bytes = "ab(é".as_bytes();
    let mut runs = vec![Vec::new()];
    for index in 0..1 + 5 + 25 {
        runs.extend(
            bytes.iter().map(|&byte| [&runs[index][..], &[byte]].concat()).collect::<Vec<_>>(),
        );
    }
    of(runs
        .into_iter()
        .skip(1)
        .chain(["ab", "aaaaa", "abab(é", "€", "a🙂", "<open>"].map(Vec::from)))
}

/// Every byte, and some tokens that straddle the parts of JSON and of tool calls.
pub fn json() -> Vocabulary {
    let words = [
        "{\"",
        "\":",
        "\": \"",
        "\",",
        "\"}",
        "\", \"",
        "\"]",
        "\"\"",
        "a\"",
        "b\":",
        "\"a\"",
        "{}",
        "[]",
        "},",
        "}]",
        " \"",
        "  ",
        "\n  ",
        "true",
        "false",
        "null",
        "name",
        "na",
        "me\"",
        "abc",
        "é",
        "\\n",
        "\\u",
        "\\u0061\"",
        "10",
        "100",
        ".5",
        " <",
        "<f",
        "n=",
        ">{",
        "}</",
        "k>y",
    ];
    of((0..=255).map(|byte| vec![byte]).chain(words.map(Vec::from)))
}

/// The default model's, from the hub's cache.
pub fn real() -> Option<Vocabulary> {
    static REAL: LazyLock<Option<Vocabulary>> = LazyLock::new(|| {
        let script = "from huggingface_hub import hf_hub_download as get\nprint(get('HuggingFaceTB/SmolLM2-135M-Instruct', 'tokenizer.json'))";
        let output = test_oracles::python()?.args(["-c", script]).output().unwrap();
        if !output.status.success() {
            test_oracles::missing("SmolLM2's tokenizer");
            return None;
        }
        let builder = outlines_vocab::VocabularyBuilder::from_file(
            String::from_utf8(output.stdout).unwrap().trim(),
        );
        Some(builder.unwrap().eos([2u32]).build().unwrap())
    });
    REAL.clone()
}

/// Llama 3's, which has far more tokens that join punctuation to a word, such as `.get`.
pub fn large() -> Option<Vocabulary> {
    let script = "import llama_models\nprint(llama_models.__path__[0] + '/llama3/tokenizer.model')";
    let output = test_oracles::python()?.args(["-c", script]).output().unwrap();
    let path = String::from_utf8(output.stdout).unwrap();
    let builder = outlines_vocab::VocabularyBuilder::from_file(path.trim()).unwrap();
    Some(builder.eos([128_001u32]).build().unwrap())
}

/// Compilers with each cache on, off and tiny, with exits merged or apart, and with masks that are
/// soon left to a walk.
pub fn compilers(vocabulary: &Vocabulary) -> Vec<Compiler> {
    let on = Limits::default();
    let off = on.table_bytes(0).vocabulary_cache_bytes(0).grammar_cache(0, 0);
    let tiny = on.table_bytes(6000).vocabulary_cache_bytes(20_000).grammar_cache(1, 1 << 20);
    [on, on.large_subtree(1), off.large_subtree(8), tiny.large_subtree(1), on.explore_work(8)]
        .map(|limits| Compiler::with_limits(vocabulary.clone(), limits))
        .into()
}

pub fn allowed(matcher: &mut Matcher) -> Vec<u32> {
    matcher.mask().unwrap().iter().collect()
}

pub fn pick(matcher: &mut Matcher, rng: &mut Rng) -> u32 {
    rng.choice(allowed(matcher)).unwrap()
}

/// The tokens that `accept` takes, found without a mask.
pub fn acceptable(matcher: &mut Matcher, vocabulary: &Vocabulary) -> Vec<u32> {
    (0..vocabulary.size() as u32)
        .filter(|&token| matcher.count_valid(&[token]).unwrap() == 1)
        .collect()
}

/// Longest token first.
pub fn encode(vocabulary: &Vocabulary, text: &str) -> Vec<TokenId> {
    let (mut rest, mut tokens) = (text.as_bytes(), Vec::new());
    while let Some(length) = (1..=rest.len().min(32))
        .rev()
        .find(|&length| !vocabulary.token_ids(&rest[..length]).is_empty())
    {
        tokens.push(vocabulary.token_ids(&rest[..length])[0]);
        rest = &rest[length..];
    }
    tokens
}

pub fn text(vocabulary: &Vocabulary, tokens: &[TokenId]) -> String {
    String::from_utf8(
        tokens
            .iter()
            .filter_map(|&token| vocabulary.token_bytes(token))
            .flatten()
            .copied()
            .collect(),
    )
    .unwrap()
}

/// Takes random tokens, half of them punctuation where that is allowed, and then the shortest way out.
pub fn sample(
    mut matcher: Matcher,
    vocabulary: &Vocabulary,
    rng: &mut Rng,
    steps: usize,
) -> String {
    let is_punctuation = |&token: &u32| {
        vocabulary.token_bytes(token.into()).is_some_and(|bytes| b"\"{[,:".contains(&bytes[0]))
    };
    for _ in 0..steps {
        let all = allowed(&mut matcher);
        let punctuation: Vec<u32> = all.iter().copied().filter(is_punctuation).collect();
        let token = rng.choice(punctuation).filter(|_| rng.bool()).or(rng.choice(all));
        matcher.accept(token.unwrap()).unwrap();
    }
    let mut budget = 0;
    while let Err(error) = matcher.set_token_budget(budget) {
        let grammar_match::Error::BudgetTooSmall { needed, .. } = error else { panic!("{error}") };
        budget = needed;
    }
    while !matcher.is_finished() {
        let token = pick(&mut matcher, rng);
        matcher.accept(token).unwrap();
    }
    text(vocabulary, matcher.tokens())
}
