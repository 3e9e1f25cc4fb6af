//! `tokenrail tb`: write and export TensorBoard logs.

mod lenient;
mod line;
mod recorder;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tokenrail::tb_logger::{Error, Logger, Version, Writer, export_csv};

use self::line::{LONGEST_LINE, Line};
use self::recorder::Recorder;

const EXAMPLES: &str = r#"Examples:
  echo '{"step": 3, "metrics": {"loss": 0.5}}' | tokenrail tb log logs --name mnist
  echo '{"hparams": {"lr": 0.001}}' | tokenrail tb log logs --name mnist --version 0
  python train.py | tokenrail tb log logs --lenient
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
    /// Copy other lines to stdout, take flat records such as {"step": 3, "loss": 0.5}, and never
    /// stop reading
    #[arg(long)]
    lenient: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Log(log) => log.run().map(|()| ExitCode::SUCCESS),
        Action::Export { dir } => export(&dir),
    }
}

impl Log {
    fn run(self) -> Result<()> {
        let (is_lenient, logger) = (self.lenient, self.logger());
        // The metrics matter more than a closed stdout.
        let printed = logger
            .iter()
            .try_for_each(|logger| writeln!(io::stdout(), "{}", logger.log_dir().display()));
        let (recorder, input) =
            (logger.map(Recorder::new), BufReader::with_capacity(64 << 10, io::stdin()));
        if is_lenient {
            return lenient::relay(recorder, input, io::stdout().lock());
        }
        let mut recorder = recorder?;
        let logged = log_lines(&mut recorder, input);
        let finished = recorder.finish(logged.is_ok());
        logged.and(finished)?;
        Ok(printed?)
    }

    fn logger(self) -> Result<Logger> {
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
        Ok(logger)
    }
}

fn log_lines(recorder: &mut Recorder, mut input: BufReader<impl Read>) -> Result<()> {
    let mut bytes = Vec::new();
    for number in 1u64.. {
        if !input.buffer().contains(&b'\n') {
            recorder.pause()?;
        }
        bytes.clear();
        let read = input.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut bytes);
        if read.context("cannot read stdin")? == 0 {
            break;
        }
        ensure!(bytes.len() <= LONGEST_LINE, "line {number} is over the limit of 16 MiB");
        if let Some(line) = Line::parse(&bytes).with_context(|| format!("line {number}"))? {
            recorder.record(line)?;
        }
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
