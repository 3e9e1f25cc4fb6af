use std::error::Error as StdError;
use std::path::PathBuf;
use std::{fmt, io};

use crate::{Code, ErrorKind, Submodule, line};

type Source = Box<dyn StdError + Send + Sync>;

/// A program's own error with its line, or this crate's failure to read something.
///
/// `Debug` shows the message and its causes as plain text, so the line stays exact when `main`
/// returns the error or `unwrap` panics with it.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Made by [`Error::new`] or [`Tag::tag`].
    #[error("{message}{suffix}")]
    #[non_exhaustive]
    Tagged {
        /// Its code.
        code: Code,
        /// What failed.
        message: String,
        /// A newline and the line, from the moment of the failure; empty if lines are turned off.
        suffix: String,
        /// The cause.
        source: Option<Source>,
    },
    /// Text is not a code or a time.
    #[error("{0}")]
    Invalid(String),
    /// A log could not be read to its end.
    #[error("cannot read {}", path.display())]
    #[non_exhaustive]
    Io {
        /// The log.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

impl Error {
    /// An error that displays as `message` and the line.
    pub fn new(submodule: Submodule, kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::tagged(submodule, kind, message.into(), None)
    }

    /// Like [`new`](Self::new), with a cause.
    pub fn with_source(
        submodule: Submodule,
        kind: ErrorKind,
        message: impl Into<String>,
        source: impl Into<Source>,
    ) -> Self {
        Self::tagged(submodule, kind, message.into(), Some(source.into()))
    }

    fn tagged(
        submodule: Submodule,
        kind: ErrorKind,
        message: String,
        source: Option<Source>,
    ) -> Self {
        Self::Tagged {
            code: Code::new(submodule, kind),
            message,
            suffix: line::suffix(submodule, kind),
            source,
        }
    }

    /// The code, if this is a tagged error.
    pub fn code(&self) -> Option<Code> {
        if let Self::Tagged { code, .. } = self { Some(*code) } else { None }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_causes(self))
    }
}

/// Each cause gets a line of its own, so nothing runs on after an error line.
pub(crate) fn with_causes(error: &dyn StdError) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}\nCaused by: {cause}"))
}

/// Gives the error of any `Result` a code and a line.
pub trait Tag<T> {
    /// Wraps the error as the source of an [`Error`] with this message.
    fn tag(
        self,
        submodule: Submodule,
        kind: ErrorKind,
        message: impl Into<String>,
    ) -> Result<T, Error>;
}

impl<T, E: Into<Source>> Tag<T> for Result<T, E> {
    fn tag(
        self,
        submodule: Submodule,
        kind: ErrorKind,
        message: impl Into<String>,
    ) -> Result<T, Error> {
        self.map_err(|source| Error::with_source(submodule, kind, message, source))
    }
}
