//! Importing what `torch.save` wrote, without running any of it.
//!
//! candle's pickle reader turns the file into a tree of plain values. The tensors are taken from
//! that tree here, because candle's own loader leaves out the dtypes that it does not compute with.

mod container;
mod pickle;
mod tensor;

use std::path::Path;

use candle_core::pickle::Object;
use memmap2::Mmap;

use self::tensor::{Description, Strided};
use crate::backend::map_file;
use crate::{Checkpoint, Error, Result};

/// The keys under which trainers put the weights of a larger checkpoint.
const WRAPPERS: [&str; 4] = ["state_dict", "model_state_dict", "model", "module"];

/// The tensors of a PyTorch state dict, mapped from its file.
///
/// Both of `torch.save`'s formats are read, with its default pickle protocol. If the file holds the
/// weights under `state_dict`, `model_state_dict`, `model` or `module`, those are taken.
#[derive(Debug)]
pub struct StateDict {
    bytes: Mmap,
    tensors: Vec<(String, Strided)>,
    skipped: Vec<String>,
}

impl StateDict {
    /// Reads a `.pt`, `.pth`, `.bin` or `.pkl` file. A tensor that cannot be imported is an error.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = map_file(path).map_err(|error| Error::io("read", path, error))?;
        Self::parse(bytes).map_err(|reason| Error::Unsupported { path: path.to_owned(), reason })
    }

    /// The keys that were left out, because they are not tensors or lie beside the state dict.
    pub fn skipped(&self) -> &[String] {
        &self.skipped
    }

    /// The tensors, ready to be saved.
    pub fn to_checkpoint(&self) -> Checkpoint<'_> {
        Checkpoint::new(self.tensors.iter().map(|(name, tensor)| (name, tensor.view(&self.bytes))))
    }

    fn parse(bytes: Mmap) -> Result<Self, String> {
        let (root, storages) = container::open(&bytes)?;
        let Object::Dict(entries) = &root else {
            return Err(
                "it holds no state dict: save `model.state_dict()`, not the model".to_owned()
            );
        };
        let mut entries = entries;
        let mut skipped = Vec::new();
        while let Some((wrapper, inner)) = WRAPPERS.iter().find_map(|wrapper| {
            entries.iter().find_map(|(key, value)| match value {
                Object::Dict(inner) if label(key) == *wrapper => Some((wrapper, inner)),
                _ => None,
            })
        }) {
            skipped.extend(entries.iter().map(|(key, _)| label(key)).filter(|key| key != wrapper));
            entries = inner;
        }

        let mut tensors = Vec::new();
        for (key, value) in entries {
            let name = label(key);
            let about = |reason| format!("the tensor `{name}` {reason}");
            match Description::parse(value).map_err(about)? {
                Some(description) => {
                    let tensor = description.locate(&storages).map_err(about)?;
                    tensors.push((name, tensor));
                }
                // PyTorch's note of each module's version.
                None if name == "_metadata" => {}
                None => skipped.push(name),
            }
        }
        skipped.sort();
        if tensors.is_empty() {
            return Err(format!("it has no tensors at its top level; its keys are {skipped:?}"));
        }
        Ok(Self { bytes, tensors, skipped })
    }
}

fn label(key: &Object) -> String {
    match key {
        Object::Unicode(text) => text.clone(),
        Object::Int(number) => number.to_string(),
        other => format!("{other:?}"),
    }
}
