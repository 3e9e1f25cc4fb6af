//! The masks of a whole batch.

use std::mem::MaybeUninit;

use grammar_match::{Batch, Threads};

use crate::arguments::{array, array_mut, required};
use crate::error::{Failure, guard, tokenrail_error, tokenrail_status};
use crate::matcher::tokenrail_matcher;

/// One request of a batch. This struct will not change.
#[repr(C)]
pub struct tokenrail_request {
    /// Its matcher.
    pub matcher: *mut tokenrail_matcher,
    /// Its draft tokens.
    pub drafts: *const u32,
    /// Their number, which may be 0.
    pub draft_count: usize,
}

/// How one request of a batch fared. This struct will not change.
#[repr(C)]
pub struct tokenrail_outcome {
    /// If it is not `TOKENRAIL_OK`, end the request. Its rows allow only its stop tokens.
    pub status: tokenrail_status,
    /// How many of its drafts are valid.
    pub valid: usize,
    /// NULL, or why it failed. The caller frees it.
    pub error: *mut tokenrail_error,
}

impl tokenrail_outcome {
    fn new(result: Result<usize, grammar_match::Error>) -> Self {
        let (valid, mut error) = (*result.as_ref().unwrap_or(&0), MaybeUninit::uninit());
        let status = guard(Some(&mut error), || Ok(result.map(drop)?));
        // SAFETY: `guard` always writes it.
        Self { status, valid, error: unsafe { error.assume_init() } }
    }
}

/// Fills a bitmask of `words` words in all, as equal rows: for each request in turn, one row, and one
/// more for each of its drafts, as `tokenrail_matcher_fill_draft_masks` does.
///
/// A request that fails does not affect the others, nor the status of the call. `outcomes` has room
/// for `count`, and is written only if the call succeeds. More `threads` than 1 pay only where most
/// masks are new; they end with the call.
///
/// Ownership: borrows the matchers. The caller frees each outcome's error. Threads: exclusive, for
/// every matcher.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_fill_batch(
    requests: *const tokenrail_request,
    count: usize,
    bitmask: *mut i32,
    words: usize,
    threads: usize,
    outcomes: *mut tokenrail_outcome,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        // SAFETY: by the contract.
        let (requests, bitmask, outcomes) = unsafe {
            (
                array(requests, count, "requests")?,
                array_mut(bitmask, words, "bitmask")?,
                array_mut(outcomes.cast::<MaybeUninit<tokenrail_outcome>>(), count, "outcomes")?,
            )
        };
        let mut matchers: Vec<_> = requests.iter().map(|request| request.matcher).collect();
        matchers.sort_unstable();
        if matchers.windows(2).any(|pair| pair[0] == pair[1] && !pair[0].is_null()) {
            return Err(Failure::invalid("a matcher is in `requests` twice"));
        }
        // SAFETY: by the contract, and no matcher is borrowed twice.
        let borrowed = requests.iter().map(|request| unsafe {
            let matcher = required(request.matcher.as_mut(), "requests[].matcher")?;
            Ok((
                &mut matcher.inner,
                array(request.drafts, request.draft_count, "requests[].drafts")?,
            ))
        });
        let borrowed: Vec<_> = borrowed.collect::<Result<_, Failure>>()?;
        let batch = Batch::new().threads(Threads::Scoped(threads));
        for (outcome, result) in outcomes.iter_mut().zip(batch.fill(borrowed, bitmask)?) {
            outcome.write(tokenrail_outcome::new(result));
        }
        Ok(())
    })
}
