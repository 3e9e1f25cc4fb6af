//! Where the disk cache lives: the same folder as vLLM gives Outlines.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub(super) fn from_environment() -> PathBuf {
    choose(env::var_os("OUTLINES_CACHE_DIR"), env::var_os("XDG_CACHE_HOME"), env::home_dir())
}

fn choose(outlines: Option<OsString>, xdg: Option<OsString>, home: Option<PathBuf>) -> PathBuf {
    let given = |value: Option<OsString>| value.filter(|path| !path.is_empty()).map(PathBuf::from);
    given(outlines).unwrap_or_else(|| {
        let home = home.filter(|home| home.is_dir() && home != Path::new("/"));
        given(xdg).or(home).unwrap_or_else(env::temp_dir).join(".cache").join("outlines")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_usable_place_wins() {
        let home = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
        let check = |outlines: &str, xdg: &str, home: &Path, expected: PathBuf| {
            assert_eq!(
                choose(Some(outlines.into()), Some(xdg.into()), Some(home.into())),
                expected
            );
        };
        check("o", "x", &home, "o".into());
        check("", "x", &home, "x/.cache/outlines".into());
        check("", "", &home, home.join(".cache/outlines"));
        check("", "", Path::new("/"), env::temp_dir().join(".cache/outlines"));
        check("", "", &home.join("absent"), env::temp_dir().join(".cache/outlines"));
    }
}
