//! Checks a step, sends it and launches the kernel.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::Arc;

use super::arrays::{DeviceBitmask, DeviceLogits, Dtype};
use super::driver::{Context, DeviceMemory, Module, Stream};
use super::error::Error;
use super::pool::Pool;
use super::staging::{Buffer, Staging};
use super::step::{Step, address_of_word};
use crate::plan::check_sorted_rows;
use crate::{BatchPlan, Bitmask, LayeredMask};

const PTX: &CStr =
    match CStr::from_bytes_with_nul(concat!(include_str!("mask.ptx"), "\0").as_bytes()) {
        Ok(ptx) => ptx,
        Err(_) => panic!("mask.ptx has a zero byte"),
    };
/// The logits that one block masks, as in `mask.cu`.
const CHUNK_TOKENS: usize = 256 * 32;
const THREADS_PER_BLOCK: u32 = 256;

/// Masks logits on one GPU. Keep it from step to step.
///
/// A call checks its arguments, copies what it needs of them, queues the work on the caller's
/// stream and returns. It waits for the device only when the steps in flight fill 64 MiB of
/// buffers, which is 256 ordinary steps. Steps run in the order of the calls, even on different
/// streams, so give streams that must not wait for each other a masker each.
///
/// Dropping it waits for its steps, and frees all that it has allocated.
pub struct Masker {
    /// First, since dropping it waits for the steps that use the other fields.
    staging: Staging,
    module: Module<2>,
    pool: Pool,
    /// Allocated when first needed: plain bitmasks have no use for it.
    pool_memory: Option<DeviceMemory>,
    context: Arc<Context>,
    bytes_sent: u64,
}

impl Masker {
    /// 32 MiB, which is 2,000 layers of 128,000 tokens.
    pub const DEFAULT_POOL_BYTES: usize = 32 << 20;

    /// A masker for the GPU with this number, in its primary context, which torch and candle use.
    ///
    /// # Errors
    /// [`Error::NoDriver`] on a machine without NVIDIA's driver, and when the driver has no such
    /// device or cannot load the kernel.
    pub fn new(device: usize) -> Result<Self, Error> {
        Self::with_pool_bytes(device, Self::DEFAULT_POOL_BYTES)
    }

    /// With another limit on the device memory that keeps layers and lists. Any limit works: what
    /// does not fit is sent with each step that needs it.
    ///
    /// # Errors
    /// As [`Masker::new`].
    pub fn with_pool_bytes(device: usize, bytes: usize) -> Result<Self, Error> {
        let context = Context::retain(device)?;
        let module = {
            let _entered = context.enter()?;
            Module::load(&context, PTX, [c"mask16", c"mask32"])?
        };
        let (staging, pool) = (Staging::default(), Pool::new(bytes / size_of::<u32>()));
        Ok(Self { staging, module, pool, pool_memory: None, context, bytes_sent: 0 })
    }

    /// How many bytes it has copied to the device.
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent
    }

    /// Masks each of these rows of logits with its mask. Other rows keep their bits. Tokens past the
    /// last logit are ignored, and logits past the end of the layers are disallowed unless listed.
    ///
    /// # Errors
    /// When a row does not exist or comes twice, the stream is being captured, or the driver fails.
    ///
    /// # Safety
    /// The stream and the logits are on this masker's device. The stream is alive. The logits stay
    /// allocated, and other streams leave them alone, until the stream has run this step.
    pub unsafe fn apply_layered<'a>(
        &mut self,
        masks: impl IntoIterator<Item = (usize, LayeredMask<'a>)>,
        logits: DeviceLogits,
        stream: Stream,
    ) -> Result<(), Error> {
        let mut masks: Vec<_> = masks.into_iter().collect();
        masks.sort_unstable_by_key(|(row, _)| *row);
        check_sorted_rows(masks.iter().map(|(row, _)| *row), logits.shape.rows)?;
        let step = Step::of_layered(&masks, &mut self.pool);
        // SAFETY: the rows have been checked, and the caller vouches for the rest.
        unsafe { self.queue(&step, logits, stream) }.inspect_err(|_| self.pool.clear())
    }

    /// Does what [`BatchPlan::apply`] does. The bitmask may be written again as soon as this returns.
    ///
    /// # Errors
    /// When the shapes disagree, the stream is being captured, or the driver fails.
    ///
    /// # Safety
    /// As [`Masker::apply_layered`].
    pub unsafe fn apply_bitmask(
        &mut self,
        plan: &BatchPlan,
        bitmask: Bitmask<'_>,
        logits: DeviceLogits,
        stream: Stream,
    ) -> Result<(), Error> {
        plan.check(bitmask.shape, logits.shape.rows, logits.shape.width)?;
        // SAFETY: as above.
        unsafe { self.queue(&Step::of_bitmask(plan, bitmask), logits, stream) }
    }

    /// The same, with a bitmask that is on the device already.
    ///
    /// # Errors
    /// As [`Masker::apply_bitmask`].
    ///
    /// # Safety
    /// As [`Masker::apply_layered`], for the bitmask as for the logits.
    pub unsafe fn apply_device_bitmask(
        &mut self,
        plan: &BatchPlan,
        bitmask: DeviceBitmask,
        logits: DeviceLogits,
        stream: Stream,
    ) -> Result<(), Error> {
        plan.check(bitmask.shape, logits.shape.rows, logits.shape.width)?;
        // SAFETY: as above.
        unsafe { self.queue(&Step::of_device_bitmask(plan, bitmask), logits, stream) }
    }

    /// # Safety
    /// As [`Masker::apply_layered`], and the step's rows are distinct rows of the logits.
    unsafe fn queue(
        &mut self,
        step: &Step<'_>,
        logits: DeviceLogits,
        stream: Stream,
    ) -> Result<(), Error> {
        if step.rows() == 0 {
            return Ok(());
        }
        let _entered = self.context.enter()?;
        // SAFETY: the caller vouches for the stream.
        if unsafe { stream.is_capturing() }? {
            return Err(Error::Capturing);
        }
        if self.pool_memory.is_none() && self.pool.used() > 0 {
            self.pool_memory = Some(DeviceMemory::new(&self.context, self.pool.capacity)?);
        }
        let pool = self.pool_memory.as_ref().map_or(0, |memory| memory.address);
        let send = |Buffer { host, device, .. }: &mut Buffer| {
            let (own, for_pool) = step.write(host.as_mut_slice(), device.address, pool);
            // SAFETY: the buffer holds the whole step, and the pool has reserved its part. `Staging`
            // keeps the buffer as it is, and the masker alive, until the step has run.
            unsafe {
                if !for_pool.is_empty() {
                    stream.copy(for_pool, address_of_word(pool, step.pool_offset))?;
                }
                stream.copy(own, device.address)?;
                launch(&self.module, device.address, step.rows(), logits, stream)
            }
        };
        // SAFETY: the caller vouches for the stream.
        unsafe { self.staging.with_buffer(&self.context, step.words(), stream, send) }?;
        self.bytes_sent += (step.words() * size_of::<u32>()) as u64;
        Ok(())
    }
}

/// # Safety
/// As [`Masker::queue`], and by the time the kernel runs there are `row_count` rows at `rows`.
unsafe fn launch(
    module: &Module<2>,
    rows: u64,
    row_count: usize,
    DeviceLogits { address, dtype, shape }: DeviceLogits,
    stream: Stream,
) -> Result<(), Error> {
    fn argument<T>(value: &T) -> *mut c_void {
        std::ptr::from_ref(value).cast_mut().cast()
    }
    // `DeviceLogits` limits the rows and the width, so these casts lose nothing.
    let (stride, width, banned) =
        (shape.stride as u64, shape.width as u32, dtype.negative_infinity());
    let grid = (row_count as u32, shape.width.div_ceil(CHUNK_TOKENS) as u32);
    let mut arguments = [
        argument(&address),
        argument(&stride),
        argument(&width),
        argument(&rows),
        argument(&banned),
    ];
    let kernel = usize::from(dtype == Dtype::F32);
    // SAFETY: these are the parameters of both kernels of `mask.cu`, in order.
    unsafe { module.launch(kernel, grid, THREADS_PER_BLOCK, stream, &mut arguments) }
}

impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masker").field("bytes_sent", &self.bytes_sent).finish_non_exhaustive()
    }
}
