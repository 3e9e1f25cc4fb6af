//! Models on the Hugging Face hub.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fmt};

use hf_hub::progress::{DownloadEvent, Progress, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError, HFRepositorySync, RepoTypeModel};

use crate::model_files::{CONFIG_FILES, TOKENIZER_FILES};
use crate::{Error, VocabularyBuilder};

type Report = dyn Fn(&str, u64, u64) + Send + Sync;

/// A model on the Hugging Face hub, read through the cache that Python's clients use too.
///
/// It follows `HF_HOME`, `HF_HUB_CACHE`, `HF_TOKEN`, `HF_ENDPOINT` and `HF_HUB_OFFLINE`, and trusts
/// the system's certificates. Where the hub cannot be reached, or answers 429 or a server error,
/// cached files are used.
///
/// ```no_run
/// let gpt2 = outlines_vocab::HubModel::new("openai-community/gpt2")?.tokenizer()?.build()?;
/// assert_eq!(gpt2.size(), 50_257);
/// # Ok::<(), outlines_vocab::Error>(())
/// ```
pub struct HubModel {
    id: String,
    repository: HFRepositorySync<RepoTypeModel>,
    revision: String,
    is_offline: bool,
    /// Whether a file has just been downloaded, so that the cache may be only partly filled.
    has_downloaded: AtomicBool,
    report: Option<Arc<Report>>,
}

impl HubModel {
    /// The model `owner/name`, at its main branch. Nothing is fetched yet.
    pub fn new(id: &str) -> Result<Self, Error> {
        let fault = |reason| Error::Hub { id: id.into(), reason };
        if !Self::is_id(id) {
            return Err(fault("a hub id has the form owner/name".into()));
        }
        // Few retries, since they are made for each file before the cache is turned to.
        let client = HFClient::builder().retry_max_attempts(1).build_sync();
        let client = client.map_err(|error| fault(error.to_string()))?;
        let (owner, name) = id.split_once('/').unwrap_or(("", id));
        let is_offline = env::var("HF_HUB_OFFLINE")
            .is_ok_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()));
        Ok(Self {
            id: id.into(),
            repository: client.model(owner, name),
            revision: "main".into(),
            is_offline,
            has_downloaded: AtomicBool::new(false),
            report: None,
        })
    }

    /// The same model at a branch, a tag or a full commit hash, such as `v2` or `refs/pr/7`.
    pub fn revision(mut self, revision: &str) -> Result<Self, Error> {
        if !revision.split('/').all(is_name) {
            let reason = format!("{revision:?} is not a branch, a tag or a commit");
            return Err(Error::Hub { id: self.id, reason });
        }
        revision.clone_into(&mut self.revision);
        Ok(self)
    }

    /// Whether `text` has the form of a hub id, `name` or `owner/name`.
    pub fn is_id(text: &str) -> bool {
        text.split('/').count() <= 2 && text.split('/').all(is_name)
    }

    /// Calls `report` with a file's name, the bytes downloaded so far and its size.
    #[must_use]
    pub fn on_progress(mut self, report: impl Fn(&str, u64, u64) + Send + Sync + 'static) -> Self {
        self.report = Some(Arc::new(report));
        self
    }

    /// Fetches the tokenizer and the config files, and reads them.
    pub fn tokenizer(&self) -> Result<VocabularyBuilder, Error> {
        VocabularyBuilder::from_file(self.tokenizer_file()?)
    }

    /// Fetches the tokenizer, and the config files into the same folder.
    pub fn tokenizer_file(&self) -> Result<PathBuf, Error> {
        let file = self.file(&TOKENIZER_FILES)?;
        for name in CONFIG_FILES {
            self.optional_file(name)?;
        }
        Ok(file)
    }

    /// Fetches the first of `names` that the model has, and returns its path in the cache.
    pub fn file(&self, names: &[&str]) -> Result<PathBuf, Error> {
        let mut unreachable = None;
        for name in names {
            match self.download(name, unreachable.is_some()) {
                Ok(path) => return Ok(path),
                Err(HFError::EntryNotFound { .. }) => {}
                Err(error) if is_unreachable(&error) => unreachable = unreachable.or(Some(error)),
                Err(error) => return Err(self.fault(&error)),
            }
        }
        Err(unreachable.map(|error| self.fault(&error)).unwrap_or_else(|| Error::Hub {
            id: self.id.clone(),
            reason: format!("it does not exist, or has no {}", names.join(" or ")),
        }))
    }

    /// Fetches a file that the model need not have. Offline, one that is not cached is absent.
    pub fn optional_file(&self, name: &str) -> Result<Option<PathBuf>, Error> {
        match self.download(name, false) {
            Ok(path) => Ok(Some(path)),
            Err(HFError::EntryNotFound { .. }) => Ok(None),
            // Half a download is not a model: the missing file may be the one that names its EOS.
            Err(error)
                if is_unreachable(&error) && !self.has_downloaded.load(Ordering::Relaxed) =>
            {
                Ok(None)
            }
            Err(error) => Err(self.fault(&error)),
        }
    }

    fn download(&self, name: &str, from_cache: bool) -> Result<PathBuf, HFError> {
        if self.is_offline || from_cache {
            return self.request(name, true);
        }
        let cached = self.request(name, true);
        match self.request(name, false) {
            Err(error) if is_unreachable(&error) => match cached {
                Err(HFError::LocalEntryNotFound { .. }) => Err(error),
                known => known,
            },
            // The client turns to the cache by itself for some errors, so only a change is proof.
            answer => {
                let is_new = answer.is_ok() && answer.as_ref().ok() != cached.as_ref().ok();
                self.has_downloaded.fetch_or(is_new, Ordering::Relaxed);
                answer
            }
        }
    }

    fn request(&self, name: &str, from_cache: bool) -> Result<PathBuf, HFError> {
        let relay = self.report.clone().map(|report| Relay { name: name.into(), report });
        let request = self.repository.download_file().filename(name).revision(&self.revision);
        request.local_files_only(from_cache).maybe_progress(relay.map(Progress::new)).send()
    }

    fn fault(&self, error: &HFError) -> Error {
        let reason = match error {
            HFError::LocalEntryNotFound { path } => {
                format!("HF_HUB_OFFLINE is set, and {path} is not in the cache")
            }
            HFError::Request { source, .. } if is_unreachable(error) => {
                let first: &dyn std::error::Error = source;
                let causes = std::iter::successors(Some(first), |cause| cause.source());
                let root = causes.last().unwrap_or(first);
                format!("the hub cannot be reached ({root}), and the model is not in the cache")
            }
            HFError::RateLimited { .. } => {
                "the hub answers 429 (too many requests), and the model is not in the cache".into()
            }
            HFError::Http { context } if is_unreachable(error) => {
                format!("the hub answers {}, and the model is not in the cache", context.status)
            }
            HFError::RevisionNotFound { .. } => format!("it has no revision {}", self.revision),
            HFError::AuthRequired { .. }
            | HFError::Forbidden { .. }
            | HFError::RepoNotFound { .. } => {
                "it does not exist, or needs an HF_TOKEN with access to it".into()
            }
            _ => error.to_string(),
        };
        Error::Hub { id: self.id.clone(), reason }
    }
}

impl fmt::Debug for HubModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HubModel").field(&self.id).finish()
    }
}

fn is_unreachable(error: &HFError) -> bool {
    match error {
        HFError::Request { source, .. } => source.is_connect() || source.is_timeout(),
        HFError::Http { context } => context.status.is_server_error(),
        other => matches!(other, HFError::RateLimited { .. } | HFError::LocalEntryNotFound { .. }),
    }
}

fn is_name(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

struct Relay {
    name: String,
    report: Arc<Report>,
}

impl ProgressHandler for Relay {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        match event {
            DownloadEvent::Progress { files } => files.iter().for_each(|file| {
                (self.report)(&self.name, file.bytes_completed, file.total_bytes);
            }),
            DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. } => {
                (self.report)(&self.name, *bytes_completed, *total_bytes);
            }
            DownloadEvent::Start { .. } | DownloadEvent::Complete => {}
        }
    }
}
