#![doc = include_str!("../README.md")]

mod backend;
mod background;
#[cfg(feature = "candle")]
mod candle;
mod checkpoint;
#[cfg(test)]
mod crash_tests;
mod error;
mod journal;
mod layout;
mod loaded;
mod options;
#[cfg(feature = "pytorch")]
mod pytorch;
mod ranking;
mod read;
mod save;
mod serve;
mod shard_index;
mod shards;
mod store;
mod tensor_file;
mod transaction;
mod vocab;

#[cfg(feature = "object-store")]
pub use object_store;
pub use safetensors::Dtype;
pub use safetensors::tensor::{TensorView, View};

#[cfg(feature = "candle")]
pub use crate::candle::Mismatch;
pub use crate::checkpoint::{Checkpoint, Info};
pub use crate::error::{Damage, Error};
pub use crate::layout::Id;
pub use crate::loaded::{Loaded, Tensors};
pub use crate::options::Options;
#[cfg(feature = "pytorch")]
pub use crate::pytorch::StateDict;
pub use crate::ranking::Better;
pub use crate::read::{Entry, Report, Resumed};
pub use crate::save::Saved;
pub use crate::shards::Shard;
pub use crate::store::Store;
pub use crate::vocab::Vocabularies;

type Result<T, E = Error> = std::result::Result<T, E>;
