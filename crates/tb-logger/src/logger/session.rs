//! A run's hyperparameters and status, in the HParams plugin's events and in `meta_tags.csv`.
//!
//! TensorBoard keeps only the first event of each of the plugin's tags. So when one changes, the
//! current ones also go into a file whose name sorts before the other event files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use prost::Message;

use super::proto::{Column, Metric, MetricName, PluginData, SessionEnd, SessionStart, Setting};
use super::tree::Tree;
use crate::cell::inert;
use crate::proto::{Event, Tensor, Value, dtype};
use crate::{Error, Reader, Result, Writer, atomic_file, event_file, record};

const CURRENT: &str = "events.out.tfevents.0000000000.hparams";
const PLUGIN: &str = "hparams";
const EXPERIMENT: &str = "_hparams_/experiment";
const START: &str = "_hparams_/session_start_info";
const END: &str = "_hparams_/session_end_info";

#[derive(Debug)]
pub(super) struct Session {
    folder: PathBuf,
    /// What TensorBoard shows for each tag; read from the folder when first needed.
    shown: Option<BTreeMap<String, PluginData>>,
    /// The cells that `meta_tags.csv` lacks so far.
    unsaved: BTreeMap<String, String>,
}

impl Session {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), shown: None, unsaved: BTreeMap::new() }
    }

    pub fn add(
        &mut self,
        values: Vec<(String, Tree)>,
        metrics: Vec<String>,
        writer: &Writer,
    ) -> Result<()> {
        let shown = self.shown()?;
        let mut start = (shown.get(START).and_then(|data| data.start.clone()))
            .unwrap_or_else(|| SessionStart { values: BTreeMap::new(), time: event_file::now() });
        let mut experiment =
            shown.get(EXPERIMENT).and_then(|data| data.experiment.clone()).unwrap_or_default();

        for (key, value) in values {
            let (setting, cell) = describe(value);
            self.unsaved.insert(inert(&key).into_owned(), cell);
            start.values.insert(key, setting);
        }
        for tag in metrics {
            let metric = Metric { name: Some(MetricName { tag }) };
            if !experiment.metrics.contains(&metric) {
                experiment.metrics.push(metric);
            }
        }
        experiment.columns = start.values.iter().map(column).collect();

        // With no experiment, TensorBoard takes its columns from all the runs, not from just one.
        let experiment = (!experiment.metrics.is_empty()).then(|| {
            (EXPERIMENT, PluginData { experiment: Some(experiment), ..Default::default() })
        });
        let start = (START, PluginData { start: Some(start), ..Default::default() });
        self.publish(experiment.into_iter().chain([start]), writer)
    }

    pub fn end(&mut self, status: &str, writer: &Writer) -> Result<()> {
        let status = match &*status.to_lowercase() {
            "success" | "finished" => 1,
            "failed" | "failure" => 2,
            _ => 0,
        };
        let end = Some(SessionEnd { status, time: event_file::now() });
        self.publish([(END, PluginData { end, ..Default::default() })], writer)
    }

    fn publish(
        &mut self,
        changes: impl IntoIterator<Item = (&'static str, PluginData)>,
        writer: &Writer,
    ) -> Result<()> {
        let (mut next, mut is_revised) = (self.shown()?.clone(), false);
        for (tag, data) in changes {
            if next.get(tag) != Some(&data) {
                writer.add(to_value(tag, &data), 0)?;
                is_revised |= next.insert(tag.to_owned(), data).is_some();
            }
        }
        if is_revised {
            let values = next.iter().map(|(tag, data)| to_value(tag, data));
            let mut bytes = event_file::preamble();
            values
                .for_each(|value| record::append(&event_file::summary(vec![value], 0), &mut bytes));
            atomic_file::replace(&self.folder.join(CURRENT), &bytes)?;
        }
        self.shown = Some(next);
        Ok(())
    }

    fn shown(&mut self) -> Result<&BTreeMap<String, PluginData>> {
        Ok(match &mut self.shown {
            Some(shown) => shown,
            none => none.insert(read_shown(&self.folder)?),
        })
    }

    /// Keeps the rows that are there, such as those of the run that this one resumes.
    pub fn write_csv(&mut self) -> Result<()> {
        let path = self.folder.join("meta_tags.csv");
        if self.unsaved.is_empty() && path.is_file() {
            return Ok(());
        }
        let previous = atomic_file::previous(&path)?;
        let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(&previous[..]);
        let rows: csv::Result<_> = reader.byte_records().collect();
        let rows: Vec<csv::ByteRecord> = rows.map_err(Error::io("read", &path))?;
        let mut cells: BTreeMap<_, _> =
            rows.iter().map(|row| (&row[0], row.get(1).unwrap_or_default())).collect();
        cells.extend(self.unsaved.iter().map(|(key, cell)| (key.as_bytes(), cell.as_bytes())));
        atomic_file::replace_with(&path, |out| {
            let mut csv = csv::Writer::from_writer(out);
            csv.write_record(["key", "value"])?;
            cells.into_iter().try_for_each(|(key, cell)| csv.write_record([key, cell]))?;
            csv.flush()
        })?;
        self.unsaved.clear();
        Ok(())
    }
}

fn read_shown(folder: &Path) -> Result<BTreeMap<String, PluginData>> {
    let mut shown = BTreeMap::new();
    for path in event_file::list(folder)? {
        let mut reader = Reader::open(path)?;
        // A run that was killed may have left a torn end.
        let events = std::iter::from_fn(|| reader.next_event()).flatten();
        for (tag, data) in events.flat_map(plugin_data) {
            shown.entry(tag).or_insert(data);
        }
    }
    Ok(shown)
}

fn plugin_data(event: Event) -> impl Iterator<Item = (String, PluginData)> {
    event.summary.unwrap_or_default().values.into_iter().filter_map(|value| {
        let plugin = value.metadata?.plugin.filter(|plugin| plugin.name == PLUGIN)?;
        Some((value.tag, PluginData::decode(&plugin.content[..]).ok()?))
    })
}

/// The hyperparameters that an event gives a run, each value as a CSV cell.
pub(crate) fn hyperparameters(event: Event) -> Option<Vec<(String, String)>> {
    let cell = |setting| match setting {
        Setting { flag: Some(flag), .. } => flag.to_string(),
        Setting { number: Some(number), .. } => {
            format!("{number:?}").trim_end_matches(".0").to_owned()
        }
        Setting { text, .. } => inert(&text.unwrap_or_default()).into_owned(),
    };
    let start = plugin_data(event).find_map(|(_, data)| data.start)?;
    Some(start.values.into_iter().map(|(key, setting)| (key, cell(setting))).collect())
}

fn to_value(tag: &str, data: &PluginData) -> Value {
    let tensor = Tensor { floats: vec![0.0], ..Tensor::shaped(dtype::FLOAT, &[]) };
    Value::for_plugin(tag.to_owned(), PLUGIN, data.encode_to_vec(), tensor)
}

/// A value as TensorBoard gets it, and as a CSV cell.
fn describe(value: Tree) -> (Setting, String) {
    let mut setting = Setting::default();
    let text = value.to_text();
    let cell =
        if matches!(value, Tree::Number(_)) { text.clone() } else { inert(&text).into_owned() };
    // TensorBoard cannot put NaN or an infinity in its JSON, and would lose the whole table.
    match (value, text.parse::<f64>()) {
        (Tree::Bool(flag), _) => setting.flag = Some(flag),
        (Tree::Number(_), Ok(number)) if number.is_finite() => setting.number = Some(number),
        _ => setting.text = Some(text),
    }
    (setting, cell)
}

fn column((name, setting): (&String, &Setting)) -> Column {
    let kind = match setting {
        Setting { flag: Some(_), .. } => 2,
        Setting { number: Some(_), .. } => 3,
        _ => 1,
    };
    Column { name: name.clone(), kind }
}
