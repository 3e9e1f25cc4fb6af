//! The cache's second level, which processes share.
//!
//! sled admits one process to a database at a time. So each entry is a database of its own, which
//! is open only for one read or one write, under a file lock. Processes then wait for each other
//! only over the same entry, damage costs one entry, and eviction really frees the space. The
//! system releases the locks of a process that dies. `docs/formats/outlines-vocab.md` has the layout.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::database::{self, wait_for};
use super::folder;
use super::key::Key;
use crate::Error;

/// The version of the folder's layout. Each entry has a version of its own.
const LAYOUT: u32 = 1;

/// Written after the database is closed, so an entry without it is not whole. Its time of
/// modification is the entry's last use.
const STAMP: &str = "used";

type Warn = Box<dyn Fn(&str) + Send + Sync>;

#[derive(Default)]
pub(super) struct Settings {
    pub is_on: Option<bool>,
    pub folder: Option<PathBuf>,
    pub limit: Option<u64>,
    pub warn: Option<Warn>,
}

pub(super) struct Disk {
    /// The folder of this version's entries.
    folder: PathBuf,
    limit: Option<u64>,
    warn: Warn,
    has_failed: AtomicBool,
}

impl Disk {
    pub fn open(settings: Settings) -> Option<Self> {
        let by_variable = || env::var_os("VLLM_V1_USE_OUTLINES_CACHE").is_some_and(|on| on == "1");
        if !settings.is_on.unwrap_or_else(by_variable) {
            return None;
        }
        let root = settings.folder.unwrap_or_else(folder::from_environment).join("outlines-vocab");
        let disk = Self {
            folder: root.join(format!("v{LAYOUT}-{}", env!("CARGO_PKG_VERSION"))),
            limit: settings.limit,
            warn: settings.warn.unwrap_or(Box::new(|warning| tracing::warn!("{warning}"))),
            has_failed: AtomicBool::new(false),
        };
        for other_version in subfolders(&root).filter(|folder| *folder != disk.folder) {
            // If this fails, the next process to start tries again.
            let _ = fs::remove_dir_all(other_version);
        }

        static WARNED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
        let is_first =
            || WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(root.clone());
        if disk.limit.is_none() && is_first() {
            (disk.warn)(&format!(
                "the disk cache in {} is unbounded: do not use it with untrusted clients, who \
                 can fill the disk, unless you give it a size limit",
                root.display()
            ));
        }
        Some(disk)
    }

    /// Takes the entry for `key`, whether or not it exists yet, from every other thread and process.
    pub fn lock(&self, key: Key) -> Option<Slot<'_>> {
        let name: String = key.iter().map(|byte| format!("{byte:02x}")).collect();
        let folder = self.folder.join(name);
        let lock = self.lock_file(&folder).and_then(|file| wait_for(&file).map(|()| file));
        let lock = lock.inspect_err(|error| self.report_failure(error)).ok()?;
        Some(Slot { disk: self, key, folder, lock })
    }

    /// Entries share 256 lock files, which are never removed: that would let two hold "the" lock.
    fn lock_file(&self, entry: &Path) -> io::Result<File> {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let prefix: String = name.chars().take(2).collect();
        fs::create_dir_all(&self.folder)?;
        let mut options = File::options();
        options.write(true).create(true).truncate(false).open(self.folder.join(prefix + ".lock"))
    }

    /// Removes the least recently used entries that are not in use, until `limit` bytes are left.
    pub fn shrink_to(&self, limit: u64) {
        let last_use =
            |entry: &Path| fs::metadata(entry.join(STAMP)).and_then(|m| m.modified()).ok();
        let entries = subfolders(&self.folder).map(|entry| (last_use(&entry), size(&entry), entry));
        let mut entries: Vec<_> = entries.collect();
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, entry) in entries {
            if total <= limit {
                break;
            }
            let Ok(lock) = self.lock_file(&entry) else { continue };
            if lock.try_lock().is_ok()
                && remove(&entry).inspect_err(|e| self.report_failure(e)).is_ok()
            {
                total -= size;
            }
            let _ = lock.unlock();
        }
    }

    /// A full or read-only disk fails every time, so it is reported once.
    fn report_failure(&self, error: &io::Error) {
        if !self.has_failed.swap(true, Ordering::Relaxed) {
            let folder = self.folder.display();
            (self.warn)(&format!("cannot use the disk cache in {folder}, so rebuilding: {error}"));
        }
    }
}

/// One entry, held against all others.
pub(super) struct Slot<'a> {
    disk: &'a Disk,
    key: Key,
    folder: PathBuf,
    lock: File,
}

impl Slot<'_> {
    pub fn read<T>(&self, decode: impl FnOnce(&[u8]) -> Result<T, Error>) -> Option<T> {
        let stamp = self.folder.join(STAMP);
        if !stamp.exists() {
            return None;
        }
        let read = || {
            let value = database::get(&self.folder, self.key)?;
            decode(&value.ok_or(io::Error::other("its value is gone"))?).map_err(io::Error::other)
        };
        let entry = read().inspect_err(|error| {
            let folder = self.folder.display();
            (self.disk.warn)(&format!(
                "cannot read the cache entry {folder}, so rebuilding: {error}"
            ));
        });
        // Only the order of eviction depends on this.
        let _ = File::create(stamp).and_then(|stamp| stamp.set_modified(SystemTime::now()));
        entry.ok()
    }

    pub fn write(self, value: &[u8]) {
        let disk = self.disk;
        if disk.limit.is_some_and(|limit| value.len() as u64 > limit) {
            return;
        }
        let write = || {
            remove(&self.folder)?;
            database::put(&self.folder, self.key, value)?;
            File::create(self.folder.join(STAMP))?.set_modified(SystemTime::now())
        };
        if let Err(error) = write() {
            disk.report_failure(&error);
            let _ = remove(&self.folder);
        }
        drop(self);
        if let Some(limit) = disk.limit {
            disk.shrink_to(limit);
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        // Closing is not enough where a forked child has inherited the file.
        let _ = self.lock.unlock();
    }
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|e| e.path())
}

fn size(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let of = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size(&entry.path()),
        other => other.map_or(0, |metadata| metadata.len()),
    };
    entries.map(of).sum()
}

fn remove(entry: &Path) -> io::Result<()> {
    // The stamp goes first, so that an entry that is half removed is not taken for whole.
    let _ = fs::remove_file(entry.join(STAMP));
    match fs::remove_dir_all(entry) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotADirectory => fs::remove_file(entry),
        other => other,
    }
}
