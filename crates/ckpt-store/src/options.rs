//! How a store is named and how much it keeps.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::backend::Folder;
use crate::layout::Layout;
use crate::{Better, Error, Result, Store};

/// The settings of a [`Store`]. Only [`better`](Self::better) is remembered in the folder.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) layout: Layout,
    pub(crate) keep_last: usize,
    pub(crate) keep_best: usize,
    pub(crate) better: Option<Better>,
    pub(crate) lock_timeout: Duration,
    pub(crate) verify_on_load: bool,
    #[cfg(feature = "object-store")]
    lease: Duration,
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
            keep_last: 5,
            keep_best: 5,
            better: None,
            lock_timeout: Duration::from_secs(600),
            verify_on_load: true,
            #[cfg(feature = "object-store")]
            lease: Duration::from_secs(30),
        }
    }
}

impl Options {
    /// How many recent checkpoints stay: at least 1, and 5 by default. The one being served stays
    /// as well.
    pub fn keep_last(self, keep_last: usize) -> Self {
        Self { keep_last, ..self }
    }

    /// How many ranks there are: at least 1, and 5 by default.
    pub fn keep_best(self, keep_best: usize) -> Self {
        Self { keep_best, ..self }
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

    /// Whether [`Store::load`] checks checksums, which reads every byte; it does by default.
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

    /// Opens the store in a folder, which the first write creates.
    pub fn open(self, folder: impl Into<PathBuf>) -> Result<Store> {
        let folder = folder.into();
        if folder.as_os_str().is_empty() {
            return Err(Error::Invalid(
                "the folder's path is empty; `.` is the current one".to_owned(),
            ));
        }
        Store::new(Arc::new(Folder(folder)), self)
    }

    /// How long after a writer dies another may take over an object store's lock: at least one
    /// second, and 30 by default. A live writer renews its lease.
    #[cfg(feature = "object-store")]
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Opens the store under `prefix` in an object store, which must support conditional writes.
    /// Calls block, and need no async runtime.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use ckpt_store::object_store::memory::InMemory;
    ///
    /// // For S3, pass what `object_store::aws::AmazonS3Builder` builds.
    /// let store = ckpt_store::Store::options().open_in(Arc::new(InMemory::new()), "runs/a")?;
    /// assert_eq!(store.latest()?, None);
    /// # Ok::<(), ckpt_store::Error>(())
    /// ```
    #[cfg(feature = "object-store")]
    pub fn open_in(
        self,
        objects: Arc<dyn object_store::ObjectStore>,
        prefix: impl Into<object_store::path::Path>,
    ) -> Result<Store> {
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
        Store::new(Arc::new(crate::backend::Bucket::new(objects, prefix.into(), self.lease)?), self)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.keep_last == 0 || self.keep_best == 0 {
            return Err(Error::Invalid(
                "the number of checkpoints to keep must be at least 1".to_owned(),
            ));
        }
        self.layout.check()
    }
}
