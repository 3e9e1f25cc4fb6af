//! From C's pointers to Rust's references. `name` is always the argument's, for the message.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::{ptr, slice};

use crate::error::Failure;
use crate::error::tokenrail_status::*;

#[cold]
fn null(name: &str) -> Failure {
    Failure::new(TOKENRAIL_ERROR_NULL_POINTER, format!("`{name}` is NULL"))
}

#[inline]
pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T, Failure> {
    pointer.ok_or_else(|| null(name))
}

/// Stores a result.
#[inline]
pub fn put<T>(place: Option<&mut MaybeUninit<T>>, name: &str, value: T) -> Result<(), Failure> {
    required(place, name)?.write(value);
    Ok(())
}

/// Stores a new handle in `out`, or NULL if it cannot be made.
pub fn make<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    build: impl FnOnce() -> Result<T, Failure>,
) -> Result<(), Failure> {
    let out = required(out, "out")?.write(ptr::null_mut());
    *out = Box::into_raw(Box::new(build()?));
    Ok(())
}

pub fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str, Failure> {
    str::from_utf8(bytes).map_err(|error| {
        let message = format!("`{name}` is not UTF-8 at byte {}", error.valid_up_to());
        Failure::new(TOKENRAIL_ERROR_INVALID_UTF8, message)
    })
}

/// # Safety
/// The pointer is null, or to a string that ends in a zero and lasts for `'a`.
pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str, Failure> {
    if pointer.is_null() {
        return Err(null(name));
    }
    // SAFETY: the caller vouches for it.
    utf8(unsafe { CStr::from_ptr(pointer) }.to_bytes(), name)
}

/// # Safety
/// The pointer is null, or to `len` values that last for `'a`.
#[inline]
pub unsafe fn array<'a, T>(start: *const T, len: usize, name: &str) -> Result<&'a [T], Failure> {
    // SAFETY: `checked` has seen to the pointer and the size, and the caller vouches for the rest.
    Ok(unsafe { slice::from_raw_parts(checked(start.cast_mut(), len, name)?, len) })
}

/// # Safety
/// As [`array`], and nothing else uses those values meanwhile.
#[inline]
pub unsafe fn array_mut<'a, T>(
    start: *mut T,
    len: usize,
    name: &str,
) -> Result<&'a mut [T], Failure> {
    // SAFETY: as above.
    Ok(unsafe { slice::from_raw_parts_mut(checked(start, len, name)?, len) })
}

/// A pointer that a slice of that length may have.
#[inline]
fn checked<T>(start: *mut T, len: usize, name: &str) -> Result<*mut T, Failure> {
    if len == 0 {
        Ok(ptr::dangling_mut())
    } else if start.is_null() {
        Err(null(name))
    } else if !start.is_aligned() {
        Err(Failure::invalid(format!("`{name}` is not aligned for its type")))
    } else if len > isize::MAX as usize / size_of::<T>() {
        Err(Failure::invalid(format!("`{name}` cannot have {len} elements")))
    } else {
        Ok(start)
    }
}

/// Copies a result to a buffer, by the contract's rule for buffers.
///
/// # Safety
/// `buffer` is null, or has room for `capacity` values.
pub unsafe fn copy_out<T: Copy>(
    values: &[T],
    buffer: *mut T,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
) -> Result<(), Failure> {
    put(needed, "needed", values.len())?;
    // SAFETY: the caller vouches for it.
    let buffer = unsafe { array_mut(buffer.cast::<MaybeUninit<T>>(), capacity, "buffer") }?;
    let Some(room) = buffer.get_mut(..values.len()) else {
        let message =
            format!("`buffer` holds {capacity} elements, and {} are needed", values.len());
        return Err(Failure::new(TOKENRAIL_ERROR_BUFFER_TOO_SMALL, message));
    };
    room.iter_mut().zip(values).for_each(|(to, &value)| *to = MaybeUninit::new(value));
    Ok(())
}

/// [`copy_out`] for token ids.
///
/// # Safety
/// As [`copy_out`].
pub unsafe fn copy_tokens_out(
    tokens: &[outlines_vocab::TokenId],
    buffer: *mut u32,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
) -> Result<(), Failure> {
    let numbers: Vec<u32> = tokens.iter().map(|token| token.get()).collect();
    // SAFETY: the caller vouches for it.
    unsafe { copy_out(&numbers, buffer, capacity, needed) }
}
