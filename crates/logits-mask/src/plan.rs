//! Which row of a scheduler's bitmask belongs to which row of logits.

use std::collections::HashMap;
use std::hash::Hash;

use crate::rows::Shape;
use crate::{Bitmask, Error, Kernel, Logit, Logits};

/// Far more than any batch, and few enough that a wrong draft count cannot exhaust memory.
pub(crate) const MAX_ROWS: usize = 1 << 24;

/// A row of the bitmask, and the row of logits that it masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowPair {
    /// The row of the bitmask.
    pub mask: usize,
    /// The row of logits.
    pub logits: usize,
}

/// The masking of one decoding step, for a batch in which only some requests are constrained.
///
/// A request has one row, and one more for each draft token. The logits are in the batch's order,
/// and the bitmask in the scheduler's. The crate's front page has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BatchPlan {
    pairs: Vec<RowPair>,
    mask_rows: usize,
    logit_rows: usize,
}

/// A request's place in one of the two orders.
struct Place {
    index: usize,
    first_row: usize,
    drafts: usize,
}

impl BatchPlan {
    /// Takes the requests of the batch and those of the bitmask, each in its own order, as pairs of
    /// an id and a number of draft tokens.
    ///
    /// A request of the bitmask that is not in the batch is skipped, and still uses up its rows.
    pub fn new<Id: Eq + Hash>(
        batch: impl IntoIterator<Item = (Id, usize)>,
        bitmask: impl IntoIterator<Item = (Id, usize)>,
    ) -> Result<Self, Error> {
        let (in_batch, logit_rows) = places(batch, "batch")?;
        let (in_bitmask, mask_rows) = places(bitmask, "bitmask")?;
        let both = in_bitmask.iter().filter_map(|(id, from)| Some((from, in_batch.get(id)?)));
        let mut both: Vec<_> = both.collect();
        both.sort_unstable_by_key(|(_, to)| to.index);

        let mut pairs = Vec::with_capacity(mask_rows);
        for (from, to) in both {
            if from.drafts != to.drafts {
                let (index, in_batch, in_bitmask) = (to.index, to.drafts, from.drafts);
                return Err(Error::DraftCount { index, in_batch, in_bitmask });
            }
            let pair = |row| RowPair { mask: from.first_row + row, logits: to.first_row + row };
            pairs.extend((0..=to.drafts).map(pair));
        }
        Ok(Self { pairs, mask_rows, logit_rows })
    }

    /// For a caller that knows the rows already. The pairs may come in any order, and several may
    /// share a row of the bitmask.
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = RowPair>,
        mask_rows: usize,
        logit_rows: usize,
    ) -> Result<Self, Error> {
        if mask_rows.max(logit_rows) > MAX_ROWS {
            return Err(Error::TooManyRows);
        }
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_unstable_by_key(|pair| pair.logits);
        check_sorted_rows(pairs.iter().map(|pair| pair.logits), logit_rows)?;
        if let Some(pair) = pairs.iter().find(|pair| pair.mask >= mask_rows) {
            return Err(Error::NoSuchRow { of: "bitmask", row: pair.mask, rows: mask_rows });
        }
        Ok(Self { pairs, mask_rows, logit_rows })
    }

    /// The rows to mask, in ascending order of their row of logits.
    pub fn pairs(&self) -> &[RowPair] {
        &self.pairs
    }

    /// How many rows the bitmask must have.
    pub fn mask_rows(&self) -> usize {
        self.mask_rows
    }

    /// How many rows the logits must have.
    pub fn logit_rows(&self) -> usize {
        self.logit_rows
    }

    /// Masks the logits in place, without copying the bitmask. Other rows keep their bits.
    ///
    /// Logits past the last word of a mask are disallowed.
    pub fn apply<L: Logit>(
        &self,
        bitmask: Bitmask<'_>,
        logits: Logits<'_, L>,
    ) -> Result<(), Error> {
        let (Logits { values, shape }, kernel) = (logits, Kernel::best());
        self.check(bitmask.shape, shape.rows, shape.width)?;
        for pair in &self.pairs {
            let row = &mut values[pair.logits * shape.stride..][..shape.width];
            kernel.apply(bitmask.row(pair.mask), row);
        }
        Ok(())
    }

    /// As [`apply`](Self::apply), with the rows spread over rayon's current pool.
    #[cfg(feature = "parallel")]
    pub fn par_apply<L: Logit>(
        &self,
        bitmask: Bitmask<'_>,
        logits: Logits<'_, L>,
    ) -> Result<(), Error> {
        use rayon::prelude::*;

        let (Logits { values, shape }, kernel) = (logits, Kernel::best());
        self.check(bitmask.shape, shape.rows, shape.width)?;
        values.par_chunks_mut(shape.stride).enumerate().for_each(|(index, row)| {
            if let Ok(at) = self.pairs.binary_search_by_key(&index, |pair| pair.logits) {
                kernel.apply(bitmask.row(self.pairs[at].mask), &mut row[..shape.width]);
            }
        });
        Ok(())
    }

    /// For an engine that masks on a GPU: a copy of the bitmask with a row for each row of logits,
    /// and the ascending indices of the rows that are constrained. The others allow every token.
    pub fn sorted_bitmask(&self, bitmask: Bitmask<'_>) -> Result<(Vec<i32>, Vec<usize>), Error> {
        self.check(bitmask.shape, self.logit_rows, usize::MAX)?;
        let width = bitmask.shape.width;
        let mut sorted = vec![-1; self.logit_rows * width];
        for pair in &self.pairs {
            sorted[pair.logits * width..][..width].copy_from_slice(bitmask.row(pair.mask));
        }
        Ok((sorted, self.pairs.iter().map(|pair| pair.logits).collect()))
    }

    pub(crate) fn check(&self, bitmask: Shape, rows: usize, width: usize) -> Result<(), Error> {
        let counts = [("bitmask", self.mask_rows, bitmask.rows), ("logits", self.logit_rows, rows)];
        if let Some(&(of, expected, found)) = counts.iter().find(|(_, a, b)| a != b) {
            return Err(Error::RowCount { of, expected, found });
        }
        if bitmask.width > width.div_ceil(32) {
            return Err(Error::MaskTooWide { words: bitmask.width, logits: width });
        }
        Ok(())
    }
}

/// Checks that ascending rows of logits are distinct, and below `rows`.
pub(crate) fn check_sorted_rows(
    sorted: impl Iterator<Item = usize>,
    rows: usize,
) -> Result<(), Error> {
    let mut previous = None;
    for row in sorted {
        if row >= rows {
            return Err(Error::NoSuchRow { of: "logits", row, rows });
        }
        if previous.replace(row) == Some(row) {
            return Err(Error::DuplicateRow(row));
        }
    }
    Ok(())
}

/// Each request's place, and the number of rows in all.
fn places<Id: Eq + Hash>(
    requests: impl IntoIterator<Item = (Id, usize)>,
    list: &'static str,
) -> Result<(HashMap<Id, Place>, usize), Error> {
    let (mut places, mut rows) = (HashMap::new(), 0);
    for (index, (id, drafts)) in requests.into_iter().enumerate() {
        if let Some(earlier) = places.insert(id, Place { index, first_row: rows, drafts }) {
            return Err(Error::DuplicateId { list, first: earlier.index, second: index });
        }
        if drafts >= MAX_ROWS - rows {
            return Err(Error::TooManyRows);
        }
        rows += drafts + 1;
    }
    Ok((places, rows))
}
