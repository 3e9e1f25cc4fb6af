//! Logs are kept in a file system only.

use std::path::Path;

use crate::{Error, Result};

/// Refuses `s3://bucket/logs`, which would otherwise make a folder named `s3:`. Path libraries drop
/// its second slash, and a single letter is a drive.
pub(crate) fn check_local(path: &Path) -> Result<()> {
    let text = path.to_string_lossy();
    let scheme = text.find(":/").map_or(&[][..], |end| &text.as_bytes()[..end]);
    match scheme {
        [first, rest @ ..]
            if first.is_ascii_alphabetic()
                && !rest.is_empty()
                && rest
                    .iter()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"+-.:".contains(byte)) =>
        {
            Err(Error::Invalid(format!("{text} is a URL, and logs need a local folder")))
        }
        _ => Ok(()),
    }
}
