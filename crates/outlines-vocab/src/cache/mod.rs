//! A cache of indexes and parsed vocabularies: in memory, and on request on disk too.

mod builder;
#[cfg(feature = "disk")]
mod database;
#[cfg(feature = "disk")]
mod disk;
#[cfg(feature = "disk")]
mod folder;
mod key;
mod memory;

use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

pub use self::builder::CacheBuilder;
use self::key::{Key, key};
use self::memory::Memory;
use crate::model_files::ModelFiles;
use crate::{Error, Index, IndexOptions, TokenId, Vocabulary};

/// Keeps indexes and parsed vocabularies, so that each is built once.
///
/// It is `Send + Sync`. When several threads ask for one entry, one builds it and the others wait;
/// on disk, the same holds for processes. Errors are not kept. A fault of the disk cache is never
/// an error: it costs a warning and a rebuild.
///
/// ```
/// use outlines_vocab::{Cache, Vocabulary};
///
/// let vocabulary = Vocabulary::builder().tokens([("a", 0), ("b", 1)]).eos([2]).build()?;
/// let cache = Cache::new();
/// cache.index("a+b", &vocabulary)?;
/// cache.index("a+b", &vocabulary)?;
/// assert_eq!(cache.stats().memory_hits, 1);
/// # Ok::<(), outlines_vocab::Error>(())
/// ```
pub struct Cache {
    memory: Memory<Entry>,
    #[cfg(feature = "disk")]
    disk: Option<disk::Disk>,
    index_options: IndexOptions,
    memory_hits: AtomicU64,
    disk_hits: AtomicU64,
    builds: AtomicU64,
}

/// How a [`Cache`] has answered so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Entries found in memory.
    pub memory_hits: u64,
    /// Entries found on disk.
    pub disk_hits: u64,
    /// Entries that had to be built, whether or not that succeeded.
    pub builds: u64,
}

#[derive(Clone)]
enum Entry {
    Index(Index),
    Vocabulary(Vocabulary),
}

impl Cache {
    /// The index of `regex`, keyed by it and by the vocabulary's hash and size.
    pub fn index(&self, regex: &str, vocabulary: &Vocabulary) -> Result<Index, Error> {
        let options = self.index_options;
        let key = key([
            b"index".as_slice(),
            vocabulary.hash().as_bytes(),
            &(vocabulary.size() as u64).to_le_bytes(),
            &[options.every_match.into()],
            regex.as_bytes(),
        ]);
        let build = || Index::with_options(regex, vocabulary, options).map(Entry::Index);
        let decode = |stored: &[u8]| Index::from_stored(stored, vocabulary).map(Entry::Index);
        match self.entry(key, build, decode)? {
            Entry::Index(index) => Ok(index),
            Entry::Vocabulary(_) => unreachable!("a key starts with the kind of its entry"),
        }
    }

    /// The vocabulary of a tokenizer file or a model's folder, keyed by the files' content.
    ///
    /// `eos`, unless it is empty, takes the place of the ids that the files name.
    pub fn vocabulary(&self, path: impl AsRef<Path>, eos: &[TokenId]) -> Result<Vocabulary, Error> {
        let files = ModelFiles::read(path.as_ref())?;
        let eos_bytes: Vec<u8> = eos.iter().flat_map(|id| id.get().to_le_bytes()).collect();
        // The number goes up whenever the same files come to give another vocabulary.
        let key = key([b"vocabulary 3".as_slice(), &eos_bytes].into_iter().chain(files.contents()));
        let build = || {
            let builder = files.parse()?;
            let builder = if eos.is_empty() { builder } else { builder.eos(eos.iter().copied()) };
            builder.build().map(Entry::Vocabulary)
        };
        let decode = |stored: &[u8]| Vocabulary::from_stored(stored).map(Entry::Vocabulary);
        match self.entry(key, build, decode)? {
            Entry::Vocabulary(vocabulary) => Ok(vocabulary),
            Entry::Index(_) => unreachable!("a key starts with the kind of its entry"),
        }
    }

    /// Forgets every entry, in memory and on disk. Files that are not ours are left alone.
    pub fn clear(&self) {
        self.memory.clear();
        #[cfg(feature = "disk")]
        if let Some(disk) = &self.disk {
            disk.shrink_to(0);
        }
    }

    /// How the cache has answered so far.
    pub fn stats(&self) -> CacheStats {
        let [memory_hits, disk_hits, builds] = [&self.memory_hits, &self.disk_hits, &self.builds]
            .map(|counter| counter.load(Ordering::Relaxed));
        CacheStats { memory_hits, disk_hits, builds }
    }

    #[cfg_attr(not(feature = "disk"), expect(unused_variables))]
    fn entry(
        &self,
        key: Key,
        build: impl FnOnce() -> Result<Entry, Error>,
        decode: impl FnOnce(&[u8]) -> Result<Entry, Error>,
    ) -> Result<Entry, Error> {
        let mut counter = &self.memory_hits;
        let entry = self.memory.get_or_build(key, || {
            counter = &self.builds;
            #[cfg(feature = "disk")]
            if let Some(slot) = self.disk.as_ref().and_then(|disk| disk.lock(key)) {
                if let Some(entry) = slot.read(decode) {
                    counter = &self.disk_hits;
                    return Ok(entry);
                }
                return build().inspect(|entry| match entry {
                    Entry::Index(index) => slot.write(&index.to_stored()),
                    Entry::Vocabulary(vocabulary) => slot.write(&vocabulary.to_stored()),
                });
            }
            build()
        });
        counter.fetch_add(1, Ordering::Relaxed);
        entry
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").field("stats", &self.stats()).finish_non_exhaustive()
    }
}
