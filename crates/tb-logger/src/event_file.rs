//! The names of event files, and the events that start one.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::proto::{Event, Summary, Value};
use crate::{Error, Result, record};

const PREFIX: &str = "events.out.tfevents.";

pub(crate) fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// TensorBoard's rule.
pub(crate) fn is_event_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains("tfevents") && !name.ends_with(".profile-empty")
}

/// The event files of one run, in the order in which TensorBoard reads them.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::io("list", folder))? {
        let path = entry.map_err(Error::io("list", folder))?.path();
        if is_event_file(&path) && path.is_file() {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Creates a file whose name sorts last, even if the run restarts within a second or on a machine
/// whose clock is behind.
pub(crate) fn create(folder: &Path, suffix: &str) -> Result<(File, PathBuf)> {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    let stamp = |path: &PathBuf| -> Option<u64> {
        let digits = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.split('.').next()?;
        digits.parse().ok().filter(|_| digits.len() == 10)
    };
    let time = list(folder)?.iter().filter_map(stamp).fold(now() as u64, |a, b| a.max(b + 1));
    let (host, pid) = (gethostname::gethostname(), std::process::id());
    let host = host.to_string_lossy().replace(['/', '\\', ':'], "_");
    loop {
        let count = COUNTER.fetch_add(1, Ordering::Relaxed);
        let path = folder.join(format!("{PREFIX}{time:010}.{host}.{pid}.{count}{suffix}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            file => return Ok((file.map_err(Error::io("create", &path))?, path)),
        }
    }
}

pub(crate) fn preamble() -> Vec<u8> {
    let (mut bytes, file_version) = (Vec::new(), Some("brain.Event:2".to_owned()));
    record::append(&Event { wall_time: now(), file_version, ..Event::default() }, &mut bytes);
    bytes
}

pub(crate) fn summary(values: Vec<Value>, step: i64) -> Event {
    Event { wall_time: now(), step, summary: Some(Summary { values }), ..Event::default() }
}
