//! Taking checkpoints out of the store without deleting them.

use crate::journal::Snapshot;
use crate::layout::split_number;
use crate::moves::Original;
use crate::transaction::Transaction;
use crate::{Id, Result, Store};

const ASIDE: &str = "rewound_";

/// A checkpoint that is still in the folder, but no longer part of the store.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SetAside {
    /// What it was.
    pub id: Id,
    /// Its file now. [`Import`](crate::Import) opens it, to be saved again.
    pub file: String,
    /// Its score, if it had a rank.
    pub score: Option<f64>,
}

/// The checkpoints that one change sets aside. Their names get one new prefix, `rewound_<n>_`.
pub(crate) struct Aside {
    prefix: String,
    taken: Vec<SetAside>,
}

impl Aside {
    pub fn new(before: &Snapshot<'_>) -> Self {
        let numbers = before.names.iter().filter_map(|name| Some(Self::split(name)?.0));
        let number = numbers.max().unwrap_or(0).saturating_add(1);
        Self { prefix: format!("{ASIDE}{number}_"), taken: Vec::new() }
    }

    /// `rewound_2_model_7` gives 2 and `model_7`.
    pub fn split(name: &str) -> Option<(u64, &str)> {
        let (number, rest) = split_number(name.strip_prefix(ASIDE)?)?;
        Some((number, rest.strip_prefix('_')?))
    }

    /// Renames a checkpoint, and gives its new stem.
    pub fn take(
        &mut self,
        store: &Store,
        transaction: &mut Transaction<'_>,
        id: Id,
        score: Option<f64>,
    ) -> Result<String> {
        let stem = [&*self.prefix, &store.layout().stem(id)].concat();
        store.restem(transaction, id, &stem, Original::Goes)?;
        if let Some(file) = store.layout().entry(&transaction.before.names, id) {
            self.taken.push(SetAside { id, file: [&*self.prefix, &file].concat(), score });
        }
        Ok(stem)
    }

    /// Records the scores that were taken, and lists the recent checkpoints and then the best.
    pub fn finish(mut self, transaction: &mut Transaction<'_>) -> Result<Vec<SetAside>> {
        let scores: serde_json::Map<_, _> = (self.taken.iter())
            .filter_map(|one| Some((one.file.clone(), one.score?.into())))
            .collect();
        if !scores.is_empty() {
            let text = serde_json::json!(scores).to_string();
            transaction.put_bytes(format!("{}scores.json", self.prefix), text.as_bytes())?;
        }
        self.taken.sort_by_key(|one| one.id);
        Ok(self.taken)
    }
}
