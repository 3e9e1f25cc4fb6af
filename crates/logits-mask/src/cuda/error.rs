//! What can go wrong on the way to a GPU.

/// Why logits on a GPU could not be masked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Shapes or indices disagree. Nothing was queued.
    #[error(transparent)]
    Shape(#[from] crate::Error),
    /// An array cannot be where it is said to be. Nothing was queued.
    #[error("the {of} at address {address:#x} cannot be used: {why}")]
    #[non_exhaustive]
    Array {
        /// "logits" or "bitmask".
        of: &'static str,
        /// Where it starts.
        address: u64,
        /// What is wrong with it.
        why: &'static str,
    },
    /// The driver's library could not be loaded.
    #[error("no CUDA driver: {0} could not be loaded. Install NVIDIA's driver, or mask on the CPU")]
    NoDriver(&'static str),
    /// There is no GPU with that number.
    #[error("there is no CUDA device {ordinal}: the driver has {count}")]
    #[non_exhaustive]
    NoDevice {
        /// The device that was asked for.
        ordinal: usize,
        /// How many there are.
        count: usize,
    },
    /// The stream is being captured. Nothing was queued.
    #[error("masking cannot be captured in a CUDA graph, which would replay one step's masks")]
    Capturing,
    /// A call of the driver failed, perhaps for earlier work on the device. Do not sample from the
    /// logits.
    #[error("the CUDA driver's {call} failed with {name}")]
    #[non_exhaustive]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// Its error, such as `CUDA_ERROR_OUT_OF_MEMORY`, or the number of one that has no name.
        name: String,
    },
}
