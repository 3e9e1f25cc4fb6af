//! Bounds a grammar's memory: when its tables are spent, new ones start, and each request carries its
//! own state over.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::distinct::count_forced_items;
use crate::program::Program;
use crate::storage::lock;
use crate::tables::Tables;
use crate::{Error, Limits};

pub(crate) struct Generations {
    program: Arc<Program>,
    limits: Limits,
    newest: Mutex<Arc<Tables>>,
    /// The memory of the program and of all the generations that are alive.
    ledger: Arc<AtomicUsize>,
}

impl Generations {
    pub fn new(program: Arc<Program>, limits: Limits) -> Result<Self, Error> {
        count_forced_items(&program, limits)?;
        let ledger = Arc::new(AtomicUsize::new(program.heap_bytes()));
        let newest = Mutex::new(Arc::new(Tables::new(&program, limits, 0, &ledger)?));
        Ok(Self { program, limits, newest, ledger })
    }

    /// It takes no lock.
    pub fn heap_bytes(&self) -> usize {
        self.ledger.load(Relaxed)
    }

    /// The newest tables, spent or not.
    pub fn newest(&self) -> Arc<Tables> {
        lock(&self.newest).clone()
    }

    /// The newest tables, after starting new ones if those were spent.
    pub fn unspent(&self) -> Result<Arc<Tables>, Error> {
        let known = self.newest();
        if !known.is_spent() {
            return Ok(known);
        }
        // The new tables are made, and the old ones freed, outside the lock.
        let fresh = Tables::new(&self.program, self.limits, known.generation + 1, &self.ledger)?;
        let mut newest = lock(&self.newest);
        if Arc::ptr_eq(&newest, &known) {
            *newest = Arc::new(fresh);
        }
        Ok(newest.clone())
    }
}
