//! Writing a checkpoint as transformers expects it.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use safetensors::tensor::TensorView;

use crate::transaction::unique;
use crate::transformers::{
    SAFETENSORS_WEIGHTS, TRAINER_STATE, TRAINING_STATE, index_of, is_relative_file,
};
use crate::{Error, Loaded, Result, Tensors, location};

/// What `torch.compile`, activation checkpointing and FSDP add to the path of a module they wrap.
const WRAPPERS: [&str; 3] = ["_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module"];
/// `DistributedDataParallel` wraps only a whole model, and a model's own part may be called this.
const WHOLE_MODEL_WRAPPER: &str = "module.";

/// The names that tensors get in an [export](Loaded::export_with).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TensorNames {
    /// Those of the bare model, without which transformers would start from random weights.
    ///
    /// `_orig_mod.`, `_checkpoint_wrapped_module.` and `_fsdp_wrapped_module.` are taken out wherever
    /// they stand, and `module.` if every name starts with it.
    #[default]
    Unwrapped,
    /// Those that were saved, for a model that is wrapped in the same way before it loads them.
    AsSaved,
}

/// What an [export](Loaded::export_with) did. Names are relative to its folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The file of the tensors. `None` if the weights were kept as files of another format.
    pub weights: Option<String>,
    /// The other files.
    pub files: Vec<String>,
    /// Those of both that took the place of a file.
    pub replaced: Vec<String>,
    /// Weights and training state that were there already, and that transformers may load with these.
    pub stale: Vec<String>,
    /// How many tensors have another name than in the store.
    pub renamed: usize,
}

impl Loaded {
    /// [Exports](Self::export_with) with the names of the bare model, and returns the path of the
    /// weights: `folder/model.safetensors`, unless they were imported under another name.
    pub fn export(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let weights = self.export_with(&folder, TensorNames::Unwrapped)?.weights;
        Ok(folder.as_ref().join(weights.unwrap_or_default()))
    }

    /// Writes the weights to `folder`, with their shards joined, and beside them the
    /// [files](Self::files) that were imported with them. [Optimiser tensors](Self::optimizer) are left out.
    ///
    /// No file there is replaced until all the new ones are on the disk.
    pub fn export_with(&self, folder: impl AsRef<Path>, names: TensorNames) -> Result<Exported> {
        let folder = folder.as_ref();
        location::check_local(folder)?;
        let tensors = rename(self.weights(), names)?;
        let weights = self.weights_file().map(str::to_owned);
        let files: Vec<String> = self.files().map(|(name, _)| name.to_owned()).collect();
        let mut written: Vec<&str> = weights.iter().chain(&files).map(String::as_str).collect();
        // A folder that has this file passes for a finished checkpoint.
        written.sort_by_key(|&name| name == TRAINER_STATE);
        if let Some(name) = written.iter().find(|name| !is_relative_file(name)) {
            return Err(Error::Invalid(format!(
                "the checkpoint's file {name:?} leads out of the folder"
            )));
        }
        let is_there = |name: &String| folder.join(name).symlink_metadata().is_ok();
        let replaced = written.iter().map(|&name| name.to_owned()).filter(is_there).collect();
        let stale = rivals(weights.as_deref())
            .filter(|name| !written.contains(&&**name) && is_there(name))
            .collect();
        let renamed = tensors.keys().filter(|name| self.weights().get(name).is_none()).count();

        let staging = folder.join(format!(".export-{}", unique()));
        let outcome = self.write_files(&staging, tensors).and_then(|()| {
            written.iter().try_for_each(|name| {
                let path = folder.join(name);
                create_parent(&path)
                    .and_then(|()| finish(&staging.join(name), folder))
                    .map_err(|error| Error::io("write", &path, error))
            })?;
            written.iter().try_for_each(|name| {
                let path = folder.join(name);
                fs::rename(staging.join(name), &path)
                    .map_err(|error| Error::io("replace", path, error))
            })
        });
        let _ = fs::remove_dir_all(&staging);
        outcome.map(|()| Exported { weights, files, replaced, stale, renamed })
    }

    fn write_files(&self, folder: &Path, tensors: BTreeMap<String, TensorView<'_>>) -> Result<()> {
        fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, error))?;
        if let Some(name) = self.weights_file() {
            // Nothing of the store's own, so that other programs can rewrite the file.
            let mut fields = HashMap::from_iter(self.info().metadata.clone());
            fields.insert("format".to_owned(), "pt".to_owned());
            let path = folder.join(name);
            safetensors::serialize_to_file(tensors, Some(fields), &path)
                .map_err(|error| Error::io("write", &path, io::Error::other(error)))?;
        }
        self.files().try_for_each(|(name, bytes)| {
            let path = folder.join(name);
            let written = create_parent(&path).and_then(|()| fs::write(&path, bytes));
            written.map_err(|error| Error::io("write", path, error))
        })
    }
}

/// The files that transformers would load before these weights, or together with them.
fn rivals(weights: Option<&str>) -> impl Iterator<Item = String> {
    let preferred = SAFETENSORS_WEIGHTS.into_iter().take_while(move |&name| Some(name) != weights);
    let preferred = preferred.flat_map(|name| [name.to_owned(), index_of(name)]);
    preferred.chain(TRAINING_STATE.map(str::to_owned))
}

fn rename(tensors: &Tensors, names: TensorNames) -> Result<BTreeMap<String, TensorView<'_>>> {
    let mut new_names: Vec<String> = tensors.iter().map(|(name, _)| name.to_owned()).collect();
    if names == TensorNames::Unwrapped {
        for name in &mut new_names {
            *name =
                Vec::from_iter(name.split('.').filter(|part| !WRAPPERS.contains(part))).join(".");
        }
        while !new_names.is_empty()
            && new_names.iter().all(|name| name.starts_with(WHOLE_MODEL_WRAPPER))
        {
            new_names.iter_mut().for_each(|name| drop(name.drain(..WHOLE_MODEL_WRAPPER.len())));
        }
    }
    let mut renamed = BTreeMap::new();
    for (name, (old, view)) in new_names.into_iter().zip(tensors.iter()) {
        // A model that holds both a module and its compiled form has each tensor twice.
        if renamed.insert(name.clone(), view.clone()).is_some_and(|other| other != view) {
            return Err(Error::Invalid(format!(
                "`{old}` and a different tensor would both be named `{name}`: export with the names as saved"
            )));
        }
    }
    Ok(renamed)
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn finish(path: &Path, folder: &Path) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    // The weights are their owner's alone at first, and a server may run as someone else.
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.join(".").metadata()?.permissions().mode();
        file.set_permissions(PermissionsExt::from_mode(mode & 0o664))?;
    }
    // The user may delete the store next.
    file.sync_all()
}
