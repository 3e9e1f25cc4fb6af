//! Runs the built `tokenrail` command.

mod ckpt;
mod vocab;
