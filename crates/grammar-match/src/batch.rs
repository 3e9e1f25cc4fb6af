//! The masks of a whole batch.

use outlines_vocab::TokenId;
#[cfg(feature = "parallel")]
use rayon::prelude::*;

use crate::{Error, Matcher};

/// Fills a scheduler's compact bitmask: for each request, in order, one row and one more per
/// draft token. With the `parallel` feature, requests are spread over rayon's threads.
///
/// Returns each request's result of [`Matcher::fill_draft_masks`]. One that fails does not affect
/// the others; its rows allow every token, and the caller should end it.
///
/// # Errors
/// When `bitmask` is not that many equal rows, each long enough for a mask. Nothing is written then.
pub fn fill_batch<'a, T: Into<TokenId> + Copy + Sync + 'a>(
    requests: impl IntoIterator<Item = (&'a mut Matcher, &'a [T])>,
    mut bitmask: &mut [i32],
) -> Result<Vec<Result<usize, Error>>, Error> {
    let requests: Vec<_> = requests.into_iter().collect();
    let (words, rows) = (bitmask.len(), requests.iter().map(|(_, drafts)| drafts.len() + 1).sum());
    let mut jobs = Vec::with_capacity(requests.len());
    for (matcher, drafts) in requests {
        let own;
        (own, bitmask) = bitmask.split_at_mut(matcher.row_words(words, rows)? * (drafts.len() + 1));
        jobs.push((matcher, drafts, own));
    }
    #[cfg(feature = "parallel")]
    let jobs = jobs.into_par_iter();
    #[cfg(not(feature = "parallel"))]
    let jobs = jobs.into_iter();
    Ok(jobs
        .map(|(matcher, drafts, rows)| {
            matcher.fill_draft_masks(drafts, rows).inspect_err(|_| rows.fill(-1))
        })
        .collect())
}
