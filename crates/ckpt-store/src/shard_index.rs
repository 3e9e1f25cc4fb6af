//! The Hugging Face index that says which shard holds which tensor.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::layout::{WEIGHTS, shard_suffix, without_bom};

const SHARDS_KEY: &str = "ckpt_store.shards";
/// File names have five digits for it.
pub(crate) const MOST_SHARDS: usize = 99_999;

#[derive(Serialize, Deserialize)]
pub(crate) struct ShardIndex {
    #[serde(default)]
    metadata: Map<String, Value>,
    pub weight_map: BTreeMap<String, String>,
}

impl ShardIndex {
    /// `weight_map` holds file names without their stem until [`Self::with_stem`] adds one.
    pub fn encode(
        weight_map: BTreeMap<String, String>,
        shards: usize,
        total_size: usize,
    ) -> Vec<u8> {
        let metadata = [("total_size", total_size), (SHARDS_KEY, shards)];
        let metadata =
            metadata.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect();
        Self { metadata, weight_map }.to_bytes()
    }

    pub fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(without_bom(bytes))
    }

    /// The index for the same shards under another stem. One that is damaged stays as it is.
    pub fn with_stem(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
        let Ok(mut index) = Self::parse(bytes) else {
            return bytes.to_vec();
        };
        for file in index.weight_map.values_mut() {
            if let Some(suffix) = file.strip_prefix(old).filter(|suffix| suffix.starts_with('-')) {
                *file = format!("{new}{suffix}");
            }
        }
        index.to_bytes()
    }

    /// The files of the shards, in order. A shard without weights is known only by the count.
    pub fn files(&self, stem: &str) -> Vec<String> {
        let count = self.metadata.get(SHARDS_KEY).and_then(Value::as_u64);
        let count = count.unwrap_or(0).min(MOST_SHARDS as u64) as usize;
        let counted =
            (0..count).map(|rank| format!("{stem}{}", shard_suffix(rank, count, WEIGHTS)));
        counted
            .chain(self.weight_map.values().cloned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("a struct with string keys")
    }
}
