use crate::{Error, Result, proto};

const DEFAULT_BUCKETS: usize = 120;
const MOST_BUCKETS: usize = 1 << 20;

/// Counts of values in buckets.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram(pub(crate) proto::Histogram);

impl Histogram {
    /// Sorts values into 120 equal buckets, which TensorBoard draws as 30.
    ///
    /// NaN and infinities have no bucket and show only in the stored sum, so that a run that
    /// diverges can still log. No values at all is an error.
    pub fn new<T: Copy + Into<f64>>(values: &[T]) -> Result<Self> {
        Self::with_buckets(values, DEFAULT_BUCKETS)
    }

    /// Like [`new`](Self::new), with from 1 to 2²⁰ buckets.
    pub fn with_buckets<T: Copy + Into<f64>>(values: &[T], buckets: usize) -> Result<Self> {
        if values.is_empty() || !(1..=MOST_BUCKETS).contains(&buckets) {
            return Err(Error::Invalid(format!(
                "a histogram needs values and 1 to {MOST_BUCKETS} buckets, not {} and {buckets}",
                values.len()
            )));
        }
        let all = || values.iter().map(|&value| value.into());
        let finite = || all().filter(|value: &f64| value.is_finite());
        let min = finite().reduce(f64::min).unwrap_or(0.0);
        let max = finite().reduce(f64::max).unwrap_or(0.0);
        let buckets = if min == max { 1 } else { buckets };

        // Halves, because the range of finite values can overflow.
        let half_width = (max / 2.0 - min / 2.0) / buckets as f64;
        let mut counts = vec![0.0; buckets];
        for value in finite() {
            counts[(((value / 2.0 - min / 2.0) / half_width) as usize).min(buckets - 1)] += 1.0;
        }
        let inner = (1..buckets).map(|index| (min / 2.0 + half_width * index as f64) * 2.0);
        Ok(Self(proto::Histogram {
            min,
            max,
            count: counts.iter().sum(),
            sum: all().sum(),
            sum_of_squares: all().map(|value| value * value).sum(),
            right_edges: inner.chain([max]).collect(),
            counts,
        }))
    }

    /// The least value, which is the left edge of the first bucket.
    pub fn min(&self) -> f64 {
        self.0.min
    }

    /// The greatest value.
    pub fn max(&self) -> f64 {
        self.0.max
    }

    /// Each bucket's right edge and count.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0.right_edges.iter().copied().zip(self.0.counts.iter().copied())
    }
}
