//! The handle. Its operations are in the modules named for them.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::backend::{Backend, Folder};
use crate::journal::{Journal, Snapshot};
use crate::layout::Layout;
use crate::saved::BackgroundSave;
use crate::transaction::Transaction;
use crate::{Error, Options, Result};

/// The checkpoints of one run.
///
/// Any number of threads and processes may use one folder. Writers take turns; readers never wait
/// and see each change whole or not at all.
///
/// # Panics
/// Dropping the store waits for a [background save](Self::save_in_background), and panics if that
/// failed and no call has reported it. A thread that is already panicking prints the error instead.
pub struct Store {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) options: Options,
    pub(crate) background: Mutex<Option<BackgroundSave>>,
}

impl Store {
    /// Opens the store in a folder with the default [`Options`]. The first write creates the folder.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self> {
        Self::options().open(folder)
    }

    /// The default settings, to change before opening.
    pub fn options() -> Options {
        Options::default()
    }

    pub(crate) fn new(backend: Arc<dyn Backend>, options: Options) -> Result<Self> {
        options.check()?;
        // Completing a dead writer's change is for the sake of programs that read the plain files.
        // The store reads correctly without it, as it must where it may not write.
        if Journal::read(&*backend).is_ok_and(|journal| !journal.is_idle()) {
            let _ = Transaction::begin(&*backend, Duration::ZERO);
        }
        Ok(Self { backend, options, background: Mutex::new(None) })
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.options.layout
    }

    pub(crate) fn read<T>(&self, read: impl Fn(&Snapshot<'_>) -> Result<T>) -> Result<T> {
        Snapshot::consistent(&*self.backend, read)
    }

    pub(crate) fn begin(&self) -> Result<Transaction<'_>> {
        self.wait()?;
        Transaction::begin(&*self.backend, self.options.lock_timeout)
    }
}

impl Options {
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
        let bucket =
            crate::backend::Bucket::new(objects, prefix.into(), self.lease, self.largest_copy)?;
        Store::new(Arc::new(bucket), self)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("location", &self.backend.locate(""))
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
