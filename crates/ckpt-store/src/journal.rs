//! The journal, and the consistent view of the folder that it gives readers.
//!
//! Replacing the journal is the one step that commits a change; `transaction.rs` is the writing
//! side. `docs/formats/checkpoint-folder.md` describes the file.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::backend::{Area, Backend, Blob, WORK_DIR};
use crate::layout::{is_plain, without_bom};
use crate::{Error, Result};

pub(crate) const JOURNAL: &str = ".ckpt/journal.json";
const MOST_ATTEMPTS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Journal {
    /// New in every journal, so that a reader can tell that nothing happened while it read.
    pub generation: String,
    /// Files to move into the work folder first, where it cannot link to them.
    pub park: Vec<Move>,
    /// Files of the work folder that take their names, in order.
    pub put: Vec<Move>,
    pub remove: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub from: String,
    pub to: String,
}

impl Journal {
    pub fn read(backend: &dyn Backend) -> Result<Self> {
        let mut attempts = 0;
        let bytes = loop {
            attempts += 1;
            match read_all(backend.open(JOURNAL)?) {
                Err(error) if error.is_stale() && attempts < MOST_ATTEMPTS => {}
                bytes => break bytes?,
            }
        };
        let Some(bytes) = bytes else { return Ok(Self::default()) };
        if bytes.trim_ascii().is_empty() {
            let reason = "it is empty; stop any writer, delete it, and verify the store, \
                          since a change may be half applied";
            return Err(Error::damaged(backend.locate(JOURNAL), reason));
        }
        let journal: Self = decode(backend, JOURNAL, &bytes)?;
        let moved = journal.park.iter().chain(&journal.put).flat_map(|step| [&step.from, &step.to]);
        if let Some(name) = moved.chain(&journal.remove).find(|name| !is_inside(name)) {
            let reason = format!("it names {name:?}, which is outside the folder");
            return Err(Error::damaged(backend.locate(JOURNAL), reason));
        }
        Ok(journal)
    }

    pub fn is_idle(&self) -> bool {
        self.put.is_empty() && self.remove.is_empty()
    }
}

pub(crate) fn is_inside(name: &str) -> bool {
    is_plain(name.strip_prefix(WORK_DIR).and_then(|rest| rest.strip_prefix('/')).unwrap_or(name))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    contents: T,
}

/// The bytes of one of the work folder's JSON files.
pub(crate) fn encode(contents: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(&Versioned { version: 1, contents }).expect("a struct with string keys")
}

pub(crate) fn decode<T: DeserializeOwned>(
    backend: &dyn Backend,
    name: &str,
    bytes: &[u8],
) -> Result<T> {
    let damaged = |error| Error::damaged(backend.locate(name), error);
    let file: Versioned<serde_json::Value> = serde_json::from_slice(bytes).map_err(damaged)?;
    if file.version != 1 {
        return Err(Error::version(backend.locate(name), file.version, 1));
    }
    serde_json::from_value(file.contents).map_err(damaged)
}

fn read_all(blob: Option<Box<dyn Blob>>) -> Result<Option<Vec<u8>>> {
    blob.map(|blob| blob.read(0..blob.len())).transpose()
}

/// The folder as it is once the journal has been carried out.
pub(crate) struct Snapshot<'a> {
    pub backend: &'a dyn Backend,
    pub names: BTreeSet<String>,
    journal: Journal,
    is_pinned: Cell<bool>,
}

impl<'a> Snapshot<'a> {
    /// Sound only while the journal stays the same: under the lock, or inside [`Self::consistent`].
    pub fn new(backend: &'a dyn Backend, journal: Journal) -> Result<Self> {
        let mut names: BTreeSet<_> = backend.list(Area::Public)?.into_iter().collect();
        for name in &journal.remove {
            names.remove(name);
        }
        names.extend(journal.put.iter().map(|step| step.to.clone()));
        Ok(Self { backend, names, journal, is_pinned: Cell::new(false) })
    }

    /// Runs `read` until no writer has committed meanwhile. It takes no lock and writes nothing.
    pub fn consistent<T>(backend: &'a dyn Backend, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        for _ in 0..MOST_ATTEMPTS {
            let snapshot = Self::new(backend, Journal::read(backend)?)?;
            let result = read(&snapshot);
            let is_stale = result.as_ref().is_err_and(Error::is_stale);
            if !is_stale && (snapshot.is_pinned.get() || snapshot.is_current()?) {
                return result;
            }
        }
        Err(Error::io("read", backend.locate(""), io::Error::other("it never stops changing")))
    }

    /// Says that every file has been opened, so that commits during the slow work that follows do
    /// not start it again.
    pub fn pin(&self) -> Result<()> {
        if !self.is_current()? {
            let stale = io::ErrorKind::StaleNetworkFileHandle.into();
            return Err(Error::io("read", self.backend.locate(JOURNAL), stale));
        }
        self.is_pinned.set(true);
        Ok(())
    }

    fn is_current(&self) -> Result<bool> {
        Ok(Journal::read(self.backend)?.generation == self.journal.generation)
    }

    pub fn open(&self, name: &str) -> Result<Option<Box<dyn Blob>>> {
        if self.journal.remove.iter().any(|removed| removed == name) {
            return Ok(None);
        }
        // Look in the order in which the file travels, so that it cannot slip past.
        let staged = self.journal.put.iter().find(|step| step.to == name).map(|step| &*step.from);
        let parked = self.journal.park.iter().find(|step| Some(&*step.to) == staged);
        for place in [parked.map(|step| &*step.from), staged, Some(name)].into_iter().flatten() {
            if let Some(blob) = self.backend.open(place)? {
                return Ok(Some(blob));
            }
        }
        Ok(None)
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        read_all(self.open(name)?)
    }

    /// Reads JSON that a person or another program may have written.
    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.read(name)?.map(|bytes| serde_json::from_slice(without_bom(&bytes)));
        parsed.transpose().map_err(|error| Error::damaged(self.backend.locate(name), error))
    }
}
