//! Finds, and if need be downloads, the files of a model.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::source::Source;

const SHARD_INDEX: &str = "model.safetensors.index.json";

pub struct Files(Source);

impl Files {
    pub fn new(name: &Path) -> Result<Self> {
        ensure!(
            !name.is_file(),
            "{} is a file: a model is a hub id, or a folder with config.json, tokenizer.json and \
             safetensors weights",
            name.display()
        );
        Source::new(name).map(Self)
    }

    /// The first of `names` that the model has.
    pub fn required(&self, names: &[&str]) -> Result<PathBuf> {
        match &self.0 {
            Source::Hub(model) => Ok(model.file(names)?),
            Source::Local(folder) => {
                let found = names.iter().map(|name| folder.join(name)).find(|path| path.exists());
                found.with_context(|| format!("{} has no {}", folder.display(), names.join(" or ")))
            }
        }
    }

    pub fn optional(&self, name: &str) -> Result<Option<PathBuf>> {
        match &self.0 {
            Source::Hub(model) => Ok(model.optional_file(name)?),
            Source::Local(folder) => Ok(Some(folder.join(name)).filter(|path| path.exists())),
        }
    }

    /// `tokenizer.json`, with the config files that name its EOS beside it.
    pub fn tokenizer(&self) -> Result<PathBuf> {
        self.0.tokenizer()?;
        self.required(&["tokenizer.json"])
    }

    /// The safetensors file, or all of its shards.
    pub fn weights(&self) -> Result<Vec<PathBuf>> {
        #[derive(Deserialize)]
        struct ShardIndex {
            weight_map: HashMap<String, String>,
        }

        let file = self.required(&["model.safetensors", SHARD_INDEX])?;
        if !file.ends_with(SHARD_INDEX) {
            return Ok(vec![file]);
        }
        let shards: BTreeSet<_> =
            read_json::<ShardIndex>(&file)?.weight_map.into_values().collect();
        let fetch = |shard: &String| {
            let is_inside =
                Path::new(shard).components().all(|c| matches!(c, Component::Normal(_)));
            ensure!(is_inside, "{}: the shard {shard} is outside the model", file.display());
            self.required(&[shard])
        };
        shards.iter().map(fetch).collect()
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path);
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| format!("invalid {}", path.display()))
}
