//! Replacing a small file so that readers see the old contents or the new.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::{Error, Result};

pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |file| file.write_all(bytes))
}

pub(crate) fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    // Not derived from the name: TensorBoard reads any file that has `tfevents` in its name.
    let random = RandomState::new().hash_one(std::process::id());
    let temporary = path.with_file_name(format!(".{random:016x}.tmp"));
    let attempt = || {
        let mut file = io::BufWriter::new(File::create_new(&temporary)?);
        write(&mut file)?;
        file.into_inner()?.sync_all()?;
        fs::rename(&temporary, path)
    };
    attempt().map_err(Error::io("write", path)).inspect_err(|_| {
        let _ = fs::remove_file(&temporary);
    })
}

/// The contents that are about to be replaced; none if the file is absent.
pub(crate) fn previous(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        bytes => bytes.map_err(Error::io("read", path)),
    }
}
