//! The `tokenrail` command.

#[allow(dead_code)]
mod grammar_file;
#[cfg(feature = "generate")]
#[allow(dead_code)]
mod model;
mod source;
mod tokenizer;
mod vocab;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// Make a model's output follow a grammar, and look after a training run.
///
/// Results go to stdout and everything else to stderr. Exit 0 is success, 1 is "no" (no match,
/// damage found) and 2 is bad input or usage.
#[derive(Parser)]
#[command(name = "tokenrail", version)]
enum Command {
    /// Show a tokenizer's kind, size, EOS and hash, or the bytes of its tokens
    Vocab(vocab::Args),
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Vocab(args) => vocab::run(args),
    }
}

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        let io_kind = error.root_cause().downcast_ref::<std::io::Error>().map(|io| io.kind());
        if io_kind == Some(ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
