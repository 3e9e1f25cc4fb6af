//! Lightning's logger: versioned folders, hyperparameters and ranks, around a writer.

mod builder;
mod proto;
mod session;
mod tree;
mod version;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Serialize;

pub use self::builder::LoggerBuilder;
use self::session::Session;
pub(crate) use self::session::hyperparameters;
use self::tree::Tree;
pub use self::version::Version;
use crate::{Data, Error, Reader, Result, Writer, WriterOptions, event_file};

/// Logs a run to `save_dir/name/version`, like PyTorch Lightning's `TensorBoardLogger`.
///
/// Threads can share it. On any rank but 0, logging succeeds and touches no file. Dropping it
/// flushes the events.
#[derive(Debug)]
pub struct Logger {
    root_dir: PathBuf,
    log_dir: PathBuf,
    name: String,
    version: Version,
    rank: u64,
    options: WriterOptions,
    writer: OnceLock<Writer>,
    opening: Mutex<()>,
    session: Mutex<Option<Session>>,
}

impl Logger {
    /// A logger for the next version of the experiment `default`.
    pub fn new(save_dir: impl Into<PathBuf>) -> Result<Self> {
        Self::builder(save_dir).build()
    }

    /// The default settings, to change before building.
    pub fn builder(save_dir: impl Into<PathBuf>) -> LoggerBuilder {
        LoggerBuilder::new(save_dir.into())
    }

    /// The folder of all the experiment's versions.
    pub fn root_dir(&self) -> &Path {
        &self.root_dir
    }

    /// The folder of this version.
    pub fn log_dir(&self) -> &Path {
        &self.log_dir
    }

    /// The experiment's name; empty if it has none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// This run's version.
    pub fn version(&self) -> &Version {
        &self.version
    }

    /// This process's rank.
    pub fn rank(&self) -> u64 {
        self.rank
    }

    /// The writer, for histograms, images and the rest. The first use opens it.
    pub fn writer(&self) -> Result<&Writer> {
        if let Some(writer) = self.writer.get() {
            return Ok(writer);
        }
        let _turn = self.opening.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(writer) = self.writer.get() {
            return Ok(writer);
        }
        let writer = match self.rank {
            0 => self.options.clone().create(&self.log_dir)?,
            _ => Writer::silent(self.log_dir.clone()),
        };
        Ok(self.writer.get_or_init(|| writer))
    }

    /// Logs a scalar for each name. `None` for the step logs at step 0, as Lightning does.
    pub fn log_metrics(
        &self,
        metrics: impl IntoIterator<Item = (impl AsRef<str>, impl Into<f64>)>,
        step: impl Into<Option<i64>>,
    ) -> Result<()> {
        let (writer, step) = (self.writer()?, step.into().unwrap_or(0));
        metrics
            .into_iter()
            .try_for_each(|(name, value)| writer.add_scalar(name.as_ref(), value, step))
    }

    /// The step of the last scalar that was logged to this version, also by an earlier process.
    /// It reads the folder's events.
    pub fn last_step(&self) -> Result<Option<i64>> {
        if self.rank != 0 {
            return Ok(None);
        }
        self.writer()?.flush()?;
        for path in event_file::list(&self.log_dir)?.into_iter().rev() {
            // A run that was killed may have left a torn end.
            let entries = Reader::open(path)?.flatten();
            if let Some(last) = entries.filter(|entry| matches!(entry.data, Data::Scalar(_))).last()
            {
                return Ok(Some(last.step));
            }
        }
        Ok(None)
    }

    /// Adds to the run's row in the HParams tab, and to what [`save`](Self::save) writes.
    ///
    /// Nested keys are joined with `/`. Numbers, booleans and strings keep their type; lists,
    /// `None` and anything else become text. A value that is not a map has the key `value`.
    /// Until metrics are [named](Self::log_hyperparams_with_metrics), every scalar is a column.
    pub fn log_hyperparams(&self, hyperparams: &(impl Serialize + ?Sized)) -> Result<()> {
        self.log_hyperparams_with_metrics(hyperparams, [""; 0])
    }

    /// Like [`log_hyperparams`](Self::log_hyperparams), and makes columns of the scalars with
    /// these tags. They can be logged before or after.
    pub fn log_hyperparams_with_metrics(
        &self,
        hyperparams: &(impl Serialize + ?Sized),
        metrics: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<()> {
        let tree = Tree::new(hyperparams).map_err(|error| {
            Error::Invalid(format!("the hyperparameters cannot be serialised: {error}"))
        })?;
        let metrics = metrics.into_iter().map(|tag| tag.as_ref().to_owned()).collect();
        self.with_session(|session, writer| session.add(tree.flatten(), metrics, writer))
    }

    /// Puts everything logged so far on the disk, and replaces `meta_tags.csv` in one step.
    pub fn save(&self) -> Result<()> {
        self.with_session(|session, writer| writer.sync().and_then(|()| session.write_csv()))
    }

    /// Records how the run ended, and saves. The status is shown in the Text tab; the HParams tab
    /// knows `success` (or `finished`) and `failed`.
    pub fn finalize(&self, status: &str) -> Result<()> {
        self.with_session(|session, writer| {
            writer.add_text("status", status, 0)?;
            session.end(status, writer)
        })?;
        self.save()
    }

    fn with_session(&self, action: impl FnOnce(&mut Session, &Writer) -> Result<()>) -> Result<()> {
        if self.rank != 0 {
            return Ok(());
        }
        let writer = self.writer()?;
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        action(session.get_or_insert_with(|| Session::new(&self.log_dir)), writer)
    }
}
