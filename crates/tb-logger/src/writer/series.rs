//! The curves of scalar groups, each of which is a run with an event file of its own.
//!
//! There can be thousands. So they share one queue and its thread, which opens a file only while it
//! appends to it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::options::WriterOptions;
use super::queue::{Queue, drain};
use crate::proto::Event;
use crate::{Error, Result, record};

/// The event file of each series, by its number.
#[derive(Clone, Default)]
struct Paths(Arc<Mutex<Vec<PathBuf>>>);

impl Paths {
    fn lock(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Series {
    /// By the name of the series' folder.
    numbers: HashMap<String, u32>,
    paths: Paths,
    pub queue: Queue,
}

impl Series {
    pub fn start(options: &WriterOptions) -> io::Result<Self> {
        let paths = Paths::default();
        let sorter = Sorter { paths: paths.clone(), unwritten: BTreeMap::new() };
        let queue = Queue::start(sorter, options.queue_size, options.flush_interval)?;
        Ok(Self { numbers: HashMap::new(), paths, queue })
    }

    /// Queues an event for the run `name` in `parent`.
    pub fn add(
        &mut self,
        parent: &Path,
        name: String,
        options: &WriterOptions,
        event: &Event,
    ) -> Result<()> {
        let number = match self.numbers.get(&name) {
            Some(&known) => known,
            None => {
                let (_, path) = options.start_file(&parent.join(&name))?;
                let number = self.numbers.len() as u32;
                self.paths.lock().push(path);
                *self.numbers.entry(name).or_insert(number)
            }
        };
        // Each record goes behind its series' number and its length.
        let append = |bytes: &mut Vec<u8>| {
            bytes.extend([number, 0].map(u32::to_le_bytes).as_flattened());
            let start = bytes.len();
            record::append(event, bytes);
            let length = (bytes.len() - start) as u32;
            bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
        };
        self.queue.push(append).map_err(Error::io("write a scalar group in", parent))
    }

    pub fn sync(&self) -> io::Result<()> {
        let paths = self.paths.lock().clone();
        paths.iter().try_for_each(|path| with_file(path, |file| file.sync_data()))
    }
}

fn with_file(path: &Path, action: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let outcome = File::options().append(true).open(path).and_then(|mut file| action(&mut file));
    outcome.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

/// Takes a whole batch of the queue, and appends to each series' file its part.
struct Sorter {
    paths: Paths,
    /// What is left of a batch after an error. The queue then offers the same batch again.
    unwritten: BTreeMap<u32, Vec<u8>>,
}

impl Write for Sorter {
    fn write(&mut self, batch: &[u8]) -> io::Result<usize> {
        let mut rest = if self.unwritten.is_empty() { batch } else { &[] };
        while let Some((&number, after)) = rest.split_first_chunk()
            && let Some((&length, after)) = after.split_first_chunk()
        {
            let record;
            (record, rest) = after.split_at(u32::from_le_bytes(length) as usize);
            self.unwritten.entry(u32::from_le_bytes(number)).or_default().extend(record);
        }
        while let Some(mut series) = self.unwritten.first_entry() {
            let path = self.paths.lock()[*series.key() as usize].clone();
            with_file(&path, |file| drain(series.get_mut(), file))?;
            series.remove();
        }
        Ok(batch.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
