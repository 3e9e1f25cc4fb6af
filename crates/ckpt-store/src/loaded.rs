//! A checkpoint that has been read.

use std::collections::BTreeMap;
use std::path::Path;

use safetensors::tensor::TensorView;

use crate::backend::Blob;
use crate::checkpoint::{FILES_KEY, Files, OPTIMIZER_KEY, SAVE_KEY, WEIGHTS_FILE_KEY, boxed};
use crate::journal::Snapshot;
use crate::layout::{FILES, INDEX, OPTIMIZER, WEIGHTS, is_plain};
use crate::shard_index::ShardIndex;
use crate::tensor_file::{Header, TensorFile};
use crate::transformers::SAFETENSORS_WEIGHTS;
use crate::{Checkpoint, Error, Info, Options, Result, location};

/// Named tensors in memory-mapped files.
#[derive(Debug)]
pub struct Tensors {
    files: Vec<TensorFile>,
    /// The position in `files` of each tensor.
    homes: BTreeMap<String, usize>,
}

impl Tensors {
    fn new(opened: Vec<OpenFile>, verify: bool) -> Result<Self> {
        let (mut files, mut homes) = (Vec::new(), BTreeMap::new());
        for (header, blob) in opened {
            for name in header.table.offset_keys() {
                if homes.insert(name.clone(), files.len()).is_some() {
                    return Err(Error::damaged(
                        header.path,
                        format!("another shard also has `{name}`"),
                    ));
                }
            }
            files.push(TensorFile::new(header, blob, verify)?);
        }
        Ok(Self { files, homes })
    }

    /// The tensor of this name, without a copy.
    pub fn get(&self, name: &str) -> Option<TensorView<'_>> {
        let file = &self.files[*self.homes.get(name)?];
        file.view(file.header.table.info(name)?)
    }

    /// Every tensor, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, TensorView<'_>)> {
        self.homes.keys().filter_map(|name| Some((name.as_str(), self.get(name)?)))
    }

    /// The tensors that fall to one of `readers`, however many ranks wrote them. The shares are
    /// disjoint, complete and about equal in bytes; a `reader` of `readers` or more gets nothing.
    pub fn share(
        &self,
        reader: usize,
        readers: usize,
    ) -> impl Iterator<Item = (&str, TensorView<'_>)> {
        let weight = |view: &TensorView<'_>| view.data().len() as u128 + 1;
        let total: u128 = self.iter().map(|(_, view)| weight(&view)).sum();
        let mut before = 0;
        self.iter().filter(move |(_, view)| {
            let middle = before + weight(view) / 2;
            before += weight(view);
            reader < readers && middle * readers as u128 / total == reader as u128
        })
    }

    /// How many tensors there are.
    pub fn len(&self) -> usize {
        self.homes.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.homes.is_empty()
    }
}

/// A checkpoint, mapped into memory.
///
/// It stays valid when the store rotates, replaces or re-ranks its files. No other program may
/// write into those files meanwhile.
#[derive(Debug)]
pub struct Loaded {
    weights: Tensors,
    optimizer: Option<Tensors>,
    files: Option<Tensors>,
    info: Info,
    shards: Vec<Info>,
}

impl Loaded {
    /// Loads any safetensors file, or the `.safetensors.index.json` of a sharded checkpoint, and
    /// checks the checksums that it has. With the feature `s3`, the path may be an `s3://` URL.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (Some(folder), Some(name)) =
            (path.parent(), path.file_name().and_then(|name| name.to_str()))
        else {
            return Err(Error::Invalid(format!(
                "{} does not end in a file name in UTF-8",
                path.display()
            )));
        };
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        if !location::is_url(folder) {
            location::check_local(path)?;
        }
        let backend = location::backend(folder, &Options::default())?;
        // A file that was copied out of its store is still good for its weights.
        Snapshot::consistent(&*backend, |snapshot| {
            Opened::new(snapshot, name, false)?.load(snapshot, true)
        })
    }

    /// The model's tensors.
    pub fn weights(&self) -> &Tensors {
        &self.weights
    }

    /// The optimiser state, if the checkpoint has any.
    pub fn optimizer(&self) -> Option<&Tensors> {
        self.optimizer.as_ref()
    }

    /// The path and the bytes of each file that was [imported](crate::Import) with the weights.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().flat_map(Tensors::iter).map(|(name, view)| (name, view.data()))
    }

    /// The step, metrics and metadata. Where shards differ, the lowest rank's count.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// What each rank saved with its shard, such as its place in the data. A checkpoint of one file
    /// has one.
    pub fn shard_info(&self) -> &[Info] {
        &self.shards
    }

    /// The same tensors, files and [`Info`], ready to be saved elsewhere.
    pub fn to_checkpoint(&self) -> Checkpoint<'_> {
        let files = self.files.as_ref().map(|files| Files {
            weights_file: self.weights_file().map(str::to_owned),
            contents: boxed(files.iter()),
        });
        let checkpoint =
            Checkpoint { files, info: self.info.clone(), ..Checkpoint::new(self.weights.iter()) };
        match &self.optimizer {
            Some(state) => checkpoint.optimizer(state.iter()),
            None => checkpoint,
        }
    }

    /// What transformers calls the weights; `None` if they are among the files.
    pub(crate) fn weights_file(&self) -> Option<&str> {
        match &self.files {
            Some(files) => files.files[0].header.field(WEIGHTS_FILE_KEY),
            None => Some(SAFETENSORS_WEIGHTS[0]),
        }
    }

    pub(crate) fn has_checksums(&self) -> bool {
        self.weights.files.iter().all(|file| file.header.has_checksum())
    }
}

type OpenFile = (Header, Box<dyn Blob>);

/// The files of one checkpoint, with their headers read and found to belong together.
pub(crate) struct Opened {
    weights: Vec<OpenFile>,
    optimizer: Vec<OpenFile>,
    imported: Vec<OpenFile>,
}

impl Opened {
    /// `needs_all` makes it damage if the optimiser's state or the imported files are missing.
    pub fn new(snapshot: &Snapshot<'_>, entry: &str, needs_all: bool) -> Result<Self> {
        let locate = |name: &str| snapshot.backend.locate(name);
        let open = |name: &str| -> Result<Option<OpenFile>> {
            let Some(blob) = snapshot.open(name)? else { return Ok(None) };
            Ok(Some((Header::read(&*blob, locate(name))?, blob)))
        };
        let missing = |name: &str| match name == entry && !snapshot.names.contains(name) {
            true => Error::NotFound(locate(name)),
            false => Error::damaged(locate(name), "it is missing"),
        };

        let (names, index) = match entry.strip_suffix(INDEX) {
            Some(stem) => {
                let index: ShardIndex = snapshot.read_json(entry)?.ok_or_else(|| missing(entry))?;
                let names = index.files(stem);
                if names.is_empty() || !names.iter().all(|name| is_plain(name)) {
                    return Err(Error::damaged(
                        locate(entry),
                        "it does not name shards in its own folder",
                    ));
                }
                (names, Some(index))
            }
            None => (vec![entry.to_owned()], None),
        };

        let mut opened = Self { weights: Vec::new(), optimizer: Vec::new(), imported: Vec::new() };
        let mut homes = BTreeMap::new();
        for name in &names {
            let (header, blob) = open(name)?.ok_or_else(|| missing(name))?;
            for (key, suffix, found) in [
                (OPTIMIZER_KEY, OPTIMIZER, &mut opened.optimizer),
                (FILES_KEY, FILES, &mut opened.imported),
            ] {
                if let (Some(_), Some(base)) = (header.field(key), name.strip_suffix(WEIGHTS)) {
                    let name = format!("{base}{suffix}");
                    match open(&name)? {
                        None if needs_all => return Err(missing(&name)),
                        file => found.extend(file),
                    }
                }
            }
            homes.extend(
                header.table.offset_keys().into_iter().map(|tensor| (tensor, name.clone())),
            );
            opened.weights.push((header, blob));
        }

        let save = opened.save();
        if let Some((stray, _)) = opened.files().find(|(header, _)| header.field(SAVE_KEY) != save)
        {
            let reason = format!("it is not from the same save as {}", names[0]);
            return Err(Error::damaged(&stray.path, reason));
        }
        if index.is_some_and(|index| index.weight_map != homes) {
            return Err(Error::damaged(
                locate(entry),
                "it does not list the tensors that its shards hold",
            ));
        }
        Ok(opened)
    }

    fn files(&self) -> impl Iterator<Item = &OpenFile> {
        self.weights.iter().chain(&self.optimizer).chain(&self.imported)
    }

    pub fn bytes(&self) -> u64 {
        self.files().map(|(_, blob)| blob.len()).sum()
    }

    pub fn info(&self) -> Info {
        Info::from_headers(self.weights.iter().map(|(header, _)| header))
    }

    pub fn shard_info(&self) -> Vec<Info> {
        self.weights.iter().map(|(header, _)| Info::from_headers([header].into_iter())).collect()
    }

    /// What tells the files of its save from those of any other.
    pub fn save(&self) -> Option<&str> {
        self.weights[0].0.field(SAVE_KEY)
    }

    pub fn load(self, snapshot: &Snapshot<'_>, verify: bool) -> Result<Loaded> {
        snapshot.pin()?;
        self.read(verify)
    }

    pub fn read(self, verify: bool) -> Result<Loaded> {
        let (info, shards) = (self.info(), self.shard_info());
        let weights = Tensors::new(self.weights, verify)?;
        let optional =
            |files: Vec<_>| (!files.is_empty()).then(|| Tensors::new(files, verify)).transpose();
        let (optimizer, files) = (optional(self.optimizer)?, optional(self.imported)?);
        Ok(Loaded { weights, optimizer, files, info, shards })
    }
}
