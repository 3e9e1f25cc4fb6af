//! The masks of a whole batch.

mod masks;
mod reused_rows;

use std::sync::Mutex;

use outlines_vocab::TokenId;
#[cfg(feature = "parallel")]
use rayon::prelude::*;

pub use self::masks::BatchMasks;
pub use self::reused_rows::ReusedRows;
use crate::storage::lock;
use crate::{Error, Matcher};

/// Where the requests of a batch are filled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Threads {
    /// On rayon's current pool with the `parallel` feature, and otherwise as [`Threads::Caller`].
    /// That pool's threads do not survive a `fork`, so a child that uses it can hang.
    GlobalPool,
    /// On the calling thread alone. This is the quickest when most masks are known.
    #[default]
    Caller,
    /// On up to this many threads, the caller's included, that last for one call. Safe after a `fork`.
    Scoped(usize),
}

/// What the rows of a request hold when filling them has failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnFailure {
    /// Every token. The caller must not sample from them.
    AllowAll,
    /// Only the request's [stop tokens](Matcher::stop_tokens), so that nothing unconstrained can be
    /// sampled. A request that has none gets rows that allow nothing.
    #[default]
    AllowOnlyStop,
}

/// [`fill_batch`] with other settings.
///
/// ```
/// use grammar_match::{Batch, Compiler, Grammar, Threads, Vocabulary};
///
/// let bytes = (0..=255u8).map(|byte| ([byte], u32::from(byte)));
/// let compiler = Compiler::new(Vocabulary::builder().tokens(bytes).eos([256u32]).build()?);
/// let grammar = compiler.compile(&Grammar::from_regex("[0-9]+")?)?;
/// let (mut matcher, mut words) = (grammar.matcher(), vec![0; 2 * grammar.mask_words()]);
///
/// let batch = Batch::new().threads(Threads::Scoped(4));
/// assert_eq!(batch.fill([(&mut matcher, &[u32::from(b'4')][..])], &mut words)?, [Ok(1)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Batch {
    threads: Threads,
    on_failure: OnFailure,
}

/// A request, its drafts and its rows.
type Job<'a, 'b, T> = (&'a mut Matcher, &'a [T], &'b mut [i32]);

impl Batch {
    /// The settings of [`fill_batch`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets where the requests are filled.
    pub fn threads(mut self, threads: Threads) -> Self {
        self.threads = threads;
        self
    }

    /// Sets what the rows of a failed request hold.
    pub fn on_failure(mut self, on_failure: OnFailure) -> Self {
        self.on_failure = on_failure;
        self
    }

    /// Fills a bitmask as [`fill_batch`] does.
    ///
    /// # Errors
    /// As [`fill_batch`].
    pub fn fill<'a, T: Into<TokenId> + Copy + Sync + 'a>(
        &self,
        requests: impl IntoIterator<Item = (&'a mut Matcher, &'a [T])>,
        mut bitmask: &mut [i32],
    ) -> Result<Vec<Result<usize, Error>>, Error> {
        let requests: Vec<_> = requests.into_iter().collect();
        let (words, rows) =
            (bitmask.len(), requests.iter().map(|(_, drafts)| drafts.len() + 1).sum());
        let mut jobs = Vec::with_capacity(requests.len());
        for (matcher, drafts) in requests {
            let own;
            (own, bitmask) =
                bitmask.split_at_mut(matcher.row_words(words, rows)? * (drafts.len() + 1));
            jobs.push((matcher, drafts, own));
        }
        Ok(match self.threads {
            #[cfg(feature = "parallel")]
            Threads::GlobalPool => jobs.into_par_iter().map(|job| self.run(job)).collect(),
            Threads::Scoped(threads @ 2..) => self.run_scoped(jobs, threads),
            _ => jobs.into_iter().map(|job| self.run(job)).collect(),
        })
    }

    fn run<T: Into<TokenId> + Copy>(
        &self,
        (matcher, drafts, rows): Job<'_, '_, T>,
    ) -> Result<usize, Error> {
        matcher.fill_draft_masks(drafts, rows).inspect_err(|_| match self.on_failure {
            OnFailure::AllowAll => rows.fill(-1),
            OnFailure::AllowOnlyStop => {
                let row_words = rows.len() / (drafts.len() + 1);
                matcher.allow_only_stop(rows, row_words);
            }
        })
    }

    fn run_scoped<T: Into<TokenId> + Copy + Sync>(
        &self,
        jobs: Vec<Job<'_, '_, T>>,
        threads: usize,
    ) -> Vec<Result<usize, Error>> {
        let (helpers, mut results) =
            (threads.min(jobs.len()).saturating_sub(1), vec![Ok(0); jobs.len()]);
        let queue = Mutex::new(jobs.into_iter().zip(&mut results));
        let take = || lock(&queue).next();
        let work = || std::iter::from_fn(take).for_each(|(job, result)| *result = self.run(job));
        std::thread::scope(|scope| {
            // Where the system has no thread to give, the others do that share.
            (0..helpers).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
            work();
        });
        drop(queue);
        results
    }
}

/// Fills a scheduler's compact bitmask: for each request, in order, one row and one more per
/// draft token. It runs on the calling thread.
///
/// Returns each request's result of [`Matcher::fill_draft_masks`]. One that fails does not affect
/// the others; its rows allow only its stop tokens, and the caller should end it. [`Batch`] can use
/// more threads.
///
/// # Errors
/// When `bitmask` is not that many equal rows, each long enough for a mask. Nothing is written then.
pub fn fill_batch<'a, T: Into<TokenId> + Copy + Sync + 'a>(
    requests: impl IntoIterator<Item = (&'a mut Matcher, &'a [T])>,
    bitmask: &mut [i32],
) -> Result<Vec<Result<usize, Error>>, Error> {
    Batch::new().fill(requests, bitmask)
}
