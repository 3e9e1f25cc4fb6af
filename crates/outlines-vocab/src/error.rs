//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

use crate::TokenId;

/// Why a vocabulary or an index could not be made, or a guide could not move.
///
/// Each message is whole: it includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file was read, and something is wrong with what it holds.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    InFile {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: Box<Error>,
    },
    /// The data is in none of the known formats. The text says what it looks like.
    #[error("not a tokenizer: {0}")]
    NotATokenizer(String),
    /// The data is damaged or cut short.
    #[error("invalid {format}: {reason}")]
    #[non_exhaustive]
    Malformed {
        /// What it was read as.
        format: &'static str,
        /// The fault and its place.
        reason: String,
    },
    /// The tokenizer uses something under which a token has no fixed bytes.
    #[error("unsupported tokenizer: {0}")]
    Unsupported(String),
    /// A token's spelling does not stand for any bytes.
    #[error("token {token:?} (id {id}) cannot be converted to bytes: {reason}")]
    #[non_exhaustive]
    Unconvertible {
        /// The token as the tokenizer spells it.
        token: String,
        /// Its id.
        id: TokenId,
        /// What is wrong with it.
        reason: String,
    },
    /// Two different tokens have one id.
    #[error("id {id} is given to both {first:?} and {second:?}")]
    #[non_exhaustive]
    DuplicateId {
        /// The id.
        id: TokenId,
        /// One token.
        first: String,
        /// The other.
        second: String,
    },
    /// An id is past [`VocabularyBuilder::max_tokens`](crate::VocabularyBuilder::max_tokens).
    #[error("token id {id} is past the limit of {limit} tokens in a vocabulary")]
    #[non_exhaustive]
    TooManyTokens {
        /// The id.
        id: u64,
        /// The limit.
        limit: usize,
    },
    /// A text or EOS token has no logit: see [`size`](crate::VocabularyBuilder::size).
    #[error("token id {id} does not fit a model with {size} logits")]
    #[non_exhaustive]
    PastSize {
        /// The id.
        id: TokenId,
        /// The size that was asked for.
        size: usize,
    },
    /// Neither the caller nor the model's files name an end-of-sequence token.
    #[error(
        "no end-of-sequence token is known: give its id with `VocabularyBuilder::eos`, or as \
         `eos_token_id` in a generation_config.json beside the tokenizer"
    )]
    MissingEos,
    /// The regex is not valid, or uses something that a DFA cannot match.
    #[error("invalid regex: {0}")]
    Regex(String),
    /// The regex matches no text at all.
    #[error("the regex matches no text")]
    NoMatch,
    /// The regex reaches a point from which no token leads on.
    #[error("the vocabulary cannot spell the regex: no token goes on with any of `{expected}`")]
    #[non_exhaustive]
    IncompatibleVocabulary {
        /// The bytes that could come next, escaped.
        expected: String,
    },
    /// An index would pass one of the limits of [`IndexOptions`](crate::IndexOptions).
    #[error("the regex is too large to index: it passes the {name} of {limit}")]
    #[non_exhaustive]
    IndexLimit {
        /// The option that sets the limit.
        name: &'static str,
        /// Its value.
        limit: u64,
    },
    /// A stored index was made for another vocabulary.
    #[error("the index was made for another vocabulary")]
    OtherVocabulary,
    /// The token may not come next. The guide has not moved.
    #[error("token {0} is not allowed here")]
    TokenRefused(TokenId),
    /// More tokens were to be taken back than were accepted. The guide has not moved.
    #[error("cannot roll back {asked} tokens: only {accepted} were accepted")]
    #[non_exhaustive]
    RollbackTooFar {
        /// How many were to be taken back.
        asked: usize,
        /// How many there are.
        accepted: usize,
    },
    /// A bitmask has too few words for the vocabulary. Nothing was written.
    #[error("the bitmask has {given} words, and the vocabulary needs {needed}")]
    #[non_exhaustive]
    MaskTooShort {
        /// Its length.
        given: usize,
        /// The least that would do.
        needed: usize,
    },
    /// A file could not be had from the Hugging Face hub or its cache.
    #[error("cannot fetch the model `{id}`: {reason}")]
    #[non_exhaustive]
    Hub {
        /// The model's id.
        id: String,
        /// What went wrong.
        reason: String,
    },
}

impl Error {
    pub(crate) fn malformed(format: &'static str, reason: impl ToString) -> Self {
        Self::Malformed { format, reason: reason.to_string() }
    }

    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::InFile { path: path.to_owned(), cause: Box::new(self) }
    }
}
