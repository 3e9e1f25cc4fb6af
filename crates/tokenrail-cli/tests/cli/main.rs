//! Runs the built `tokenrail` command.

mod ckpt;
mod grammars;
mod vocab;
