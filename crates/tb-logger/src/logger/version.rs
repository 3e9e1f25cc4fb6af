//! Which folder a run gets.

use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use crate::{Error, Result};

/// One run of an experiment. A number or a string converts to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Version {
    /// The folder `version_<n>`.
    Number(u64),
    /// The folder of exactly this name.
    Text(String),
}

impl From<u64> for Version {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Version {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Version {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// The folder's name.
impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "version_{number}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl Version {
    /// The first free number above those of the folders in `root`. Creating the folder is the
    /// claim, which only one process can win.
    pub(super) fn next(root: &Path, claim: bool) -> Result<Self> {
        if claim {
            fs::create_dir_all(root).map_err(Error::io("create", root))?;
        }
        let mut candidate = highest(root)?.map_or(Some(0), |highest| highest.checked_add(1));
        while let Some(number) = candidate {
            let path = root.join(Self::Number(number).to_string());
            match if claim { fs::create_dir(&path) } else { Ok(()) } {
                Ok(()) => return Ok(Self::Number(number)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    candidate = number.checked_add(1)
                }
                Err(error) => return Err(Error::io("create", &path)(error)),
            }
        }
        Err(Error::Invalid(format!("{} has no version number left", root.display())))
    }
}

fn highest(root: &Path) -> Result<Option<u64>> {
    // An empty path means the current folder.
    let entries = match fs::read_dir(root.join(".")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        entries => entries.map_err(Error::io("list", root))?,
    };
    let number = |path: &Path| -> Option<u64> {
        let digits = path.file_name()?.to_str()?.strip_prefix("version_")?;
        digits.parse().ok().filter(|_| !digits.starts_with('+') && path.is_dir())
    };
    let mut highest = None;
    for entry in entries {
        highest = highest.max(number(&entry.map_err(Error::io("list", root))?.path()));
    }
    Ok(highest)
}
