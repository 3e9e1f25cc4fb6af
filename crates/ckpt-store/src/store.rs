//! The handle. Its operations are in the modules named for them.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::backend::Backend;
use crate::background::BackgroundSave;
use crate::journal::{Journal, Snapshot};
use crate::layout::Layout;
use crate::transaction::Transaction;
use crate::{Options, Result};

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

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("location", &self.backend.locate(""))
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
