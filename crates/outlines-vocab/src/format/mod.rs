//! The file formats, told apart by content.

mod pieces;
mod spelling;
mod tiktoken;
mod tokenizer_json;

use std::fmt;

use crate::{Error, VocabularyBuilder};

/// The kind of tokenizer that a vocabulary was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Plain (bytes, id) pairs.
    #[default]
    Pairs,
    /// A `tokenizer.json` in GPT-2's printable alphabet.
    ByteLevelBpe,
    /// A BPE `tokenizer.json` of plain text, usually with `▁` and `<0xXX>`.
    Bpe,
    /// A Unigram `tokenizer.json`.
    Unigram,
    /// A WordPiece `tokenizer.json`.
    WordPiece,
    /// A word-level `tokenizer.json`.
    WordLevel,
    /// A `vocab.json`.
    VocabJson,
    /// A SentencePiece `.model`.
    SentencePiece,
    /// A tiktoken rank file.
    Tiktoken,
    /// Mistral's `tekken.json`.
    Tekken,
    /// The metadata of a GGUF file.
    Gguf,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pairs => "(bytes, id) pairs",
            Self::ByteLevelBpe => "byte-level BPE",
            Self::Bpe => "BPE",
            Self::Unigram => "Unigram",
            Self::WordPiece => "WordPiece",
            Self::WordLevel => "word-level",
            Self::VocabJson => "vocab.json",
            Self::SentencePiece => "SentencePiece",
            Self::Tiktoken => "tiktoken",
            Self::Tekken => "Tekken",
            Self::Gguf => "GGUF",
        })
    }
}

pub(crate) fn read(content: &[u8]) -> Result<VocabularyBuilder, Error> {
    let text = without_bom(content);
    let start = text.trim_ascii_start();
    let looks_like = match start {
        [b'{', ..] => return tokenizer_json::read(text),
        _ if tiktoken::recognises(start) => return tiktoken::read(text),
        [] => "it is empty",
        [b'<', ..] => "it is an HTML or XML page, as a failed download leaves",
        _ if start.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; `git lfs pull` fetches the file itself"
        }
        _ => "expected tokenizer.json, vocab.json, SentencePiece, tiktoken, Tekken or GGUF",
    };
    Err(Error::NotATokenizer(looks_like.into()))
}

pub(crate) fn without_bom(content: &[u8]) -> &[u8] {
    content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content)
}
