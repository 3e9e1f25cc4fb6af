//! The few file operations that the store is built from.
//!
//! A name is a file in the store's folder, or `.ckpt/<file>` in its work folder.

#[cfg(feature = "object-store")]
mod bucket;
#[cfg(feature = "object-store")]
mod client;
mod folder;
#[cfg(feature = "object-store")]
mod lease;
#[cfg(feature = "s3")]
mod s3;

use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

#[cfg(feature = "object-store")]
pub(crate) use bucket::Bucket;
pub(crate) use folder::{Folder, map_file};
use memmap2::Mmap;
#[cfg(feature = "s3")]
pub(crate) use s3::S3;

use crate::{Error, Result};

pub(crate) const WORK_DIR: &str = ".ckpt";
const LOCK: &str = ".ckpt/lock";

#[derive(Clone, Copy)]
pub(crate) enum Area {
    Public,
    Work,
}

pub(crate) trait Backend: Send + Sync {
    /// Where a name is, for messages.
    fn locate(&self, name: &str) -> PathBuf;
    /// Makes the folders, durably.
    fn prepare(&self) -> Result<()>;
    /// Shuts out other writers until the result is dropped or the process dies.
    fn lock(&self, timeout: Duration) -> Result<Box<dyn Lock>>;
    /// The files of an area; none if it does not exist.
    fn list(&self, area: Area) -> Result<Vec<String>>;
    fn open(&self, name: &str) -> Result<Option<Box<dyn Blob>>>;
    /// Starts a file of `len` bytes under an unused name.
    fn create(&self, name: &str, len: u64) -> Result<Box<dyn Sink>>;
    /// Whether [`Sink::patch`] works.
    fn can_patch(&self) -> bool;
    /// Gives the contents of `from` the unused name `to` as well; false if it cannot be done.
    fn link(&self, from: &str, to: &str) -> Result<bool>;
    /// Replaces `to` in one step. A failure may leave `from` there too.
    fn rename(&self, from: &str, to: &str) -> Result<()>;
    /// Succeeds if the file is already gone.
    fn remove(&self, name: &str) -> Result<()>;
    /// Makes every creation, link, rename and removal so far durable.
    fn sync(&self) -> Result<()>;

    /// Whether reading a file means downloading it.
    fn is_remote(&self) -> bool {
        false
    }

    /// The name of the file in this folder that `name` is a symbolic link to.
    fn link_target(&self, _name: &str) -> Option<String> {
        None
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut sink = self.create(name, bytes.len() as u64)?;
        sink.write(bytes)?;
        sink.finish()
    }
}

pub(crate) trait Lock {
    /// Fails if another writer may have taken over.
    fn check(&self) -> Result<()>;
}

pub(crate) trait Sink {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;
    /// Overwrites bytes already written. Nothing but `finish` may follow.
    fn patch(&mut self, offset: u64, bytes: &[u8]) -> Result<()>;
    /// Makes the contents durable.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// One version of a file. Reading gives that version, or an error that `is_stale`.
pub(crate) trait Blob {
    fn len(&self) -> u64;
    /// `range` must lie within the file.
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>>;
    fn map(self: Box<Self>) -> Result<Mmap>;
}

/// Repeats `attempt` until it gives a lock or `timeout` has passed.
fn wait_for_lock<T>(
    path: PathBuf,
    timeout: Duration,
    longest_pause: Duration,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(lock) = attempt()? {
            return Ok(lock);
        }
        let waited = start.elapsed();
        if waited >= timeout {
            return Err(Error::Locked { path, waited });
        }
        std::thread::sleep(longest_pause.mul_f64(fastrand::f64()).min(timeout - waited));
    }
}
