//! The driver's objects, each of which frees itself.
//!
//! The driver works in the thread's *current context*. Methods here expect their caller to have
//! called [`Context::enter`]. A drop enters by itself.

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use super::api::{self, Handle, Outcome};
use super::error::Error;

const EVENT_DISABLE_TIMING: c_uint = 2;

/// Calls the driver, and checks the result.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        api::$function($($argument),*).and_then(Outcome::check)
    };
}

/// A CUDA stream of the caller's. It does not own the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(usize);

impl Stream {
    /// The null stream, which torch uses unless told otherwise.
    pub const DEFAULT: Self = Self(0);

    /// From a `CUstream` or `cudaStream_t`, such as torch's `Stream.cuda_stream`.
    pub fn from_raw(handle: usize) -> Self {
        Self(handle)
    }

    fn raw(self) -> Handle {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    /// # Safety
    /// The stream is alive.
    pub(super) unsafe fn is_capturing(self) -> Result<bool, Error> {
        let mut status = 0;
        // SAFETY: the caller vouches for the stream.
        unsafe { call!(cuStreamIsCapturing(self.raw(), &raw mut status)) }?;
        Ok(status != 0)
    }

    /// Makes later work on the stream wait for the event. The host does not wait.
    ///
    /// # Safety
    /// The stream is alive.
    pub(super) unsafe fn wait_for(self, event: &Event) -> Result<(), Error> {
        // SAFETY: the event is alive, and the caller vouches for the stream.
        unsafe { call!(cuStreamWaitEvent(self.raw(), event.raw, 0)) }
    }

    /// # Safety
    /// The stream is alive.
    pub(super) unsafe fn record(self, event: &Event) -> Result<(), Error> {
        // SAFETY: as above.
        unsafe { call!(cuEventRecord(event.raw, self.raw())) }
    }

    /// # Safety
    /// The stream is alive, and `to` has room. Until the copy has run, both stay alive and `words`
    /// stays as it is.
    pub(super) unsafe fn copy(self, words: &[u32], to: u64) -> Result<(), Error> {
        let from = words.as_ptr().cast();
        // SAFETY: the caller vouches for all of it.
        unsafe { call!(cuMemcpyHtoDAsync_v2(to, from, size_of_val(words), self.raw())) }
    }
}

/// A device's primary context, which is the one that torch, candle and the CUDA runtime use.
pub(super) struct Context {
    device: c_int,
    raw: Handle,
}

// SAFETY: the driver's handles belong to no thread, and its functions are thread-safe.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn retain(ordinal: usize) -> Result<Arc<Self>, Error> {
        let (mut count, mut device, mut raw) = (0, 0, null_mut());
        // SAFETY: the pointers are to locals.
        unsafe {
            call!(cuInit(0))?;
            call!(cuDeviceGetCount(&raw mut count))?;
            if ordinal >= count as usize {
                return Err(Error::NoDevice { ordinal, count: count as usize });
            }
            call!(cuDeviceGet(&raw mut device, ordinal as i32))?;
            call!(cuDevicePrimaryCtxRetain(&raw mut raw, device))?;
        }
        Ok(Arc::new(Self { device, raw }))
    }

    /// Makes it current, until the guard gives the thread its own context back.
    pub fn enter(&self) -> Result<Entered, Error> {
        // SAFETY: `self` holds a reference to the context.
        unsafe { call!(cuCtxPushCurrent_v2(self.raw)) }.map(|()| Entered(()))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this gives back the reference that `retain` took.
        let _ = unsafe { api::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

pub(super) struct Entered(());

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: this undoes the push of `enter`.
        let _ = unsafe { api::cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

/// A loaded PTX file, with `N` of its kernels.
pub(super) struct Module<const N: usize> {
    raw: Handle,
    kernels: [Handle; N],
    context: Arc<Context>,
}

// SAFETY: as for `Context`.
unsafe impl<const N: usize> Send for Module<N> {}

impl<const N: usize> Module<N> {
    pub fn load(context: &Arc<Context>, ptx: &CStr, names: [&CStr; N]) -> Result<Self, Error> {
        let mut raw = null_mut();
        // SAFETY: the text ends in a zero.
        unsafe { call!(cuModuleLoadData(&raw mut raw, ptx.as_ptr().cast())) }?;
        let mut module = Self { raw, kernels: [null_mut(); N], context: context.clone() };
        for (kernel, name) in module.kernels.iter_mut().zip(names) {
            // SAFETY: the module is loaded, and the name ends in a zero.
            unsafe { call!(cuModuleGetFunction(kernel, raw, name.as_ptr())) }?;
        }
        Ok(module)
    }

    /// # Safety
    /// The stream is alive, `arguments` point to values of the kernel's types, and the kernel may do
    /// what it does with those. The module stays alive until it has run.
    pub unsafe fn launch(
        &self,
        kernel: usize,
        (x, y): (u32, u32),
        threads: u32,
        stream: Stream,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        let (kernel, stream, values) = (self.kernels[kernel], stream.raw(), arguments.as_mut_ptr());
        // SAFETY: the caller vouches for all of it.
        unsafe {
            call!(cuLaunchKernel(kernel, x, y, 1, threads, 1, 1, 0, stream, values, null_mut()))
        }
    }
}

impl<const N: usize> Drop for Module<N> {
    fn drop(&mut self) {
        let _entered = self.context.enter();
        // SAFETY: it is ours, and `launch` requires that its kernels have run.
        let _ = unsafe { api::cuModuleUnload(self.raw) };
    }
}

/// Memory on the device.
pub(super) struct DeviceMemory {
    pub address: u64,
    context: Arc<Context>,
}

impl DeviceMemory {
    pub fn new(context: &Arc<Context>, words: usize) -> Result<Self, Error> {
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuMemAlloc_v2(&raw mut address, words * size_of::<u32>())) }?;
        Ok(Self { address, context: context.clone() })
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        let _entered = self.context.enter();
        // SAFETY: it is ours, and whoever queued work on it has waited for that.
        let _ = unsafe { api::cuMemFree_v2(self.address) };
    }
}

/// Memory of the host that is never paged out, so that the device can read it later, on its own.
pub(super) struct PinnedMemory {
    start: *mut u32,
    pub words: usize,
    context: Arc<Context>,
}

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl Send for PinnedMemory {}

impl PinnedMemory {
    pub fn new(context: &Arc<Context>, words: usize) -> Result<Self, Error> {
        let mut start = null_mut();
        // SAFETY: the zeros go into what has just been allocated for that many words.
        unsafe {
            call!(cuMemHostAlloc(&raw mut start, words * size_of::<u32>(), 0))?;
            start.cast::<u32>().write_bytes(0, words);
        }
        Ok(Self { start: start.cast(), words, context: context.clone() })
    }

    pub fn as_mut_slice(&mut self) -> &mut [u32] {
        // SAFETY: the memory is ours, aligned and initialised, and the device only reads it.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.words) }
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        let _entered = self.context.enter();
        // SAFETY: it is ours, and whoever queued a copy from it has waited for that.
        let _ = unsafe { api::cuMemFreeHost(self.start.cast()) };
    }
}

/// A place in a stream. One that was never recorded counts as reached.
pub(super) struct Event {
    raw: Handle,
    context: Arc<Context>,
}

// SAFETY: as for `Context`.
unsafe impl Send for Event {}

impl Event {
    pub fn new(context: &Arc<Context>) -> Result<Self, Error> {
        let mut raw = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuEventCreate(&raw mut raw, EVENT_DISABLE_TIMING)) }?;
        Ok(Self { raw, context: context.clone() })
    }

    pub fn is_reached(&self) -> Result<bool, Error> {
        // SAFETY: the event is alive.
        match unsafe { api::cuEventQuery(self.raw) }? {
            outcome if outcome.is_not_ready() => Ok(false),
            outcome => outcome.check().map(|()| true),
        }
    }

    pub fn wait(&self) -> Result<(), Error> {
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(self.raw)) }
    }
}

/// It waits, so that what is dropped after it is no longer in use.
impl Drop for Event {
    fn drop(&mut self) {
        let _entered = self.context.enter();
        let _ = self.wait();
        // SAFETY: it is ours.
        let _ = unsafe { api::cuEventDestroy_v2(self.raw) };
    }
}

/// Waits for all the work of the current context.
pub(super) fn wait_for_device() -> Result<(), Error> {
    // SAFETY: it takes no arguments.
    unsafe { call!(cuCtxSynchronize()) }
}
