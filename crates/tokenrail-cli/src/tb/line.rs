//! One line of `tokenrail tb log`'s input.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

pub const LONGEST_LINE: usize = 16 << 20;

/// What Python's `json.dumps` writes for the numbers that JSON lacks.
const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

#[derive(Default)]
pub struct Line {
    pub step: Option<i64>,
    pub metrics: Vec<(String, f64)>,
    pub hparams: Option<Map<String, Value>>,
    /// It has numbers, but nothing else says that it is a record: it may be a message or a config.
    pub is_doubtful: bool,
}

impl Line {
    /// `None` for a blank line.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let Some(fields) = object(bytes)? else { return Ok(None) };
        let (mut line, mut has_data) = (Self::default(), false);
        for (key, value) in fields {
            match (&*key.to_ascii_lowercase(), value) {
                ("step" | "metrics" | "hparams", Value::Null) => continue,
                ("step", step) => {
                    line.step = Some(
                        whole(&step)
                            .with_context(|| format!("the step is {step}, not a whole number"))?,
                    );
                    continue;
                }
                ("metrics", Value::Object(metrics)) => line.add_metrics("", metrics)?,
                ("hparams", Value::Object(hparams)) => line.hparams = Some(hparams),
                ("metrics" | "hparams", _) => bail!("{key:?} is not an object"),
                _ => bail!(r#"{key:?} is not "step", "metrics" or "hparams""#),
            }
            has_data = true;
        }
        ensure!(has_data, r#"it has neither "metrics" nor "hparams""#);
        Ok(Some(line))
    }

    /// `None` unless it has hyperparameters or a number to log. Its numbers are metrics, whether they
    /// are under "metrics" or not, and its other values are left out.
    pub fn parse_leniently(bytes: &[u8]) -> Option<Self> {
        let (mut line, fields) = (Self::default(), object(bytes).ok()??);
        let has = |name| fields.keys().any(|key| key.eq_ignore_ascii_case(name));
        let has_step = has("step");
        line.is_doubtful = !["step", "global_step", "metrics", "hparams"].into_iter().any(has);
        for (key, value) in fields {
            match (&*key.to_ascii_lowercase(), value) {
                ("step" | "global_step", Value::Null) => {}
                ("global_step", step) if !has_step => line.step = Some(whole(&step)?),
                ("step", step) => line.step = Some(whole(&step)?),
                ("hparams", Value::Object(hparams)) => line.hparams = Some(hparams),
                ("metrics", Value::Object(metrics)) => line.add_numbers("", metrics),
                (_, value) => line.add_numbers("", Map::from_iter([(key, value)])),
            }
        }
        (line.hparams.is_some() || !line.metrics.is_empty()).then_some(line)
    }

    fn add_numbers(&mut self, prefix: &str, fields: Map<String, Value>) {
        for (name, value) in fields {
            match value {
                Value::Object(inner) => self.add_numbers(&format!("{prefix}{name}/"), inner),
                _ => self
                    .metrics
                    .extend(number(&value).map(|number| (format!("{prefix}{name}"), number))),
            }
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
fn object(bytes: &[u8]) -> Result<Option<Map<String, Value>>> {
    let text = str::from_utf8(bytes).ok().context("it is not UTF-8")?;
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
