//! One checkpoint from many writers.
//!
//! Each rank writes its shard into the work folder and leaves a receipt, both without the lock. A
//! rank that finds every other receipt there takes the lock, and commits the whole checkpoint.

use std::collections::{BTreeMap, BTreeSet};

use crate::backend::Area;
use crate::journal;
use crate::layout::{WEIGHTS, shard_suffix};
use crate::receipts::Receipt;
use crate::save::Staged;
use crate::shard_index::{MOST_SHARDS, ShardIndex};
use crate::tensor_file::Header;
use crate::transaction::{Transaction, unique};
use crate::{Checkpoint, Error, Result, Saved, Store};

/// One writer's place among those that save a checkpoint together.
#[derive(Clone, Debug)]
pub struct Shard {
    rank: usize,
    world_size: usize,
    attempt: String,
}

impl Shard {
    /// Writer `rank` of `world_size`, counted from 0; there can be 99,999.
    ///
    /// `attempt` is the same for all ranks and new each time the job starts, such as a job id with
    /// its restart count. It keeps the shards of a job that died from completing a checkpoint of
    /// this one. It has up to 64 ASCII letters, digits, `.`, `_` and `-`.
    pub fn new(rank: usize, world_size: usize, attempt: &str) -> Result<Self> {
        if rank >= world_size || world_size > MOST_SHARDS {
            return Err(Error::Invalid(format!(
                "rank {rank} of {world_size}: it must be below the world size, which is at most {MOST_SHARDS}"
            )));
        }
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if !(1..=64).contains(&attempt.len()) || !attempt.bytes().all(is_allowed) {
            return Err(Error::Invalid(format!(
                "the attempt {attempt:?} is not 1 to 64 ASCII letters, digits, `.`, `_` and `-`"
            )));
        }
        Ok(Self { rank, world_size, attempt: attempt.to_owned() })
    }
}

impl Store {
    /// Saves this rank's part of `model_<index>`. No rank waits for another.
    ///
    /// The checkpoint exists, and retention runs, only once all ranks have saved: the last gets
    /// `Some`, the others `None`. A tensor's name may be in one shard only. Any rank may give the
    /// score, and those that do must agree. Shards that dead attempts left at this index or below
    /// are removed with the commit. Until then, [`Store::incomplete`] lists the save.
    pub fn save_shard(
        &self,
        index: u64,
        shard: &Shard,
        checkpoint: Checkpoint<'_>,
    ) -> Result<Option<Saved>> {
        if checkpoint.files.is_some() {
            return Err(Error::Invalid(
                "a shard cannot carry a folder's files: use `save`".to_owned(),
            ));
        }
        self.wait()?;
        self.backend.prepare()?;
        let save = format!("{index}-{}-{}", shard.attempt, shard.world_size);
        let receipt = Receipt {
            base: format!("{}{save}-{}", self.waiting_prefix(), unique()),
            has_optimizer: checkpoint.optimizer.is_some(),
            score: checkpoint.score,
        };
        let receipt_file = |rank| format!("{}{save}-{rank}.json", self.waiting_prefix());
        let has_all_others = |waiting: &BTreeSet<String>| {
            (0..shard.world_size)
                .all(|rank| rank == shard.rank || waiting.contains(&receipt_file(rank)))
        };
        let discard_shard = |_: &Error| {
            for suffix in receipt.suffixes() {
                let _ = self.backend.remove(&format!("{}{suffix}", receipt.base));
            }
        };
        checkpoint.write(&*self.backend, &receipt.base, &save).inspect_err(discard_shard)?;

        // The last rank leaves no receipt, so it can try again if the commit fails.
        let waiting = self.waiting().inspect_err(discard_shard)?;
        let is_last = has_all_others(&waiting);
        if !is_last {
            if waiting.contains(&receipt_file(shard.rank)) {
                let error = Error::Invalid(format!(
                    "rank {} has already saved checkpoint {index} in the attempt `{}`",
                    shard.rank, shard.attempt
                ));
                return Err(error).inspect_err(discard_shard);
            }
            if let Some(vocabularies) = &checkpoint.vocabularies {
                self.save_vocabularies(vocabularies).inspect_err(discard_shard)?;
            }
            self.leave_receipt(&receipt, &receipt_file(shard.rank))?;
            // Of the ranks that save at the same moment, at least one sees all the others now.
            if !has_all_others(&self.waiting()?) {
                return Ok(None);
            }
        }
        let mut transaction = match self.begin() {
            began if is_last => began.inspect_err(discard_shard)?,
            began => began?,
        };
        let waiting = self.waiting()?;
        if !has_all_others(&waiting) {
            // Another of them has committed it.
            return Ok(None);
        }
        if let Some(vocabularies) = checkpoint.vocabularies.as_ref().filter(|_| is_last) {
            self.stage_vocabularies(&mut transaction, vocabularies)?;
        }

        let receipts = (0..shard.world_size)
            .map(|rank| match rank == shard.rank {
                true => Ok(receipt.clone()),
                false => self.read_receipt(&transaction, &receipt_file(rank)),
            })
            .collect::<Result<Vec<_>>>()?;
        let score = agreed_score(&receipts)?;
        let staged = self.gather(&receipts)?;
        let used: BTreeSet<_> = staged.files.iter().map(|(file, _)| file).collect();
        for name in waiting.into_iter().filter(|name| !used.contains(name)) {
            if self.awaited_index(&name).is_some_and(|other| other <= index) {
                transaction.remove(name);
            }
        }
        self.commit_checkpoint(transaction, Some(index), score, checkpoint.info.step, || Ok(staged))
            .map(Some)
    }

    fn waiting(&self) -> Result<BTreeSet<String>> {
        Ok(self.backend.list(Area::Work)?.into_iter().collect())
    }

    /// It appears whole, and only once its shard is durable.
    fn leave_receipt(&self, receipt: &Receipt, name: &str) -> Result<()> {
        let unfinished = format!("{}.receipt", receipt.base);
        self.backend.write(&unfinished, &journal::encode(receipt))?;
        self.backend.sync()?;
        self.backend.rename(&unfinished, name)?;
        self.backend.sync()
    }

    fn read_receipt(&self, transaction: &Transaction<'_>, name: &str) -> Result<Receipt> {
        let bytes = transaction.before.read(name)?.unwrap_or_default();
        let receipt: Receipt = journal::decode(&*self.backend, name, &bytes)?;
        if !receipt.base.starts_with(&self.waiting_prefix()) || !journal::is_inside(&receipt.base) {
            return Err(Error::damaged(self.backend.locate(name), "it does not name a shard"));
        }
        Ok(receipt)
    }

    /// Checks that the shards are all there and do not overlap, and indexes them.
    fn gather(&self, receipts: &[Receipt]) -> Result<Staged> {
        let (mut files, mut total_size) = (Vec::new(), 0);
        let (mut weights, mut optimizer) = (BTreeMap::new(), BTreeMap::new());
        for (rank, receipt) in receipts.iter().enumerate() {
            for &kind in receipt.suffixes() {
                let file = format!("{}{kind}", receipt.base);
                let path = self.backend.locate(&file);
                let blob =
                    self.backend.open(&file)?.ok_or_else(|| Error::NotFound(path.clone()))?;
                let table = Header::read(&*blob, path)?.table;
                let suffix = shard_suffix(rank, receipts.len(), kind);
                let homes = if kind == WEIGHTS {
                    total_size += table.data_len();
                    &mut weights
                } else {
                    &mut optimizer
                };
                for name in table.offset_keys() {
                    if homes.insert(name.clone(), suffix.clone()).is_some() {
                        return Err(Error::Invalid(format!(
                            "rank {rank} and an earlier rank both saved the tensor `{name}`"
                        )));
                    }
                }
                files.push((file, suffix));
            }
        }
        Ok(Staged {
            files,
            shard_index: Some(ShardIndex::encode(weights, receipts.len(), total_size)),
        })
    }
}

fn agreed_score(receipts: &[Receipt]) -> Result<Option<f64>> {
    let mut scores = receipts.iter().filter_map(|receipt| receipt.score);
    let first = scores.next();
    match (first, scores.find(|score| Some(*score) != first)) {
        (Some(first), Some(other)) => {
            Err(Error::Invalid(format!("the ranks give different scores: {first} and {other}")))
        }
        _ => Ok(first),
    }
}
