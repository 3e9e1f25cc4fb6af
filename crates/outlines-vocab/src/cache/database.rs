//! One record in one sled database, and the guards against the ways in which sled fails.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::key::Key;

/// How long we wait for another process, or for sled, before we build the entry ourselves.
const PATIENCE: Duration = Duration::from_secs(10);
/// sled's unit of allocation. At its default of 512 KiB, most of an entry would be padding.
const SEGMENT_SIZE: usize = 1024;
/// More than sled writes of its own, even for a read.
const OVERHEAD: usize = 64 << 10;

pub(super) fn get(folder: &Path, key: Key) -> io::Result<Option<sled::IVec>> {
    run(folder, OVERHEAD, move |database| database.get(key))
}

pub(super) fn put(folder: &Path, key: Key, value: &[u8]) -> io::Result<()> {
    let value = sled::IVec::from(value);
    run(folder, OVERHEAD + value.len(), move |database| {
        database.insert(key, value)?;
        database.flush().map(drop)
    })
}

fn run<T: Send + 'static>(
    folder: &Path,
    room: usize,
    act: impl FnOnce(&sled::Db) -> sled::Result<T> + Send + 'static,
) -> io::Result<T> {
    // sled never returns from a write that finds the disk full, so try the room out first.
    fs::create_dir_all(folder)?;
    let trial = folder.join("room");
    let has_room = fs::write(&trial, vec![1; room]);
    has_room.and(fs::remove_file(trial))?;

    // sled's threads can hold its own lock for a moment after the last user has closed it.
    if let Ok(log) = File::open(folder.join("db")) {
        wait_for(&log)?;
        log.unlock()?;
    }

    // The disk may fill up all the same, and damage can make sled panic. Neither stops the caller.
    let config = sled::Config::new().path(folder).segment_size(SEGMENT_SIZE).flush_every_ms(None);
    let (sender, outcome) = mpsc::channel();
    thread::Builder::new().name("outlines-vocab cache".into()).spawn(move || {
        let _ = sender.send(config.open().and_then(|database| act(&database)));
    })?;
    match outcome.recv_timeout(PATIENCE) {
        Ok(outcome) => Ok(outcome?),
        Err(RecvTimeoutError::Timeout) => Err(io::Error::new(ErrorKind::TimedOut, "sled is stuck")),
        Err(RecvTimeoutError::Disconnected) => Err(io::Error::other("it is damaged")),
    }
}

pub(super) fn wait_for(lock: &File) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                thread::sleep(Duration::from_millis(2));
            }
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::new(ErrorKind::TimedOut, "another process keeps it locked"));
            }
        }
    }
}
