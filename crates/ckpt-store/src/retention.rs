//! Remembering the policy, and removing the recent checkpoints that it does not keep.

use crate::backend::WORK_DIR;
use crate::journal::{self, Snapshot};
use crate::policy::{DEFAULT_KEEP, Policy};
use crate::transaction::Transaction;
use crate::{Damage, Id, Result, Store};

impl Store {
    /// The explicit options over what the folder remembers, which it then remembers in turn.
    pub(crate) fn settle_policy(&self, transaction: &mut Transaction<'_>) -> Result<Policy> {
        let (before, name) =
            (&transaction.before, format!("{WORK_DIR}/policy-{}.json", self.layout().prefix));
        let bytes = before.read(&name)?;
        let remembered: Option<Policy> =
            bytes.map(|bytes| journal::decode(before.backend, &name, &bytes)).transpose()?;
        let earlier = remembered.map_or_else(|| self.presumed_policy(before), Ok)?;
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

    /// The policy of a folder that remembers none. If it holds more than the default allows, it was
    /// filled under a wider policy. Which one is unknown, so nothing is removed until an option says.
    fn presumed_policy(&self, snapshot: &Snapshot<'_>) -> Result<Policy> {
        let (layout, served) = (self.layout(), self.read_served(snapshot)?);
        let ranks = layout.ids(&snapshot.names).range(Id::Best(0)..Id::Demoted).count();
        let mut recent = self.read_indices(snapshot);
        // The checkpoint being served stays under any policy, so it is no sign of a wider one.
        if let Some(served) = served {
            recent.retain(|&index| served.suffix_of(layout, Id::Recent(index)).is_none());
        }
        let limit = |held| if held > DEFAULT_KEEP { usize::MAX } else { DEFAULT_KEEP };
        Ok(Policy { keep_last: limit(recent.len()), keep_best: limit(ranks), keep_every: 0 })
    }

    /// Makes room for `index`, and returns the indices that it removes.
    /// A damaged checkpoint holds no place: it goes to `damaged`, and stays until it is too old.
    pub(crate) fn rotate(
        &self,
        transaction: &mut Transaction<'_>,
        policy: Policy,
        index: u64,
        damaged: &mut Vec<Damage>,
    ) -> Result<Vec<u64>> {
        let mut old = self.read_indices(&transaction.before);
        let mut places = policy.keep_last - 1;
        if old.contains(&index) || old.len() <= places {
            return Ok(Vec::new());
        }
        while places > 0
            && let Some(newest) = old.pop()
        {
            match self.damage_of(&transaction.before, Id::Recent(newest), self.routine_depth())? {
                Some(damage) => damaged.push(damage),
                None => places -= 1,
            }
        }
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
