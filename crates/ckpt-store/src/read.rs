//! Listing, loading, resuming and verifying.

use crate::journal::Snapshot;
use crate::layout::WEIGHTS;
use crate::loaded::Opened;
use crate::{Damage, Error, Id, Incomplete, Info, Loaded, Result, Store};

/// A checkpoint in a [listing](Store::list).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// Its index or rank.
    pub id: Id,
    /// Its safetensors file, or the index of its shards.
    pub file: String,
    /// Its score, if it is listed as a rank.
    pub score: Option<f64>,
    /// Whether it is the model to serve.
    pub is_served: bool,
    /// The size of all its files; 0 if it is damaged.
    pub bytes: u64,
    /// Its step, metrics and metadata; empty if it is damaged.
    pub info: Info,
    /// The same for each of its shards, by rank.
    pub shards: Vec<Info>,
    /// Damage that shows in the headers. Only [`Store::verify`] reads the rest.
    pub damage: Option<Damage>,
}

/// The checkpoint to [resume](Store::resume) from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Resumed {
    /// Its index.
    pub index: u64,
    /// Its contents.
    pub checkpoint: Loaded,
    /// What is wrong with each newer checkpoint, newest first. Tell the user if there is any.
    pub skipped: Vec<Damage>,
}

/// What [`Store::verify`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The checkpoints whose checksums match.
    pub intact: Vec<String>,
    /// Plain safetensors files: well formed, but with no checksum to check.
    pub without_checksum: Vec<String>,
    /// The files that are damaged or missing, the first of each checkpoint.
    pub damaged: Vec<Damage>,
    /// The sharded saves that some rank has not joined. They are no damage: they may be under way.
    pub incomplete: Vec<Incomplete>,
}

/// Which save a checkpoint came from, as far as its header tells.
#[derive(Default)]
pub(crate) struct Origin {
    pub step: Option<u64>,
    pub save: Option<String>,
}

/// Takes damage as a finding, and leaves other errors as errors.
fn finding<T>(result: Result<T>) -> Result<Result<T, Damage>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Damaged(damage)) => Ok(Err(damage)),
        Err(error) => Err(error),
    }
}

impl Store {
    /// The indices of the recent checkpoints, in numeric order.
    pub fn indices(&self) -> Result<Vec<u64>> {
        self.read(|snapshot| Ok(self.read_indices(snapshot)))
    }

    /// The highest index; `None` for an empty or missing folder.
    pub fn latest(&self) -> Result<Option<u64>> {
        Ok(self.indices()?.pop())
    }

    /// The recent checkpoints by index, then the best by rank. Only headers are read.
    pub fn list(&self) -> Result<Vec<Entry>> {
        self.read(|snapshot| {
            let (layout, scores) = (self.layout(), self.read_scores(snapshot)?);
            let served = self.read_served(snapshot)?;
            let describe = |id| {
                let file = self.entry_file(snapshot, id)?;
                let (bytes, info, shards, damage) =
                    match finding(Opened::new(snapshot, &file, true))? {
                        Ok(opened) => (opened.bytes(), opened.info(), opened.shard_info(), None),
                        Err(damage) => (0, Info::default(), Vec::new(), Some(damage)),
                    };
                let score = if let Id::Best(rank) = id { scores.get(rank).copied() } else { None };
                let is_served =
                    served.as_ref().is_some_and(|name| name.suffix_of(layout, id).is_some());
                Ok(Entry { id, file, score, is_served, bytes, info, shards, damage })
            };
            layout.ids(&snapshot.names).into_iter().map(describe).collect()
        })
    }

    /// Loads a checkpoint by its index or [`Id`]. [`Loaded::from_file`] loads one by its path.
    pub fn load(&self, id: impl Into<Id>) -> Result<Loaded> {
        self.load_id(id.into(), self.options.verify_on_load)
    }

    /// Loads the newest intact checkpoint, and says which damaged ones it passed over.
    ///
    /// Gives `None` only if there is no recent checkpoint at all. If all are damaged, that is
    /// [`Error::NoneIntact`], so that a run does not start afresh unawares.
    pub fn resume(&self) -> Result<Option<Resumed>> {
        let mut skipped = Vec::new();
        let mut indices = self.indices()?;
        while let Some(index) = indices.pop() {
            match self.load_id(Id::Recent(index), true) {
                Ok(checkpoint) => return Ok(Some(Resumed { index, checkpoint, skipped })),
                Err(Error::Damaged(damage)) => skipped.push(damage),
                // A writer rotated it away, so there is a newer one.
                Err(Error::NotFound(_)) => (indices, skipped) = (self.indices()?, Vec::new()),
                Err(error) => return Err(error),
            }
        }
        if skipped.is_empty() { Ok(None) } else { Err(Error::NoneIntact(skipped)) }
    }

    /// Reads every checkpoint in full, and checks the scores and the name of the model to serve.
    pub fn verify(&self) -> Result<Report> {
        let mut report = Report { incomplete: self.incomplete()?, ..Report::default() };
        let survey = self.read(|snapshot| {
            let ids = self.layout().ids(&snapshot.names);
            let mut damaged = Vec::from_iter(finding(self.served_file(snapshot))?.err());
            match finding(self.checked_scores(snapshot))? {
                Err(damage) => damaged.push(damage),
                Ok(scores) => damaged.extend(
                    (0..scores.len()).map(Id::Best).filter(|id| !ids.contains(id)).map(|id| {
                        Damage {
                            path: self.weights_path(id),
                            reason: "it has a score, but is missing".to_owned(),
                        }
                    }),
                ),
            }
            Ok((ids, damaged))
        });
        let ids;
        (ids, report.damaged) =
            finding(survey)?.unwrap_or_else(|damage| (Default::default(), vec![damage]));
        for id in ids {
            let checked = self.read(|snapshot| {
                let file = self.entry_file(snapshot, id)?;
                Ok((Self::load_entry(snapshot, &file, true)?.has_checksums(), file))
            });
            match checked {
                Ok((true, file)) => report.intact.push(file),
                Ok((false, file)) => report.without_checksum.push(file),
                Err(Error::Damaged(damage)) => report.damaged.push(damage),
                Err(Error::Unsupported { path, reason }) => {
                    report.damaged.push(Damage { path, reason })
                }
                // A writer rotated it away.
                Err(Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(report)
    }

    pub(crate) fn read_indices(&self, snapshot: &Snapshot<'_>) -> Vec<u64> {
        let ids = self.layout().ids(&snapshot.names).into_iter();
        ids.filter_map(|id| if let Id::Recent(index) = id { Some(index) } else { None }).collect()
    }

    pub(crate) fn origin(&self, snapshot: &Snapshot<'_>, id: Id) -> Result<Origin> {
        let Some(file) = self.layout().entry(&snapshot.names, id) else {
            return Ok(Origin::default());
        };
        match Opened::new(snapshot, &file, false) {
            Ok(opened) => {
                Ok(Origin { step: opened.info().step, save: opened.save().map(str::to_owned) })
            }
            // One that cannot be read must not stop a save, and is a common reason to go back.
            Err(Error::Damaged(_) | Error::Unsupported { .. }) => Ok(Origin::default()),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn load_entry(snapshot: &Snapshot<'_>, file: &str, verify: bool) -> Result<Loaded> {
        Opened::new(snapshot, file, true)?.load(snapshot, verify)
    }

    fn load_id(&self, id: Id, verify: bool) -> Result<Loaded> {
        self.read(|snapshot| Self::load_entry(snapshot, &self.entry_file(snapshot, id)?, verify))
    }

    pub(crate) fn entry_file(&self, snapshot: &Snapshot<'_>, id: Id) -> Result<String> {
        self.layout()
            .entry(&snapshot.names, id)
            .ok_or_else(|| Error::NotFound(self.weights_path(id)))
    }

    pub(crate) fn weights_path(&self, id: Id) -> std::path::PathBuf {
        self.backend.locate(&format!("{}{WEIGHTS}", self.layout().stem(id)))
    }
}
