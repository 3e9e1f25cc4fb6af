#![doc = include_str!("../README.md")]

mod builder;
mod error;
mod format;
#[cfg(feature = "hub")]
mod hub;
mod id;
mod model_files;
mod trie;
mod vocabulary;

pub use builder::VocabularyBuilder;
pub use error::Error;
pub use format::Kind;
#[cfg(feature = "hub")]
pub use hub::HubModel;
pub use id::TokenId;
pub use trie::{Trie, TrieNode};
pub use vocabulary::Vocabulary;
