//! Keeps idle requests from holding on to old tables.
//!
//! A request's cursor is in a *seat*, where other requests can reach it while it is not in use. Once it
//! is two generations behind, one of them carries it to the newest.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use super::cursor::Cursor;
use crate::storage::lock;
use crate::tables::Generations;

/// Only its request and a sweep ever lock it. When it is empty, the request reads its tokens again.
pub(crate) struct Seat(Arc<Mutex<Option<Cursor>>>);

impl Seat {
    #[inline]
    pub fn cursor(&self) -> MutexGuard<'_, Option<Cursor>> {
        self.0.lock().unwrap_or_else(|poisoned| {
            // The step that panicked may have left the cursor half moved.
            let mut cursor = poisoned.into_inner();
            *cursor = None;
            self.0.clear_poison();
            cursor
        })
    }
}

#[derive(Default)]
pub(crate) struct Seats {
    all: Mutex<Vec<Weak<Mutex<Option<Cursor>>>>>,
    swept_for: AtomicU64,
}

impl Seats {
    pub fn add(&self, cursor: Option<Cursor>) -> Seat {
        let seat = Arc::new(Mutex::new(cursor));
        let mut all = lock(&self.all);
        if all.len() == all.capacity() {
            all.retain(|seat| seat.strong_count() > 0);
            let taken = all.len();
            all.reserve(taken);
        }
        all.push(Arc::downgrade(&seat));
        Seat(seat)
    }

    /// Moves on the idle cursors that are two behind `generation`, once for each generation.
    #[inline]
    pub fn sweep(&self, generations: &Generations, generation: u64) {
        if self.swept_for.load(Relaxed) < generation {
            self.sweep_now(generations, generation);
        }
    }

    #[cold]
    fn sweep_now(&self, generations: &Generations, generation: u64) {
        self.swept_for.fetch_max(generation, Relaxed);
        let seats: Vec<_> = lock(&self.all).iter().filter_map(Weak::upgrade).collect();
        for mut seat in seats.iter().filter_map(|seat| seat.try_lock().ok()) {
            if let Some(old) = seat.take_if(|cursor| cursor.tables.generation + 1 < generation) {
                // An error is left for the seat's own request to meet.
                let carried = old.tables.carry(old.state, || Ok(generations.newest())).ok();
                *seat =
                    carried.map(|(tables, state)| Cursor { tables, state, earlier: Vec::new() });
            }
        }
    }
}
