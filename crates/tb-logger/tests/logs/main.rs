//! The crate through its public API.

mod logger;
mod processes;
mod readback;
mod reader;
mod tensorboard;
mod writer;
