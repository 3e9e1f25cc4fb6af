//! Bounds a grammar's memory: when its tables are spent, new ones start, and each request carries its
//! own state over.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::{Generation, Tables};
use crate::program::Program;
use crate::storage::lock;
use crate::{Error, Limits};

pub(crate) struct Generations {
    program: Arc<Program>,
    limits: Limits,
    newest: Mutex<Arc<Generation>>,
    /// The memory of the program and of all the generations that are alive.
    ledger: Arc<AtomicUsize>,
}

impl Generations {
    pub fn new(program: Arc<Program>, limits: Limits) -> Result<Self, Error> {
        let ledger = Arc::new(AtomicUsize::new(program.heap_bytes()));
        let newest = Mutex::new(Arc::new(Generation::new(&program, limits, 0, &ledger)?));
        Ok(Self { program, limits, newest, ledger })
    }

    /// It takes no lock.
    pub fn heap_bytes(&self) -> usize {
        self.ledger.load(Relaxed)
    }

    /// The newest tables, spent or not.
    pub fn newest(&self) -> Tables {
        lock(&self.newest).clone().into()
    }

    /// The newest tables, after starting new ones if those were spent.
    pub fn unspent(&self) -> Result<Tables, Error> {
        let known = self.newest();
        if !known.is_spent() {
            return Ok(known);
        }
        // The new tables are made, and the old ones freed, outside the lock.
        let fresh =
            Generation::new(&self.program, self.limits, known.generation + 1, &self.ledger)?;
        let mut newest = lock(&self.newest);
        if Arc::ptr_eq(&newest, &known.shared) {
            *newest = Arc::new(fresh);
        }
        Ok(newest.clone().into())
    }
}
