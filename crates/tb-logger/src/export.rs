//! All the scalars under a folder, as CSV.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use walkdir::WalkDir;

use crate::cell::inert;
use crate::event_file::is_event_file;
use crate::{Data, Error, Reader, Result};

/// Streams every scalar under `folder` (or in one event file) as `run,tag,step,wall_time,value`,
/// and gives the number of rows.
///
/// A run is named by its path from `folder`, which itself is `.`. Points that a resumed run
/// superseded are included, before the ones that replaced them. A run or a tag that a spreadsheet
/// would run as a formula gets an apostrophe. A file that is torn, damaged or unreadable goes to
/// `on_problem`, and the export goes on.
pub fn export_csv(
    folder: impl AsRef<Path>,
    out: impl Write,
    mut on_problem: impl FnMut(Error),
) -> Result<u64> {
    let root = folder.as_ref();
    root.metadata().map_err(Error::io("read", root))?;
    let mut csv = csv::WriterBuilder::new().buffer_capacity(64 << 10).from_writer(out);
    csv.write_record(["run", "tag", "step", "wall_time", "value"]).map_err(output_failed)?;

    let (mut rows, mut numbers) = (0, String::new());
    for found in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let file = match found {
            Ok(file) => file,
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                // A link to a parent leads to nothing new, and a dangling link to nothing at all.
                if let Some(error) =
                    error.into_io_error().filter(|error| error.kind() != io::ErrorKind::NotFound)
                {
                    on_problem(Error::io("list", &path)(error));
                }
                continue;
            }
        };
        if !file.file_type().is_file() || !(file.depth() == 0 || is_event_file(file.path())) {
            continue;
        }
        let run = run_name(root, file.path());
        let Ok(entries) = Reader::open(file.path()).map_err(&mut on_problem) else { continue };
        for entry in entries.filter_map(|entry| entry.map_err(&mut on_problem).ok()) {
            let Data::Scalar(value) = entry.data else { continue };
            numbers.clear();
            let _ = write!(numbers, "{},{:?},", entry.step, entry.wall_time);
            // Most values were stored as `f32`, and 0.1 should not read 0.10000000149011612.
            // Whole numbers are often counts, and keep every digit until they need an exponent.
            let is_count = value.fract() == 0.0 && value.abs() < 1e16;
            let _ = match value as f32 {
                narrow if f64::from(narrow) == value && !is_count => {
                    write!(numbers, "{narrow:?}")
                }
                _ => write!(numbers, "{value:?}"),
            };
            let tag = inert(&entry.tag);
            csv.write_record([&*run, &*tag].into_iter().chain(numbers.split(',')))
                .map_err(output_failed)?;
            rows += 1;
        }
    }
    csv.flush().map_err(Error::Output)?;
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
