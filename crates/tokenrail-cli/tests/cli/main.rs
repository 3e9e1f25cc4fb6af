//! Runs the built `tokenrail` command.

mod ckpt;
mod convert;
mod grammars;
mod npu;
mod tb;
mod vocab;
