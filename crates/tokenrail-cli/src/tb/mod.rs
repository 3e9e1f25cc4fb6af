//! `tokenrail tb`: write and export TensorBoard logs.

mod line;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tokenrail::tb_logger::{Error, Logger, Version, Writer, export_csv};

use self::line::Line;

const LONGEST_LINE: usize = 16 << 20;

const EXAMPLES: &str = r#"Examples:
  echo '{"step": 3, "metrics": {"loss": 0.5}}' | tokenrail tb log logs --name mnist
  echo '{"hparams": {"lr": 0.001}}' | tokenrail tb log logs --name mnist --version 0
  tokenrail tb export logs > scalars.csv"#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Log the JSON lines of stdin, and print the log folder
    ///
    /// A line has "metrics" with an optional "step", or "hparams". Metrics on the same line as
    /// hyperparameters become the columns of the HParams tab. A bad line stops the command with
    /// exit 2, and the lines before it are kept.
    #[command(after_help = EXAMPLES)]
    Log(Log),
    /// Print every scalar as CSV: run,tag,step,wall_time,value; exit 1 if a file is damaged
    #[command(after_help = EXAMPLES)]
    Export {
        /// A folder of runs, or one event file
        dir: PathBuf,
    },
}

#[derive(clap::Args)]
struct Log {
    /// Logs go to SAVE_DIR/NAME/VERSION
    save_dir: PathBuf,
    /// The experiment; an empty name adds no folder
    #[arg(long, default_value = "default")]
    name: String,
    /// A number for version_<n>, or a folder's name [default: the next number]
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// For a resumed run: hide what was logged before at this step and later
    #[arg(long, value_name = "N")]
    purge_step: Option<i64>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Log(log) => log.run().map(|()| ExitCode::SUCCESS),
        Action::Export { dir } => export(&dir),
    }
}

impl Log {
    fn run(self) -> Result<()> {
        let mut builder = Logger::builder(self.save_dir).name(&*self.name);
        if let Some(text) = self.version {
            let number = text.parse().ok().filter(|number: &u64| number.to_string() == text);
            builder = builder.version(number.map_or(Version::Text(text), Version::Number));
        }
        if let Some(step) = self.purge_step {
            builder = builder.writer_options(Writer::options().purge_step(step));
        }
        let logger = builder.build()?;
        logger.writer()?;
        // The metrics matter more than a closed stdout.
        let printed = writeln!(io::stdout(), "{}", logger.log_dir().display());

        let logged = log_lines(&logger, BufReader::with_capacity(64 << 10, io::stdin()));
        let finalized = logger.finalize(if logged.is_ok() { "success" } else { "failed" });
        logged?;
        finalized?;
        Ok(printed?)
    }
}

fn log_lines(logger: &Logger, mut input: BufReader<impl Read>) -> Result<()> {
    let (mut bytes, mut has_new_hparams) = (Vec::new(), false);
    for number in 1u64.. {
        // The next line may be hours away, and this process may be killed first.
        if !input.buffer().contains(&b'\n') {
            match std::mem::take(&mut has_new_hparams) {
                true => logger.save()?,
                false => logger.writer()?.flush()?,
            }
        }
        bytes.clear();
        let read = input.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut bytes);
        if read.context("cannot read stdin")? == 0 {
            break;
        }
        ensure!(bytes.len() <= LONGEST_LINE, "line {number} is over the limit of 16 MiB");
        let Some(line) = Line::parse(&bytes).with_context(|| format!("line {number}"))? else {
            continue;
        };
        if let Some(hparams) = &line.hparams {
            logger
                .log_hyperparams_with_metrics(hparams, line.metrics.iter().map(|(name, _)| name))?;
            has_new_hparams = true;
        }
        logger.log_metrics(line.metrics, line.step)?;
    }
    Ok(())
}

fn export(dir: &Path) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    let rows = export_csv(dir, io::stdout().lock(), |problem| {
        // Any file that is still being written can end inside a record.
        if !matches!(problem, Error::Torn { .. }) {
            code = ExitCode::FAILURE;
        }
        eprintln!("warning: {:#}", anyhow::Error::new(problem));
    })?;
    if rows == 0 {
        eprintln!("no scalars in {}", dir.display());
    }
    Ok(code)
}
