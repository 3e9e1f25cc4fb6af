//! A general parser that behaves as a lazy automaton over bytes.
//!
//! A state is a set of items, each a term that is being read and the stack of what follows it.
//! Terms, stacks and states are all interned, so equal states have one small id, and a transition
//! is worked out once. Every state that is not `DEAD` can be completed to a sentence.
//!
//! [`Tables`] is what the requests of a grammar share: known transitions and masks are read
//! without a lock, and the [`Machine`] that works out new ones is behind one.

mod byte_set;
mod closure;
mod heads;
mod machine;
mod migrate;
mod stacks;
mod states;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use byte_set::ByteSet;
use grammar_convert::terms::OutOfFuel;
pub(crate) use heads::{Head, HeadKind, Heads};
pub(crate) use machine::{Item, Machine};
pub(crate) use stacks::{Stack, StackId};
pub(crate) use states::{StateId, States};

use crate::program::Program;
use crate::{Error, Limits};

/// A parser state may always take this much, however small the tables' budget.
const LEAST_STATE_BYTES: usize = 1 << 20;

/// One generation of a grammar's tables. State ids mean something only within it.
pub(crate) struct Tables {
    pub states: Arc<States>,
    pub start: StateId,
    machine: Mutex<Machine>,
    step_work: u64,
    /// The memory of the program's own terms, which a fresh generation needs as well.
    base_bytes: usize,
    bytes: AtomicUsize,
}

impl Tables {
    fn new(program: &Arc<Program>, limits: &Limits) -> Result<Self, Error> {
        let mut machine = Machine::new(program.clone());
        machine.heads.terms.refuel(limits.compile_work);
        let start = machine.start().map_err(|OutOfFuel| Error::CompileWork(limits.compile_work))?;
        let base_bytes = machine.heap_bytes();
        Ok(Self {
            states: machine.states.clone(),
            start,
            machine: Mutex::new(machine),
            step_work: limits.step_work,
            base_bytes,
            bytes: AtomicUsize::new(base_bytes),
        })
    }

    /// Runs one step of work on the machine.
    pub fn work<T>(
        &self,
        step: impl FnOnce(&mut Machine) -> Result<T, OutOfFuel>,
    ) -> Result<T, Error> {
        let mut machine = lock(&self.machine);
        machine.heads.terms.refuel(self.step_work);
        let result = step(&mut machine);
        self.bytes.store(machine.heap_bytes(), Relaxed);
        result.map_err(|OutOfFuel| Error::StepWork(self.step_work))
    }

    /// The state after some bytes, which is `DEAD` if they are not allowed.
    #[inline]
    pub fn after_bytes(&self, mut state: StateId, bytes: &[u8]) -> Result<StateId, Error> {
        for (read, &byte) in bytes.iter().enumerate() {
            state = match self.states.get(state).known_next(byte) {
                Some(next) => next,
                None => return self.work(|machine| machine.after_bytes(state, &bytes[read..])),
            };
        }
        Ok(state)
    }

    fn grown_bytes(&self) -> usize {
        self.bytes.load(Relaxed).saturating_sub(self.base_bytes)
    }
}

/// A program and the newest generation of its tables.
pub(crate) struct Parser {
    pub program: Arc<Program>,
    limits: Limits,
    newest: Mutex<Arc<Tables>>,
}

impl Parser {
    pub fn new(program: Program, limits: Limits) -> Result<Self, Error> {
        let program = Arc::new(program);
        let newest = Mutex::new(Arc::new(Tables::new(&program, &limits)?));
        Ok(Self { program, limits, newest })
    }

    pub fn tables(&self) -> Arc<Tables> {
        lock(&self.newest).clone()
    }

    pub fn heap_bytes(&self) -> usize {
        self.program.heap_bytes() + self.tables().bytes.load(Relaxed)
    }

    #[inline]
    pub fn is_spent(&self, tables: &Tables) -> bool {
        tables.grown_bytes() > self.limits.table_bytes
    }

    /// Carries a state from spent tables to the newest generation, starting one if need be.
    pub fn renew(&self, old: &Tables, state: StateId) -> Result<(Arc<Tables>, StateId), Error> {
        let new = {
            let mut newest = lock(&self.newest);
            if std::ptr::eq(&**newest, old) || self.is_spent(&newest) {
                *newest = Arc::new(Tables::new(&self.program, &self.limits)?);
            }
            newest.clone()
        };
        // Older tables are always locked before newer ones.
        let source = lock(&old.machine);
        let (state, bytes) = new.work(|machine| {
            let before = machine.heap_bytes();
            let state = machine.import(&source, state)?;
            Ok((state, machine.heap_bytes() - before))
        })?;
        // Past this share, carrying the state over would leave no room to go on.
        let limit = self.limits.table_bytes.max(LEAST_STATE_BYTES);
        if bytes > limit / 4 * 3 {
            return Err(Error::TableMemory(limit));
        }
        Ok((new, state))
    }
}

/// Tables only grow, an entry at a time, so they stay usable after another thread's panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
