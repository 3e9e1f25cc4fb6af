use std::env;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::{Logger, Version};
use crate::{Error, Result, WriterOptions, location};

const RANK_VARIABLES: [&str; 4] = ["RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "LOCAL_RANK"];

/// The settings of a [`Logger`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LoggerBuilder {
    save_dir: PathBuf,
    name: String,
    version: Option<Version>,
    rank: Option<u64>,
    options: WriterOptions,
}

impl LoggerBuilder {
    pub(super) fn new(save_dir: PathBuf) -> Self {
        let name = "default".to_owned();
        Self { save_dir, name, version: None, rank: None, options: WriterOptions::default() }
    }

    /// The experiment's name, `default` by default. An empty name or `None` adds no folder.
    pub fn name<'a>(self, name: impl Into<Option<&'a str>>) -> Self {
        Self { name: name.into().unwrap_or_default().to_owned(), ..self }
    }

    /// The version; by default, the highest number so far plus one.
    pub fn version(self, version: impl Into<Version>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// This process's rank. By default it is the first of `RANK`, `SLURM_PROCID`,
    /// `OMPI_COMM_WORLD_RANK` and `LOCAL_RANK` that is set and is neither empty nor -1, or else 0.
    pub fn rank(self, rank: u64) -> Self {
        Self { rank: Some(rank), ..self }
    }

    /// The flush interval, queue size, file suffix and purge step.
    pub fn writer_options(self, options: WriterOptions) -> Self {
        Self { options, ..self }
    }

    /// Makes the logger. Rank 0 with no version claims one now, by creating its folder; anything
    /// else waits for the first use. Other ranks cannot know which number rank 0 took, so give a
    /// version if they need its folder.
    pub fn build(self) -> Result<Logger> {
        let Self { save_dir, name, version, rank, options } = self;
        options.check()?;
        location::check_local(&save_dir)?;
        let rank = rank.map_or_else(rank_from_environment, Ok)?;
        let root_dir = inside(&save_dir, &name)?;
        let version = version.map_or_else(|| Version::next(&root_dir, rank == 0), Ok)?;
        let log_dir = inside(&root_dir, &version.to_string())?;
        Ok(Logger {
            root_dir,
            log_dir,
            name,
            version,
            rank,
            options,
            writer: OnceLock::new(),
            opening: Mutex::new(()),
            session: Mutex::new(None),
        })
    }
}

fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    Path::new(name).components().try_fold(folder.to_owned(), |path, part| match part {
        Component::Normal(part) => Ok(path.join(part)),
        Component::CurDir => Ok(path),
        _ => Err(Error::Invalid(format!("{name:?} would lead out of {}", folder.display()))),
    })
}

fn rank_from_environment() -> Result<u64> {
    for variable in RANK_VARIABLES {
        match env::var_os(variable).unwrap_or_default().to_string_lossy().trim() {
            // Launchers use -1 for "not distributed".
            "" | "-1" => {}
            text => {
                return text.parse().map_err(|_| {
                    Error::Invalid(format!("{variable} is {text:?}, which is not a rank"))
                });
            }
        }
    }
    Ok(0)
}
