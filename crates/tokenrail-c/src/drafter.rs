//! Drafts for speculative decoding.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use grammar_match::Drafter;

use crate::arguments::{array, copy_tokens_out, make, required};
use crate::error::{discard, guard, tokenrail_error, tokenrail_status};
use crate::matcher::{encoded, tokenrail_encode, tokenrail_matcher};

/// Drafts tokens from the grammar and from a request's own text. Make one for each model. Of the
/// requests that it has served, it keeps only how the model lays out whitespace.
pub struct tokenrail_drafter(Drafter);

/// Makes a drafter.
///
/// Ownership: the caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_drafter_new(
    out: Option<&mut MaybeUninit<*mut tokenrail_drafter>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || make(out, || Ok(tokenrail_drafter(Drafter::new()))))
}

/// Gives a matcher its request's prompt, for a drafter to look text up in. It changes no mask, and is
/// kept until a reset.
///
/// Ownership: borrows `matcher` and `tokens`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_matcher_set_prompt(
    matcher: Option<&mut tokenrail_matcher>,
    tokens: *const u32,
    count: usize,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        // SAFETY: by the contract.
        let tokens = unsafe { array(tokens, count, "tokens") }?;
        required(matcher, "matcher").map(|matcher| matcher.inner.set_prompt(tokens))
    })
}

/// Gives at most `capacity` tokens that are likely to come next. The matcher would accept them all,
/// and accepts none. `encode` is given `user_data`, on this thread.
///
/// Ownership: borrows `drafter` and `matcher`; `buffer` is the caller's. Threads: any for the drafter,
/// and exclusive for the matcher.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_drafter_propose(
    drafter: Option<&tokenrail_drafter>,
    matcher: Option<&mut tokenrail_matcher>,
    encode: tokenrail_encode,
    user_data: *mut c_void,
    buffer: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        required(encode, "encode")?;
        let matcher = &mut required(matcher, "matcher")?.inner;
        let tokens = match required(drafter, "drafter")?.0.guess(matcher, capacity)? {
            Some(guess) => {
                // SAFETY: by the contract.
                guess.tokens(matcher, unsafe { encoded(encode, user_data, guess.text()) }?)?
            }
            None => Vec::new(),
        };
        // SAFETY: by the contract.
        unsafe { copy_tokens_out(&tokens, buffer, capacity, count) }
    })
}

/// Frees a drafter.
///
/// Ownership: takes `drafter`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_drafter_free(drafter: Option<Box<tokenrail_drafter>>) {
    discard(drafter);
}
