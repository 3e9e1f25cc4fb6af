//! Checkpoints whose weights are one number, so that a test can tell which save a file came from.

use std::path::Path;

use ckpt_store::{Checkpoint, Dtype, Id, Loaded, Options, Store, TensorView};
use tempfile::TempDir;

pub fn tensor(name: &str, mark: u64) -> [(String, TensorView<'static>); 1] {
    let bytes = Box::leak(Box::new(mark.to_le_bytes()));
    [(name.to_owned(), TensorView::new(Dtype::U64, vec![1], bytes).unwrap())]
}

pub fn marked(mark: u64) -> Checkpoint<'static> {
    Checkpoint::new(tensor("mark", mark))
}

pub fn mark_of(loaded: &Loaded) -> u64 {
    u64::from_le_bytes(loaded.weights().get("mark").unwrap().data().try_into().unwrap())
}

pub fn best_marks(store: &Store) -> Vec<u64> {
    (0..store.scores().unwrap().len())
        .map(|rank| mark_of(&store.load(Id::Best(rank)).unwrap()))
        .collect()
}

pub fn fresh(options: Options) -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = options.open(folder.path()).unwrap();
    (folder, store)
}

/// Damage that the header shows, and damage that only the checksum does.
pub const SPOILERS: [fn(&mut Vec<u8>); 2] =
    [|bytes| bytes.truncate(bytes.len() - 3), |bytes| *bytes.last_mut().unwrap() ^= 1];

/// Leaves the file's hard links as they are.
pub fn spoil(path: &Path, spoiler: fn(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(path).unwrap();
    spoiler(&mut bytes);
    std::fs::remove_file(path).unwrap();
    std::fs::write(path, bytes).unwrap();
}

pub fn file_names(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}
