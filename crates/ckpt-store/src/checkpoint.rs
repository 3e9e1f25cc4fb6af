//! What is to be saved.

use std::collections::BTreeMap;
use std::fmt;

use safetensors::View;

use crate::backend::Backend;
use crate::layout::{FILES, OPTIMIZER, WEIGHTS};
use crate::tensor_file::{self, Header, NamedTensor, RESERVED, VERSION_KEY};
use crate::{Error, Result, Vocabularies};

pub(crate) const SAVE_KEY: &str = "ckpt_store.save";
pub(crate) const OPTIMIZER_KEY: &str = "ckpt_store.optimizer";
pub(crate) const FILES_KEY: &str = "ckpt_store.files";
pub(crate) const WEIGHTS_FILE_KEY: &str = "ckpt_store.weights_file";
const STEP_KEY: &str = "ckpt_store.step";
const METRIC_KEY: &str = "ckpt_store.metric.";
const ADDED_FORMAT_KEY: &str = "ckpt_store.added_format";

/// What a checkpoint says about itself.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Info {
    /// The training step.
    pub step: Option<u64>,
    /// Named measurements. They may be infinite or NaN.
    pub metrics: BTreeMap<String, f64>,
    /// The user's own entries in the safetensors header.
    pub metadata: BTreeMap<String, String>,
}

impl Info {
    fn to_fields(&self) -> Result<BTreeMap<String, String>> {
        if let Some(key) = self.metadata.keys().find(|key| key.starts_with(RESERVED)) {
            return Err(Error::Invalid(format!(
                "the metadata key `{key}` starts with `{RESERVED}`, which is reserved"
            )));
        }
        let mut fields = self.metadata.clone();
        fields.extend(self.step.map(|step| (STEP_KEY.to_owned(), step.to_string())));
        fields.extend(
            self.metrics
                .iter()
                .map(|(name, value)| (format!("{METRIC_KEY}{name}"), format!("{value:?}"))),
        );
        // transformers 4 refuses a file that has metadata but no format.
        if !fields.contains_key("format") {
            fields.insert("format".to_owned(), "pt".to_owned());
            fields.insert(ADDED_FORMAT_KEY.to_owned(), "true".to_owned());
        }
        Ok(fields)
    }

    /// Gathers the headers of a checkpoint's shards. Where they differ, the first counts.
    pub(crate) fn from_headers<'h>(headers: impl DoubleEndedIterator<Item = &'h Header>) -> Self {
        let mut info = Self::default();
        for header in headers.rev() {
            let is_added = |key: &str| key == "format" && header.field(ADDED_FORMAT_KEY).is_some();
            for (key, value) in header.table.metadata().iter().flatten() {
                if key == STEP_KEY {
                    info.step = value.parse().ok();
                } else if let Some(name) = key.strip_prefix(METRIC_KEY) {
                    info.metrics.extend(value.parse().map(|value| (name.to_owned(), value)));
                } else if !key.starts_with(RESERVED) && !is_added(key) {
                    info.metadata.insert(key.clone(), value.clone());
                }
            }
        }
        info
    }
}

/// The rest of an imported folder.
pub(crate) struct Files<'a> {
    /// What the weights were called there; `None` if they are among the files.
    pub weights_file: Option<String>,
    /// Each file as a tensor of bytes, named by its path.
    pub contents: Vec<NamedTensor<'a>>,
}

/// Weights to save, and whatever is committed with them.
///
/// A tensor is anything that implements safetensors' [`View`], such as a
/// [`TensorView`](crate::TensorView) or a candle `Tensor`. Its data is asked for when it is
/// written, one tensor at a time.
#[must_use]
pub struct Checkpoint<'a> {
    pub(crate) weights: Vec<NamedTensor<'a>>,
    pub(crate) optimizer: Option<Vec<NamedTensor<'a>>>,
    pub(crate) files: Option<Files<'a>>,
    pub(crate) info: Info,
    pub(crate) score: Option<f64>,
    pub(crate) vocabularies: Option<Vocabularies>,
}

impl<'a> Checkpoint<'a> {
    /// A checkpoint of these named tensors.
    pub fn new(weights: impl IntoIterator<Item = (impl Into<String>, impl View + 'a)>) -> Self {
        Self {
            weights: boxed(weights),
            optimizer: None,
            files: None,
            info: Info::default(),
            score: None,
            vocabularies: None,
        }
    }

    /// Records the training step.
    pub fn step(mut self, step: u64) -> Self {
        self.info.step = Some(step);
        self
    }

    /// Records a measurement. It has no effect on ranks.
    pub fn metric(mut self, name: impl Into<String>, value: f64) -> Self {
        self.info.metrics.insert(name.into(), value);
        self
    }

    /// Adds an entry to the safetensors header. Keys that start with `ckpt_store.` are refused.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.info.metadata.insert(key.into(), value.into());
        self
    }

    /// Enters the checkpoint for a rank among the best. NaN and the infinities win none.
    pub fn score(mut self, score: f64) -> Self {
        self.score = score.is_finite().then_some(score);
        self
    }

    /// Adds optimiser state. It has a file of its own, so that the weights load without it.
    pub fn optimizer(
        mut self,
        state: impl IntoIterator<Item = (impl Into<String>, impl View + 'a)>,
    ) -> Self {
        self.optimizer = Some(boxed(state));
        self
    }

    /// Saves these too, as [`Store::save_vocabularies`](crate::Store::save_vocabularies) would.
    pub fn vocabularies(mut self, vocabularies: Vocabularies) -> Self {
        self.vocabularies = Some(vocabularies);
        self
    }

    /// Writes the tensors to `base` plus a suffix, and returns the suffixes, the weights' last.
    /// `save` tells the files of one checkpoint from those of any other.
    pub(crate) fn write(
        &self,
        backend: &dyn Backend,
        base: &str,
        save: &str,
    ) -> Result<Vec<&'static str>> {
        let mark = (SAVE_KEY.to_owned(), save.to_owned());
        let mut fields = self.info.to_fields()?;
        let mut suffixes = vec![WEIGHTS];
        if let Some(state) = &self.optimizer {
            tensor_file::write(
                backend,
                &format!("{base}{OPTIMIZER}"),
                state,
                [mark.clone()].into(),
            )?;
            fields.insert(OPTIMIZER_KEY.to_owned(), "true".to_owned());
            suffixes.insert(0, OPTIMIZER);
        }
        if let Some(Files { weights_file, contents }) = &self.files {
            // A reader of version 1 would drop the files unawares.
            let version = (VERSION_KEY.to_owned(), "2".to_owned());
            let mut own = BTreeMap::from([mark.clone(), version.clone()]);
            own.extend(weights_file.clone().map(|name| (WEIGHTS_FILE_KEY.to_owned(), name)));
            tensor_file::write(backend, &format!("{base}{FILES}"), contents, own)?;
            fields.extend([version, (FILES_KEY.to_owned(), "true".to_owned())]);
            suffixes.insert(0, FILES);
        }
        fields.extend([mark]);
        tensor_file::write(backend, &format!("{base}{WEIGHTS}"), &self.weights, fields)?;
        Ok(suffixes)
    }
}

impl fmt::Debug for Checkpoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("tensors", &self.weights.len())
            .field("info", &self.info)
            .field("score", &self.score)
            .finish_non_exhaustive()
    }
}

pub(crate) fn boxed<'a>(
    tensors: impl IntoIterator<Item = (impl Into<String>, impl View + 'a)>,
) -> Vec<NamedTensor<'a>> {
    tensors.into_iter().map(|(name, view)| (name.into(), Box::new(view) as _)).collect()
}
