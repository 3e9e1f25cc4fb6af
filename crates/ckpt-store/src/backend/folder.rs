//! A store in a folder of the file system.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use memmap2::Mmap;

use super::{Area, Backend, Blob, LOCK, Lock, Sink, WORK_DIR, wait_for_lock};
use crate::{Error, Result};

/// How many bytes are written between two requests to start putting them on the disk.
const FLUSH_INTERVAL: usize = 16 << 20;

pub(crate) struct Folder(pub PathBuf);

impl Backend for Folder {
    fn locate(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn prepare(&self) -> Result<()> {
        let work = self.locate(WORK_DIR);
        create_durably(&work).map_err(|error| Error::io("create", work, error))
    }

    fn lock(&self, timeout: Duration) -> Result<Box<dyn Lock>> {
        let path = self.locate(LOCK);
        let failed = |error| Error::io("lock", &path, error);
        let file = File::options().create(true).truncate(false).write(true).open(&path);
        let file = file.map_err(failed)?;
        wait_for_lock(path.clone(), timeout, Duration::from_millis(20), || {
            match file.try_lock() {
                Ok(()) => Ok(Some(())),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(error)) => Err(failed(error)),
            }
        })?;
        Ok(Box::new(FileLock(file)))
    }

    fn list(&self, area: Area) -> Result<Vec<String>> {
        let (path, prefix) = match area {
            Area::Public => (self.0.clone(), String::new()),
            Area::Work => (self.locate(WORK_DIR), format!("{WORK_DIR}/")),
        };
        let failed = |error| Error::io("list", &path, error);
        let entries = match fs::read_dir(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(failed)?,
        };
        let mut names = Vec::new();
        for entry in entries {
            let entry = entry.map_err(failed)?;
            let is_file = match entry.file_type() {
                Ok(kind) => kind.is_file() || (kind.is_symlink() && !entry.path().is_dir()),
                Err(error) if error.kind() == ErrorKind::NotFound => false,
                Err(error) => return Err(failed(error)),
            };
            if let (true, Some(name)) = (is_file, entry.file_name().to_str()) {
                names.push(format!("{prefix}{name}"));
            }
        }
        Ok(names)
    }

    fn open(&self, name: &str) -> Result<Option<Box<dyn Blob>>> {
        let path = self.locate(name);
        match map_file(&path) {
            Ok(map) => Ok(Some(Box::new(map))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::io("read", path, error)),
        }
    }

    fn create(&self, name: &str, _len: u64) -> Result<Box<dyn Sink>> {
        let path = self.locate(name);
        let file = File::create_new(&path).map_err(|error| Error::io("create", &path, error))?;
        Ok(Box::new(FileSink { file, path, unflushed: 0, flusher: None }))
    }

    fn can_patch(&self) -> bool {
        true
    }

    fn link(&self, from: &str, to: &str) -> Result<bool> {
        // File systems without links refuse in many ways. A real fault shows in what is tried next.
        Ok(fs::hard_link(self.locate(from), self.locate(to)).is_ok())
    }

    fn link_target(&self, name: &str) -> Option<String> {
        let target = self.locate(name).canonicalize().ok()?;
        Some(target.strip_prefix(self.0.canonicalize().ok()?).ok()?.to_str()?.to_owned())
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let to = self.locate(to);
        fs::rename(self.locate(from), &to).map_err(|error| Error::io("replace", to, error))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.locate(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Error::io("remove", path, error))
            }
            _ => Ok(()),
        }
    }

    fn sync(&self) -> Result<()> {
        [self.0.clone(), self.locate(WORK_DIR)]
            .into_iter()
            .try_for_each(|path| sync_folder(&path).map_err(|error| Error::io("sync", path, error)))
    }
}

fn create_durably(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.map_or(Ok(()), create_durably)?;
    fs::create_dir_all(path)?;
    sync_folder(parent.unwrap_or(Path::new(".")))
}

fn sync_folder(path: &Path) -> io::Result<()> {
    // Windows cannot open a folder this way; NTFS logs changes of names in order.
    if cfg!(unix) { unless_unsupported(File::open(path)?.sync_all()) } else { Ok(()) }
}

/// Some file systems, such as SMB and many on FUSE, cannot sync a folder, and answer `EINVAL`.
fn unless_unsupported(synced: io::Result<()>) -> io::Result<()> {
    synced.or_else(|error| match error.kind() {
        ErrorKind::InvalidInput | ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}

#[allow(unsafe_code)]
pub(crate) fn map_file(path: &Path) -> io::Result<Mmap> {
    // Opening a pipe would wait for its writer.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    // SAFETY: the store never changes a finished file: it replaces or unlinks the name, which
    // leaves a mapping as it is. That no other program writes into a loaded file is a documented
    // condition of use, as it is for every reader that maps safetensors.
    unsafe { Mmap::map(&File::open(path)?) }
}

impl Blob for Mmap {
    fn len(&self) -> u64 {
        <[u8]>::len(self) as u64
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        Ok(self[range.start as usize..range.end as usize].to_vec())
    }

    fn map(self: Box<Self>) -> Result<Mmap> {
        Ok(*self)
    }
}

struct FileLock(File);

impl Lock for FileLock {
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a forked data loader may hold a copy of the descriptor.
        let _ = self.0.unlock();
    }
}

struct FileSink {
    file: File,
    path: PathBuf,
    unflushed: usize,
    /// Keeps the disk busy while the rest is summed and copied, so the last sync has little to do.
    flusher: Option<(SyncSender<()>, JoinHandle<io::Result<()>>)>,
}

impl FileSink {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.unflushed += bytes.len();
        if self.unflushed < FLUSH_INTERVAL {
            return Ok(());
        }
        self.unflushed = 0;
        let (requests, _) = match &mut self.flusher {
            Some(flusher) => flusher,
            none => {
                let file = self.file.try_clone()?;
                let (requests, received) = mpsc::sync_channel(1);
                let flush = move || received.iter().try_for_each(|()| file.sync_data());
                none.insert((requests, thread::Builder::new().spawn(flush)?))
            }
        };
        // Either a request is already waiting, or the thread has failed and `sync` will say so.
        let _ = requests.try_send(());
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        let flusher = self.flusher.take().map(|(_, thread)| thread);
        let synced = self.file.sync_all();
        // The kernel reports a failed write once, and the flusher may be the one that was told.
        if let Some(thread) = flusher {
            thread.join().map_err(|_| io::Error::other("the flushing thread panicked"))??;
        }
        synced
    }
}

impl Sink for FileSink {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes).map_err(|error| Error::io("write", &self.path, error))
    }

    fn patch(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let patched =
            self.file.seek(SeekFrom::Start(offset)).and_then(|_| self.file.write_all(bytes));
        patched.map_err(|error| Error::io("write", &self.path, error))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.sync().map_err(|error| Error::io("sync", &self.path, error))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_synced_is_no_error() {
        let refusal = File::open("/proc").unwrap().sync_all().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
        sync_folder(Path::new("/proc")).unwrap();
        assert!(unless_unsupported(Err(ErrorKind::StorageFull.into())).is_err());
    }
}
