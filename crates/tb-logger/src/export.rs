//! The scalars or the hyperparameters under a folder, as CSV.

use std::collections::{HashMap, HashSet};
use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::cell::inert;
use crate::event_file::is_event_file;
use crate::logger::hyperparameters;
use crate::{Data, Entry, Error, Reader, Result, location};

/// What an export holds.
///
/// ```
/// use tb_logger::{Logger, Table};
///
/// let logs = tempfile::tempdir()?;
/// let logger = Logger::builder(logs.path()).rank(0).build()?;
/// logger.log_hyperparams(&std::collections::BTreeMap::from([("layers", 12)]))?;
/// logger.save()?;
/// let mut csv = Vec::new();
/// Table::Hyperparameters.export_csv(logs.path(), &mut csv, |problem| eprintln!("{problem}"))?;
/// assert_eq!(csv, b"run,key,value\ndefault/version_0,layers,12\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Table {
    /// Every scalar, as `run,tag,step,wall_time,value`. Points that a resumed run superseded come
    /// before the ones that replaced them.
    Scalars,
    /// The same without the points that a resumed run [purged](crate::WriterOptions::purge_step).
    /// The files are read twice.
    UnpurgedScalars,
    /// What TensorBoard's HParams tab shows, as `run,key,value`.
    Hyperparameters,
}

/// [Exports](Table::export_csv) every scalar, as `run,tag,step,wall_time,value`.
pub fn export_csv(
    folder: impl AsRef<Path>,
    out: impl Write,
    on_problem: impl FnMut(Error),
) -> Result<u64> {
    Table::Scalars.export_csv(folder, out, on_problem)
}

impl Table {
    /// Streams the table of the runs under `folder` (or of one event file), and gives the number of rows.
    ///
    /// A run is named by its path from `folder`, which itself is `.`. Text that a spreadsheet would
    /// run as a formula gets an apostrophe. A file that is torn, damaged or unreadable goes to
    /// `on_problem`, and the export goes on.
    pub fn export_csv(
        self,
        folder: impl AsRef<Path>,
        out: impl Write,
        mut on_problem: impl FnMut(Error),
    ) -> Result<u64> {
        let files = event_files(folder.as_ref(), &mut on_problem)?;
        let mut csv = csv::WriterBuilder::new().buffer_capacity(64 << 10).from_writer(out);
        let rows = match self {
            Self::Scalars => write_scalars(&files, HashMap::new(), &mut csv, on_problem),
            Self::UnpurgedScalars => write_scalars(&files, cutoffs(&files), &mut csv, on_problem),
            Self::Hyperparameters => write_hyperparameters(&files, &mut csv, on_problem),
        };
        let rows = rows.map_err(output_failed)?;
        csv.flush().map_err(Error::Output)?;
        Ok(rows)
    }
}

struct EventFile {
    run: String,
    path: PathBuf,
}

/// Those of one run are in the order in which TensorBoard reads them.
fn event_files(root: &Path, mut on_problem: impl FnMut(Error)) -> Result<Vec<EventFile>> {
    location::check_local(root)?;
    root.metadata().map_err(Error::io("read", root))?;
    let mut files = Vec::new();
    for found in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        match found {
            Ok(file) => {
                if file.file_type().is_file() && (file.depth() == 0 || is_event_file(file.path())) {
                    files.push(EventFile {
                        run: run_name(root, file.path()),
                        path: file.into_path(),
                    });
                }
            }
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                // A link to a parent leads to nothing new, and a dangling link to nothing at all.
                if let Some(error) =
                    error.into_io_error().filter(|error| error.kind() != io::ErrorKind::NotFound)
                {
                    on_problem(Error::io("list", &path)(error));
                }
            }
        }
    }
    Ok(files)
}

/// For each restart of each run, last first: the lowest step that it or a later one purges.
fn cutoffs(files: &[EventFile]) -> HashMap<&str, Vec<i64>> {
    let mut cutoffs: HashMap<_, Vec<i64>> = HashMap::new();
    for file in files.iter().rev() {
        // The pass that writes the rows reports the problems.
        let entries = Reader::open(&file.path).into_iter().flatten().flatten();
        let restarts = Vec::from_iter(entries.filter(|entry| entry.data == Data::Restart));
        let run = cutoffs.entry(&*file.run).or_default();
        for Entry { step, .. } in restarts.into_iter().rev() {
            run.push(run.last().map_or(step, |&later| step.min(later)));
        }
    }
    cutoffs
}

fn write_scalars(
    files: &[EventFile],
    mut cutoffs: HashMap<&str, Vec<i64>>,
    csv: &mut csv::Writer<impl Write>,
    mut on_problem: impl FnMut(Error),
) -> csv::Result<u64> {
    csv.write_record(["run", "tag", "step", "wall_time", "value"])?;
    let (mut rows, mut numbers, mut none) = (0, String::new(), Vec::new());
    for EventFile { run, path } in files {
        let cutoffs = cutoffs.get_mut(&**run).unwrap_or(&mut none);
        let Ok(entries) = Reader::open(path).map_err(&mut on_problem) else { continue };
        for entry in entries.filter_map(|entry| entry.map_err(&mut on_problem).ok()) {
            match entry.data {
                Data::Restart => _ = cutoffs.pop(),
                Data::Scalar(value) if cutoffs.last().is_none_or(|&cutoff| entry.step < cutoff) => {
                    format_point(&entry, value, &mut numbers);
                    let tag = inert(&entry.tag);
                    csv.write_record([&**run, &*tag].into_iter().chain(numbers.split(',')))?;
                    rows += 1;
                }
                _ => {}
            }
        }
    }
    Ok(rows)
}

/// Replaces `text` by `step,wall_time,value`.
fn format_point(entry: &Entry, value: f64, text: &mut String) {
    text.clear();
    let _ = write!(text, "{},{:?},", entry.step, entry.wall_time);
    // Most values were stored as `f32`, and 0.1 should not read 0.10000000149011612.
    // Whole numbers are often counts, and keep every digit until they need an exponent.
    let is_count = value.fract() == 0.0 && value.abs() < 1e16;
    let _ = match value as f32 {
        narrow if f64::from(narrow) == value && !is_count => write!(text, "{narrow:?}"),
        _ => write!(text, "{value:?}"),
    };
}

/// TensorBoard keeps a run's first event of hyperparameters.
fn write_hyperparameters(
    files: &[EventFile],
    csv: &mut csv::Writer<impl Write>,
    mut on_problem: impl FnMut(Error),
) -> csv::Result<u64> {
    csv.write_record(["run", "key", "value"])?;
    let (mut rows, mut done) = (0, HashSet::new());
    for EventFile { run, path } in files {
        if done.contains(run) {
            continue;
        }
        let Ok(mut reader) = Reader::open(path).map_err(&mut on_problem) else { continue };
        let events = std::iter::from_fn(|| reader.next_event());
        let mut events = events.filter_map(|event| event.map_err(&mut on_problem).ok());
        let Some(values) = events.find_map(hyperparameters) else { continue };
        for (key, cell) in values {
            csv.write_record([&**run, &inert(&key), &cell])?;
            rows += 1;
        }
        done.insert(run);
    }
    Ok(rows)
}

fn run_name(root: &Path, file: &Path) -> String {
    let folder = file.strip_prefix(root).ok().and_then(Path::parent).unwrap_or(Path::new(""));
    let parts: Vec<_> = folder.iter().map(|part| part.to_string_lossy()).collect();
    if parts.is_empty() { ".".to_owned() } else { inert(&parts.join("/")).into_owned() }
}

/// Keeps the kind, by which a caller knows a closed pipe.
fn output_failed(error: csv::Error) -> Error {
    Error::Output(match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}
