//! One tokenizer, in the forms that the engines take.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use outlines_vocab::{TokenId, Vocabulary, VocabularyBuilder};
use tiktoken_rs::CoreBPE;
use toktrie_hf_tokenizers::ByteTokenizer;

const LLAMA3_TEXT_TOKENS: u32 = 128_000;
const LLAMA3_EOS: u32 = 128_009;
const SPECIAL_TOKENS: u32 = 256;
/// How Llama 3 and `cl100k_base` cut a text into words.
const WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

pub struct Tokenizer {
    pub vocabulary: Vocabulary,
    pub environment: TokEnv,
}

struct Tiktoken {
    trie: TokTrie,
    encoder: CoreBPE,
}

impl TokenizerEnv for Tiktoken {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| self.encoder.encode_ordinary(text))
    }
}

impl Tokenizer {
    pub fn open(path: &Path) -> Result<Self> {
        let content =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        if content.trim_ascii_start().starts_with(b"{") {
            let mut tokenizer = ByteTokenizer::from_file(path)?;
            let guessed = || {
                VocabularyBuilder::from_file(path)?.eos([tokenizer.tokrx_info().tok_eos]).build()
            };
            let vocabulary = Vocabulary::from_file(path).or_else(|_| guessed())?;
            tokenizer.set_eos_token(vocabulary.eos_ids()[0].get());
            return Ok(Self {
                environment: tokenizer.into_tok_env(Some(vocabulary.size()))?,
                vocabulary,
            });
        }
        let count = content
            .split(|&byte| byte == b'\n')
            .filter(|line| !line.trim_ascii().is_empty())
            .count() as u32;
        let builder =
            VocabularyBuilder::from_bytes(&content)?.size((count + SPECIAL_TOKENS) as usize);
        let vocabulary =
            builder.eos([if count == LLAMA3_TEXT_TOKENS { LLAMA3_EOS } else { count }]).build()?;
        let ranks = vocabulary.tokens().map(|(id, bytes)| (bytes.to_vec(), id.get())).collect();
        let encoder =
            CoreBPE::new(ranks, Default::default(), WORDS).map_err(|error| anyhow!("{error}"))?;
        Ok(Self::with_encoder(vocabulary, encoder))
    }

    /// OpenAI's `o200k_base`.
    pub fn large() -> Result<Self> {
        const TEXT_TOKENS: u32 = 199_998;
        let encoder = tiktoken_rs::o200k_base()?;
        let tokens = encoder._decode_native_and_split((0..TEXT_TOKENS).collect()).zip(0u32..);
        Ok(Self::with_encoder(
            Vocabulary::builder().tokens(tokens).eos([TEXT_TOKENS + 1]).build()?,
            encoder,
        ))
    }

    fn with_encoder(vocabulary: Vocabulary, encoder: CoreBPE) -> Self {
        let special =
            |id: u32| [&[TokTrie::SPECIAL_TOKEN_MARKER], format!("<|{id}|>").as_bytes()].concat();
        let bytes = |id: u32| {
            vocabulary.token_bytes(TokenId::new(id)).map_or_else(|| special(id), <[u8]>::to_vec)
        };
        let words: Vec<Vec<u8>> = (0..vocabulary.size() as u32).map(bytes).collect();
        let trie = TokTrie::from(
            &TokRxInfo::new(words.len() as u32, vocabulary.eos_ids()[0].get()),
            &words,
        );
        Self { vocabulary, environment: Arc::new(Tiktoken { trie, encoder }) }
    }
}
