//! Reading what a training script has saved, to put it in a store.

mod model_folder;
mod part;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use self::model_folder::ModelFolder;
use crate::{Checkpoint, Error, Loaded, Result, location};

/// A whole model from outside the store, mapped into memory.
///
/// | The path is | It gives |
/// |---|---|
/// | A safetensors file, or the index of its shards | The tensors |
/// | A PyTorch state dict, with the feature `pytorch` | The model's tensors |
/// | A folder of transformers, such as a `Trainer`'s `checkpoint-500` | The tensors, and every other file as it is |
///
/// One shard of several is refused, and so is the state of an optimiser without its model.
///
/// ```
/// use ckpt_store::{Import, Store};
///
/// # let root = tempfile::tempdir()?;
/// # let [trainers, run, out] = ["checkpoint-500", "run", "out"].map(|name| root.path().join(name));
/// # std::fs::create_dir(&trainers)?;
/// # let weights = [("w", ckpt_store::TensorView::new(ckpt_store::Dtype::U8, vec![1], &[0])?)];
/// # safetensors::serialize_to_file(weights, None, &trainers.join("model.safetensors"))?;
/// # std::fs::write(trainers.join("config.json"), "{}")?;
/// let (import, store) = (Import::open(trainers)?, Store::open(run)?);
/// assert_eq!(import.step(), Some(500));
/// store.save(500, import.to_checkpoint()?.step(500))?;
///
/// store.load(500)?.export(&out)?;
/// assert!(out.join("config.json").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Import(Source);

#[derive(Debug)]
enum Source {
    Safetensors(Loaded),
    #[cfg(feature = "pytorch")]
    Pytorch(crate::StateDict),
    Folder(ModelFolder),
}

impl Import {
    /// Reads a file or a folder. A safetensors file may also be at an `s3://` URL.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path.as_ref(), None)
    }

    /// Takes the model from one entry of a PyTorch file, such as `ema` or `nets.generator`.
    pub fn open_entry(path: impl AsRef<Path>, key: &str) -> Result<Self> {
        Self::read(path.as_ref(), Some(key))
    }

    /// The training step, if the source records one.
    pub fn step(&self) -> Option<u64> {
        match &self.0 {
            Source::Safetensors(loaded) => loaded.info().step,
            #[cfg(feature = "pytorch")]
            Source::Pytorch(_) => None,
            Source::Folder(folder) => folder.step,
        }
    }

    /// What the user should be told: what was left out, or seems to be missing.
    pub fn warnings(&self) -> Vec<String> {
        match &self.0 {
            Source::Safetensors(_) => Vec::new(),
            #[cfg(feature = "pytorch")]
            Source::Pytorch(state) => Vec::from_iter((!state.skipped().is_empty()).then(|| {
                let keys = state.skipped().join(", ");
                format!("left out, as they are not tensors of the model: {keys}")
            })),
            Source::Folder(folder) => folder.warnings.clone(),
        }
    }

    /// All of it, ready to be saved.
    pub fn to_checkpoint(&self) -> Result<Checkpoint<'_>> {
        match &self.0 {
            Source::Safetensors(loaded) => Ok(loaded.to_checkpoint()),
            #[cfg(feature = "pytorch")]
            Source::Pytorch(state) => Ok(state.to_checkpoint()),
            Source::Folder(folder) => folder.to_checkpoint(),
        }
    }

    fn read(path: &Path, key: Option<&str>) -> Result<Self> {
        let is_local = !location::is_url(path);
        let is_folder = is_local && path.is_dir();
        if !is_folder {
            part::check_whole(path)?;
        }
        if is_local && is_pytorch(path).map_err(|error| Error::io("read", path, error))? {
            return Self::read_pytorch(path, key);
        }
        if let Some(key) = key {
            return Err(Error::Invalid(format!(
                "{} is not a PyTorch file, so it has no entry `{key}`",
                path.display()
            )));
        }
        Ok(Self(match is_folder {
            true => Source::Folder(ModelFolder::read(path)?),
            false => Source::Safetensors(Loaded::from_file(path)?),
        }))
    }

    #[cfg(feature = "pytorch")]
    fn read_pytorch(path: &Path, key: Option<&str>) -> Result<Self> {
        Ok(Self(Source::Pytorch(crate::StateDict::read(path, key)?)))
    }

    #[cfg(not(feature = "pytorch"))]
    fn read_pytorch(path: &Path, _key: Option<&str>) -> Result<Self> {
        Err(Error::Invalid(format!("{} needs a build with the `pytorch` feature", path.display())))
    }
}

/// Goes by the contents, since `.bin` and `.ckpt` are used for both formats.
fn is_pytorch(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(9).read_to_end(&mut start)?;
    }
    let is_safetensors = matches!(start[..], [_, _, _, _, 0, 0, 0, 0, b'{']);
    Ok(!is_safetensors && matches!(start[..], [b'P', b'K', ..] | [0x80, ..]))
}
