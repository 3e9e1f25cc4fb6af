//! Deleting checkpoints on request.

use crate::aside::Aside;
use crate::layout::is_entry;
use crate::transaction::Transaction;
use crate::{Error, Id, Result, Store};

impl Store {
    /// Deletes the recent checkpoint with this index and the best with this
    /// [step](crate::Checkpoint::step), in one durable step, and gives their files' names.
    ///
    /// The ranks close up. The model being served is refused, and so is the last intact checkpoint
    /// that a restart could resume from.
    ///
    /// ```
    /// use ckpt_store::{Checkpoint, Dtype, Store, TensorView};
    ///
    /// let folder = tempfile::tempdir()?;
    /// let store = Store::open(folder.path())?;
    /// for step in [10, 20] {
    ///     store.save(step, Checkpoint::new([("w", TensorView::new(Dtype::U8, vec![1], &[0])?)]))?;
    /// }
    /// assert_eq!(store.remove(20)?, ["model_20.safetensors"]);
    /// assert!(store.remove(10).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn remove(&self, index: u64) -> Result<Vec<String>> {
        let transaction = self.begin()?;
        let before = &transaction.before;
        let recent = self.origin(before, Id::Recent(index))?;
        // Where an index counts something else, such as epochs, its checkpoint knows the step.
        let step = Some(recent.step.unwrap_or(index));
        let mut ids = Vec::new();
        for id in self.layout().ids(&before.names) {
            let is_meant = match id {
                Id::Recent(other) => other == index,
                _ => {
                    let origin = self.origin(before, id)?;
                    origin.step == step || (origin.save.is_some() && origin.save == recent.save)
                }
            };
            ids.extend(is_meant.then_some(id));
        }
        if ids.is_empty() {
            return Err(Error::NotFound(self.weights_path(Id::Recent(index))));
        }
        self.remove_all(transaction, &ids)
    }

    /// Like [`remove`](Self::remove), for the one checkpoint of this name, with or without its
    /// extension. That may be one that was [set aside](crate::SetAside).
    pub fn remove_named(&self, name: &str) -> Result<String> {
        let (layout, mut transaction) = (self.layout(), self.begin()?);
        let missing = || Error::NotFound(self.backend.locate(name));
        let former = Aside::split(name).map(|(_, former)| former);
        let (id, suffix) = (layout.split(former.unwrap_or(name)))
            .find(|(_, suffix)| suffix.is_empty() || is_entry(suffix))
            .ok_or_else(missing)?;
        if former.is_none() {
            return Ok(self.remove_all(transaction, &[id])?.concat());
        }
        let stem = &name[..name.len() - suffix.len()];
        let suffixes = layout.suffixes_after(&transaction.before.names, stem);
        let entry = suffixes.iter().find(|suffix| is_entry(suffix)).ok_or_else(missing)?;
        let file = [stem, entry].concat();
        if self.read_served(&transaction.before)?.is_some_and(|served| served.is_file(&file)) {
            return Err(being_served(&file));
        }
        suffixes.iter().rev().for_each(|suffix| transaction.remove([stem, suffix].concat()));
        transaction.commit().map(|()| file)
    }

    fn remove_all(&self, mut transaction: Transaction<'_>, ids: &[Id]) -> Result<Vec<String>> {
        let (layout, before) = (self.layout(), &transaction.before);
        let files: Vec<_> =
            ids.iter().map(|&id| self.entry_file(before, id)).collect::<Result<_>>()?;
        if let Some(served) = self.read_served(before)?
            && let Some(at) = ids.iter().position(|&id| served.suffix_of(layout, id).is_some())
        {
            return Err(being_served(&files[at]));
        }
        // A restart resumes only from a recent checkpoint, so a rank cannot stand in for one.
        let is_recent = |id: &Id| matches!(id, Id::Recent(_));
        let takes_recent = ids.iter().any(is_recent);
        let mut others = layout.ids(&before.names);
        others.retain(|id| !ids.contains(id));
        let (recent, ranked): (Vec<_>, Vec<_>) = others.into_iter().partition(is_recent);
        if self.first_intact(before, recent.into_iter().rev())?.is_none()
            && let Some(id) = self.first_intact(before, ids.iter().copied())?
            && ((takes_recent && is_recent(&id)) || self.first_intact(before, ranked)?.is_none())
        {
            return Err(Error::Invalid(format!(
                "{} is the last intact checkpoint to resume from, so it stays",
                self.backend.locate(&self.entry_file(before, id)?).display()
            )));
        }

        if ids.iter().any(|id| matches!(id, Id::Best(_))) {
            let scores = self.checked_scores(before)?;
            self.close_ranks(&mut transaction, &scores, |rank| ids.contains(&Id::Best(rank)))?;
        }
        ids.iter().for_each(|&id| self.discard(&mut transaction, id));
        // Afterwards the folder may hold too few checkpoints to show that it had a wide policy.
        self.settle_policy(&mut transaction)?;
        transaction.commit().map(|()| files)
    }
}

fn being_served(file: &str) -> Error {
    Error::Invalid(format!("{file} is being served; serve another model first"))
}
