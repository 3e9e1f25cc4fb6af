//! Making a cache, with the default settings or with others.

use std::fmt;
#[cfg(feature = "disk")]
use std::path::PathBuf;

use super::Cache;
#[cfg(feature = "disk")]
use super::disk;
use super::memory::Memory;
use crate::IndexOptions;

/// The settings of a [`Cache`].
#[derive(Default)]
#[must_use]
pub struct CacheBuilder {
    capacity: Option<usize>,
    index_options: IndexOptions,
    #[cfg(feature = "disk")]
    disk: disk::Settings,
}

impl Cache {
    /// A cache of 128 entries in memory, and on disk too if `VLLM_V1_USE_OUTLINES_CACHE=1`.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts a cache with other settings.
    pub fn builder() -> CacheBuilder {
        CacheBuilder::default()
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self::new()
    }
}

impl CacheBuilder {
    /// Sets how many entries stay in memory. The least recently used goes first. The default is 128.
    pub fn capacity(mut self, entries: usize) -> Self {
        self.capacity = Some(entries);
        self
    }

    /// Sets the options that indexes are built with.
    pub fn index_options(mut self, options: IndexOptions) -> Self {
        self.index_options = options;
        self
    }

    /// Makes the cache. A disk cache of another version is cleared now.
    pub fn build(self) -> Cache {
        Cache {
            memory: Memory::new(self.capacity.unwrap_or(128)),
            #[cfg(feature = "disk")]
            disk: disk::Disk::open(self.disk),
            index_options: self.index_options,
            memory_hits: 0.into(),
            disk_hits: 0.into(),
            builds: 0.into(),
        }
    }
}

#[cfg(feature = "disk")]
impl CacheBuilder {
    /// Turns the disk cache on or off, whatever `VLLM_V1_USE_OUTLINES_CACHE` says.
    ///
    /// Its files are in the subfolder `outlines-vocab` of the first of:
    ///
    /// 1. `$OUTLINES_CACHE_DIR`;
    /// 2. `$XDG_CACHE_HOME/.cache/outlines`;
    /// 3. `~/.cache/outlines`, unless the home is missing or is `/`;
    /// 4. `.cache/outlines` in the temporary folder.
    pub fn disk(mut self, yes: bool) -> Self {
        self.disk.is_on = Some(yes);
        self
    }

    /// Turns the disk cache on, in the subfolder `outlines-vocab` of `folder`.
    pub fn disk_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.disk.folder = Some(folder.into());
        self.disk(true)
    }

    /// Limits the total length of the disk cache's files. The least recently used entry goes first.
    ///
    /// With no limit, the cache warns once that it is unbounded.
    pub fn max_disk_bytes(mut self, bytes: u64) -> Self {
        self.disk.limit = Some(bytes);
        self
    }

    /// Sends the disk cache's warnings to `warn`, in place of `tracing`.
    pub fn on_warning(mut self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.disk.warn = Some(Box::new(warn));
        self
    }
}

impl fmt::Debug for CacheBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CacheBuilder").field("capacity", &self.capacity).finish_non_exhaustive()
    }
}
