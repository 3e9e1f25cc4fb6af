//! Changes any number of files as one step.
//!
//! 1. **Stage.** New contents, and links to the files that will change names, go into the work
//!    folder and are synced. Nothing that a reader sees has changed.
//! 2. **Commit.** The journal is replaced by one that lists what goes where.
//! 3. **Apply.** Staged files are renamed into place, then old ones are removed. Each step can be
//!    repeated: a staged name is never used twice, so one that is gone has been moved.
//! 4. **Close.** After a sync, the journal is replaced by an empty one.
//!
//! Whoever takes the lock first repeats steps 3 and 4 of a writer that died.

use std::collections::HashSet;
use std::time::Duration;

use crate::backend::{Area, Backend, Lock};
use crate::journal::{self, JOURNAL, Journal, Move, Snapshot};
use crate::{Error, Result};

const STAGED: &str = ".ckpt/staged-";

pub(crate) fn unique() -> String {
    // `fastrand` seeds itself from the clock and the thread, which ranks started together share.
    use std::hash::{BuildHasher, RandomState};
    format!("{:016x}", RandomState::new().hash_one((std::process::id(), fastrand::u64(..))))
}

pub(crate) struct Transaction<'a> {
    /// The folder before this change.
    pub before: Snapshot<'a>,
    writer: Writer<'a>,
    plan: Journal,
    /// Whether a journal may refer to the staged files.
    is_submitted: bool,
}

impl<'a> Transaction<'a> {
    pub fn begin(backend: &'a dyn Backend, timeout: Duration) -> Result<Self> {
        backend.prepare()?;
        let writer = Writer { backend, lock: backend.lock(timeout)? };
        let journal = Journal::read(backend)?;
        if !journal.is_idle() {
            // The writer may have died between renaming the journal and syncing it.
            backend.sync()?;
            writer.apply(journal)?;
        }
        writer.sweep()?;
        let before = Snapshot::new(backend, Journal::default())?;
        Ok(Self { before, writer, plan: Journal::default(), is_submitted: false })
    }

    /// An unused name in the work folder, removed again unless it is `put` and committed.
    pub fn staging_name() -> String {
        format!("{STAGED}{}", unique())
    }

    /// Gives a file of the work folder its name.
    pub fn put(&mut self, staged: String, name: String) {
        self.plan.put.push(Move { from: staged, to: name });
    }

    pub fn put_bytes(&mut self, name: String, bytes: &[u8]) -> Result<()> {
        let staged = Self::staging_name();
        self.writer.backend.write(&staged, bytes)?;
        self.put(staged, name);
        Ok(())
    }

    /// Gives a file of the work folder one more name, copying only where it cannot be linked.
    pub fn put_twin(&mut self, staged: &str, name: String) -> Result<()> {
        let (backend, twin) = (self.writer.backend, Self::staging_name());
        if !backend.link(staged, &twin)? {
            let source =
                backend.open(staged)?.ok_or_else(|| Error::NotFound(backend.locate(staged)))?;
            backend.write(&twin, &source.map()?)?;
        }
        self.put(twin, name);
        Ok(())
    }

    /// Moves what `from` holds before this change to `to`.
    pub fn rename(&mut self, from: String, to: String) -> Result<()> {
        let staged = Self::staging_name();
        if !self.writer.backend.link(&from, &staged)? {
            self.plan.park.push(Move { from: from.clone(), to: staged.clone() });
        }
        self.put(staged, to);
        self.remove(from);
        Ok(())
    }

    /// Removes a file, unless this change also puts one under its name.
    pub fn remove(&mut self, name: String) {
        self.plan.remove.push(name);
    }

    pub fn commit(mut self) -> Result<()> {
        let mut plan = std::mem::take(&mut self.plan);
        if plan.is_idle() {
            return Ok(());
        }
        let replaced: HashSet<_> = plan.put.iter().map(|step| &step.to).collect();
        plan.remove.retain(|name| !replaced.contains(name));
        // A rename onto a folder would fail after the commit, and again in every recovery.
        let backend = self.writer.backend;
        for name in replaced.into_iter().filter(|name| !self.before.names.contains(*name)) {
            backend.open(name)?;
        }
        let staged_journal = self.writer.stage_journal(&mut plan)?;
        self.is_submitted = true;
        self.writer.install_journal(&staged_journal)?;
        let finished = self.writer.apply(plan).and_then(|()| self.writer.sweep());
        finished.map_err(|error| Error::Unfinished(Box::new(error)))
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        // Gives a full disk its space back. The next writer removes whatever this cannot.
        if !self.is_submitted {
            let _ = self.writer.sweep();
        }
    }
}

struct Writer<'a> {
    backend: &'a dyn Backend,
    lock: Box<dyn Lock>,
}

impl Writer<'_> {
    /// Also makes durable everything that the new journal takes for granted.
    fn stage_journal(&self, journal: &mut Journal) -> Result<String> {
        journal.generation = unique();
        let staged = Transaction::staging_name();
        self.backend.write(&staged, &journal::encode(journal))?;
        self.backend.sync()?;
        Ok(staged)
    }

    fn install_journal(&self, staged: &str) -> Result<()> {
        self.lock.check()?;
        self.backend.rename(staged, JOURNAL)?;
        self.backend.sync()
    }

    fn apply(&self, mut journal: Journal) -> Result<()> {
        if !journal.park.is_empty() {
            self.move_remaining(&journal.park, Area::Public)?;
            // The parked names are about to hold other files, which must not be parked in turn.
            journal.park.clear();
            self.install_journal(&self.stage_journal(&mut journal)?)?;
        }
        self.move_remaining(&journal.put, Area::Work)?;
        self.remove_all(&journal.remove)?;
        self.install_journal(&self.stage_journal(&mut Journal::default())?)
    }

    fn move_remaining(&self, moves: &[Move], source: Area) -> Result<()> {
        let present: HashSet<_> = self.backend.list(source)?.into_iter().collect();
        moves.iter().filter(|step| present.contains(&step.from)).try_for_each(|step| {
            self.lock.check()?;
            self.backend.rename(&step.from, &step.to)
        })
    }

    fn remove_all(&self, names: &[String]) -> Result<()> {
        names.iter().try_for_each(|name| self.lock.check().and_then(|()| self.backend.remove(name)))
    }

    /// Removes staged files. The journal must be empty.
    fn sweep(&self) -> Result<()> {
        let mut names = self.backend.list(Area::Work)?;
        names.retain(|name| name.starts_with(STAGED));
        self.remove_all(&names)
    }
}
