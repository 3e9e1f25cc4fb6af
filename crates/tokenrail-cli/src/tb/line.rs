//! One line of `tokenrail tb log`'s input.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::python;

pub const LONGEST_LINE: usize = 16 << 20;

/// What Python's `json.dumps` writes for the numbers that JSON lacks.
const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

const STEP_KEYS: [&str; 2] = ["step", "global_step"];

#[derive(Default)]
pub struct Line {
    pub step: Option<i64>,
    pub metrics: Vec<(String, f64)>,
    pub hparams: Option<Map<String, Value>>,
    /// It has numbers, but nothing else says that it is a record: it may be a message or a config.
    pub is_doubtful: bool,
    /// Its step was a fraction, such as an epoch, and has been rounded down.
    pub is_rounded: bool,
}

impl Line {
    /// `None` for a blank line.
    pub fn parse(bytes: &[u8], step_key: Option<&str>) -> Result<Option<Self>> {
        let text = str::from_utf8(bytes).ok().context("it is not UTF-8")?;
        let Some(fields) = object(text)? else { return Ok(None) };
        let (chosen_key, step_key) = (step_key, step_key.unwrap_or(STEP_KEYS[0]));
        let (mut line, mut has_data, mut step) = (Self::default(), false, None);
        for (key, value) in fields {
            if key.eq_ignore_ascii_case(step_key) {
                step = Some(value).filter(|value| !value.is_null());
                continue;
            }
            match (&*key.to_ascii_lowercase(), value) {
                ("metrics" | "hparams", Value::Null) => continue,
                ("metrics", Value::Object(metrics)) => line.add_metrics("", metrics)?,
                ("hparams", Value::Object(hparams)) => line.hparams = Some(hparams),
                ("metrics" | "hparams", _) => bail!("{key:?} is not an object"),
                _ => bail!(
                    r#"{key:?} is not {step_key:?}, "metrics" or "hparams"; `--lenient` takes flat records"#
                ),
            }
            has_data = true;
        }
        ensure!(has_data, r#"it has neither "metrics" nor "hparams""#);
        if let Some(step) = step.or_else(|| line.take_metric(chosen_key?).map(Value::from)) {
            let whole =
                whole(&step).with_context(|| format!("the step is {step}, not a whole number"));
            line.step = Some(whole?);
        }
        Ok(Some(line))
    }

    /// `None` unless it is JSON or a Python dict with hyperparameters or a number to log. Its numbers
    /// are metrics, quoted or not and under "metrics" or not, and its other values are left out.
    pub fn parse_leniently(text: &str, step_key: Option<&str>) -> Option<Self> {
        let fields = object(text).ok().flatten().or_else(|| {
            // A progress bar may move the cursor right after it.
            let (fields, rest) = python::dict(text)?;
            (rest.trim().is_empty() || rest.starts_with('\x1b')).then_some(fields)
        })?;
        let step_keys = step_key.as_ref().map_or(&STEP_KEYS[..], std::slice::from_ref);
        let (mut line, mut is_marked) = (Self::default(), false);
        for (key, value) in fields {
            let is_step = step_keys.iter().any(|name| key.eq_ignore_ascii_case(name));
            match (&*key.to_ascii_lowercase(), value) {
                ("hparams", Value::Object(hparams)) => line.hparams = Some(hparams),
                ("metrics", Value::Object(metrics)) => {
                    line.add_numbers("", metrics);
                    is_marked = true;
                }
                // Such as "5/100".
                (_, Value::String(text)) if is_step => {
                    let done = text.split('/').next().unwrap_or_default();
                    line.add_numbers("", Map::from_iter([(key, done.into())]));
                }
                (_, value) => line.add_numbers("", Map::from_iter([(key, value)])),
            }
        }
        if let Some(step) = step_keys.iter().find_map(|key| line.take_metric(key)) {
            line.step = whole(&step.floor().into());
            line.is_rounded = line.step.is_some() && step.fract() != 0.0;
        }
        line.is_doubtful = !is_marked && line.step.is_none() && line.hparams.is_none();
        (line.hparams.is_some() || !line.metrics.is_empty()).then_some(line)
    }

    fn take_metric(&mut self, name: &str) -> Option<f64> {
        let at = self.metrics.iter().position(|(other, _)| other.eq_ignore_ascii_case(name))?;
        Some(self.metrics.remove(at).1)
    }

    fn add_numbers(&mut self, prefix: &str, fields: Map<String, Value>) {
        for (name, value) in fields {
            let number = match value {
                Value::Object(inner) => {
                    self.add_numbers(&format!("{prefix}{name}/"), inner);
                    continue;
                }
                Value::String(text) => text.trim().parse().ok(),
                other => other.as_f64(),
            };
            self.metrics.extend(number.map(|number| (format!("{prefix}{name}"), number)));
        }
    }

    fn add_metrics(&mut self, prefix: &str, metrics: Map<String, Value>) -> Result<()> {
        for (name, value) in metrics {
            let name = format!("{prefix}{name}");
            if let Value::Object(inner) = value {
                self.add_metrics(&format!("{name}/"), inner)?;
                continue;
            }
            let number =
                number(&value).with_context(|| format!("the metric {name:?} is not a number"))?;
            self.metrics.push((name, number));
        }
        Ok(())
    }
}

/// `None` for a blank line.
fn object(text: &str) -> Result<Option<Map<String, Value>>> {
    let text = text.trim_start_matches('\u{feff}').trim_end();
    if text.is_empty() {
        return Ok(None);
    }
    // serde_json takes every line for line 1.
    let not_json = |error: serde_json::Error| anyhow!(error.to_string().replace("line 1 ", ""));
    match serde_json::from_str(&quote_not_finite(text)).map_err(not_json)? {
        Value::Object(fields) => Ok(Some(fields)),
        _ => bail!("it is not a JSON object"),
    }
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => text.parse().ok().filter(|number: &f64| !number.is_finite()),
        other => other.as_f64(),
    }
}

fn whole(value: &Value) -> Option<i64> {
    let is_exact = |float: &f64| float.fract() == 0.0 && float.abs() < 2f64.powi(53);
    value.as_i64().or_else(|| value.as_f64().filter(is_exact).map(|float| float as i64))
}

fn quote_not_finite(text: &str) -> Cow<'_, str> {
    if !NOT_FINITE.iter().any(|word| text.contains(word)) {
        return text.into();
    }
    let (mut quoted, mut rest) = (String::new(), text.chars());
    let (mut in_string, mut is_escaped) = (false, false);
    loop {
        if let Some(word) =
            NOT_FINITE.iter().find(|word| !in_string && rest.as_str().starts_with(**word))
        {
            quoted.extend(["\"", word, "\""]);
            rest = rest.as_str()[word.len()..].chars();
            continue;
        }
        let Some(c) = rest.next() else { return quoted.into() };
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        quoted.push(c);
    }
}
