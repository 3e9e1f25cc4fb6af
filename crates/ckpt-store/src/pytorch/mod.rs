//! Importing what `torch.save` wrote, without running any of it.

mod container;
mod model;
mod pickle;
mod tensor;

use std::path::Path;

use memmap2::Mmap;

use self::tensor::{Description, Strided};
use crate::backend::map_file;
use crate::{Checkpoint, Error, Result};

/// The tensors of a PyTorch state dict, mapped from its file.
///
/// Both of `torch.save`'s formats are read. A file may hold more than the model:
///
/// - Weights under `state_dict`, `model_state_dict`, `model`, `module` or `model_state` are taken
///   alone. So is the only dict of tensors in a file that has no other weights.
/// - Otherwise every tensor is taken, and nested keys are joined with dots.
/// - The states of optimisers, schedulers and random generators are left out. A file that holds nothing
///   else, such as `optimizer.pt`, is an error.
///
/// | The file holds | The tensors are named |
/// |---|---|
/// | `{"net": {"w": ...}, "loss": tensor(0.5), "optimizer": ...}` | `w` |
/// | `{"net": {"w": ...}, "ema": {"w": ...}}` | `net.w` and `ema.w` |
/// | `({"w": ...}, optimizer.state_dict())` | `w` |
#[derive(Debug)]
pub struct StateDict {
    bytes: Mmap,
    tensors: Vec<(String, Strided)>,
    skipped: Vec<String>,
}

impl StateDict {
    /// Reads a `.pt`, `.pth`, `.bin` or `.pkl` file. A tensor that cannot be imported is an error.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref(), None)
    }

    /// Takes the model from one entry of the file, such as `ema`. Dots in `key` lead into nested dicts.
    pub fn from_entry(path: impl AsRef<Path>, key: &str) -> Result<Self> {
        Self::read(path.as_ref(), Some(key))
    }

    /// The keys that were left out, because they are not tensors or lie beside the state dict.
    pub fn skipped(&self) -> &[String] {
        &self.skipped
    }

    /// The tensors, ready to be saved.
    pub fn to_checkpoint(&self) -> Checkpoint<'_> {
        Checkpoint::new(self.tensors.iter().map(|(name, tensor)| (name, tensor.view(&self.bytes))))
    }

    pub(crate) fn read(path: &Path, key: Option<&str>) -> Result<Self> {
        let bytes = map_file(path).map_err(|error| Error::io("read", path, error))?;
        Self::parse(bytes, key)
            .map_err(|reason| Error::Unsupported { path: path.to_owned(), reason })
    }

    fn parse(bytes: Mmap, key: Option<&str>) -> Result<Self, String> {
        let mut values = pickle::Values::default();
        let (root, storages) = container::open(&bytes, &mut values)?;
        let model::Selection { tensors, skipped } = model::select(&values, root, key)?;
        if tensors.is_empty() {
            return Err(format!("it has no tensors of a model; its keys are {skipped:?}"));
        }
        let locate = |(name, value)| {
            let tensor =
                Description::parse(&values, value).and_then(|found| found.locate(&storages));
            tensor
                .map_err(|reason| format!("the tensor `{name}` {reason}"))
                .map(|tensor| (name, tensor))
        };
        let tensors = tensors.into_iter().map(locate).collect::<Result<_, _>>()?;
        Ok(Self { bytes, tensors, skipped })
    }
}
