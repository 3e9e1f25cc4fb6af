//! `tokenrail ckpt`: file, list and verify a run's checkpoints.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokenrail::ckpt_store::{Better, Checkpoint, Entry, Id, Loaded, Store};

const EXAMPLES: &str = "Examples:
  tokenrail ckpt add run weights.safetensors --step 1000 --score 31.2
  tokenrail ckpt add run state.pt --step 2000 --keep 3
  tokenrail ckpt list run --json
  tokenrail ckpt verify run";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Copy a safetensors file or a PyTorch state dict into the store
    #[command(after_help = EXAMPLES)]
    Add(Add),
    /// List the recent checkpoints, then the best
    #[command(after_help = EXAMPLES)]
    List {
        /// The store's folder
        dir: PathBuf,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Check every checkpoint; exit 1 if any is damaged
    #[command(after_help = EXAMPLES)]
    Verify {
        /// The store's folder
        dir: PathBuf,
    },
}

#[derive(clap::Args)]
struct Add {
    /// The store's folder; made if it is missing
    dir: PathBuf,
    /// A safetensors file, the index.json of its shards, or a state dict (.pt, .pkl)
    file: PathBuf,
    /// The checkpoint's index
    #[arg(long, value_name = "N")]
    step: u64,
    /// Also rank it among the best
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    score: Option<f64>,
    /// How many recent checkpoints stay
    #[arg(long, value_name = "N", default_value_t = 5)]
    keep: usize,
    /// How many of the best stay
    #[arg(long, value_name = "N", default_value_t = 5)]
    keep_best: usize,
    /// Rank low scores first; the folder remembers it
    #[arg(long)]
    lower_is_better: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Add(add) => add.run()?,
        Action::List { dir, json } => list(&dir, json)?,
        Action::Verify { dir } => return verify(&dir),
    }
    Ok(ExitCode::SUCCESS)
}

impl Add {
    fn run(&self) -> Result<()> {
        ensure!(self.file != Path::new("-"), "`ckpt add` cannot read stdin (`-`): give it a file");
        if is_pytorch(&self.file).with_context(|| format!("cannot read {}", self.file.display()))? {
            return self.import_pytorch();
        }
        self.save(Loaded::from_file(&self.file)?.to_checkpoint())
    }

    #[cfg(feature = "pytorch")]
    fn import_pytorch(&self) -> Result<()> {
        let state = tokenrail::ckpt_store::StateDict::from_file(&self.file)?;
        if !state.skipped().is_empty() {
            eprintln!(
                "warning: left out, as they are not tensors of the state dict: {}",
                state.skipped().join(", ")
            );
        }
        self.save(state.to_checkpoint())
    }

    #[cfg(not(feature = "pytorch"))]
    fn import_pytorch(&self) -> Result<()> {
        anyhow::bail!("{} needs a build with the `pytorch` feature", self.file.display())
    }

    fn save(&self, checkpoint: Checkpoint<'_>) -> Result<()> {
        let mut options = Store::options().keep_last(self.keep).keep_best(self.keep_best);
        if self.lower_is_better {
            options = options.better(Better::Lower);
        }
        let checkpoint = self.score.into_iter().fold(checkpoint.step(self.step), Checkpoint::score);
        let saved = options.open(&self.dir)?.save(self.step, checkpoint)?;

        let mut out = io::stdout().lock();
        writeln!(out, "saved model_{}.safetensors", self.step)?;
        match (saved.rank, self.score) {
            (Some(rank), _) => writeln!(out, "won rank {rank}")?,
            (None, Some(_)) => writeln!(out, "won no rank")?,
            (None, None) => {}
        }
        for rank in saved.evicted {
            writeln!(out, "evicted the checkpoint that had rank {rank}")?;
        }
        for index in saved.removed {
            writeln!(out, "removed checkpoint {index}")?;
        }
        Ok(())
    }
}

/// Goes by the contents, since `.bin` and `.ckpt` are used for both formats.
fn is_pytorch(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(9).read_to_end(&mut start)?;
    }
    let is_safetensors = matches!(start[..], [_, _, _, _, 0, 0, 0, 0, b'{']);
    Ok(!is_safetensors && matches!(start[..], [b'P', b'K', ..] | [0x80, ..]))
}

fn list(dir: &Path, as_json: bool) -> Result<()> {
    ensure!(!dir.is_file(), "{} is not a folder", dir.display());
    let entries = Store::open(dir)?.list()?;
    let mut out = io::stdout().lock();
    if as_json {
        return Ok(writeln!(out, "{:#}", json!(Vec::from_iter(entries.iter().map(to_json))))?);
    }
    if entries.is_empty() {
        eprintln!("no checkpoints in {}", dir.display());
    }
    let width = entries.iter().map(|entry| entry.file.len()).max().unwrap_or(0);
    for entry in entries {
        let notes = [
            entry.info.step.map(|step| format!("step {step}")),
            entry.score.map(|score| format!("score {score:?}")),
            entry.is_served.then(|| "served".to_owned()),
            entry.damage.map(|damage| format!("damaged: {}", damage.reason)),
        ];
        let notes: String = notes.iter().flatten().flat_map(|note| ["  ", note]).collect();
        writeln!(out, "{:width$}  {:>12} bytes{notes}", entry.file, entry.bytes)?;
    }
    Ok(())
}

fn to_json(entry: &Entry) -> serde_json::Value {
    let (index, rank) = match entry.id {
        Id::Recent(index) => (Some(index), None),
        Id::Best(rank) => (None, Some(rank)),
        _ => (None, None),
    };
    json!({
        "file": entry.file,
        "index": index,
        "rank": rank,
        "step": entry.info.step,
        "score": entry.score,
        "served": entry.is_served,
        "bytes": entry.bytes,
        "metrics": entry.info.metrics,
        "metadata": entry.info.metadata,
        "damage": entry.damage.as_ref().map(ToString::to_string),
    })
}

fn verify(dir: &Path) -> Result<ExitCode> {
    ensure!(dir.is_dir(), "{} is not a folder", dir.display());
    let report = Store::open(dir)?.verify()?;
    let mut text: String = report.damaged.iter().map(|damage| format!("{damage}\n")).collect();
    text += &format!(
        "{} intact, {} well formed but without a checksum",
        report.intact.len(),
        report.without_checksum.len()
    );
    let printed = writeln!(io::stdout(), "{text}");
    // A closed pipe must not turn damage into success.
    if !report.damaged.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    Ok(printed.map(|()| ExitCode::SUCCESS)?)
}
