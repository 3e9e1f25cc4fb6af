//! The functions of the CUDA driver, found in its library at run time.
//!
//! A result is an integer and no enum, since each release of the driver adds codes.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use libloading::Library;

use super::error::Error;

/// A context, module, function, stream or event.
pub(super) type Handle = *mut c_void;

/// The driver's own name comes first. A toolkit has a stub under the other, for linking only.
const NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

static DRIVER: OnceLock<Driver> = OnceLock::new();

/// Declares the driver's functions, each as a function here that gives its result or an error.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        struct Driver {
            $($name: Option<unsafe extern "system" fn($($type),*) -> c_int>,)*
            _library: Library,
        }

        impl Driver {
            fn of(library: Library) -> Self {
                Self {
                    // SAFETY: these are the types in `cuda.h`, and the library stays loaded.
                    $($name: unsafe { library.get(stringify!($name)) }.ok().map(|found| *found),)*
                    _library: library,
                }
            }
        }

        $(
            /// # Safety
            /// As `cuda.h` requires.
            #[allow(non_snake_case, clippy::too_many_arguments)]
            pub(super) unsafe fn $name($($argument: $type),*) -> Result<Outcome, Error> {
                let call = stringify!($name);
                let missing = || Error::Driver { call, name: "no such function".to_owned() };
                let function = driver()?.$name.ok_or_else(missing)?;
                // SAFETY: the caller vouches for the arguments.
                Ok(Outcome { call, code: unsafe { function($($argument),*) } })
            }
        )*
    };
}

functions! {
    cuInit(flags: c_uint);
    cuGetErrorName(code: c_int, name: *mut *const c_char);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, ordinal: c_int);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuCtxPushCurrent_v2(context: Handle);
    cuCtxPopCurrent_v2(context: *mut Handle);
    cuCtxSynchronize();
    cuModuleLoadData(module: *mut Handle, image: *const c_void);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuModuleUnload(module: Handle);
    cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: Handle,
        arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemFreeHost(start: *mut c_void);
    cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Handle);
    cuStreamIsCapturing(stream: Handle, status: *mut c_int);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint);
    cuEventCreate(event: *mut Handle, flags: c_uint);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventSynchronize(event: Handle);
    cuEventDestroy_v2(event: Handle);
}

fn driver() -> Result<&'static Driver, Error> {
    if let Some(driver) = DRIVER.get() {
        return Ok(driver);
    }
    // SAFETY: loading runs the driver's initialisers, which any CUDA program does.
    let found = NAMES.iter().find_map(|&name| unsafe { Library::new(name) }.ok());
    let library = found.ok_or(Error::NoDriver(NAMES[0]))?;
    Ok(DRIVER.get_or_init(|| Driver::of(library)))
}

/// What a function of the driver has returned.
#[must_use]
pub(super) struct Outcome {
    call: &'static str,
    code: c_int,
}

impl Outcome {
    pub fn is_not_ready(&self) -> bool {
        self.code == 600
    }

    pub fn check(self) -> Result<(), Error> {
        let Self { call, code } = self;
        if code == 0 {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: the pointer is to a local, and the driver's names are static texts that end in a zero.
        let name = unsafe {
            let is_known = cuGetErrorName(code, &raw mut name).is_ok_and(|asked| asked.code == 0);
            (is_known && !name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy())
        };
        Err(Error::Driver { call, name: name.map_or_else(|| format!("error {code}"), Into::into) })
    }
}
