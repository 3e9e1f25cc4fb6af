//! Writing a checkpoint's weights as transformers expects them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::{Error, Loaded, Result, Tensors};

/// What `DistributedDataParallel` and `torch.compile` put before every name of the model they wrap.
const WRAPPER_PREFIXES: [&str; 2] = ["module.", "_orig_mod."];

impl Loaded {
    /// Writes the weights to `folder/model.safetensors`, where transformers looks for them, and
    /// returns that path. Shards are joined, and the optimiser's state is left out.
    ///
    /// If every name starts with `module.` or `_orig_mod.`, that is taken off. transformers would
    /// otherwise find none of its weights, and start from random ones.
    pub fn export(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = folder.as_ref();
        let path = folder.join("model.safetensors");
        fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, error))?;
        // Nothing of the store's own, so that other programs can rewrite the file.
        let mut fields = HashMap::from_iter(self.info().metadata.clone());
        fields.insert("format".to_owned(), "pt".to_owned());
        let prefix = wrapper_prefix(self.weights());
        let tensors = self.weights().iter().map(|(name, view)| (&name[prefix.len()..], view));
        // It writes a file beside the path, and renames that.
        safetensors::serialize_to_file(tensors, Some(fields), &path)
            .map_err(io::Error::other)
            .and_then(|()| finish(&path))
            .map_err(|error| Error::io("write", &path, error))?;
        Ok(path)
    }
}

fn wrapper_prefix(tensors: &Tensors) -> String {
    let mut prefix = String::new();
    while let Some(longer) =
        (WRAPPER_PREFIXES.iter().map(|more| format!("{prefix}{more}"))).find(|longer| {
            !tensors.is_empty() && tensors.iter().all(|(name, _)| name.starts_with(longer))
        })
    {
        prefix = longer;
    }
    prefix
}

fn finish(path: &Path) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    // The file is its owner's alone at first, and a server may run as someone else.
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let folder = path.with_file_name(".").metadata()?;
        file.set_permissions(PermissionsExt::from_mode(folder.permissions().mode() & 0o664))?;
    }
    // The user may delete the store next.
    file.sync_all()
}
