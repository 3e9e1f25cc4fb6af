//! The warnings of a grammar, before and after it is compiled.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use grammar_convert::Warning;

use crate::arguments::{copy_out, put, required};
use crate::compiler::tokenrail_compiled;
use crate::error::{Failure, guard, tokenrail_error, tokenrail_status};
use crate::grammar::tokenrail_grammar;

/// A warning's text, with a zero after it.
fn describe(
    warnings: &[Warning],
    index: usize,
    narrows: Option<&mut MaybeUninit<bool>>,
) -> Result<String, Failure> {
    let Some(warning) = warnings.get(index) else {
        let count = warnings.len();
        return Err(Failure::invalid(format!("there is no warning {index}: there are {count}")));
    };
    if let Some(narrows) = narrows {
        narrows.write(warning.narrows());
    }
    Ok(format!("{warning}\0"))
}

/// Gives the number of warnings: parts of a schema that were read as annotations, or narrowed.
///
/// Ownership: borrows `grammar`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_grammar_warning_count(
    grammar: Option<&tokenrail_grammar>,
    count: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || put(count, "count", required(grammar, "grammar")?.0.warnings().len()))
}

/// Gives a warning's message, with its JSON pointer. The text ends in a zero, which `*needed`
/// counts. `narrows` may be NULL; it gets whether some valid documents do not match because of it.
///
/// Ownership: borrows `grammar`; `buffer` is the caller's. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_grammar_warning(
    grammar: Option<&tokenrail_grammar>,
    index: usize,
    narrows: Option<&mut MaybeUninit<bool>>,
    buffer: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        let text = describe(required(grammar, "grammar")?.0.warnings(), index, narrows)?;
        // SAFETY: by the contract.
        unsafe { copy_out(text.as_bytes(), buffer.cast(), capacity, needed) }
    })
}

/// Gives the number of warnings of the grammar that it was compiled from.
///
/// Ownership: borrows `compiled`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compiled_warning_count(
    compiled: Option<&tokenrail_compiled>,
    count: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || put(count, "count", required(compiled, "compiled")?.0.warnings().len()))
}

/// Gives one of them, as `tokenrail_grammar_warning` does.
///
/// Ownership: borrows `compiled`; `buffer` is the caller's. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_compiled_warning(
    compiled: Option<&tokenrail_compiled>,
    index: usize,
    narrows: Option<&mut MaybeUninit<bool>>,
    buffer: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        let text = describe(required(compiled, "compiled")?.0.warnings(), index, narrows)?;
        // SAFETY: by the contract.
        unsafe { copy_out(text.as_bytes(), buffer.cast(), capacity, needed) }
    })
}
