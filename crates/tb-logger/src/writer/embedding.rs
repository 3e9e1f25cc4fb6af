//! The projector's files, which lie beside the event file.

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::folder_name;
use crate::{Error, Result, atomic_file};

/// Points in a space of many dimensions, with optional labels.
///
/// ```
/// let points = [0.1, 0.9, 0.8, 0.2];
/// let embedding = tb_logger::Embedding::new(&points, 2)?.labels("word", ["cat", "car"])?;
/// # Ok::<(), tb_logger::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Embedding<'a> {
    values: &'a [f32],
    dimensions: usize,
    /// Each column of labels, with its heading first.
    columns: Vec<Vec<String>>,
}

impl<'a> Embedding<'a> {
    /// From a matrix with one point after another.
    pub fn new(values: &'a [f32], dimensions: usize) -> Result<Self> {
        if values.is_empty() || !values.len().is_multiple_of(dimensions) {
            return Err(Error::Invalid(format!(
                "{} values are not points of {dimensions} dimensions",
                values.len()
            )));
        }
        Ok(Self { values, dimensions, columns: Vec::new() })
    }

    /// Adds a column with a label for each point. The projector's files have no quoting, so tabs
    /// and line ends are shown as `\t`, `\n` and `\r`, and a blank label is shown in quotes.
    pub fn labels(
        mut self,
        heading: &str,
        labels: impl IntoIterator<Item = impl Display>,
    ) -> Result<Self> {
        let labels = labels.into_iter().map(|label| visible(&label.to_string()));
        let column: Vec<_> = [visible(heading)].into_iter().chain(labels).collect();
        let (labels, points) = (column.len() - 1, self.values.len() / self.dimensions);
        if labels != points {
            return Err(Error::Invalid(format!(
                "`{heading}` has {labels} labels for {points} points"
            )));
        }
        self.columns.push(column);
        Ok(self)
    }

    pub(super) fn write(&self, run: &Path, tag: &str, step: i64) -> Result<()> {
        let tag = if tag.is_empty() { "default" } else { tag };
        let relative = format!("{step:05}/{}", folder_name(tag));
        let folder = run.join(&relative);
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        atomic_file::replace_with(&folder.join("tensors.tsv"), |out| {
            self.values.chunks(self.dimensions).try_for_each(|point| write_row(out, point))
        })?;

        let start = format!("embeddings {{ tensor_name: {} ", quoted(&format!("{tag}:{step:05}")));
        let mut entry =
            format!("{start}tensor_path: {}", quoted(&format!("{relative}/tensors.tsv")));
        if let Some(first) = self.columns.first() {
            // The projector expects headings exactly when there are several columns.
            let mut rows = usize::from(self.columns.len() == 1)..first.len();
            atomic_file::replace_with(&folder.join("metadata.tsv"), |out| {
                rows.try_for_each(|row| {
                    write_row(out, self.columns.iter().map(|column| &column[row]))
                })
            })?;
            entry += &format!(" metadata_path: {}", quoted(&format!("{relative}/metadata.tsv")));
        }

        let config = run.join("projector_config.pbtxt");
        let previous = atomic_file::previous(&config)?;
        atomic_file::replace_with(&config, |out| {
            let previous = String::from_utf8_lossy(&previous);
            for line in previous.lines().filter(|line| !line.starts_with(&start)) {
                writeln!(out, "{line}")?;
            }
            writeln!(out, "{entry} }}")
        })
    }
}

fn write_row(out: &mut dyn Write, cells: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
    for (index, cell) in cells.into_iter().enumerate() {
        write!(out, "{}{cell}", if index == 0 { "" } else { "\t" })?;
    }
    writeln!(out)
}

fn visible(label: &str) -> String {
    let label = label.replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r");
    if label.trim().is_empty() { format!("\"{label}\"") } else { label }
}

/// A string of the protocol buffer text format.
fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
