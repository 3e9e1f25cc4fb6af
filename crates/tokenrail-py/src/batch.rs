//! `tokenrail.fill_batch`. Its comment is its docstring.

use grammar_match::{Batch, OnFailure, Threads};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::matcher::Matcher;
use crate::rows::Rows;
use crate::{errors, gil, token};

/// Fills a bitmask from its first row on: for each matcher in turn, one row, and one more for each
/// of its draft tokens. `drafts`, if given, has a list for each matcher.
///
/// Returns, for each matcher, how many of its drafts are valid, or else its `MatcherError`. One
/// that fails does not affect the others: its rows allow only its stop tokens, and the caller
/// should end it as an error. More `threads` pay only where most masks are new.
#[pyfunction]
#[pyo3(signature = (matchers, bitmask, drafts=None, *, threads=1))]
pub fn fill_batch<'py>(
    matchers: &Bound<'py, PyAny>,
    bitmask: &Bound<'py, PyAny>,
    drafts: Option<&Bound<'py, PyAny>>,
    threads: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let py = bitmask.py();
    let borrow = |matcher: Bound<'py, PyAny>| {
        let in_use = |_| PyValueError::new_err("a matcher is in the batch twice, or in use");
        matcher.cast::<Matcher>()?.try_borrow_mut().map_err(in_use)
    };
    let mut matchers: Vec<_> =
        matchers.try_iter()?.map(|matcher| borrow(matcher?)).collect::<PyResult<_>>()?;
    let drafts: Vec<_> = match drafts {
        Some(lists) => {
            lists.try_iter()?.map(|list| token::all_proposed(&list?)).collect::<PyResult<_>>()?
        }
        None => vec![Vec::new(); matchers.len()],
    };
    if drafts.len() != matchers.len() {
        let (lists, matchers) = (drafts.len(), matchers.len());
        let message = format!("there are {lists} lists of drafts for {matchers} matchers");
        return Err(PyValueError::new_err(message));
    }

    let mut rows = Rows::new(bitmask, "bitmask")?;
    let words = rows.rows_mut(0, drafts.iter().map(|list| list.len() + 1).sum())?;
    let requests: Vec<_> =
        matchers.iter_mut().zip(&drafts).map(|(one, list)| (&mut one.0, &list[..])).collect();
    let threads = if threads > 1 { Threads::Scoped(threads) } else { Threads::Caller };
    let batch = Batch::new().threads(threads).on_failure(OnFailure::AllowOnlyStop);
    let results = gil::released(py, || batch.fill(requests, words)).map_err(errors::of_matching)?;
    let to_python = |result: Result<usize, _>| match result {
        Ok(valid) => valid.into_bound_py_any(py),
        Err(error) => errors::of_matching(error).into_bound_py_any(py),
    };
    results.into_iter().map(to_python).collect()
}
