//! What a line says about this process, and whether lines are wanted at all.

use std::cell::Cell;
use std::env;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

pub(crate) const UNKNOWN: i32 = -1;

type Callback = Arc<dyn Fn() -> Option<i32> + Send + Sync>;

struct Setting(RwLock<Option<Callback>>);

static DEVICE: Setting = Setting(RwLock::new(None));
static RANK: Setting = Setting(RwLock::new(None));
static IS_INTERACTIVE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// A callback that fails may well make an error line itself.
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

impl Setting {
    fn set(&self, callback: Callback) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(callback);
    }

    fn get(&self) -> Option<i32> {
        let callback = self.0.read().unwrap_or_else(PoisonError::into_inner).clone()?;
        if IS_IN_CALLBACK.replace(true) {
            return None;
        }
        let value = panic::catch_unwind(AssertUnwindSafe(|| callback()));
        IS_IN_CALLBACK.set(false);
        value.ok().flatten().filter(|&value| value >= 0)
    }
}

/// Sets the device that this process's lines name. -1 is unknown, as it is at the start.
pub fn set_device(device: i32) {
    set_device_with(move || Some(device));
}

/// Asks `callback` for the device, on the thread that makes a line. `None` or a panic is unknown.
pub fn set_device_with(callback: impl Fn() -> Option<i32> + Send + Sync + 'static) {
    DEVICE.set(Arc::new(callback));
}

/// Sets the rank that this process's lines name. -1 falls back to the `RANK` variable, as at the
/// start.
pub fn set_rank(rank: i32) {
    set_rank_with(move || Some(rank));
}

/// Asks `callback` for the rank whenever a line is made. `None` or a panic falls back to `RANK`.
pub fn set_rank_with(callback: impl Fn() -> Option<i32> + Send + Sync + 'static) {
    RANK.set(Arc::new(callback));
}

/// Declares the program interactive, which leaves the lines out of its errors.
pub fn set_interactive(is_interactive: bool) {
    IS_INTERACTIVE.store(is_interactive, Ordering::Relaxed);
}

pub(crate) fn device() -> i32 {
    DEVICE.get().unwrap_or(UNKNOWN)
}

pub(crate) fn rank() -> i32 {
    RANK.get().or_else(|| variable("RANK").filter(|&rank| rank >= 0)).unwrap_or(UNKNOWN)
}

pub(crate) fn is_compact() -> bool {
    variable("TORCH_NPU_COMPACT_ERROR_OUTPUT")
        .is_some_and(|value: f64| value.is_finite() && value != 0.0)
}

pub(crate) fn wants_lines() -> bool {
    !IS_INTERACTIVE.load(Ordering::Relaxed) && !is_compact()
}

fn variable<T: std::str::FromStr>(name: &str) -> Option<T> {
    env::var(name).ok()?.trim().parse().ok()
}
