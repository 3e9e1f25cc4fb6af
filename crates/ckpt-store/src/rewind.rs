//! Going back to an earlier checkpoint, after a run has diverged.

use std::cmp::Reverse;

use crate::backend::Area;
use crate::journal::Snapshot;
use crate::layout::split_number;
use crate::loaded::Opened;
use crate::moves::Original;
use crate::transaction::Transaction;
use crate::{Error, Id, Result, Store};

const ASIDE: &str = "rewound_";

/// What a [rewind](Store::rewind) did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rewound {
    /// The index that is the newest now.
    pub latest: u64,
    /// The recent checkpoints that were set aside, and then the best.
    pub set_aside: Vec<SetAside>,
}

/// A checkpoint that is still in the folder, but no longer part of the store.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SetAside {
    /// What it was.
    pub id: Id,
    /// Its file now. [`Loaded::from_file`](crate::Loaded::from_file) opens it, to be saved again.
    pub file: String,
    /// Its score, if it had a rank.
    pub score: Option<f64>,
}

/// Which save a checkpoint came from, as far as its header tells.
#[derive(Default)]
struct Origin {
    step: Option<u64>,
    save: Option<String>,
}

impl Store {
    /// Makes `index` the newest checkpoint, so that a restart resumes from it, in one durable step.
    ///
    /// Later checkpoints are not deleted. They get names that start with `rewound_<n>_`, which
    /// the store leaves alone. So do the best that were saved later, whose ranks close up, and whose
    /// scores go to `rewound_<n>_scores.json`. A rank is known to be later by its
    /// [step](crate::Checkpoint::step), or by being one of those checkpoints. The model being served
    /// stays the same, under its new name.
    ///
    /// If there is no checkpoint at `index`, the nearest below it becomes the newest, and it is an
    /// error if there is none. That may be one that retention has left only among the best, provided
    /// that indices are steps. [Incomplete](Self::incomplete) saves above it are deleted, so stop the
    /// job first.
    ///
    /// ```
    /// use ckpt_store::{Checkpoint, Dtype, Store, TensorView};
    ///
    /// let folder = tempfile::tempdir()?;
    /// let store = Store::open(folder.path())?;
    /// for step in [10, 20, 30] {
    ///     store.save(step, Checkpoint::new([("w", TensorView::new(Dtype::U8, vec![1], &[0])?)]))?;
    /// }
    /// assert_eq!(store.rewind(10)?.set_aside[1].file, "rewound_1_model_30.safetensors");
    /// assert_eq!(store.latest()?, Some(10));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn rewind(&self, index: u64) -> Result<Rewound> {
        let mut transaction = self.begin()?;
        let (before, indices) = (&transaction.before, self.read_indices(&transaction.before));
        let (kept, later) = indices.split_at(indices.partition_point(|&other| other <= index));
        let origin_of = |id| self.origin(before, id);
        let scores = self.checked_scores(before)?;
        let ranks: Vec<Origin> =
            (0..scores.len()).map(Id::Best).map(origin_of).collect::<Result<_>>()?;
        let abandoned: Vec<Origin> =
            later.iter().copied().map(Id::Recent).map(origin_of).collect::<Result<_>>()?;
        let newest_kept = match kept.last() {
            Some(&index) => Some((index, origin_of(Id::Recent(index))?)),
            None => None,
        };

        // Where an index counts something else, such as epochs, a rank's step names no index.
        let recent = later.iter().copied().zip(&abandoned);
        let indices_are_steps = recent
            .chain(newest_kept.iter().map(|(index, origin)| (*index, origin)))
            .all(|(index, origin)| origin.step.is_none_or(|step| step == index));
        let may_stand_in = |step: u64| {
            let is_wanted = step == index || (step < index && !later.is_empty());
            indices_are_steps && is_wanted && kept.last().is_none_or(|&kept| kept < step)
        };
        let stand_in = (ranks.iter().enumerate())
            .filter_map(|(rank, origin)| {
                Some((rank, origin.step.filter(|&step| may_stand_in(step))?))
            })
            .min_by_key(|&(_, step)| Reverse(step));
        let (latest, last_step) = match (stand_in, newest_kept) {
            (Some((_, step)), _) => (step, index),
            (None, Some((kept, _))) if indices_are_steps => (kept, index),
            (None, Some((kept, origin))) => (kept, origin.step.unwrap_or(index)),
            (None, None) => {
                return Err(Error::Invalid(format!(
                    "{} has no checkpoint at {index} or before; its indices are {indices:?}",
                    self.backend.locate("").display()
                )));
            }
        };
        let is_later = |rank: &Origin| {
            let is_abandoned =
                rank.save.is_some() && abandoned.iter().any(|one| one.save == rank.save);
            is_abandoned || rank.step.is_some_and(|step| step > last_step)
        };

        let numbers =
            before.names.iter().filter_map(|name| split_number(name.strip_prefix(ASIDE)?));
        let prefix = format!(
            "{ASIDE}{}_",
            numbers.map(|(number, _)| number).max().unwrap_or(0).saturating_add(1)
        );
        if let Some((rank, _)) = stand_in {
            self.restem(
                &mut transaction,
                Id::Best(rank),
                &self.layout().stem(Id::Recent(latest)),
                Original::Stays,
            )?;
        }
        let mut set_aside = Vec::new();
        for &index in later.iter().rev() {
            set_aside.extend(self.set_aside(&mut transaction, Id::Recent(index), None, &prefix)?);
        }
        set_aside.reverse();
        if ranks.iter().any(is_later) {
            let are_later: Vec<bool> = ranks.iter().map(is_later).collect();
            set_aside.extend(self.close_ranks(&mut transaction, &scores, &are_later, &prefix)?);
        }
        // A shard of the abandoned run must not complete a checkpoint of the next.
        for name in self.backend.list(Area::Work)? {
            if self.awaited_index(&name).is_some_and(|index| index > latest) {
                transaction.remove(name);
            }
        }
        // Afterwards the folder may hold too few checkpoints to show that it had a wide policy.
        self.settle_policy(&mut transaction)?;
        transaction.commit()?;
        Ok(Rewound { latest, set_aside })
    }

    fn origin(&self, snapshot: &Snapshot<'_>, id: Id) -> Result<Origin> {
        let Some(file) = self.layout().entry(&snapshot.names, id) else {
            return Ok(Origin::default());
        };
        match Opened::new(snapshot, &file, false) {
            Ok(opened) => {
                Ok(Origin { step: opened.info().step, save: opened.save().map(str::to_owned) })
            }
            // Damage is a common reason to go back.
            Err(Error::Damaged(_) | Error::Unsupported { .. }) => Ok(Origin::default()),
            Err(error) => Err(error),
        }
    }

    /// Sets the later ranks aside, and moves the others up.
    fn close_ranks(
        &self,
        transaction: &mut Transaction<'_>,
        scores: &[f64],
        are_later: &[bool],
        prefix: &str,
    ) -> Result<Vec<SetAside>> {
        let (mut set_aside, mut kept) = (Vec::new(), Vec::new());
        for (rank, (&score, &is_later)) in scores.iter().zip(are_later).enumerate() {
            let (old, new) = (Id::Best(rank), Id::Best(kept.len()));
            if is_later {
                set_aside.extend(self.set_aside(transaction, old, Some(score), prefix)?);
                continue;
            }
            if old != new {
                self.relabel(transaction, old, new)?;
                self.keep_serving(transaction, old, &self.layout().stem(new))?;
            }
            kept.push(score);
        }
        let lost: serde_json::Map<_, _> =
            set_aside.iter().map(|one| (one.file.clone(), one.score.into())).collect();
        transaction.put_bytes(
            format!("{prefix}scores.json"),
            serde_json::json!(lost).to_string().as_bytes(),
        )?;
        transaction.put_bytes(
            self.layout().score_file.clone(),
            serde_json::json!(kept).to_string().as_bytes(),
        )?;
        Ok(set_aside)
    }

    fn set_aside(
        &self,
        transaction: &mut Transaction<'_>,
        id: Id,
        score: Option<f64>,
        prefix: &str,
    ) -> Result<Option<SetAside>> {
        let stem = [prefix, &self.layout().stem(id)].concat();
        self.restem(transaction, id, &stem, Original::Goes)?;
        self.keep_serving(transaction, id, &stem)?;
        let file = self.layout().entry(&transaction.before.names, id);
        Ok(file.map(|file| SetAside { id, file: [prefix, &file].concat(), score }))
    }

    /// If `id` is being served, has the serve file follow it to its new stem.
    fn keep_serving(&self, transaction: &mut Transaction<'_>, id: Id, stem: &str) -> Result<()> {
        let (layout, before) = (self.layout(), &transaction.before);
        let served =
            self.read_served(before)?.filter(|served| served.suffix_of(layout, id).is_some());
        match served.and_then(|_| layout.entry(&before.names, id)) {
            Some(file) => transaction.put_bytes(
                layout.serve_file.clone(),
                file.replacen(&layout.stem(id), stem, 1).as_bytes(),
            ),
            None => Ok(()),
        }
    }
}
