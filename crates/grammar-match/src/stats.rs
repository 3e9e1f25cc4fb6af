//! What a compiler and its matchers have done, for a server's metrics.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use grammar_convert::Warning;

use crate::Error;
use crate::storage::lock;

/// Threads count their masks apart, so that they do not fight over one cache line.
const STRIPES: usize = 16;

/// The figures of [`Compiler::stats`](crate::Compiler::stats). Counts and times are totals since
/// the compiler was made, over all its grammars and their matchers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The grammars that were not in the cache, and so were compiled or refused.
    pub compiles: u64,
    /// The time that those took, with the reading of a text.
    pub compile_time: Duration,
    /// The grammars that were found in the cache.
    pub cache_hits: u64,
    /// The grammars that are in the cache now.
    pub cached_grammars: usize,
    /// Their memory. A cache of more than 128 is measured only now and then.
    pub cache_bytes: usize,
    /// See [`Compiler::memory_bytes`](crate::Compiler::memory_bytes).
    pub vocabulary_bytes: usize,
    /// The masks that matchers have given.
    pub masks: u64,
    /// The time to find and write them.
    pub mask_time: Duration,
    /// The warnings of the compiled grammars: `narrowed` if one loses values, and else `ignored`.
    pub warnings: BTreeMap<&'static str, u64>,
    /// The refused grammars, by [`Error::kind_name`].
    pub refusals: BTreeMap<&'static str, u64>,
    /// The steps after which a request could not go on: `step_work`, `table_memory` or `unspellable`.
    pub failures: BTreeMap<&'static str, u64>,
}

#[derive(Default)]
#[repr(align(128))]
struct Stripe {
    masks: AtomicU64,
    nanoseconds: AtomicU64,
}

/// The counters behind [`Stats`].
pub(crate) struct Meter {
    stripes: [Stripe; STRIPES],
    /// All that is not counted at every step.
    rest: Mutex<Stats>,
}

impl Meter {
    pub fn new() -> Self {
        // A kind is listed before it first occurs, so that a rise from zero can be seen.
        let zeros = |kinds: &[&'static str]| kinds.iter().map(|&kind| (kind, 0)).collect();
        let rest = Stats {
            warnings: zeros(&["ignored", "narrowed"]),
            refusals: zeros(&["invalid", "limit", "unsupported"]),
            failures: zeros(&["step_work", "table_memory", "unspellable"]),
            ..Stats::default()
        };
        Self { stripes: Default::default(), rest: Mutex::new(rest) }
    }

    #[inline]
    pub fn count_masks(&self, masks: usize, since: Stopwatch) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static STRIPE: usize = THREADS.fetch_add(1, Relaxed) % STRIPES);
        let stripe = &self.stripes[STRIPE.with(|stripe| *stripe)];
        stripe.masks.fetch_add(masks as u64, Relaxed);
        stripe.nanoseconds.fetch_add(since.elapsed().as_nanos() as u64, Relaxed);
    }

    pub fn count_hit(&self) {
        lock(&self.rest).cache_hits += 1;
    }

    pub fn count_compile(&self, outcome: Result<&[Warning], &Error>, since: Stopwatch) {
        let stats = &mut *lock(&self.rest);
        stats.compiles += 1;
        stats.compile_time += since.elapsed();
        match outcome {
            Ok(warnings) => warnings.iter().for_each(|warning| {
                let kind = if warning.narrows() { "narrowed" } else { "ignored" };
                *stats.warnings.entry(kind).or_default() += 1;
            }),
            Err(error) => *stats.refusals.entry(error.kind_name()).or_default() += 1,
        }
    }

    /// Counts a matcher's error, unless it only answers a question or a wrong call.
    #[cold]
    pub fn count_failure(&self, error: &Error) {
        let kind = match error {
            Error::StepWork(_) => "step_work",
            Error::TableMemory(_) => "table_memory",
            Error::Unspellable => "unspellable",
            _ => return,
        };
        *lock(&self.rest).failures.entry(kind).or_default() += 1;
    }

    /// The counts and times. The caller adds the sizes.
    pub fn read(&self) -> Stats {
        let mut stats = lock(&self.rest).clone();
        for stripe in &self.stripes {
            stats.masks += stripe.masks.load(Relaxed);
            stats.mask_time += Duration::from_nanos(stripe.nanoseconds.load(Relaxed));
        }
        stats
    }
}

/// It stands still in bare WebAssembly, where asking for the time panics.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    #[inline]
    pub fn start() -> Self {
        Self((!cfg!(all(target_family = "wasm", target_os = "unknown"))).then(Instant::now))
    }

    #[inline]
    fn elapsed(self) -> Duration {
        self.0.map_or(Duration::ZERO, |start| start.elapsed())
    }
}
