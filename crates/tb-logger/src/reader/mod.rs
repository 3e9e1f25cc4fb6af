//! Reading an event file as a stream.

mod data;
mod tensor;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use prost::Message;

pub use self::data::Data;
use crate::proto::{DATA_CLASS_SCALAR, Event, SESSION_START, Value};
use crate::record::{self, Frame};
use crate::{Error, Result};

/// One thing that was logged.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// Seconds since 1970.
    pub wall_time: f64,
    /// The training step.
    pub step: i64,
    /// Its name; empty for a [`Data::Restart`].
    pub tag: String,
    /// Its contents.
    pub data: Data,
}

/// The summaries of one event file, in order, with one record in memory at a time.
///
/// A corrupt record gives [`Error::Damaged`], and reading goes on if its length can be trusted.
/// An unfinished last record gives [`Error::Torn`], after every whole one.
#[derive(Debug)]
pub struct Reader<R = File> {
    source: BufReader<R>,
    path: PathBuf,
    offset: u64,
    is_finished: bool,
    body: Vec<u8>,
    /// What is left of the current event, with its time and step.
    values: std::vec::IntoIter<Value>,
    moment: (f64, i64),
    /// TensorFlow may name a tag's plugin only the first time.
    plugins: HashMap<String, String>,
}

impl Reader {
    /// Opens an event file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self::new(File::open(path).map_err(Error::io("read", path))?, path))
    }
}

impl<R: Read> Reader<R> {
    /// Reads from any source, which errors call `name`.
    pub fn new(source: R, name: impl Into<PathBuf>) -> Self {
        Self {
            source: BufReader::with_capacity(64 << 10, source),
            path: name.into(),
            offset: 0,
            is_finished: false,
            body: Vec::new(),
            values: Vec::new().into_iter(),
            moment: (0.0, 0),
            plugins: HashMap::new(),
        }
    }

    pub(crate) fn next_event(&mut self) -> Option<Result<Event>> {
        if std::mem::replace(&mut self.is_finished, true) {
            return None;
        }
        let offset = self.offset;
        let reason = match record::read(&mut self.source, &mut self.body) {
            Err(error) => return Some(Err(Error::io("read", &self.path)(error))),
            Ok(Frame::End) => return None,
            Ok(Frame::Torn) => return Some(Err(Error::Torn { path: self.path.clone(), offset })),
            Ok(Frame::BadLength) => {
                "the record's length is corrupt, so the rest cannot be read".to_owned()
            }
            Ok(Frame::Whole { size, is_intact }) => {
                (self.offset, self.is_finished) = (offset + size, false);
                match is_intact.then(|| Event::decode(&self.body[..])) {
                    Some(Ok(event)) => return Some(Ok(event)),
                    Some(Err(error)) => format!("the record is not an event: {error}"),
                    None => "the record's checksum does not match".to_owned(),
                }
            }
        };
        Some(Err(Error::Damaged { path: self.path.clone(), offset, reason }))
    }

    fn entry(&mut self, mut value: Value) -> Entry {
        let tag = std::mem::take(&mut value.tag);
        if let Some(metadata) = value.metadata.take()
            && !self.plugins.contains_key(&tag)
        {
            let name = metadata.plugin.map(|plugin| plugin.name);
            let is_scalar = metadata.data_class == DATA_CLASS_SCALAR;
            let name = if is_scalar { Some("scalars".to_owned()) } else { name };
            self.plugins.extend(name.map(|name| (tag.clone(), name)));
        }
        let data = Data::new(value, self.plugins.get(&tag).map_or("", String::as_str));
        Entry { wall_time: self.moment.0, step: self.moment.1, tag, data }
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(value) = self.values.find(|value| value.obsolete_histogram.is_none()) {
                return Some(Ok(self.entry(value)));
            }
            let Event { wall_time, step, summary, session_log, .. } = match self.next_event()? {
                Ok(event) => event,
                Err(error) => return Some(Err(error)),
            };
            if session_log.is_some_and(|log| log.status == SESSION_START) {
                return Some(Ok(Entry {
                    wall_time,
                    step,
                    tag: String::new(),
                    data: Data::Restart,
                }));
            }
            self.moment = (wall_time, step);
            self.values = summary.unwrap_or_default().values.into_iter();
        }
    }
}
