//! The counter of work, which limits both time and memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// The work that one job may still do, in *steps*. A step is a few tens of nanoseconds, or a few tens of
/// bytes. Code that copies, hashes, compares or decodes part of the input must spend steps in
/// proportion to that part's size, so that no small input can take long.
///
/// A clone refers to the same counter, so all the parts of a job draw on one budget. They must run on
/// one thread at a time, or some steps go uncounted.
#[derive(Clone, Debug, Default)]
pub struct Fuel(Arc<AtomicI64>);

/// The work that was allowed is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the limit of work is passed")]
pub struct OutOfFuel;

impl Fuel {
    pub fn new(steps: u64) -> Self {
        let fuel = Self::default();
        fuel.refill(steps);
        fuel
    }

    /// Sets the work that may still be done.
    #[inline]
    pub fn refill(&self, steps: u64) {
        self.0.store(i64::try_from(steps).unwrap_or(i64::MAX), Relaxed);
    }

    pub fn left(&self) -> u64 {
        u64::try_from(self.0.load(Relaxed)).unwrap_or(0)
    }

    /// Counts work where nothing can fail. The next [`spend`](Self::spend) reports it.
    #[inline]
    pub fn charge(&self, steps: usize) {
        let steps = i64::try_from(steps).unwrap_or(i64::MAX);
        self.0.store(self.0.load(Relaxed).saturating_sub(steps), Relaxed);
    }

    /// Counts work, and fails once more has been done than was allowed.
    #[inline]
    pub fn spend(&self, steps: usize) -> Result<(), OutOfFuel> {
        self.charge(steps);
        if self.0.load(Relaxed) < 0 { Err(OutOfFuel) } else { Ok(()) }
    }

    /// Runs `job` with at most `steps` of what is left, so that if it fails there is work left for
    /// another way.
    pub fn at_most<T>(&self, steps: u64, job: impl FnOnce() -> T) -> T {
        let kept = self.left().saturating_sub(steps);
        if kept == 0 {
            return job();
        }
        self.refill(steps);
        let outcome = job();
        self.refill(self.left() + kept);
        outcome
    }

    /// The same, with `None` if those steps were too few.
    pub fn attempt<T>(
        &self,
        steps: u64,
        job: impl FnOnce() -> Result<T, OutOfFuel>,
    ) -> Result<Option<T>, OutOfFuel> {
        let outcome = self.at_most(steps, job);
        if outcome.is_err() {
            self.spend(1)?;
        }
        Ok(outcome.ok())
    }
}
