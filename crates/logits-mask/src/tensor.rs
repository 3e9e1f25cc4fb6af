//! The adapter for candle.

use std::cell::Cell;

use candle_core::{CpuStorage, InplaceOp1, Layout, Tensor};

use crate::{BatchPlan, Bitmask, Error, Logit, Logits};

impl BatchPlan {
    /// As [`apply`](Self::apply), on a CPU tensor of `f32`, `f16` or `bf16`: one contiguous row, or
    /// a matrix of them. Tensors that share its storage see the change.
    pub fn apply_to_tensor(&self, bitmask: Bitmask<'_>, logits: &Tensor) -> Result<(), Error> {
        let operation = Masking { plan: self, bitmask, outcome: Cell::new(Ok(())) };
        logits.inplace_op1(&operation).map_err(|error| Error::Unsupported(error.to_string()))?;
        operation.outcome.into_inner()
    }
}

struct Masking<'a> {
    plan: &'a BatchPlan,
    bitmask: Bitmask<'a>,
    outcome: Cell<Result<(), Error>>,
}

impl Masking<'_> {
    fn apply<L: Logit>(&self, storage: &mut [L], layout: &Layout) -> Result<(), Error> {
        let (rows, width, stride) = match (layout.dims(), layout.stride()) {
            (&[width], [1]) | (&[1, width], [_, 1]) => (1, width, width),
            (&[rows, width], &[stride, 1]) => (rows, width, stride),
            _ => return Err(Error::Unsupported("they are not contiguous rows".into())),
        };
        let len = rows.checked_sub(1).map_or(0, |last| last * stride + width);
        let values = &mut storage[layout.start_offset()..][..len];
        self.plan.apply(self.bitmask, Logits::strided(values, width, stride)?)
    }
}

impl InplaceOp1 for Masking<'_> {
    fn name(&self) -> &'static str {
        "logits-mask"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> candle_core::Result<()> {
        self.outcome.set(match storage {
            CpuStorage::F32(values) => self.apply(values, layout),
            CpuStorage::F16(values) => self.apply(values, layout),
            CpuStorage::BF16(values) => self.apply(values, layout),
            _ => Err(Error::Unsupported("they are not f32, f16 or bf16".into())),
        });
        Ok(())
    }
}
