//! The handle. Its operations are in the modules named for them.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::backend::Backend;
#[cfg(feature = "object-store")]
use crate::backend::Bucket;
use crate::journal::{Journal, Snapshot};
use crate::layout::Layout;
use crate::saved::BackgroundSave;
use crate::transaction::Transaction;
use crate::{Error, Options, Result, location};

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
    /// [Opens](Options::open) the store in a folder, or at an `s3://` URL, with the default [`Options`].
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
    ///
    /// With the feature `s3` it also opens `s3://bucket/prefix`, with the credentials, region and
    /// endpoint of the `AWS_` environment variables. Any other URL is refused.
    pub fn open(self, folder: impl Into<PathBuf>) -> Result<Store> {
        let folder = folder.into();
        if folder.as_os_str().is_empty() {
            return Err(Error::Invalid(
                "the folder's path is empty; `.` is the current one".to_owned(),
            ));
        }
        Store::new(location::backend(&folder, &self)?, self)
    }

    /// Opens the store under `prefix` in an object store, which must support conditional writes.
    /// Calls block, and need no async runtime. For S3 prefer `open_s3`, which copies large files
    /// inside the server.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use ckpt_store::object_store::memory::InMemory;
    ///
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
        self.check_for_objects()?;
        let bucket = Bucket::new(objects, prefix.into(), self.lease, self.largest_copy)?;
        Store::new(Arc::new(bucket), self)
    }

    /// Opens the store under `prefix` on S3, with a client of your own settings. The builder must
    /// have its bucket's name.
    #[cfg(feature = "s3")]
    pub fn open_s3(
        self,
        builder: object_store::aws::AmazonS3Builder,
        prefix: impl Into<object_store::path::Path>,
    ) -> Result<Store> {
        Store::new(Arc::new(location::s3_bucket(builder, prefix.into(), &self)?), self)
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
