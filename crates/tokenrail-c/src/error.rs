//! Statuses and errors, and the guard that every call runs in.

use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use grammar_convert::ErrorKind;

use self::tokenrail_status::*;

/// How a call ended. Later versions may add statuses: take any but `TOKENRAIL_OK` as a failure.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum tokenrail_status {
    /// It succeeded.
    TOKENRAIL_OK = 0,
    /// A pointer is NULL that may not be.
    TOKENRAIL_ERROR_NULL_POINTER = 1,
    /// A buffer is too short, or does not have the shape of what is to go in it.
    TOKENRAIL_ERROR_BUFFER_TOO_SMALL = 2,
    /// A string is not UTF-8.
    TOKENRAIL_ERROR_INVALID_UTF8 = 3,
    /// An argument is wrong in another way, such as an unknown option or too small a budget.
    TOKENRAIL_ERROR_INVALID_ARGUMENT = 4,
    /// A file could not be read.
    TOKENRAIL_ERROR_IO = 5,
    /// The tokenizer or the tokens do not make a vocabulary.
    TOKENRAIL_ERROR_VOCABULARY = 6,
    /// The grammar is not valid, has no sentence or names an unknown token.
    TOKENRAIL_ERROR_GRAMMAR = 7,
    /// The grammar uses what cannot be enforced, or no token spells what must come next.
    TOKENRAIL_ERROR_UNSUPPORTED = 8,
    /// A limit of size, work or memory was passed. If a matcher says so, end its request.
    TOKENRAIL_ERROR_LIMIT = 9,
    /// The grammar does not allow that token or text.
    TOKENRAIL_ERROR_REFUSED = 10,
    /// A bug in tokenrail. Free the handle that the call was changing, if any; others still work.
    TOKENRAIL_ERROR_INTERNAL = 11,
}

/// Why a call failed.
#[derive(Default)]
pub struct tokenrail_error {
    message: CString,
    line: usize,
    column: usize,
    pointer: Option<CString>,
}

/// A failure on its way to C.
pub(crate) struct Failure {
    status: tokenrail_status,
    error: Box<tokenrail_error>,
}

impl Failure {
    pub fn new(status: tokenrail_status, message: impl Display) -> Self {
        let message = c_string(&message.to_string());
        Self { status, error: Box::new(tokenrail_error { message, ..Default::default() }) }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(TOKENRAIL_ERROR_INVALID_ARGUMENT, message)
    }
}

/// A message may quote a zero byte of a grammar.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

impl From<grammar_convert::Error> for Failure {
    fn from(error: grammar_convert::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Unsupported => TOKENRAIL_ERROR_UNSUPPORTED,
            ErrorKind::Limit => TOKENRAIL_ERROR_LIMIT,
            _ => TOKENRAIL_ERROR_GRAMMAR,
        };
        let mut failure = Self::new(status, &error);
        failure.error.line = error.line().unwrap_or(0);
        failure.error.column = error.column().unwrap_or(0);
        failure.error.pointer = error.pointer().map(c_string);
        failure
    }
}

impl From<grammar_match::Error> for Failure {
    fn from(error: grammar_match::Error) -> Self {
        use grammar_match::Error as E;
        let status = match error {
            E::Grammar(error) => return error.into(),
            E::NoSentence | E::UnknownToken(_) | E::Tools(_) => TOKENRAIL_ERROR_GRAMMAR,
            E::Unsupported(_) | E::Unspellable => TOKENRAIL_ERROR_UNSUPPORTED,
            E::TokenRefused(_) | E::Mismatch(_) => TOKENRAIL_ERROR_REFUSED,
            E::BufferShape { .. } => TOKENRAIL_ERROR_BUFFER_TOO_SMALL,
            E::BudgetTooSmall { .. } | E::RollbackTooFar { .. } | E::UnknownStopToken(_) => {
                TOKENRAIL_ERROR_INVALID_ARGUMENT
            }
            _ => TOKENRAIL_ERROR_LIMIT,
        };
        Self::new(status, error)
    }
}

impl From<outlines_vocab::Error> for Failure {
    fn from(error: outlines_vocab::Error) -> Self {
        match error {
            outlines_vocab::Error::Io { .. } => Self::new(TOKENRAIL_ERROR_IO, error),
            outlines_vocab::Error::MissingEos => Self::new(
                TOKENRAIL_ERROR_VOCABULARY,
                "no end-of-sequence token is known: give its id in `eos`",
            ),
            _ => Self::new(TOKENRAIL_ERROR_VOCABULARY, error),
        }
    }
}

/// Runs the body of a C function, and turns its failure or panic into a status and an error.
#[inline]
pub(crate) fn guard(
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
    body: impl FnOnce() -> Result<(), Failure>,
) -> tokenrail_status {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Failure::new(TOKENRAIL_ERROR_INTERNAL, format!("a bug in tokenrail: {cause}")))
    });
    let status = result.as_ref().map_or_else(|failure| failure.status, |()| TOKENRAIL_OK);
    if let Some(error) = error {
        error.write(result.err().map_or(ptr::null_mut(), |failure| Box::into_raw(failure.error)));
    }
    status
}

/// Frees a handle. A panic would have nowhere to be reported.
pub(crate) fn discard<T>(handle: Option<Box<T>>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
}

/// What went wrong and where, for a person to read. For NULL it is empty.
///
/// Ownership: the text is the error's, and is freed with it. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_error_message(error: Option<&tokenrail_error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// The line of the grammar that the error is about, counted from 1, or 0 if there is none.
///
/// Ownership: borrows `error`, which may be NULL. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_error_line(error: Option<&tokenrail_error>) -> usize {
    error.map_or(0, |error| error.line)
}

/// The column in that line, counted from 1, or 0 if there is none.
///
/// Ownership: borrows `error`, which may be NULL. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_error_column(error: Option<&tokenrail_error>) -> usize {
    error.map_or(0, |error| error.column)
}

/// The JSON pointer of the schema's keyword that the error is about, or NULL if there is none.
///
/// Ownership: the text is the error's, and is freed with it. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_error_pointer(error: Option<&tokenrail_error>) -> *const c_char {
    error.and_then(|error| error.pointer.as_deref()).map_or(ptr::null(), CStr::as_ptr)
}

/// Makes an error, for an adapter that reports its own failures as this library does.
///
/// Ownership: copies `message`, which may be NULL. The caller frees the result. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_error_new(message: *const c_char) -> Box<tokenrail_error> {
    // SAFETY: by the contract.
    let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
    Box::new(tokenrail_error { message: message.into(), ..Default::default() })
}

/// Frees an error.
///
/// Ownership: takes `error`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_error_free(error: Option<Box<tokenrail_error>>) {
    discard(error);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let mut slot = MaybeUninit::uninit();
        let status = guard(Some(&mut slot), || panic!("row 7\0"));
        // SAFETY: a failed call has written an error, which is ours.
        let error = unsafe { Box::from_raw(slot.assume_init()) };
        assert_eq!(status, TOKENRAIL_ERROR_INTERNAL);
        assert_eq!(&*error.message, c"a bug in tokenrail: row 7\\0");
    }
}
