//! Tells a part of a checkpoint from a model. A part loads as well, and gives a model that is
//! mostly random.

use std::fs;
use std::path::Path;

use crate::layout::{FILES, WEIGHTS};
use crate::shard_index::ShardIndex;
use crate::{Error, Result};

pub(super) fn check_whole(path: &Path) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let lower = name.to_ascii_lowercase();
    let kind = lower.strip_suffix(WEIGHTS).and_then(|stem| stem.rsplit('.').next());
    let reason = if matches!(kind, Some("optim" | "optimizer" | "optimiser")) {
        "holds an optimiser's state, not a model: give the weights, or the whole folder".to_owned()
    } else if lower.ends_with(FILES) {
        "holds the files that go with a model: give the weights beside it".to_owned()
    } else if let Some(count) = shard_count(path, &name).filter(|&count| count > 1) {
        format!("is one shard of {count}: give their index.json, or the whole folder")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(format!("{} {reason}", path.display())))
}

/// By a name such as `model-00001-of-00004.safetensors`, or else by an index that lists the file.
fn shard_count(path: &Path, name: &str) -> Option<usize> {
    let is_digit = |c: char| c.is_ascii_digit();
    let lower = name.to_ascii_lowercase().replace('_', "-");
    let by_name = lower.rsplit_once("-of-").filter(|(before, _)| before.ends_with(is_digit));
    // `epoch-3-of-10.pt` is no shard: their numbers are padded.
    let digits = by_name.and_then(|(_, after)| after.split(|c| !is_digit(c)).next());
    digits.filter(|digits| digits.len() >= 5 || digits.starts_with('0')).map_or_else(
        || {
            let siblings = fs::read_dir(path.with_file_name(".")).ok()?.flatten();
            siblings
                .filter(|file| file.file_name().to_string_lossy().ends_with(".index.json"))
                .filter(|file| file.path().is_file())
                .filter_map(|file| ShardIndex::parse(&fs::read(file.path()).ok()?).ok())
                .map(|index| index.files(""))
                .find(|shards| shards.iter().any(|shard| shard == name))
                .map(|shards| shards.len())
        },
        |digits| digits.parse().ok(),
    )
}
