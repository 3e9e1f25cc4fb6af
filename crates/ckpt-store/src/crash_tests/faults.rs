//! A backend that counts operations, and fails from a chosen one.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::backend::{Area, Backend, Blob, Lock, Sink};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// This operation fails, and the next works.
    Once,
    /// From here on, whatever needs space fails.
    Full,
    /// From here on nothing reaches the disk, as if the process had died.
    Stop,
}

struct Plan {
    fault: Fault,
    at: usize,
    operations: AtomicUsize,
    bytes_written: AtomicUsize,
}

impl Plan {
    fn step(&self, needs_space: bool) -> Result<()> {
        let now = self.operations.fetch_add(1, Relaxed);
        let fails = match self.fault {
            Fault::Once => now == self.at,
            Fault::Full => now >= self.at && needs_space,
            Fault::Stop => now >= self.at,
        };
        if fails {
            Err(Error::io("reach", "the disk", ErrorKind::StorageFull.into()))
        } else {
            Ok(())
        }
    }
}

pub struct Faulty {
    inner: Arc<dyn Backend>,
    plan: Arc<Plan>,
    can_link: bool,
}

impl Faulty {
    pub fn new(inner: Arc<dyn Backend>, fault: Fault, at: usize, can_link: bool) -> Arc<Self> {
        let plan = Arc::new(Plan { fault, at, operations: 0.into(), bytes_written: 0.into() });
        Arc::new(Self { inner, plan, can_link })
    }

    pub fn operations(&self) -> usize {
        self.plan.operations.load(Relaxed)
    }

    pub fn bytes_written(&self) -> usize {
        self.plan.bytes_written.load(Relaxed)
    }

    fn reach(&self, needs_space: bool) -> Result<&dyn Backend> {
        self.plan.step(needs_space).map(|()| &*self.inner)
    }
}

impl Backend for Faulty {
    fn locate(&self, name: &str) -> PathBuf {
        self.inner.locate(name)
    }

    fn prepare(&self) -> Result<()> {
        self.reach(true)?.prepare()
    }

    fn lock(&self, timeout: Duration) -> Result<Box<dyn Lock>> {
        self.reach(false)?.lock(timeout)
    }

    fn list(&self, area: Area) -> Result<Vec<String>> {
        self.reach(false)?.list(area)
    }

    fn open(&self, name: &str) -> Result<Option<Box<dyn Blob>>> {
        self.reach(false)?.open(name)
    }

    fn create(&self, name: &str, len: u64) -> Result<Box<dyn Sink>> {
        Ok(Box::new(FaultySink(self.reach(true)?.create(name, len)?, self.plan.clone())))
    }

    fn can_patch(&self) -> bool {
        self.inner.can_patch()
    }

    fn link(&self, from: &str, to: &str) -> Result<bool> {
        Ok(self.can_link && self.reach(true)?.link(from, to)?)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.reach(true)?.rename(from, to)
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.reach(false)?.remove(name)
    }

    fn sync(&self) -> Result<()> {
        self.reach(true)?.sync()
    }
}

struct FaultySink(Box<dyn Sink>, Arc<Plan>);

impl Sink for FaultySink {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.1.bytes_written.fetch_add(bytes.len(), Relaxed);
        let (head, tail) = bytes.split_at(bytes.len() / 2);
        self.0.write(head)?;
        self.1.step(true)?;
        self.0.write(tail)
    }

    fn patch(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.1.step(true)?;
        self.0.patch(offset, bytes)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.1.step(true)?;
        self.0.finish()
    }
}
