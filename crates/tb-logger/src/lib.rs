#![doc = include_str!("../README.md")]

mod atomic_file;
mod cell;
mod error;
mod event_file;
mod export;
mod location;
mod logger;
mod proto;
mod purge;
mod reader;
mod record;
mod writer;

pub use crate::error::Error;
pub use crate::export::{Table, export_csv};
pub use crate::logger::{Logger, LoggerBuilder, Version};
pub use crate::reader::{Data, Entry, Reader};
pub use crate::writer::{Audio, Embedding, Histogram, Image, PrCurve, Writer, WriterOptions};

type Result<T, E = Error> = std::result::Result<T, E>;
