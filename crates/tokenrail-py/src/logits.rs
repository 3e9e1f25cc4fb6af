//! The CPU kernels, for `apply_bitmask`.

use half::slice::HalfBitsSliceExt;
use half::{bf16, f16};
use logits_mask::{Kernel, Logit};
use numpy::Element;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::rows::Rows;

/// Masks these rows of the logits with the same rows of the bitmask. The 16-bit types come as
/// `uint16`, since numpy has no `bfloat16`.
#[pyfunction]
pub fn mask_logits(
    logits: &Bound<'_, PyAny>,
    dtype: &str,
    bitmask: &Bound<'_, PyAny>,
    rows: Vec<isize>,
) -> PyResult<()> {
    match dtype {
        "float32" => mask::<f32, f32>(logits, bitmask, &rows, |row| row),
        "float16" => mask::<u16, f16>(logits, bitmask, &rows, <[u16]>::reinterpret_cast_mut),
        "bfloat16" => mask::<u16, bf16>(logits, bitmask, &rows, <[u16]>::reinterpret_cast_mut),
        _ => Err(PyValueError::new_err(format!("there is no kernel for {dtype}"))),
    }
}

fn mask<Stored: Element, L: Logit>(
    logits: &Bound<'_, PyAny>,
    bitmask: &Bound<'_, PyAny>,
    rows: &[isize],
    as_logits: fn(&mut [Stored]) -> &mut [L],
) -> PyResult<()> {
    let py = logits.py();
    let mut logits = Rows::<Stored>::new(logits, "array of logits")?;
    let bitmask = Rows::<i32>::new(bitmask, "bitmask")?;
    for &row in rows {
        let (words, values) = (bitmask.row(row)?, as_logits(logits.rows_mut(row, 1)?));
        let (read, written) = (words.as_ptr_range(), values.as_ptr_range());
        if read.start.addr() < written.end.addr() && written.start.addr() < read.end.addr() {
            return Err(PyValueError::new_err("the bitmask and the logits share memory"));
        }
        py.detach(|| Kernel::best().apply(words, values));
    }
    Ok(())
}
