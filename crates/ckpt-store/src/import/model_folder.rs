//! A folder as transformers writes it: the weights, and whatever else a run needs to go on.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use memmap2::Mmap;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use crate::backend::{WORK_DIR, map_file};
use crate::checkpoint::{Files, boxed};
use crate::layout::without_bom;
use crate::shard_index::ShardIndex;
use crate::transformers::{
    DISTRIBUTED_WEIGHTS, PICKLED_WEIGHTS, SAFETENSORS_WEIGHTS, TRAINER_STATE, index_of,
    is_relative_file, step_of_folder,
};
use crate::{Checkpoint, Error, Loaded, Result};

#[derive(Debug)]
pub(super) struct ModelFolder {
    /// With the name that they have as one file. Weights in another format are among the `files`.
    weights: Option<(&'static str, Loaded)>,
    files: BTreeMap<String, Mmap>,
    pub step: Option<u64>,
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
struct TrainerState {
    global_step: Option<u64>,
}

impl ModelFolder {
    pub fn read(root: &Path) -> Result<Self> {
        let mut folder =
            Self { weights: None, files: BTreeMap::new(), step: None, warnings: Vec::new() };
        folder.map_files(root)?;
        folder.take_weights(root)?;
        let real = root.canonicalize().map_err(|error| Error::io("read", root, error))?;
        folder.step = real.file_name().and_then(|name| step_of_folder(name.to_str()?));
        match folder.files.get(TRAINER_STATE) {
            Some(state) => folder.step = recorded_step(root, state)?.or(folder.step),
            None if folder.step.is_some() => folder.warnings.push(format!(
                "{} has no {TRAINER_STATE}: it may be unfinished, and a Trainer cannot resume from it",
                root.display()
            )),
            None => {}
        }
        Ok(folder)
    }

    pub fn to_checkpoint(&self) -> Result<Checkpoint<'_>> {
        let as_tensor = |(name, bytes): (&String, _)| {
            let bytes: &[u8] = bytes;
            let view = TensorView::new(Dtype::U8, vec![bytes.len()], bytes);
            Ok((name.clone(), view.map_err(|error| Error::Invalid(format!("{name}: {error}")))?))
        };
        let files = self.files.iter().map(|(name, bytes)| as_tensor((name, &bytes[..])));
        let contents = boxed(files.collect::<Result<Vec<_>>>()?);
        let (weights_file, checkpoint) = match &self.weights {
            Some((name, loaded)) => (Some((*name).to_owned()), loaded.to_checkpoint()),
            None => (None, Checkpoint::new(std::iter::empty::<(String, TensorView<'_>)>())),
        };
        Ok(Checkpoint { files: Some(Files { weights_file, contents }), ..checkpoint })
    }

    fn map_files(&mut self, root: &Path) -> Result<()> {
        let mut entries = WalkDir::new(root).min_depth(1).follow_links(true).into_iter();
        while let Some(entry) = entries.next() {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(root).to_owned();
                Error::io("read", path, io::Error::from(error))
            })?;
            let name = relative_name(root, entry.path())?;
            if !entry.file_type().is_dir() {
                let bytes = map_file(entry.path())
                    .map_err(|error| Error::io("read", entry.path(), error))?;
                self.files.insert(name, bytes);
            } else if is_foreign(&entry) {
                self.warnings
                    .push(format!("left out {name}/, which is no part of this checkpoint"));
                entries.skip_current_dir();
            }
        }
        Ok(())
    }

    /// Finds the weights as `from_pretrained` would, and checks that they are all there.
    fn take_weights(&mut self, root: &Path) -> Result<()> {
        for name in SAFETENSORS_WEIGHTS {
            let Some(entry) = self.entry(name) else { continue };
            self.weights = Some((name, Loaded::from_file(root.join(&entry))?));
            for file in self.shards(root, &entry)?.iter().chain([&entry]) {
                self.files.remove(file);
            }
            return Ok(());
        }
        if let Some(entry) = PICKLED_WEIGHTS.iter().find_map(|name| self.entry(name)) {
            let shards = self.shards(root, &entry)?;
            return match shards.iter().find(|shard| !self.files.contains_key(*shard)) {
                Some(shard) => Err(Error::damaged(root.join(shard), "it is missing")),
                None => Ok(()),
            };
        }
        let is_distributed =
            |name: &String| DISTRIBUTED_WEIGHTS.iter().any(|words| name.contains(words));
        if self.files.keys().any(is_distributed) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "{} has no model: it needs a model.safetensors, or shards with their index.json. \
             Of a Trainer's output, give one checkpoint-N",
            root.display()
        )))
    }

    /// The file of weights of this name, or else the index of their shards.
    fn entry(&self, name: &str) -> Option<String> {
        [name.to_owned(), index_of(name)].into_iter().find(|name| self.files.contains_key(name))
    }

    fn shards(&self, root: &Path, entry: &str) -> Result<Vec<String>> {
        if !entry.ends_with(".json") {
            return Ok(Vec::new());
        }
        let index = ShardIndex::parse(&self.files[entry]);
        Ok(index.map_err(|error| Error::damaged(root.join(entry), error))?.files(""))
    }
}

/// The history of a run that diverged holds Python's `NaN`, which is not JSON.
fn recorded_step(root: &Path, state: &[u8]) -> Result<Option<u64>> {
    let text = String::from_utf8_lossy(without_bom(state));
    let text = text.replace("NaN", "0").replace("Infinity", "0");
    let state: TrainerState = serde_json::from_str(&text)
        .map_err(|error| Error::damaged(root.join(TRAINER_STATE), error))?;
    Ok(state.global_step)
}

/// A `Trainer`'s output folder holds its final model beside its checkpoints, and perhaps the store.
fn is_foreign(folder: &DirEntry) -> bool {
    let name = folder.file_name().to_string_lossy();
    [".git", ".cache", WORK_DIR].contains(&&*name)
        || step_of_folder(&name).is_some()
        || folder.path().join(WORK_DIR).is_dir()
}

fn relative_name(root: &Path, path: &Path) -> Result<String> {
    let parts = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_str());
    let name = parts.collect::<Option<Vec<_>>>().map(|parts| parts.join("/"));
    name.filter(|name| is_relative_file(name)).ok_or_else(|| {
        Error::Invalid(format!("{} has a name that cannot be stored: rename it", path.display()))
    })
}
