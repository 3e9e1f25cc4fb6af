//! The adapter for ndarray.

use ndarray::ArrayViewMut2;

use crate::{BatchPlan, Bitmask, Error, Kernel, Logit};

impl BatchPlan {
    /// As [`apply`](Self::apply), on an array whose rows are each contiguous.
    pub fn apply_to_array<L: Logit>(
        &self,
        bitmask: Bitmask<'_>,
        mut logits: ArrayViewMut2<'_, L>,
    ) -> Result<(), Error> {
        self.check(bitmask.shape, logits.nrows(), logits.ncols())?;
        for pair in self.pairs() {
            // All rows have one layout, so this fails at the first or not at all.
            let row = logits.row_mut(pair.logits).into_slice();
            let row = row.ok_or_else(|| Error::Unsupported("a row is not contiguous".into()))?;
            Kernel::best().apply(bitmask.row(pair.mask), row);
        }
        Ok(())
    }
}
