//! The bounded queue between callers and the thread that writes.
//!
//! Callers append framed records to one buffer, and the thread swaps it for an empty one. When a
//! write fails, the thread keeps the rest of its batch and stops until a caller has taken the
//! error. Then it goes on from the same byte, so a disk that was full leaves no gap in the file.

use std::io::{self, ErrorKind, Write};
use std::mem;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// The queue is also full at this size, so that images cannot take up thousands of times theirs.
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
struct State {
    bytes: Vec<u8>,
    /// Events are counted from the start: `written <= taken <= queued`.
    queued: u64,
    taken: u64,
    written: u64,
    /// The thread has been asked to write without waiting for the interval.
    is_wanted: bool,
    is_closing: bool,
    error: Option<io::Error>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    work: Condvar,
    progress: Condvar,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Shared {
    fn lock(&self) -> Guard<'_> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self, state: &mut State) {
        if !mem::replace(&mut state.is_wanted, true) {
            self.work.notify_one();
        }
    }

    /// Has the thread write until `is_done`, or until it fails.
    fn wait<'a>(
        &self,
        mut state: Guard<'a>,
        is_done: impl Fn(&State) -> bool,
    ) -> io::Result<Guard<'a>> {
        loop {
            if let Some(error) = state.error.take() {
                self.work.notify_one();
                return Err(error);
            }
            if is_done(&state) {
                return Ok(state);
            }
            self.wake(&mut state);
            state = self.progress.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn run(&self, mut file: impl Write, interval: Duration) {
        let (mut batch, mut state) = (Vec::new(), self.lock());
        loop {
            let is_idle = |state: &mut State| {
                !state.is_closing && (state.error.is_some() || state.written == state.queued)
            };
            state = self.work.wait_while(state, is_idle).unwrap_or_else(PoisonError::into_inner);
            let can_wait = |state: &mut State| !state.is_closing && !state.is_wanted;
            let waited = self.work.wait_timeout_while(state, interval, can_wait);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            if state.is_closing {
                return;
            }
            if batch.is_empty() {
                mem::swap(&mut batch, &mut state.bytes);
                state.taken = state.queued;
            }
            state.is_wanted = false;
            drop(state);
            self.progress.notify_all();

            let outcome = drain(&mut batch, &mut file);
            state = self.lock();
            match outcome {
                Ok(()) => state.written = state.taken,
                Err(error) => state.error = Some(error),
            }
            self.progress.notify_all();
        }
    }
}

/// Unlike `write_all`, leaves exactly what was not written.
pub(super) fn drain(batch: &mut Vec<u8>, file: &mut impl Write) -> io::Result<()> {
    while !batch.is_empty() {
        match file.write(batch) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(count) => drop(batch.drain(..count)),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    batch.shrink_to(2 * MOST_BYTES);
    Ok(())
}

/// Dropping it discards what has not been flushed.
pub(super) struct Queue {
    shared: Arc<Shared>,
    capacity: u64,
    thread: Option<JoinHandle<()>>,
}

impl Queue {
    pub fn start(
        file: impl Write + Send + 'static,
        capacity: usize,
        interval: Duration,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        let builder = thread::Builder::new().name("tb-logger".to_owned());
        let thread = builder.spawn(move || theirs.run(file, interval))?;
        Ok(Self { shared, capacity: capacity.max(1) as u64, thread: Some(thread) })
    }

    /// Waits for room, then has `append` add one event. On an error it is not called.
    pub fn push(&self, append: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let has_room = |state: &State| {
            state.queued - state.taken < self.capacity && state.bytes.len() < MOST_BYTES
        };
        let mut state = self.shared.wait(self.shared.lock(), has_room)?;
        append(&mut state.bytes);
        state.queued += 1;
        let waiting = state.queued - state.taken;
        if 2 * waiting >= self.capacity || 2 * state.bytes.len() >= MOST_BYTES {
            self.shared.wake(&mut state);
        }
        if waiting == 1 {
            // The thread may be idle, even if it is wanted. This starts its interval.
            self.shared.work.notify_one();
        }
        Ok(())
    }

    pub fn check(&self) -> io::Result<()> {
        self.shared.wait(self.shared.lock(), |_| true).map(drop)
    }

    pub fn flush(&self) -> io::Result<()> {
        let state = self.shared.lock();
        let target = state.queued;
        self.shared.wait(state, |state| state.written >= target).map(drop)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.shared.lock().is_closing = true;
        self.shared.work.notify_one();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its contents and its size.
    #[derive(Clone, Default)]
    struct Disk(Arc<Mutex<(Vec<u8>, usize)>>);

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let (contents, size) = &mut *self.0.lock().unwrap();
            let count = bytes.len().min(*size - contents.len());
            contents.extend(&bytes[..count]);
            if count == 0 { Err(ErrorKind::StorageFull.into()) } else { Ok(count) }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_full_disk_is_reported_and_loses_nothing_that_was_accepted() {
        for size in 0..40 {
            let disk = Disk(Arc::new(Mutex::new((Vec::new(), size))));
            let queue = Queue::start(disk.clone(), 4, Duration::MAX).unwrap();
            let mut accepted = Vec::new();
            for byte in 0..100 {
                match queue.push(|bytes| bytes.extend([byte; 3])) {
                    Ok(()) => accepted.extend([byte; 3]),
                    Err(error) => assert_eq!(error.kind(), ErrorKind::StorageFull),
                }
            }
            assert!(accepted.len() <= size + 2 * 4 * 3, "the queue is bounded");
            assert!(queue.flush().is_err());

            disk.0.lock().unwrap().1 = usize::MAX;
            queue.flush().or_else(|_| queue.flush()).unwrap();
            assert_eq!(disk.0.lock().unwrap().0, accepted);
        }
    }

    #[test]
    fn an_error_in_the_background_reaches_the_next_call() {
        let queue = Queue::start(Disk::default(), 100, Duration::ZERO).unwrap();
        queue.push(|bytes| bytes.push(1)).unwrap();
        while queue.shared.lock().error.is_none() {
            thread::yield_now();
        }
        assert!(queue.push(|_| unreachable!()).is_err());
    }
}
