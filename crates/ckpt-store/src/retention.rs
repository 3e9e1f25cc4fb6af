//! Remembering the policy, and removing the recent checkpoints that it does not keep.

use crate::backend::WORK_DIR;
use crate::journal;
use crate::policy::{DEFAULT_KEEP, Policy};
use crate::transaction::Transaction;
use crate::{Id, Result, Store};

impl Store {
    /// The explicit options over what the folder remembers, which it then remembers in turn.
    pub(crate) fn settle_policy(&self, transaction: &mut Transaction<'_>) -> Result<Policy> {
        let (before, name) =
            (&transaction.before, format!("{WORK_DIR}/policy-{}.json", self.layout().prefix));
        let bytes = before.read(&name)?;
        let remembered: Option<Policy> =
            bytes.map(|bytes| journal::decode(before.backend, &name, &bytes)).transpose()?;
        // A folder that remembers none may have been filled under a wider policy than the default.
        let earlier = remembered.unwrap_or_else(|| {
            let ranks = self.layout().ids(&before.names).range(Id::Best(0)..Id::Demoted).count();
            let recent = self.read_indices(before).len();
            Policy {
                keep_last: recent.max(DEFAULT_KEEP),
                keep_best: ranks.max(DEFAULT_KEEP),
                keep_every: 0,
            }
        });
        let policy = Policy {
            keep_last: self.options.keep_last.unwrap_or(earlier.keep_last).max(1),
            keep_best: self.options.keep_best.unwrap_or(earlier.keep_best).max(1),
            keep_every: self.options.keep_every.unwrap_or(earlier.keep_every),
        };
        if remembered != Some(policy) {
            transaction.put_bytes(name, &journal::encode(&policy))?;
        }
        Ok(policy)
    }

    /// Makes room for `index`, and returns the indices that it removes.
    pub(crate) fn rotate(
        &self,
        transaction: &mut Transaction<'_>,
        policy: Policy,
        index: u64,
    ) -> Result<Vec<u64>> {
        let mut old = self.read_indices(&transaction.before);
        if old.contains(&index) {
            return Ok(Vec::new());
        }
        old.truncate(old.len().saturating_sub(policy.keep_last - 1));
        old.retain(|&index| !policy.is_milestone(index));
        if let Some(served) = self.read_served(&transaction.before)? {
            old.retain(|&index| served.suffix_of(self.layout(), Id::Recent(index)).is_none());
        }
        for &index in &old {
            self.discard(transaction, Id::Recent(index));
        }
        Ok(old)
    }
}
