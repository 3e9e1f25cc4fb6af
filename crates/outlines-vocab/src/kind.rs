//! The kinds of tokenizer.

use std::fmt;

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

impl Kind {
    /// A stored vocabulary gives its kind as a place in this list.
    pub(crate) const ALL: [Self; 11] = [
        Self::Pairs,
        Self::ByteLevelBpe,
        Self::Bpe,
        Self::Unigram,
        Self::WordPiece,
        Self::WordLevel,
        Self::VocabJson,
        Self::SentencePiece,
        Self::Tiktoken,
        Self::Tekken,
        Self::Gguf,
    ];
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
