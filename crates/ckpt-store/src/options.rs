//! How a store is named and how much it keeps.

use std::time::Duration;

use crate::layout::Layout;
use crate::{Better, Error, Result};

/// The settings of a [`Store`](crate::Store).
///
/// The folder remembers [`better`](Self::better) and the three `keep_` settings, so a program that
/// leaves one out gets the value that was last given. A folder that remembers none, and already
/// holds more than the default of 5, keeps all until a number is given.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) layout: Layout,
    pub(crate) keep_last: Option<usize>,
    pub(crate) keep_best: Option<usize>,
    pub(crate) keep_every: Option<u64>,
    pub(crate) better: Option<Better>,
    pub(crate) lock_timeout: Duration,
    pub(crate) verify_on_load: bool,
    #[cfg(feature = "object-store")]
    pub(crate) lease: Duration,
    #[cfg(feature = "object-store")]
    pub(crate) largest_copy: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            layout: Layout {
                prefix: "model".to_owned(),
                best_prefix: "best_model".to_owned(),
                vocab_prefix: "vocab".to_owned(),
                score_file: ".model_score.txt".to_owned(),
                serve_file: ".serve.txt".to_owned(),
            },
            keep_last: None,
            keep_best: None,
            keep_every: None,
            better: None,
            lock_timeout: Duration::from_secs(600),
            verify_on_load: true,
            #[cfg(feature = "object-store")]
            lease: Duration::from_secs(30),
            #[cfg(feature = "object-store")]
            largest_copy: 512 << 20,
        }
    }
}

impl Options {
    /// How many recent checkpoints stay: at least 1, and 5 by default. The one being served stays
    /// as well.
    pub fn keep_last(self, keep_last: usize) -> Self {
        Self { keep_last: Some(keep_last), ..self }
    }

    /// How many ranks there are: at least 1, and 5 by default.
    pub fn keep_best(self, keep_best: usize) -> Self {
        Self { keep_best: Some(keep_best), ..self }
    }

    /// Also keeps every checkpoint whose index is a multiple of `steps`. The default, 0, keeps none.
    pub fn keep_every(self, steps: u64) -> Self {
        Self { keep_every: Some(steps), ..self }
    }

    /// Which scores win. The default is what the folder remembers, or else [`Better::Higher`].
    /// Saving fails if the folder already has ranks in the other order.
    pub fn better(self, better: Better) -> Self {
        Self { better: Some(better), ..self }
    }

    /// How long to wait for another writer before [`Error::Locked`]: 10 minutes by default.
    pub fn lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout, ..self }
    }

    /// Whether [`Store::load`](crate::Store::load) checks checksums, which reads every byte; it does by default.
    pub fn verify_on_load(self, verify_on_load: bool) -> Self {
        Self { verify_on_load, ..self }
    }

    /// Replaces `model` in `model_<index>.safetensors`.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.layout.prefix = prefix.into();
        self
    }

    /// Replaces `best_model` in `best_model_<rank>.safetensors`.
    pub fn best_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.layout.best_prefix = prefix.into();
        self
    }

    /// Replaces `vocab` in `vocab<ext>.json`.
    pub fn vocab_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.layout.vocab_prefix = prefix.into();
        self
    }

    /// Replaces `.model_score.txt`.
    pub fn score_file(mut self, name: impl Into<String>) -> Self {
        self.layout.score_file = name.into();
        self
    }

    /// Replaces `.serve.txt`.
    pub fn serve_file(mut self, name: impl Into<String>) -> Self {
        self.layout.serve_file = name.into();
        self
    }

    /// How long after a writer dies another may take over an object store's lock: at least one
    /// second, and 30 by default. A live writer renews its lease.
    #[cfg(feature = "object-store")]
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// The size up to which a file is copied inside an object store, in one request: 512 MiB by
    /// default. A larger one goes through this process in parts. S3 copies at most 5 GiB at once,
    /// and the request must end within the client's timeout, which is 30 s unless it was changed.
    #[cfg(feature = "object-store")]
    pub fn largest_copy(self, bytes: u64) -> Self {
        Self { largest_copy: bytes.min(5 << 30), ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.keep_last == Some(0) || self.keep_best == Some(0) {
            return Err(Error::Invalid(
                "the number of checkpoints to keep must be at least 1".to_owned(),
            ));
        }
        self.layout.check()
    }
}
