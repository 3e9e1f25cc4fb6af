//! What a process says and does when it fails.

use std::any::Any;
use std::error::Error as StdError;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::with_causes;
use crate::{ErrorKind, Submodule, find_lines, line, process, pta_error};

/// How the CANN runtime says that a task timed out.
pub(crate) const DEVICE_TIMEOUT: &str = "error code is 107020";

static FORCE_STOP: AtomicBool = AtomicBool::new(false);
static LAST_FAILURE: Mutex<Option<String>> = Mutex::new(None);
/// The last panic, on any thread, that was not just passing on another.
static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

fn lock(slot: &Mutex<Option<String>>) -> MutexGuard<'_, Option<String>> {
    slot.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this is set, a failure is reported as `FORCE STOP.` and the `PTA` line for code 100.
///
/// That replaces the message of an error from `main`. A panic's own message has already gone to
/// the earlier hook.
pub fn set_force_stop(is_set: bool) {
    FORCE_STOP.store(is_set, Ordering::Relaxed);
}

/// The message of the last failure that ended a [`Handler::run`].
pub fn last_failure() -> Option<String> {
    lock(&LAST_FAILURE).clone()
}

/// Ends a failing process the way torch_npu does.
///
/// | The failure's message | At exit |
/// |---|---|
/// | has no error line | the `ERR99999 UNKNOWN` line goes to stdout, unless lines are turned off |
/// | has one, and says `error code is 107020` or compact output is on | a wait, so that other ranks can exit before the launcher kills them |
/// | has one otherwise | nothing more |
///
/// Success, a panic that was caught and `std::process::exit` print and wait for nothing.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Handler {
    exit_delay: Duration,
}

impl Default for Handler {
    fn default() -> Self {
        Self { exit_delay: Duration::from_secs(3) }
    }
}

impl Handler {
    /// A handler that waits 3 seconds when it waits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Changes the wait.
    pub fn exit_delay(self, exit_delay: Duration) -> Self {
        Self { exit_delay }
    }

    /// Runs the body of `main`, and gives the code for `main` to return: 0, 1 for an error, which
    /// is printed with its causes, or 101 for a panic.
    ///
    /// It installs a panic hook, which first calls the one that was there. With `panic = "abort"`
    /// every panic is fatal, and the hook does the handler's work.
    #[must_use]
    pub fn run<E: Into<Box<dyn StdError>>>(self, main: impl FnOnce() -> Result<(), E>) -> ExitCode {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            earlier(info);
            let message = panic_message(info.payload());
            if cfg!(panic = "abort") {
                self.fail(message, true);
            } else if !passes_on_a_panic(&message) {
                *lock(&LAST_PANIC) = Some(message);
            }
        }));

        match panic::catch_unwind(AssertUnwindSafe(|| {
            main().map_err(|error| with_causes(&*error.into()))
        })) {
            Ok(Ok(())) => ExitCode::SUCCESS,
            Ok(Err(message)) => {
                self.fail(message, false);
                ExitCode::FAILURE
            }
            Err(payload) => {
                let message = panic_message(&*payload);
                let cause = lock(&LAST_PANIC).take().filter(|_| passes_on_a_panic(&message));
                self.fail(cause.unwrap_or(message), true);
                ExitCode::from(101)
            }
        }
    }

    /// A closed stdout or stderr is ignored: there is nowhere left to report it.
    fn fail(self, mut message: String, mut is_printed: bool) {
        if FORCE_STOP.load(Ordering::Relaxed) {
            (message, is_printed) = (format!("FORCE STOP.{}", pta_error(ErrorKind::Acl)), false);
        }
        *lock(&LAST_FAILURE) = Some(message.clone());
        // One write each, because ranks often share a log.
        if !is_printed {
            let _ = io::stderr().write_all(format!("Error: {message}\n").as_bytes());
        }
        if find_lines(&message).next().is_none() {
            if let Some(line) =
                line::suffix(Submodule::Unknown, ErrorKind::Application).strip_prefix('\n')
            {
                let _ = io::stdout().write_all(format!("{line}\n").as_bytes());
            }
        } else if message.contains(DEVICE_TIMEOUT) || process::is_compact() {
            let _ = io::stdout().flush();
            std::thread::sleep(self.exit_delay);
        }
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    (payload.downcast_ref::<&str>().map(|&text| text.to_owned()))
        .or_else(|| payload.downcast_ref::<String>().cloned())
        .or_else(|| payload.downcast_ref::<crate::Error>().map(|error| with_causes(error)))
        .unwrap_or_else(|| "a panic with no message".to_owned())
}

/// `join().unwrap()` and `thread::scope` panic without the message of the thread that failed.
fn passes_on_a_panic(message: &str) -> bool {
    message.ends_with("Any { .. }") || message == "a scoped thread panicked"
}
