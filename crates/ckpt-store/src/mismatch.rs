//! Why a checkpoint cannot be restored into a model.

use std::fmt;

/// How a checkpoint differs from a model. Each list is in the order of the names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Variables that the checkpoint lacks.
    pub missing: Vec<String>,
    /// Tensors that the model lacks.
    pub extra: Vec<String>,
    /// Each name with its shape in the model, then in the checkpoint.
    pub misshaped: Vec<(String, Vec<usize>, Vec<usize>)>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the checkpoint does not fit the model")?;
        for (label, names) in [("missing", &self.missing), ("extra", &self.extra)] {
            if !names.is_empty() {
                write!(f, "; {label}: {}", names.join(", "))?;
            }
        }
        self.misshaped.iter().try_for_each(|(name, model, saved)| {
            write!(f, "; {name} is {saved:?}, and the model has {model:?}")
        })
    }
}

impl std::error::Error for Mismatch {}
