//! The outcome of a save, and a save whose outcome is still to come.

use std::io;
use std::path::PathBuf;
use std::thread::JoinHandle;

use crate::{Damage, Error, Result};

/// What a save did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saved {
    /// The rank that the checkpoint won, if any; 0 is the best.
    pub rank: Option<usize>,
    /// The indices that retention removed.
    pub removed: Vec<u64>,
    /// The checkpoints that it pushed out of the best, by the ranks that they had.
    pub evicted: Vec<usize>,
    /// The indices above this one. If there are any, tell the user: a restart would resume from the
    /// highest, and not from this save, until the store is [rewound](crate::Store::rewind).
    pub newer: Vec<u64>,
    /// The new names of the checkpoints that it [set aside](crate::SetAside): other weights that it
    /// replaced, and damaged ranks.
    pub set_aside: Vec<String>,
    /// What is wrong with the checkpoints that retention did not count. Tell the user if there is any.
    pub damaged: Vec<Damage>,
}

pub(crate) struct BackgroundSave {
    pub index: u64,
    pub folder: PathBuf,
    pub thread: JoinHandle<Result<Saved>>,
}

impl BackgroundSave {
    pub fn join(self) -> Result<Saved> {
        // Resuming the panic here could abort the process: this also runs during unwinding.
        let panicked = |_| Err(Error::io("save in", self.folder, io::Error::other("it panicked")));
        let result = self.thread.join().unwrap_or_else(panicked);
        result.map_err(|error| Error::Background { index: self.index, source: Box::new(error) })
    }
}
