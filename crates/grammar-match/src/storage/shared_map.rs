//! A map of hashes whose clones share all that neither has changed.

use std::sync::Arc;

use foldhash::HashMap;

/// A map with this many entries is cut into shards.
const LARGE: usize = 1024;
const SHARDS: usize = 256;

/// The keys must be well mixed, since their low bits choose a shard.
#[derive(Clone, Default)]
pub(crate) struct SharedMap {
    small: HashMap<u64, u64>,
    /// Empty while the map is small.
    shards: Vec<Arc<HashMap<u64, u64>>>,
}

impl SharedMap {
    #[inline]
    pub fn get(&self, key: u64) -> Option<u64> {
        self.shards.get(key as usize % SHARDS).map_or(&self.small, |shard| shard).get(&key).copied()
    }

    /// The part that holds the key, if the map does. It is copied first if a clone has it too.
    #[inline]
    pub fn part_for(&mut self, key: u64) -> &mut HashMap<u64, u64> {
        if self.small.len() >= LARGE {
            self.shards = (0..SHARDS).map(|_| Arc::default()).collect();
            for (key, value) in std::mem::take(&mut self.small) {
                self.part_for(key).insert(key, value);
            }
        }
        self.shards.get_mut(key as usize % SHARDS).map_or(&mut self.small, Arc::make_mut)
    }
}
