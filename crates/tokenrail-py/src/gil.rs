//! Working without the GIL, in a process that may fork.
//!
//! The libraries take locks. A child that is forked while another thread holds one would wait for
//! it for ever, since that thread does not exist in the child. So a fork waits until no thread is
//! inside the libraries, and none enters until the fork is over.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyDict;

// Counters and not a lock, because the child has to be able to reset them.
static THREADS_INSIDE: AtomicUsize = AtomicUsize::new(0);
static FORKS_WAITING: AtomicUsize = AtomicUsize::new(0);

/// Runs `work` with the GIL released. Whatever takes a lock without the GIL goes through here.
#[inline]
pub fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| {
        let _inside = Inside::enter();
        work()
    })
}

struct Inside;

impl Inside {
    #[inline]
    fn enter() -> Self {
        loop {
            THREADS_INSIDE.fetch_add(1, SeqCst);
            let inside = Self;
            if FORKS_WAITING.load(SeqCst) == 0 {
                return inside;
            }
            drop(inside);
            wait_for_zero(&FORKS_WAITING);
        }
    }
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        THREADS_INSIDE.fetch_sub(1, SeqCst);
    }
}

fn wait_for_zero(counter: &AtomicUsize) {
    while counter.load(SeqCst) > 0 {
        thread::sleep(Duration::from_micros(100));
    }
}

#[pyfunction]
fn before_fork(py: Python<'_>) {
    FORKS_WAITING.fetch_add(1, SeqCst);
    py.detach(|| wait_for_zero(&THREADS_INSIDE));
}

#[pyfunction]
fn after_fork_in_parent() {
    // The hooks may have been registered in the middle of this fork.
    let _ = FORKS_WAITING.fetch_update(SeqCst, SeqCst, |forks| forks.checked_sub(1));
}

#[pyfunction]
fn after_fork_in_child() {
    THREADS_INSIDE.store(0, SeqCst);
    FORKS_WAITING.store(0, SeqCst);
}

pub fn register_fork_hooks(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let Some(register) = module.py().import("os")?.getattr_opt("register_at_fork")? else {
        return Ok(());
    };
    let hooks = PyDict::new(module.py());
    hooks.set_item("before", wrap_pyfunction!(before_fork, module)?)?;
    hooks.set_item("after_in_parent", wrap_pyfunction!(after_fork_in_parent, module)?)?;
    hooks.set_item("after_in_child", wrap_pyfunction!(after_fork_in_child, module)?)?;
    register.call((), Some(&hooks)).map(drop)
}
