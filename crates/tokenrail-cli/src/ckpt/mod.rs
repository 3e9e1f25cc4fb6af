//! `tokenrail ckpt`: file, list, verify, rewind and export a run's checkpoints.

mod add;
mod report;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tokenrail::ckpt_store::{Entry, Id, Store};

use self::add::Add;

const EXAMPLES: &str = "Examples:
  tokenrail ckpt add run weights.safetensors --step 1000 --score 31.2
  tokenrail ckpt add run state.pt --step 2000 --keep 3
  tokenrail ckpt list run --json
  tokenrail ckpt verify run
  tokenrail ckpt rewind run --to 1000
  tokenrail ckpt export run model --best";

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
    /// Go back to a step: set later checkpoints aside, so that a restart resumes from it
    #[command(after_help = EXAMPLES)]
    Rewind {
        /// The store's folder
        dir: PathBuf,
        /// The step that is to be the newest
        #[arg(long, value_name = "STEP")]
        to: u64,
    },
    /// Write OUT/model.safetensors, as transformers loads it
    #[command(after_help = EXAMPLES)]
    Export {
        /// The store's folder
        dir: PathBuf,
        /// The folder to write to; made if it is missing
        out: PathBuf,
        /// This step [default: the newest that is intact]
        #[arg(long, value_name = "N", conflicts_with = "best")]
        step: Option<u64>,
        /// The checkpoint with the best score
        #[arg(long)]
        best: bool,
    },
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Add(add) => add.run()?,
        Action::List { dir, json } => report::list(&dir, json)?,
        Action::Verify { dir } => return report::verify(&dir),
        Action::Rewind { dir, to } => rewind(&dir, to)?,
        Action::Export { dir, out, step, best } => export(&dir, &out, step, best)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn open_existing(dir: &Path) -> Result<Store> {
    ensure!(dir.is_dir(), "{} is not a folder", dir.display());
    Ok(Store::open(dir)?)
}

fn rewind(dir: &Path, step: u64) -> Result<()> {
    let (rewound, mut out) = (open_existing(dir)?.rewind(step)?, io::stdout().lock());
    for aside in rewound.set_aside {
        let score = aside.score.map(|score| format!(", whose score was {score:?}"));
        writeln!(out, "set aside {}{}", aside.file, score.unwrap_or_default())?;
    }
    Ok(writeln!(out, "the newest checkpoint is now {}", rewound.latest)?)
}

fn export(dir: &Path, out: &Path, step: Option<u64>, is_best: bool) -> Result<()> {
    let store = open_existing(dir)?;
    let entries = store.list()?;
    let find = |is_wanted: &dyn Fn(&Entry) -> bool| entries.iter().find(|entry| is_wanted(entry));
    let lacks = |what: &str| format!("{} has no {what}", dir.display());
    let (id, checkpoint) = match step {
        None if !is_best => {
            let resumed = store.resume()?.with_context(|| lacks("checkpoint"))?;
            resumed.skipped.iter().for_each(|damage| eprintln!("warning: {damage}"));
            (Id::Recent(resumed.index), resumed.checkpoint)
        }
        None => (
            Id::Best(0),
            store.load(Id::Best(0)).with_context(|| lacks("best checkpoint to export"))?,
        ),
        Some(step) => {
            let entry = find(&|entry| entry.id == Id::Recent(step))
                .or_else(|| find(&|entry| entry.info.step == Some(step)));
            let id = entry.with_context(|| lacks(&format!("checkpoint of step {step}")))?.id;
            (id, store.load(id)?)
        }
    };
    let source = find(&|entry| entry.id == id).map_or("the newest checkpoint", |entry| &entry.file);
    Ok(writeln!(io::stdout(), "wrote {} from {source}", checkpoint.export(out)?.display())?)
}
