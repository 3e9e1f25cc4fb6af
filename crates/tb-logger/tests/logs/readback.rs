//! What a folder holds.

use std::fs;
use std::path::{Path, PathBuf};

use tb_logger::{Data, Reader};

pub fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub fn event_files(folder: &Path) -> Vec<PathBuf> {
    names(folder)
        .iter()
        .filter(|name| name.contains("tfevents"))
        .map(|name| folder.join(name))
        .collect()
}

/// Tag, step and value, from every whole record.
pub fn scalars(folder: &Path) -> Vec<(String, i64, f64)> {
    let entries =
        event_files(folder).into_iter().flat_map(|file| Reader::open(file).unwrap().flatten());
    entries
        .filter_map(|entry| match entry.data {
            Data::Scalar(value) => Some((entry.tag, entry.step, value)),
            _ => None,
        })
        .collect()
}
