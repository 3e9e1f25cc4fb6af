//! Runs the built `tokenrail` command.

mod vocab;
