use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Writer;
use crate::{Error, Result, event_file, location, purge};

/// The settings of a [`Writer`].
#[derive(Clone, Debug)]
#[must_use]
pub struct WriterOptions {
    pub(super) flush_interval: Duration,
    pub(super) queue_size: usize,
    pub(super) file_suffix: String,
    pub(super) purge_step: Option<i64>,
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self {
            flush_interval: Duration::from_secs(2),
            queue_size: 16_384,
            file_suffix: String::new(),
            purge_step: None,
        }
    }
}

impl WriterOptions {
    /// The longest that an event waits before it is written; 2 seconds by default.
    pub fn flush_interval(self, flush_interval: Duration) -> Self {
        Self { flush_interval, ..self }
    }

    /// How many events can wait before a call blocks; 16,384 by default, and at least 1. A call
    /// also blocks while 8 MiB are waiting.
    pub fn queue_size(self, queue_size: usize) -> Self {
        Self { queue_size, ..self }
    }

    /// Text for the end of the event file's name.
    pub fn file_suffix(self, suffix: impl Into<String>) -> Self {
        Self { file_suffix: suffix.into(), ..self }
    }

    /// For a resumed run: TensorBoard hides what the folder already has at this step and later.
    /// Creating the writer then reads the folder's events once, to learn their tags.
    pub fn purge_step(self, step: i64) -> Self {
        Self { purge_step: Some(step), ..self }
    }

    /// Starts a new event file in `folder`, which is made if it is missing.
    pub fn create(self, folder: impl Into<PathBuf>) -> Result<Writer> {
        self.check()?;
        let folder = folder.into();
        location::check_local(&folder)?;
        Writer::start(folder, self)
    }

    /// A new event file with its first events, and its path.
    pub(super) fn start_file(&self, folder: &Path) -> Result<(File, PathBuf)> {
        let (mut file, path) = event_file::create(folder, &self.file_suffix)?;
        let purge = self.purge_step.map(|step| purge::records(folder, step)).transpose()?;
        let start = [event_file::preamble(), purge.unwrap_or_default()].concat();
        file.write_all(&start).map_err(Error::io("write", &path))?;
        Ok((file, path))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.file_suffix.contains(['/', '\\', ':', '\0']) {
            let suffix = &self.file_suffix;
            return Err(Error::Invalid(format!(
                "the suffix {suffix:?} cannot be part of a file name"
            )));
        }
        Ok(())
    }
}
