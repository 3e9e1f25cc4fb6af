//! Saving a checkpoint.

use crate::aside::Aside;
use crate::journal::Snapshot;
use crate::layout::INDEX;
use crate::shard_index::ShardIndex;
use crate::tensor_file::Header;
use crate::transaction::{Transaction, unique};
use crate::{Checkpoint, Error, Id, Result, Saved, Store, ranking};

/// A checkpoint whose files are durable in the work folder.
pub(crate) struct Staged {
    /// Each file's name there, and the suffix that it is to have.
    pub files: Vec<(String, String)>,
    pub shard_index: Option<Vec<u8>>,
}

impl Store {
    /// Saves `model_<index>`, ranks it if it has a [score](Checkpoint::score), and removes the
    /// lowest indices beyond [`keep_last`](crate::Options::keep_last), all in one durable step.
    ///
    /// The checkpoint just saved always stays. Saving an index again replaces it, and removes no
    /// other index. A ranked checkpoint with the same [step](Checkpoint::step) and score is replaced
    /// too. What is replaced is [set aside](crate::SetAside), unless it has the same tensors.
    /// A save that wins no rank evicts none, whatever [`keep_best`](crate::Options::keep_best) is.
    pub fn save(&self, index: u64, checkpoint: Checkpoint<'_>) -> Result<Saved> {
        self.save_as(Some(index), checkpoint)
    }

    /// Saves a checkpoint among the best only, and gives its rank. If it wins none, its tensors
    /// are not written.
    pub fn save_best(&self, score: f64, checkpoint: Checkpoint<'_>) -> Result<Option<usize>> {
        Ok(self.save_as(None, checkpoint.score(score))?.rank)
    }

    fn save_as(&self, index: Option<u64>, checkpoint: Checkpoint<'_>) -> Result<Saved> {
        let mut transaction = self.begin()?;
        if let Some(vocabularies) = &checkpoint.vocabularies {
            self.stage_vocabularies(&mut transaction, vocabularies)?;
        }
        self.commit_checkpoint(transaction, index, checkpoint.score, checkpoint.info.step, || {
            let base = Transaction::staging_name();
            let suffixes = checkpoint.write(&*self.backend, &base, &unique())?;
            let files = suffixes.into_iter().map(|end| (format!("{base}{end}"), end.to_owned()));
            Ok(Staged { files: files.collect(), shard_index: None })
        })
    }

    /// Plans ranks and retention, calls `stage` if the checkpoint has a place, and commits.
    pub(crate) fn commit_checkpoint(
        &self,
        mut transaction: Transaction<'_>,
        index: Option<u64>,
        score: Option<f64>,
        step: Option<u64>,
        stage: impl FnOnce() -> Result<Staged>,
    ) -> Result<Saved> {
        let policy = self.settle_policy(&mut transaction)?;
        let mut newer = self.read_indices(&transaction.before);
        let mut aside = Aside::new(&transaction.before);
        let ranking::Room { won: rank, evicted, repeated, mut damaged } =
            self.make_room(&mut transaction, &mut aside, policy.keep_best, score, step)?;
        let removed = match index {
            Some(index) => self.rotate(&mut transaction, policy, index, &mut damaged)?,
            None => Vec::new(),
        };
        newer.retain(|other| index.is_some_and(|index| *other > index) && !removed.contains(other));
        let places: Vec<_> = rank.map(Id::Best).into_iter().chain(index.map(Id::Recent)).collect();
        if let Some(&last) = places.last() {
            let staged = stage()?;
            let recent = index.map(|index| (Id::Recent(index), None));
            for (id, score) in
                recent.into_iter().chain(repeated.map(|rank| (Id::Best(rank), score)))
            {
                if self.options.keep_replaced && self.differs(&transaction.before, id, &staged)? {
                    aside.take(self, &mut transaction, id, score)?;
                }
            }
            for &id in &places {
                let stem = self.layout().stem(id);
                self.discard(&mut transaction, id);
                for (file, suffix) in &staged.files {
                    if id == last {
                        transaction.put(file.clone(), format!("{stem}{suffix}"));
                    } else {
                        transaction.put_twin(file, format!("{stem}{suffix}"))?;
                    }
                }
                if let Some(index) = &staged.shard_index {
                    transaction.put_bytes(
                        format!("{stem}{INDEX}"),
                        &ShardIndex::with_stem(index, "", &stem),
                    )?;
                }
            }
        }
        let set_aside = aside.finish(&mut transaction)?.into_iter().map(|one| one.file).collect();
        transaction.commit()?;
        Ok(Saved { rank, removed, evicted, newer, set_aside, damaged })
    }

    /// Whether `id` has a file whose tensors the staged checkpoint is not known to have.
    fn differs(&self, snapshot: &Snapshot<'_>, id: Id, staged: &Staged) -> Result<bool> {
        let fingerprint = |name: &str| {
            let Some(blob) = snapshot.open(name)? else { return Ok(None) };
            match Header::read(&*blob, self.backend.locate(name)) {
                Err(Error::Damaged(_)) => Ok(None),
                header => header?.fingerprint(&*blob),
            }
        };
        let stem = self.layout().stem(id);
        for suffix in self.layout().suffixes(&snapshot.names, id).iter().filter(|end| *end != INDEX)
        {
            let Some((new, _)) = staged.files.iter().find(|(_, end)| end == suffix) else {
                return Ok(true);
            };
            let old = fingerprint(&format!("{stem}{suffix}"))?;
            if old.is_none() || old != fingerprint(new)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
