//! Removing, renaming and copying all the files of a checkpoint, as part of a change.

use crate::layout::INDEX;
use crate::shard_index::ShardIndex;
use crate::transaction::Transaction;
use crate::{Id, Result, Store};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Original {
    Stays,
    Goes,
}

impl Store {
    /// Removes the files of a checkpoint, the index of its shards first.
    pub(crate) fn discard(&self, transaction: &mut Transaction<'_>, id: Id) {
        let stem = self.layout().stem(id);
        for suffix in self.layout().suffixes(&transaction.before.names, id).iter().rev() {
            transaction.remove(format!("{stem}{suffix}"));
        }
    }

    pub(crate) fn relabel(
        &self,
        transaction: &mut Transaction<'_>,
        old: Id,
        new: Id,
    ) -> Result<()> {
        self.discard(transaction, new);
        self.restem(transaction, old, &self.layout().stem(new), Original::Goes)
    }

    /// Gives a checkpoint's files names that start with `new_stem`.
    pub(crate) fn restem(
        &self,
        transaction: &mut Transaction<'_>,
        old: Id,
        new_stem: &str,
        original: Original,
    ) -> Result<()> {
        let old_stem = self.layout().stem(old);
        for suffix in self.layout().suffixes(&transaction.before.names, old) {
            let (from, to) = (format!("{old_stem}{suffix}"), format!("{new_stem}{suffix}"));
            if suffix == INDEX {
                let index = transaction.before.read(&from)?.unwrap_or_default();
                transaction.put_bytes(to, &ShardIndex::with_stem(&index, &old_stem, new_stem))?;
                if original == Original::Goes {
                    transaction.remove(from);
                }
            } else if original == Original::Goes {
                transaction.rename(from, to)?;
            } else {
                transaction.put_twin(&from, to)?;
            }
        }
        Ok(())
    }
}
