//! The memory of a numpy array or a CPU tensor, as rows.
//!
//! numpy's own rule holds for our callers too: threads may work on different rows of an array at
//! once, and must not resize it or use a row that another is writing. The `numpy` crate's borrow
//! checks would refuse the first, and cost more than a cached mask.

use std::slice;

use numpy::npyffi::NPY_ARRAY_WRITEABLE;
use numpy::{Element, PyArray2, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

/// A 2-D array whose rows are each contiguous and aligned.
pub struct Rows<'py, T> {
    array: Bound<'py, PyArray2<T>>,
    name: &'static str,
    count: usize,
    width: usize,
}

impl<'py, T: Element> Rows<'py, T> {
    /// `name` is what error messages call the array.
    #[inline]
    pub fn new(value: &Bound<'py, PyAny>, name: &'static str) -> PyResult<Self> {
        let array = match value.cast::<PyArray2<T>>() {
            Ok(array) => array.clone(),
            Err(_) => of_tensor(value, name)?,
        };
        let (count, width) = (array.shape()[0], array.shape()[1]);
        let is_contiguous = width <= 1 || array.strides()[1] == size_of::<T>() as isize;
        if count > 0 && !(is_contiguous && array.is_aligned()) {
            let message = format!("each row of the {name} must be contiguous and aligned");
            return Err(PyValueError::new_err(message));
        }
        Ok(Self { array, name, count, width })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn row(&self, index: isize) -> PyResult<&[T]> {
        let start = self.start(index, 1)?;
        // SAFETY: the row is in bounds, contiguous and aligned, and `self` keeps the array alive.
        Ok(unsafe { slice::from_raw_parts(start, self.width) })
    }

    /// All the rows, one after another, and their width.
    pub fn all(&self) -> PyResult<(&[T], usize)> {
        if !self.array.is_c_contiguous() {
            return Err(PyValueError::new_err(format!("the {} must be contiguous", self.name)));
        }
        let start = self.start(0, self.count)?;
        // SAFETY: the whole array is contiguous and aligned, and `self` keeps it alive.
        Ok((unsafe { slice::from_raw_parts(start, self.count * self.width) }, self.width))
    }

    /// `count` rows from `first` on, one after another.
    #[inline]
    pub fn rows_mut(&mut self, first: isize, count: usize) -> PyResult<&mut [T]> {
        // SAFETY: the pointer is to the live array object that `self` holds.
        if unsafe { (*self.array.as_array_ptr()).fields.flags } & NPY_ARRAY_WRITEABLE == 0 {
            return Err(PyValueError::new_err(format!("the {} is read-only", self.name)));
        }
        if count > 1 && self.array.strides()[0] != (self.width * size_of::<T>()) as isize {
            let message = format!("the {} must be contiguous to fill several rows", self.name);
            return Err(PyValueError::new_err(message));
        }
        let start = self.start(first, count)?;
        // SAFETY: the rows are in bounds, contiguous, aligned and writable, `self` keeps the array
        // alive, and by the rule at the top of this file nobody else is using them.
        Ok(unsafe { slice::from_raw_parts_mut(start, self.width * count) })
    }

    #[inline]
    fn start(&self, first: isize, count: usize) -> PyResult<*mut T> {
        let Self { name, count: rows, .. } = *self;
        if first < 0 || first.cast_unsigned() + count > rows {
            let row = if first < 0 { first } else { first.saturating_add_unsigned(count) - 1 };
            let message = format!("there is no row {row}: the {name} has {rows} rows");
            return Err(PyIndexError::new_err(message));
        }
        if self.width == 0 || count == 0 {
            return Ok(std::ptr::dangling_mut());
        }
        Ok(self.array.data().wrapping_byte_offset(first * self.array.strides()[0]))
    }
}

/// The array that shares a CPU tensor's memory; for anything else, what is wrong with it.
fn of_tensor<'py, T: Element>(
    value: &Bound<'py, PyAny>,
    name: &str,
) -> PyResult<Bound<'py, PyArray2<T>>> {
    let py = value.py();
    let not_an_array = || {
        let (kind, dtype) = (value.get_type(), T::get_dtype(py));
        PyTypeError::new_err(format!(
            "the {name} must be a numpy array or a CPU tensor of {dtype}, not this {kind}"
        ))
    };
    let array = if value.is_instance_of::<PyUntypedArray>() {
        value.clone()
    } else {
        // Other libraries have a `numpy` method too, which gives a copy.
        if !value.hasattr(intern!(py, "data_ptr"))? {
            return Err(not_an_array());
        }
        value.call_method0(intern!(py, "numpy")).map_err(|cause| {
            let error = not_an_array();
            error.set_cause(py, Some(cause));
            error
        })?
    };
    if let Ok(array) = array.cast::<PyArray2<T>>() {
        return Ok(array.clone());
    }
    let array = array.cast::<PyUntypedArray>().map_err(|_| not_an_array())?;
    Err(match array.ndim() {
        2 => PyTypeError::new_err(format!(
            "the {name} must be of {}, not {}",
            T::get_dtype(py),
            array.dtype()
        )),
        other => PyValueError::new_err(format!("the {name} must have 2 dimensions, not {other}")),
    })
}
