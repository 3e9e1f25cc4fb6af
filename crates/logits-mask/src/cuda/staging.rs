//! The buffers that steps travel through.
//!
//! The device reads a step some time after the host has written it, so each step in flight needs a
//! buffer of its own. More are made as the host runs ahead, up to a limit.

use std::collections::VecDeque;
use std::sync::Arc;

use super::driver::{self, Context, DeviceMemory, Event, PinnedMemory, Stream};
use super::error::Error;

/// 256 KiB: room for 256 rows of layered masks and a few new layers.
const MIN_BUFFER_WORDS: usize = 1 << 16;
/// 64 MiB. One step may be larger.
const MAX_TOTAL_WORDS: usize = 1 << 24;

pub(super) struct Buffer {
    /// The end of the step that last used it. It is first, since dropping it waits.
    done: Event,
    pub host: PinnedMemory,
    pub device: DeviceMemory,
}

/// The buffers, from the one used longest ago to that of the last step.
#[derive(Default)]
pub(super) struct Staging(VecDeque<Buffer>);

impl Staging {
    /// Lends `queue` a free buffer of at least `words`. What it queues on the stream runs after all
    /// earlier steps, on whichever streams they were.
    ///
    /// # Safety
    /// The stream is alive.
    pub unsafe fn with_buffer(
        &mut self,
        context: &Arc<Context>,
        words: usize,
        stream: Stream,
        queue: impl FnOnce(&mut Buffer) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // Also when the stream looks the same: a handle may be reused, or stand for each thread's own.
        if let Some(last) = self.0.back() {
            // SAFETY: the caller vouches for the stream.
            unsafe { stream.wait_for(&last.done) }?;
        }
        let mut buffer = self.take(context, words)?;
        // SAFETY: as above.
        let queued = queue(&mut buffer).and_then(|()| unsafe { stream.record(&buffer.done) });
        if queued.is_err() {
            // Part of the step may be in flight, and no event marks its end.
            let _ = driver::wait_for_device();
        }
        self.0.push_back(buffer);
        queued
    }

    fn take(&mut self, context: &Arc<Context>, words: usize) -> Result<Buffer, Error> {
        let new_words = words.next_power_of_two().max(MIN_BUFFER_WORDS);
        let has_room = |buffers: &VecDeque<Buffer>| {
            let total: usize = buffers.iter().map(|buffer| buffer.host.words).sum();
            buffers.is_empty() || total + new_words <= MAX_TOTAL_WORDS
        };
        // Steps end in order, so if the oldest buffer that fits is busy, all that fit are.
        if let Some(index) = self.0.iter().position(|buffer| buffer.host.words >= words) {
            if !has_room(&self.0) {
                self.0[index].done.wait()?;
            }
            if self.0[index].done.is_reached()?
                && let Some(buffer) = self.0.remove(index)
            {
                return Ok(buffer);
            }
        }
        while !has_room(&self.0) {
            self.0.pop_front();
        }
        Ok(Buffer {
            done: Event::new(context)?,
            host: PinnedMemory::new(context, new_words)?,
            device: DeviceMemory::new(context, new_words)?,
        })
    }
}
