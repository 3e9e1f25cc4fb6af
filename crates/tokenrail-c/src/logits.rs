//! Applying masks to logits.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use half::{bf16, f16};
use logits_mask::{Kernel, Logit};

use crate::arguments::{array, array_mut};
use crate::error::{Failure, guard, tokenrail_error, tokenrail_status};

/// The number type of logits: one of the `TOKENRAIL_DTYPE_` constants.
pub type tokenrail_dtype = u32;
/// `float`.
pub const TOKENRAIL_DTYPE_F32: tokenrail_dtype = 0;
/// IEEE 16-bit floats.
pub const TOKENRAIL_DTYPE_F16: tokenrail_dtype = 1;
/// bfloat16.
pub const TOKENRAIL_DTYPE_BF16: tokenrail_dtype = 2;

/// # Safety
/// `logits` is null, or points to `count` values of that type, which nothing else is using.
pub(crate) unsafe fn apply(
    words: &[i32],
    logits: *mut c_void,
    dtype: tokenrail_dtype,
    count: usize,
) -> Result<(), Failure> {
    /// # Safety
    /// As above.
    unsafe fn typed<L: Logit>(words: &[i32], logits: *mut L, count: usize) -> Result<(), Failure> {
        // SAFETY: the caller vouches for it.
        Kernel::best().apply(words, unsafe { array_mut(logits, count, "logits") }?);
        Ok(())
    }
    if words.len() > count.div_ceil(32) {
        let message =
            format!("`logits` has {count} elements, too few for a mask of {} words", words.len());
        return Err(Failure::new(tokenrail_status::TOKENRAIL_ERROR_BUFFER_TOO_SMALL, message));
    }
    // SAFETY: the caller vouches for it.
    unsafe {
        match dtype {
            TOKENRAIL_DTYPE_F32 => typed::<f32>(words, logits.cast(), count),
            TOKENRAIL_DTYPE_F16 => typed::<f16>(words, logits.cast(), count),
            TOKENRAIL_DTYPE_BF16 => typed::<bf16>(words, logits.cast(), count),
            _ => Err(Failure::invalid(format!("there is no dtype {dtype}"))),
        }
    }
}

/// Sets the logit of every token that a mask does not allow to minus infinity, in one row of `count`
/// logits on the host. Logits past the end of the mask are disallowed. A mask with whole words past
/// the last logit is an error.
///
/// Ownership: both arrays are the caller's. Threads: any, each with its own logits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_apply_mask(
    mask: *const i32,
    words: usize,
    logits: *mut c_void,
    dtype: tokenrail_dtype,
    count: usize,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    // SAFETY: by the contract.
    guard(error, || unsafe { apply(array(mask, words, "mask")?, logits, dtype, count) })
}
