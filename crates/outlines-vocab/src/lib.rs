#![doc = include_str!("../README.md")]

mod builder;
mod error;
mod format;
mod id;
mod model_files;
mod trie;
mod vocabulary;

pub use builder::VocabularyBuilder;
pub use error::Error;
pub use format::Kind;
pub use id::TokenId;
pub use trie::{Trie, TrieNode};
pub use vocabulary::Vocabulary;
