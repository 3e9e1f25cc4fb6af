use super::tensor;
use crate::Histogram;
use crate::proto::{self, Tensor, Value, dtype};

/// What an [`Entry`](crate::Entry) holds. PyTorch's and TensorFlow 2's forms of a kind read alike.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Data {
    /// A point of a curve.
    Scalar(f64),
    /// A distribution.
    Histogram(Histogram),
    /// One or more image files, usually PNG.
    Images(Vec<Vec<u8>>),
    /// One or more sound files, usually WAV.
    Audio(Vec<Vec<u8>>),
    /// One or more pieces of Markdown.
    Text(Vec<String>),
    /// Data for another plugin, such as `pr_curves` or `hparams`.
    #[non_exhaustive]
    Other {
        /// The plugin's name; empty if the file gives none.
        plugin: String,
        /// The stored numbers, in row-major order.
        numbers: Vec<f64>,
    },
    /// The run was resumed: earlier entries at this step or later are superseded.
    Restart,
}

impl Data {
    pub(super) fn new(value: Value, plugin: &str) -> Self {
        match value {
            Value { scalar: Some(scalar), .. } => Self::Scalar(scalar.into()),
            Value { histogram: Some(histogram), .. } => Self::Histogram(Histogram(*histogram)),
            Value { image: Some(image), .. } => Self::Images(vec![image.encoded]),
            Value { audio: Some(audio), .. } => Self::Audio(vec![audio.encoded]),
            Value { tensor, .. } => Self::from_tensor(*tensor.unwrap_or_default(), plugin),
        }
    }

    fn from_tensor(tensor: Tensor, plugin: &str) -> Self {
        let (numbers, has_strings) = (tensor::numbers(&tensor), tensor.dtype == dtype::STRING);
        let strings = tensor.strings.into_iter();
        match (plugin, &numbers[..]) {
            ("scalars", &[scalar]) => Self::Scalar(scalar),
            // Rows of left edge, right edge and count.
            ("histograms", [min, .., max, _]) if numbers.len().is_multiple_of(3) => {
                let column =
                    |index| numbers.iter().skip(index).step_by(3).copied().collect::<Vec<f64>>();
                let (right_edges, counts) = (column(1), column(2));
                let (min, max, count) = (*min, *max, counts.iter().sum());
                Self::Histogram(Histogram(proto::Histogram {
                    min,
                    max,
                    count,
                    right_edges,
                    counts,
                    ..Default::default()
                }))
            }
            // The width and the height come first.
            ("images", _) if has_strings => Self::Images(strings.skip(2).collect()),
            // Each clip is followed by its label.
            ("audio", _) if has_strings => Self::Audio(strings.step_by(2).collect()),
            ("text", _) if has_strings => Self::Text(
                strings.map(|text| String::from_utf8_lossy(&text).into_owned()).collect(),
            ),
            _ => Self::Other { plugin: plugin.to_owned(), numbers },
        }
    }
}
