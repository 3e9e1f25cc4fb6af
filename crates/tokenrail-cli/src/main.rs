//! The `tokenrail` command.

mod check;
mod ckpt;
mod completions;
mod convert;
#[cfg(feature = "generate")]
mod generate;
mod grammar_file;
mod mask;
mod mismatch;
#[cfg(feature = "generate")]
mod model;
mod npu;
mod schema_options;
mod source;
mod tb;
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
    /// Run a model on the CPU, with its answer held to a grammar
    #[cfg(feature = "generate")]
    Generate(generate::Args),
    /// Say whether a text matches a grammar
    Check(check::Args),
    /// Print a grammar or a schema as GBNF, EBNF or Lark
    Convert(convert::Args),
    /// Show the tokens that a grammar allows after a prefix
    Mask(mask::Args),
    /// Show a tokenizer's kind, size, EOS and hash, or the bytes of its tokens
    Vocab(vocab::Args),
    /// Keep a training run's checkpoints
    Ckpt(ckpt::Args),
    /// Write TensorBoard logs from JSON lines, or export their scalars
    Tb(tb::Args),
    /// Explain Ascend NPU error codes, and find the first cause in a job's logs
    Npu(npu::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        #[cfg(feature = "generate")]
        Command::Generate(args) => generate::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Check(args) => check::run(args),
        Command::Convert(args) => convert::run(args),
        Command::Mask(args) => mask::run(args),
        Command::Vocab(args) => vocab::run(args),
        Command::Ckpt(args) => ckpt::run(args),
        Command::Tb(args) => tb::run(args),
        Command::Npu(args) => npu::run(args),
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
