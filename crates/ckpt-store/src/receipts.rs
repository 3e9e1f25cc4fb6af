//! The receipts that ranks leave for their shards, and the saves that still lack some.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::backend::{Area, WORK_DIR};
use crate::layout::{OPTIMIZER, WEIGHTS, split_number};
use crate::shard_index::MOST_SHARDS;
use crate::{Result, Store};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// The name of the shard's files, less their suffixes.
    pub base: String,
    pub has_optimizer: bool,
    pub score: Option<f64>,
}

impl Receipt {
    pub fn suffixes(&self) -> &'static [&'static str] {
        if self.has_optimizer { &[OPTIMIZER, WEIGHTS] } else { &[WEIGHTS] }
    }
}

/// A [sharded save](Store::save_shard) that is not a checkpoint yet. Either it is under way, or
/// some rank died or never joined it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Incomplete {
    /// The index that it is to have.
    pub index: u64,
    /// The [attempt](crate::Shard::new) that it is part of.
    pub attempt: String,
    /// How many ranks it needs.
    pub world_size: usize,
    /// Those that have not saved.
    pub missing: Vec<usize>,
}

impl Store {
    /// The sharded saves that some rank has not joined, by index.
    pub fn incomplete(&self) -> Result<Vec<Incomplete>> {
        let (names, prefix) = (self.backend.list(Area::Work)?, self.waiting_prefix());
        let mut saves: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
        for name in
            names.iter().filter_map(|name| name.strip_prefix(&prefix)?.strip_suffix(".json"))
        {
            // `<index>-<attempt>-<world size>-<rank>`, where the attempt may have dashes too.
            if let Some((index, rest)) = split_number(name)
                && let [rank, world_size, attempt] = rest.rsplitn(3, '-').collect::<Vec<_>>()[..]
                && let (Ok(rank), Ok(world_size @ ..=MOST_SHARDS), Some(attempt)) =
                    (rank.parse(), world_size.parse(), attempt.strip_prefix('-'))
            {
                saves.entry((index, attempt, world_size)).or_default().insert(rank);
            }
        }
        let describe =
            |((index, attempt, world_size), joined): ((_, &str, _), BTreeSet<_>)| Incomplete {
                index,
                attempt: attempt.to_owned(),
                world_size,
                missing: (0..world_size).filter(|rank| !joined.contains(rank)).collect(),
            };
        Ok(saves.into_iter().map(describe).collect())
    }

    /// The index of the save that a file of the work folder waits for, if it is a shard or a receipt.
    pub(crate) fn awaited_index(&self, name: &str) -> Option<u64> {
        let (index, rest) = split_number(name.strip_prefix(&self.waiting_prefix())?)?;
        rest.starts_with('-').then_some(index)
    }

    /// What the names of waiting shards and of their receipts start with.
    pub(crate) fn waiting_prefix(&self) -> String {
        format!("{WORK_DIR}/shard-{}_", self.layout().prefix)
    }
}
