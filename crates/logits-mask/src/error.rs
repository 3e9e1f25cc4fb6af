//! What can go wrong.

/// Why a batch could not be planned or masked. No logit has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One request is listed twice.
    #[error("entries {first} and {second} of the {list} have the same request id")]
    #[non_exhaustive]
    DuplicateId {
        /// "batch" or "bitmask".
        list: &'static str,
        /// Its first place in the list.
        first: usize,
        /// Its second.
        second: usize,
    },
    /// The batch and the bitmask disagree on a request's number of draft tokens.
    #[error(
        "request {index} of the batch has {in_batch} draft tokens, but {in_bitmask} in the bitmask"
    )]
    #[non_exhaustive]
    DraftCount {
        /// Its place in the batch.
        index: usize,
        /// What the batch says.
        in_batch: usize,
        /// What the bitmask says.
        in_bitmask: usize,
    },
    /// The requests' rows pass the limit of 2^24.
    #[error("the requests have more than the limit of {} rows", crate::plan::MAX_ROWS)]
    TooManyRows,
    /// The logits or the bitmask have another number of rows than the plan.
    #[error("the plan needs {expected} rows of {of}, and there are {found}")]
    #[non_exhaustive]
    RowCount {
        /// "logits" or "bitmask".
        of: &'static str,
        /// What the requests add up to.
        expected: usize,
        /// What was given.
        found: usize,
    },
    /// A row is past the last one.
    #[error("there is no row {row} of {of}: there are {rows} rows")]
    #[non_exhaustive]
    NoSuchRow {
        /// "logits" or "bitmask".
        of: &'static str,
        /// The row that was asked for.
        row: usize,
        /// How many there are.
        rows: usize,
    },
    /// A row of logits is given two masks.
    #[error("row {0} of the logits is given two masks")]
    DuplicateRow(usize),
    /// A [`LayeredMask`](crate::LayeredMask) has too many layers, or layers of different lengths.
    #[error("a mask has at most {} layers, all of one length", crate::LayeredMask::MAX_LAYERS)]
    Layers,
    /// A row of the bitmask has whole words past the last logit.
    #[error("a bitmask row of {words} words is too wide for {logits} logits")]
    #[non_exhaustive]
    MaskTooWide {
        /// The words in a row of the bitmask.
        words: usize,
        /// The logits in a row.
        logits: usize,
    },
    /// A buffer does not divide into rows.
    #[error("{len} elements are not whole rows of {width} that start {stride} apart")]
    #[non_exhaustive]
    Shape {
        /// The buffer's length.
        len: usize,
        /// The length of a row.
        width: usize,
        /// The distance between the starts of rows.
        stride: usize,
    },
    /// An array or a tensor has a layout, type or device that cannot be masked in place.
    #[error("cannot mask these logits in place: {0}")]
    Unsupported(String),
}
