//! The stand-in for the CUDA driver, in `tests/stand_in`, as an engine would use it.

use std::ffi::{c_int, c_long, c_void};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use libloading::Library;
use logits_mask::cuda::Stream;

type Handle = *mut c_void;

/// Calls a function of the stand-in, whose parameters have the types of the arguments.
macro_rules! driver {
    (@type $argument:expr) => { _ };
    ($stand_in:expr, $name:ident $(, $argument:expr)*) => {
        $stand_in.library
            .get::<unsafe extern "C" fn($(driver!(@type $argument)),*) -> c_int>(stringify!($name))
            .unwrap()($($argument),*)
    };
}

/// Sole use of the stand-in. When dropped, it checks that there was no fault and no leak.
pub struct StandIn {
    library: &'static Library,
    device: i32,
    streams: Vec<Handle>,
    allocations: Vec<u64>,
    _turn: MutexGuard<'static, ()>,
}

impl StandIn {
    /// `None`, with the test reported as skipped, where it cannot be built.
    pub fn on_device(device: i32) -> Option<Self> {
        static TURN: Mutex<()> = Mutex::new(());
        static LIBRARY: OnceLock<std::io::Result<Library>> = OnceLock::new();
        let library = LIBRARY.get_or_init(|| {
            let path = test_oracles::cuda::build_stand_in(Path::new(env!("CARGO_TARGET_TMPDIR")))?;
            // SAFETY: it is our own library.
            Ok(unsafe { Library::new(path) }.unwrap())
        });
        let library =
            library.as_ref().map_err(|why| test_oracles::missing(&why.to_string())).ok()?;
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let stand_in = Self { library, device, streams: vec![], allocations: vec![], _turn };
        stand_in.set("limit_threads", 1024);
        stand_in.set("fail_after", -1);
        stand_in.set("fail_with", 2);
        Some(stand_in)
    }

    pub fn get(&self, name: &str) -> c_long {
        // SAFETY: that is the type of the stand-in's getters.
        unsafe { self.library.get::<extern "C" fn() -> c_long>(format!("stand_in_{name}")) }
            .unwrap()()
    }

    pub fn set(&self, name: &str, value: c_long) {
        // SAFETY: that is the type of its setters.
        unsafe { self.library.get::<extern "C" fn(c_long)>(format!("stand_in_{name}")) }.unwrap()(
            value,
        );
    }

    /// The context is current only meanwhile, so that the masker has to enter it by itself.
    fn call(&self, function: impl FnOnce() -> c_int) {
        let mut context: Handle = std::ptr::null_mut();
        // SAFETY: here and below, the stand-in checks handles and device addresses, and the other
        // pointers are to locals or to slices of the given length.
        unsafe {
            driver!(self, cuDevicePrimaryCtxRetain, &raw mut context, self.device);
            driver!(self, cuCtxPushCurrent_v2, context);
            assert_eq!(function(), 0);
            driver!(self, cuCtxPopCurrent_v2, &raw mut context);
            driver!(self, cuDevicePrimaryCtxRelease_v2, self.device);
        }
    }

    pub fn upload(&mut self, bytes: &[u8]) -> u64 {
        let mut address = 0_u64;
        // SAFETY: see `call`.
        self.call(|| unsafe {
            driver!(self, cuMemAlloc_v2, &raw mut address, bytes.len());
            driver!(self, cuMemcpyHtoD_v2, address, bytes.as_ptr(), bytes.len())
        });
        self.allocations.push(address);
        address
    }

    /// What is there now. It waits for nothing.
    pub fn download(&self, address: u64, len: usize) -> Vec<u8> {
        let mut bytes = vec![0_u8; len];
        // SAFETY: see `call`.
        self.call(|| unsafe { driver!(self, cuMemcpyDtoH_v2, bytes.as_mut_ptr(), address, len) });
        bytes
    }

    /// The default stream, and two new ones.
    pub fn streams(&mut self) -> [Stream; 3] {
        [Stream::DEFAULT, self.new_stream(), self.new_stream()]
    }

    fn new_stream(&mut self) -> Stream {
        let mut stream: Handle = std::ptr::null_mut();
        // SAFETY: see `call`.
        self.call(|| unsafe { driver!(self, cuStreamCreate, &raw mut stream, 0) });
        self.streams.push(stream);
        Stream::from_raw(stream.addr())
    }

    fn raw(&self, stream: Stream) -> Handle {
        let found = self.streams.iter().find(|raw| Stream::from_raw(raw.addr()) == stream);
        found.copied().unwrap_or_default()
    }

    /// Runs this stream's work, and only as much of the others' as that waits for.
    pub fn wait(&self, stream: Stream) {
        // SAFETY: see `call`.
        self.call(|| unsafe { driver!(self, cuStreamSynchronize, self.raw(stream)) });
    }

    pub fn begin_capture(&self, stream: Stream) {
        // SAFETY: see `call`.
        self.call(|| unsafe { driver!(self, cuStreamBeginCapture_v2, self.raw(stream), 0) });
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // SAFETY: see `call`.
        unsafe {
            self.call(|| driver!(self, cuCtxSynchronize));
            self.streams
                .iter()
                .for_each(|&stream| self.call(|| driver!(self, cuStreamDestroy_v2, stream)));
            self.allocations
                .iter()
                .for_each(|&address| self.call(|| driver!(self, cuMemFree_v2, address)));
        }
        let found = (self.get("take_faults"), self.get("live_objects"));
        assert!(std::thread::panicking() || found == (0, 0), "faults and leaks: {found:?}");
    }
}
