//! Going back to an earlier checkpoint, after a run has diverged.

use std::cmp::Reverse;

use crate::aside::Aside;
use crate::backend::Area;
use crate::health::Depth;
use crate::journal::Snapshot;
use crate::moves::Original;
use crate::read::Origin;
use crate::{Error, Id, Result, SetAside, Store};

/// What a [rewind](Store::rewind) did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rewound {
    /// The index that is the newest now.
    pub latest: u64,
    /// The recent checkpoints that were set aside, and then the best.
    pub set_aside: Vec<SetAside>,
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
    /// job first. If the checkpoint that would be the newest is damaged, nothing changes.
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
        let newest = stand_in.map_or(Id::Recent(latest), |(rank, _)| Id::Best(rank));
        self.check_target(before, newest, kept)?;
        let is_later = |rank: &Origin| {
            let is_abandoned =
                rank.save.is_some() && abandoned.iter().any(|one| one.save == rank.save);
            is_abandoned || rank.step.is_some_and(|step| step > last_step)
        };

        let mut aside = Aside::new(before);
        if let Some((rank, _)) = stand_in {
            self.restem(
                &mut transaction,
                Id::Best(rank),
                &self.layout().stem(Id::Recent(latest)),
                Original::Stays,
            )?;
        }
        let recent = later.iter().rev().map(|&index| (Id::Recent(index), None));
        let best = (0..scores.len()).filter(|&rank| is_later(&ranks[rank]));
        for (id, score) in recent.chain(best.map(|rank| (Id::Best(rank), Some(scores[rank])))) {
            let stem = aside.take(self, &mut transaction, id, score)?;
            self.keep_serving(&mut transaction, id, &stem)?;
        }
        if ranks.iter().any(is_later) {
            self.close_ranks(&mut transaction, &scores, |rank| is_later(&ranks[rank]))?;
        }
        let set_aside = aside.finish(&mut transaction)?;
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

    /// Refuses to give up later checkpoints for one that a restart cannot load.
    fn check_target(&self, snapshot: &Snapshot<'_>, target: Id, earlier: &[u64]) -> Result<()> {
        let Some(mut damage) = self.damage_of(snapshot, target, Depth::Checksums)? else {
            return Ok(());
        };
        let earlier = earlier.iter().rev().map(|&index| Id::Recent(index));
        damage.reason += "; nothing was set aside";
        if let Some(Id::Recent(index)) =
            self.first_intact(snapshot, earlier.filter(|&id| id != target))?
        {
            damage.reason += &format!(", and the nearest intact checkpoint below is {index}");
        }
        Err(damage.into())
    }
}
