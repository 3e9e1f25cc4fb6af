//! Mistral's `tekken.json`: tiktoken ranks, after a block of special tokens.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use crate::builder::{DEFAULT_MAX_TOKENS, token_id};
use crate::{Error, Kind, TokenId, VocabularyBuilder};

/// The special tokens of files that list none.
const FIRST_SPECIAL_TOKENS: &str = "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] \
    [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] \
    [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]";

#[derive(Deserialize)]
struct Tekken<'a> {
    config: Config,
    #[serde(borrow)]
    vocab: Vec<Token<'a>>,
    special_tokens: Option<Vec<SpecialToken>>,
}

#[derive(Deserialize)]
struct Config {
    default_vocab_size: u64,
    default_num_special_tokens: u32,
}

#[derive(Deserialize)]
struct Token<'a> {
    rank: u32,
    #[serde(borrow)]
    token_bytes: Cow<'a, str>,
}

#[derive(Deserialize)]
struct SpecialToken {
    rank: u32,
    token_str: String,
}

pub(super) fn read(text: &[u8]) -> Result<VocabularyBuilder, Error> {
    let tekken: Tekken<'_> =
        serde_json::from_slice(text).map_err(|error| Error::malformed("Tekken file", error))?;
    let Config { default_vocab_size: size, default_num_special_tokens: offset } = tekken.config;
    if offset as usize > DEFAULT_MAX_TOKENS {
        return Err(Error::TooManyTokens { id: u64::from(offset) - 1, limit: DEFAULT_MAX_TOKENS });
    }

    let mut builder = VocabularyBuilder::of_kind(Kind::Tekken);
    let mut bytes = Vec::new();
    let mut count = u64::from(offset);
    // The file has more tokens than the model uses.
    for token in tekken.vocab.iter().take(size.saturating_sub(count) as usize) {
        let id = token_id(u64::from(token.rank) + u64::from(offset))?;
        bytes.clear();
        BASE64_STANDARD.decode_vec(&*token.token_bytes, &mut bytes).map_err(|_| {
            let (token, reason) = (token.token_bytes.to_string(), "it is not base64".into());
            Error::Unconvertible { token, id, reason }
        })?;
        builder.push(&bytes, id);
        count += 1;
    }
    if count != size {
        let reason = format!("it has {count} tokens, and its config says {size}");
        return Err(Error::malformed("Tekken file", reason));
    }

    let named: Vec<(u32, String)> = match tekken.special_tokens {
        Some(listed) => listed.into_iter().map(|token| (token.rank, token.token_str)).collect(),
        None => (0..offset).zip(FIRST_SPECIAL_TOKENS.split(' ').map(String::from)).collect(),
    };
    let unnamed = (0..offset).map(|id| (id, format!("<SPECIAL_{id}>")));
    builder.special.extend(unnamed.chain(named).map(|(id, name)| (TokenId::new(id), name)));
    builder.eos.extend(builder.find("</s>"));
    Ok(builder)
}
