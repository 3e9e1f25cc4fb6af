//! Token ids as Python gives them.

use outlines_vocab::TokenId;
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;

/// No vocabulary is this large, so no mask allows it.
const NO_TOKEN: u32 = u32::MAX;

/// A token that a model proposes. An integer that is no id, such as the -1 that pads a window of
/// drafts, is a token that is never allowed.
#[inline]
pub fn proposed(token: &Bound<'_, PyAny>) -> PyResult<TokenId> {
    match token.extract::<i64>() {
        Ok(id) => Ok(u32::try_from(id).unwrap_or(NO_TOKEN).into()),
        Err(error) if error.is_instance_of::<PyOverflowError>(token.py()) => Ok(NO_TOKEN.into()),
        Err(error) => Err(error),
    }
}

pub fn all_proposed(tokens: &Bound<'_, PyAny>) -> PyResult<Vec<TokenId>> {
    tokens.try_iter()?.map(|token| proposed(&token?)).collect()
}

/// Tokens that the caller sets, where an integer that is no id is a mistake.
pub fn ids(tokens: &Bound<'_, PyAny>) -> PyResult<Vec<TokenId>> {
    let id = |token: Bound<'_, PyAny>| match proposed(&token)? {
        id if id.get() == NO_TOKEN => Err(PyValueError::new_err(format!("{token} is no token id"))),
        id => Ok(id),
    };
    tokens.try_iter()?.map(|token| id(token?)).collect()
}

pub fn numbers(tokens: &[TokenId]) -> Vec<u32> {
    tokens.iter().map(|token| token.get()).collect()
}
