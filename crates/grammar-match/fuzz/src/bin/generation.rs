//! An input is a JSON Schema, a NUL, and bytes that choose each step.
//!
//! Whatever the default masks allow must be valid once a client has read it: with no key twice, and
//! with its numbers rounded to floats.

#![no_main]

use std::sync::LazyLock;

use grammar_convert::{Reader, Syntax};
use grammar_match::{Compiler, Error, Limits, Vocabulary};
use serde_json::Value;

const WORK: u64 = 200_000;
const EOS: u32 = 256;
const BUDGET: usize = 200;

static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    let bytes = (0..=255u8).map(|byte| ([byte], u32::from(byte)));
    let vocabulary = Vocabulary::builder().tokens(bytes).eos([EOS]).build().unwrap();
    let limits = Limits::default().compile_work(WORK).step_work(WORK).grammar_cache(0, 0);
    Compiler::with_limits(vocabulary, limits)
});

fn generate(schema: &str, choices: &[u8]) -> Result<Vec<u8>, Error> {
    let reader = Reader::new().syntax(Syntax::JsonSchema).max_work(WORK).max_bytes(1 << 12);
    let (mut matcher, mut text) = (COMPILER.compile_text(&reader, schema)?.matcher(), Vec::new());
    matcher.set_token_budget(BUDGET)?;
    loop {
        let mask: Vec<u32> = matcher.mask()?.iter().collect();
        let wanted = choices.get(text.len()).map_or(EOS, |&byte| byte.into());
        let token =
            if mask.contains(&wanted) { wanted } else { mask[wanted as usize % mask.len()] };
        matcher.accept(token)?;
        match u8::try_from(token) {
            Ok(byte) => text.push(byte),
            Err(_) => return Ok(text),
        }
    }
}

/// A parser keeps one value of a repeated key, so the document then has fewer keys than the text.
fn keys_in(text: &[u8]) -> usize {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let is_colon = |&&byte: &&u8| {
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b':' && !is_in_string
    };
    text.iter().filter(is_colon).count()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let schema = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let text = match generate(&schema, parts.next().unwrap_or_default()) {
        Ok(text) => text,
        Err(error) => {
            return assert!(!matches!(error, Error::TokenRefused(_) | Error::Unspellable));
        }
    };
    let value: Value = match serde_json::from_slice(&text) {
        Err(error) if error.to_string().contains("recursion limit") => return,
        value => value.unwrap(),
    };
    assert_eq!(keys_in(&text), keys_in(value.to_string().as_bytes()));
    // The validator has no reading of a schema that we mend.
    let is_sound =
        Reader::new().exact(true).read(&schema).is_ok_and(|grammar| grammar.warnings().is_empty());
    if let Some(Ok(validator)) = serde_json::from_str(&schema)
        .ok()
        .filter(|_| is_sound)
        .map(|schema| jsonschema::validator_for(&schema))
    {
        assert!(validator.is_valid(&value), "{schema} gives {value}");
    }
});
