//! The CUDA kernel, for `tokenrail._cuda`.
//!
//! That module is the only caller. It takes the addresses from live tensors on the masker's device,
//! and the stream is torch's current one there. torch reuses a tensor's memory only in that
//! stream's order, so the memory outlasts the step. That is the safety argument of each call here.

use std::sync::{Mutex, PoisonError};

use logits_mask::cuda::{DeviceBitmask, DeviceLogits, Dtype, Error, Masker, Stream};
use logits_mask::{BatchPlan, Bitmask, RowPair};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::batch::BatchMasks;
use crate::rows::Rows;
use crate::{errors, gil};

/// An address, rows, width and stride.
type DeviceArray = (u64, usize, usize, usize);

/// The logits, and the stream to mask them on.
struct Target {
    logits: DeviceLogits,
    rows: usize,
    stream: Stream,
}

impl Target {
    /// From the array, its dtype and the stream's handle.
    fn new(parts: &Bound<'_, PyAny>) -> PyResult<Self> {
        let ((address, rows, width, stride), dtype, stream): (DeviceArray, String, usize) =
            parts.extract()?;
        let dtype = match dtype.as_str() {
            "float32" => Dtype::F32,
            "float16" => Dtype::F16,
            "bfloat16" => Dtype::Bf16,
            _ => return Err(PyValueError::new_err(format!("there is no kernel for {dtype}"))),
        };
        let logits =
            DeviceLogits::strided(address, dtype, rows, width, stride).map_err(errors::of_cuda)?;
        Ok(Self { logits, rows, stream: Stream::from_raw(stream) })
    }

    /// Masks each of these rows with the same row of a bitmask.
    fn plan(&self, rows: Vec<usize>, mask_rows: usize) -> PyResult<BatchPlan> {
        let pairs = rows.into_iter().map(|row| RowPair { mask: row, logits: row });
        BatchPlan::from_pairs(pairs, mask_rows, self.rows).map_err(errors::of_cuda)
    }
}

#[pyclass(frozen, module = "tokenrail._native")]
pub struct CudaMasker(Mutex<Masker>);

impl CudaMasker {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Masker) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        gil::released(py, || work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
            .map_err(errors::of_cuda)
    }
}

#[pymethods]
impl CudaMasker {
    #[new]
    fn new(py: Python<'_>, device: usize, pool_bytes: Option<usize>) -> PyResult<Self> {
        let bytes = pool_bytes.unwrap_or(Masker::DEFAULT_POOL_BYTES);
        let masker = gil::released(py, || Masker::with_pool_bytes(device, bytes));
        Ok(Self(Mutex::new(masker.map_err(errors::of_cuda)?)))
    }

    fn bytes_sent(&self, py: Python<'_>) -> PyResult<u64> {
        self.run(py, |masker| Ok(masker.bytes_sent()))
    }

    fn apply_masks(&self, target: &Bound<'_, PyAny>, masks: &BatchMasks) -> PyResult<()> {
        let Target { logits, stream, .. } = Target::new(target)?;
        // SAFETY: see the top of this file.
        self.run(target.py(), |masker| unsafe {
            masker.apply_layered(masks.masks.rows(), logits, stream)
        })
    }

    fn apply_bitmask(
        &self,
        target: &Bound<'_, PyAny>,
        bitmask: &Bound<'_, PyAny>,
        rows: Vec<usize>,
    ) -> PyResult<()> {
        let (py, target) = (target.py(), Target::new(target)?);
        let bitmask = Rows::new(bitmask, "bitmask")?;
        let (words, width) = bitmask.all()?;
        let bitmask = Bitmask::new(words, width).map_err(errors::of_cuda)?;
        let plan = target.plan(rows, words.len() / width)?;
        // SAFETY: see the top of this file.
        self.run(py, |masker| unsafe {
            masker.apply_bitmask(&plan, bitmask, target.logits, target.stream)
        })
    }

    fn apply_device_bitmask(
        &self,
        target: &Bound<'_, PyAny>,
        bitmask: DeviceArray,
        rows: Vec<usize>,
    ) -> PyResult<()> {
        let (py, target) = (target.py(), Target::new(target)?);
        let (address, count, width, stride) = bitmask;
        let bitmask =
            DeviceBitmask::strided(address, count, width, stride).map_err(errors::of_cuda)?;
        let plan = target.plan(rows, count)?;
        // SAFETY: see the top of this file.
        self.run(py, |masker| unsafe {
            masker.apply_device_bitmask(&plan, bitmask, target.logits, target.stream)
        })
    }
}
