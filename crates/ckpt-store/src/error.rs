//! What can go wrong, and what state it leaves the store in.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// A file that cannot be trusted, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is damaged: {reason}", path.display())]
#[non_exhaustive]
pub struct Damage {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub reason: String,
}

/// Why an operation failed. Whatever the error, the store holds the state from before the
/// operation or the state from after it, and can be used again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file system or the object store refused. The operation can be repeated.
    #[error("cannot {action} {}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried.
        action: &'static str,
        /// On which file.
        path: PathBuf,
        /// The refusal.
        source: io::Error,
    },
    /// The operation is durable and visible through the store, but some files do not have their
    /// final names yet. The next write or [`Store::open`](crate::Store::open) completes it. Do not
    /// repeat a scored save that has no step: it would be ranked twice.
    #[error("the change is committed, but putting its files in place failed")]
    Unfinished(#[source] Box<Error>),
    /// An earlier background save failed, and the call that reports it did nothing.
    #[error("the background save of checkpoint {index} failed")]
    #[non_exhaustive]
    Background {
        /// The index that was being saved.
        index: u64,
        /// Why it failed.
        source: Box<Error>,
    },
    /// Another writer held the store for the whole timeout. Nothing changed.
    #[error("another writer holds {} (waited {waited:.1?})", path.display())]
    #[non_exhaustive]
    Locked {
        /// The lock file.
        path: PathBuf,
        /// How long this writer waited.
        waited: Duration,
    },
    /// There is no such checkpoint.
    #[error("{} does not exist", .0.display())]
    NotFound(PathBuf),
    /// A file is damaged. Other checkpoints may be intact.
    #[error(transparent)]
    Damaged(#[from] Damage),
    /// There are checkpoints, but none to resume from.
    #[error("no checkpoint is intact: {}", join(.0))]
    NoneIntact(Vec<Damage>),
    /// A file is in a form that this release cannot read. It was left alone.
    #[error("cannot read {}: {reason}", path.display())]
    #[non_exhaustive]
    Unsupported {
        /// The file.
        path: PathBuf,
        /// What it holds.
        reason: String,
    },
    /// A name, score, tensor or option is not acceptable. Nothing changed.
    #[error("{0}")]
    Invalid(String),
    /// A checkpoint does not fit the model. No variable was changed.
    #[cfg(feature = "candle")]
    #[error(transparent)]
    Mismatch(Box<crate::Mismatch>),
    /// candle could not convert a tensor.
    #[cfg(feature = "candle")]
    #[error("cannot convert the tensor `{name}`")]
    #[non_exhaustive]
    Candle {
        /// The tensor.
        name: String,
        /// candle's error.
        source: Box<candle_core::Error>,
    },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>, source: io::Error) -> Self {
        Self::Io { action, path: path.into(), source }
    }

    pub(crate) fn damaged(path: impl Into<PathBuf>, reason: impl Display) -> Self {
        Self::Damaged(Damage { path: path.into(), reason: reason.to_string() })
    }

    pub(crate) fn version(path: impl Into<PathBuf>, version: impl Display, newest: u32) -> Self {
        let reason =
            format!("it has format version {version}, and this release reads up to {newest}");
        Self::Unsupported { path: path.into(), reason }
    }

    /// Whether a file was replaced while it was being read, so that reading again will help.
    pub(crate) fn is_stale(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::StaleNetworkFileHandle)
    }
}

fn join(damage: &[Damage]) -> String {
    damage.iter().map(Damage::to_string).collect::<Vec<_>>().join("; ")
}
