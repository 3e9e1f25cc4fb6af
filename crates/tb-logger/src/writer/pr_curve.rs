use prost::Message;

use crate::proto::{PrCurvePlugin, Tensor, Value, dtype};
use crate::{Error, Result};

const MOST_THRESHOLDS: usize = 1 << 16;

/// Precision and recall at evenly spaced thresholds.
#[derive(Clone, Debug, PartialEq)]
pub struct PrCurve {
    /// At each threshold: true and false positives, true and false negatives, precision, recall.
    columns: Vec<[f32; 6]>,
}

impl PrCurve {
    /// From each example's truth and its predicted probability, at 127 thresholds.
    pub fn new(labels: &[bool], probabilities: &[f32]) -> Result<Self> {
        Self::with_thresholds(labels, probabilities, 127)
    }

    /// Like [`new`](Self::new), with from 2 to 65,536 thresholds.
    pub fn with_thresholds(
        labels: &[bool],
        probabilities: &[f32],
        thresholds: usize,
    ) -> Result<Self> {
        if labels.len() != probabilities.len() {
            let (labels, probabilities) = (labels.len(), probabilities.len());
            return Err(Error::Invalid(format!(
                "there are {labels} labels for {probabilities} probabilities"
            )));
        }
        if !(2..=MOST_THRESHOLDS).contains(&thresholds) {
            return Err(Error::Invalid(format!(
                "a curve has 2 to {MOST_THRESHOLDS} thresholds, not {thresholds}"
            )));
        }
        let mut buckets = vec![[0.0f64; 2]; thresholds];
        for (index, (&label, &probability)) in labels.iter().zip(probabilities).enumerate() {
            if !(0.0..=1.0).contains(&probability) {
                return Err(Error::Invalid(format!(
                    "probability {index} is {probability}, not between 0 and 1"
                )));
            }
            buckets[(probability * (thresholds - 1) as f32) as usize][usize::from(label)] += 1.0;
        }

        let [negatives, positives] =
            [0, 1].map(|label| buckets.iter().map(|counts| counts[label]).sum::<f64>());
        let (mut hits, mut false_alarms) = (positives, negatives);
        let column = |[negative, positive]: [f64; 2]| {
            let (precision, recall) =
                (hits / (hits + false_alarms).max(1.0), hits / positives.max(1.0));
            let column =
                [hits, false_alarms, negatives - false_alarms, positives - hits, precision, recall];
            hits -= positive;
            false_alarms -= negative;
            column.map(|value| value as f32)
        };
        Ok(Self { columns: buckets.into_iter().map(column).collect() })
    }

    pub(super) fn to_value(&self, tag: &str) -> Value {
        let floats =
            (0..6).flat_map(|row| self.columns.iter().map(move |column| column[row])).collect();
        let tensor = Tensor { floats, ..Tensor::shaped(dtype::FLOAT, &[6, self.columns.len()]) };
        let plugin = PrCurvePlugin { thresholds: self.columns.len() as u32 };
        Value::for_plugin(tag.to_owned(), "pr_curves", plugin.encode_to_vec(), tensor)
    }
}
