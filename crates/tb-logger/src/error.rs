use std::io;
use std::path::{Path, PathBuf};

/// Why a log could not be written or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file operation failed. A writer keeps what it has queued and tries again, so the caller
    /// can go on.
    #[error("cannot {action} {}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, such as `write`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The output of an export failed.
    #[error("cannot write the CSV")]
    Output(#[source] io::Error),
    /// An argument or a setting was refused, and nothing was logged.
    #[error("{0}")]
    Invalid(String),
    /// The file ends inside a record, as it does while it is being written or after a crash.
    #[error("{} ends inside the record at byte {offset}", path.display())]
    #[non_exhaustive]
    Torn {
        /// The event file.
        path: PathBuf,
        /// Where the unfinished record starts.
        offset: u64,
    },
    /// A record is corrupt. The reader goes on with the next one, unless the length is what is
    /// corrupt.
    #[error("{} is damaged at byte {offset}: {reason}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The event file.
        path: PathBuf,
        /// Where the record starts.
        offset: u64,
        /// What is wrong with it.
        reason: String,
    },
}

impl Error {
    /// For `map_err`.
    pub(crate) fn io<E: Into<io::Error>>(action: &'static str, path: &Path) -> impl Fn(E) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source: source.into() }
    }
}
