//! How a store is named and how much it keeps.

use std::time::Duration;

use crate::layout::Layout;
use crate::{Better, Error, Result};

/// The settings of a [`Store`](crate::Store).
///
/// The folder remembers [`better`](Self::better) and the three counts to keep, so a program that
/// leaves one out gets the value that was last given. A folder that remembers none, and already
/// holds more than the default of 5, keeps all until a number is given.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) layout: Layout,
    pub(crate) keep_last: Option<usize>,
    pub(crate) keep_best: Option<usize>,
    pub(crate) keep_every: Option<u64>,
    pub(crate) keep_replaced: bool,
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
            keep_replaced: true,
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
    /// as well, and a damaged one does not count.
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

    /// Whether a save [sets aside](crate::SetAside) the other weights that its index had, as it does by
    /// default. Turn it off to save to one index again and again. The folder does not remember it.
    pub fn keep_replaced(self, keep_replaced: bool) -> Self {
        Self { keep_replaced, ..self }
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
    /// In a folder, a save also checks those of the checkpoints that it keeps before it removes another.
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
    /// default. A larger one is copied in parts: inside the server on S3, and through this process in
    /// a store opened with [`open_in`](Self::open_in). S3 copies at most 5 GiB at once,
    /// and the request must end within the client's timeout, which is 30 s unless it was changed.
    #[cfg(feature = "object-store")]
    pub fn largest_copy(self, bytes: u64) -> Self {
        Self { largest_copy: bytes.min(5 << 30), ..self }
    }

    #[cfg(feature = "object-store")]
    pub(crate) fn check_for_objects(&self) -> Result<()> {
        if self.lease < Duration::from_secs(1) {
            return Err(Error::Invalid("the lease must last at least one second".to_owned()));
        }
        // Keys escape some characters, and would then be listed under other names.
        let Layout { prefix: recent, best_prefix, score_file, .. } = &self.layout;
        let is_escaped =
            |name: &&String| object_store::path::PathPart::from(name.as_str()).as_ref() != *name;
        if let Some(name) = [recent, best_prefix, score_file].into_iter().find(is_escaped) {
            return Err(Error::Invalid(format!(
                "`{name}` has characters that are not safe in an object's key"
            )));
        }
        Ok(())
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
