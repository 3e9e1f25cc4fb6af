//! A file system in memory that keeps only what POSIX promises when the power fails: contents that
//! were synced, and any subset of the changes to names that were not.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use memmap2::MmapMut;

use crate::Result;
use crate::backend::{Area, Backend, Blob, Lock, Sink};

/// A file's bytes, and whether they were synced.
type Inode = Arc<Mutex<(Vec<u8>, bool)>>;
type Names = BTreeMap<String, Inode>;

/// One atomic change: a name goes, a name comes, or both.
#[derive(Clone)]
struct Change(Option<String>, Option<(String, Inode)>);

impl Change {
    fn apply(self, names: &mut Names) {
        self.0.map(|gone| names.remove(&gone));
        names.extend(self.1);
    }
}

#[derive(Clone, Default)]
struct State {
    visible: Names,
    durable: Names,
    unsynced: Vec<Change>,
}

#[derive(Default)]
pub struct Disk(Mutex<State>);

impl Disk {
    pub fn duplicate(&self) -> Self {
        Self(Mutex::new(self.0.lock().unwrap().clone()))
    }

    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        let state = self.0.lock().unwrap();
        state
            .visible
            .iter()
            .map(|(name, inode)| (name.clone(), inode.lock().unwrap().0.clone()))
            .collect()
    }

    pub fn lose_power(&self, random: &mut fastrand::Rng) {
        let State { visible, durable, unsynced } = &mut *self.0.lock().unwrap();
        unsynced.drain(..).filter(|_| random.bool()).for_each(|change| change.apply(durable));
        for inode in durable.values() {
            if let (bytes, false) = &mut *inode.lock().unwrap() {
                bytes.truncate(bytes.len() / 2);
            }
        }
        *visible = durable.clone();
    }

    fn change(&self, change: Change) -> Result<()> {
        let mut state = self.0.lock().unwrap();
        change.clone().apply(&mut state.visible);
        state.unsynced.push(change);
        Ok(())
    }

    fn inode(&self, name: &str) -> Option<Inode> {
        self.0.lock().unwrap().visible.get(name).cloned()
    }
}

impl Backend for Disk {
    fn locate(&self, name: &str) -> PathBuf {
        name.into()
    }

    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn lock(&self, _timeout: Duration) -> Result<Box<dyn Lock>> {
        Ok(Box::new(OnlyWriter))
    }

    fn list(&self, area: Area) -> Result<Vec<String>> {
        let in_area = |name: &&String| name.contains('/') == matches!(area, Area::Work);
        Ok(self.0.lock().unwrap().visible.keys().filter(in_area).cloned().collect())
    }

    fn open(&self, name: &str) -> Result<Option<Box<dyn Blob>>> {
        Ok(self.inode(name).map(|inode| {
            let bytes = &inode.lock().unwrap().0;
            let mut map = MmapMut::map_anon(bytes.len()).unwrap();
            map.copy_from_slice(bytes);
            Box::new(map.make_read_only().unwrap()) as _
        }))
    }

    fn create(&self, name: &str, _len: u64) -> Result<Box<dyn Sink>> {
        let inode = Inode::default();
        self.change(Change(None, Some((name.to_owned(), inode.clone()))))?;
        Ok(Box::new(inode))
    }

    fn can_patch(&self) -> bool {
        true
    }

    fn link(&self, from: &str, to: &str) -> Result<bool> {
        self.change(Change(None, Some((to.to_owned(), self.inode(from).unwrap())))).map(|()| true)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.change(Change(Some(from.to_owned()), Some((to.to_owned(), self.inode(from).unwrap()))))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.change(Change(Some(name.to_owned()), None))
    }

    fn sync(&self) -> Result<()> {
        let State { durable, unsynced, .. } = &mut *self.0.lock().unwrap();
        unsynced.drain(..).for_each(|change| change.apply(durable));
        Ok(())
    }
}

struct OnlyWriter;

impl Lock for OnlyWriter {
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

impl Sink for Inode {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.lock().unwrap().0.extend(bytes);
        Ok(())
    }

    fn patch(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.lock().unwrap().0[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.lock().unwrap().1 = true;
        Ok(())
    }
}
