#![doc = include_str!("../README.md")]

mod aside;
mod backend;
mod background;
#[cfg(feature = "candle")]
mod candle;
mod checkpoint;
#[cfg(test)]
mod crash_tests;
mod error;
mod export;
mod health;
mod import;
mod journal;
mod layout;
mod loaded;
mod location;
#[cfg(feature = "candle")]
mod mismatch;
mod moves;
mod options;
mod policy;
#[cfg(feature = "pytorch")]
mod pytorch;
mod ranking;
mod read;
mod receipts;
mod remove;
mod retention;
mod rewind;
mod save;
mod saved;
mod serve;
mod shard_index;
mod shards;
mod store;
mod tensor_file;
mod transaction;
mod transformers;
mod vocab;
mod vocabularies;

#[cfg(feature = "object-store")]
pub use object_store;
pub use safetensors::Dtype;
pub use safetensors::tensor::{TensorView, View};

pub use crate::aside::SetAside;
pub use crate::checkpoint::{Checkpoint, Info};
pub use crate::error::{Damage, Error};
pub use crate::export::{Exported, TensorNames};
pub use crate::import::Import;
pub use crate::layout::Id;
pub use crate::loaded::{Loaded, Tensors};
#[cfg(feature = "candle")]
pub use crate::mismatch::Mismatch;
pub use crate::options::Options;
pub use crate::policy::Better;
#[cfg(feature = "pytorch")]
pub use crate::pytorch::StateDict;
pub use crate::read::{Entry, Report, Resumed};
pub use crate::receipts::Incomplete;
pub use crate::rewind::Rewound;
pub use crate::saved::Saved;
pub use crate::shards::Shard;
pub use crate::store::Store;
pub use crate::vocabularies::Vocabularies;

type Result<T, E = Error> = std::result::Result<T, E>;
