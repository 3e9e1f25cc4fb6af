//! `tokenrail ckpt add`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokenrail::ckpt_store::{Better, Checkpoint, Loaded, Options, Store};

#[derive(clap::Args)]
pub struct Add {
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
    /// The entry of a PyTorch file that is the model
    #[arg(long, value_name = "NAME")]
    key: Option<String>,
    /// How many recent checkpoints stay [default: what the folder remembers, or 5]
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// How many of the best stay [default: what the folder remembers, or 5]
    #[arg(long, value_name = "N")]
    keep_best: Option<usize>,
    /// Also keep every step that is a multiple of N; the folder remembers it, and 0 ends it
    #[arg(long, value_name = "N")]
    keep_every: Option<u64>,
    /// Rank low scores first; the folder remembers it
    #[arg(long)]
    lower_is_better: bool,
}

impl Add {
    pub fn run(&self) -> Result<()> {
        ensure!(self.file != Path::new("-"), "`ckpt add` cannot read stdin (`-`): give it a file");
        if is_pytorch(&self.file).with_context(|| format!("cannot read {}", self.file.display()))? {
            return self.import_pytorch();
        }
        ensure!(
            self.key.is_none(),
            "`--key` is for PyTorch files, and {} is not one",
            self.file.display()
        );
        self.save(Loaded::from_file(&self.file)?.to_checkpoint())
    }

    #[cfg(feature = "pytorch")]
    fn import_pytorch(&self) -> Result<()> {
        use tokenrail::ckpt_store::StateDict;

        let state = match &self.key {
            Some(key) => StateDict::from_entry(&self.file, key)?,
            None => StateDict::from_file(&self.file)?,
        };
        if !state.skipped().is_empty() {
            eprintln!(
                "warning: left out, as they are not tensors of the model (`--key` picks another entry): {}",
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
        let options = self.keep.into_iter().fold(Store::options(), Options::keep_last);
        let options = self.keep_best.into_iter().fold(options, Options::keep_best);
        let mut options = self.keep_every.into_iter().fold(options, Options::keep_every);
        if self.lower_is_better {
            options = options.better(Better::Lower);
        }
        let checkpoint = self.score.into_iter().fold(checkpoint.step(self.step), Checkpoint::score);
        let saved = options.open(&self.dir)?.save(self.step, checkpoint)?;
        if let Some(newest) = saved.newer.last() {
            eprintln!(
                "warning: step {newest} is newer, and a restart would resume from it; if it is abandoned, run `tokenrail ckpt rewind {} --to {}`",
                self.dir.display(),
                self.step
            );
        }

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
