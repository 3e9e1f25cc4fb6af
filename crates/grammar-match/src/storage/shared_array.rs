//! An array that grows without moving, so that it can be read without a lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The entries of the first chunk. Each further chunk is twice as long as the one before.
const FIRST_CHUNK: usize = 64;
/// Enough for every `u32` index.
const CHUNKS: usize = 27;

/// Entries start as their default, and change through atomics or `OnceLock`s of their own.
pub(crate) struct SharedArray<T> {
    chunks: [OnceLock<Box<[T]>>; CHUNKS],
    bytes: AtomicUsize,
}

impl<T> Default for SharedArray<T> {
    fn default() -> Self {
        Self { chunks: [const { OnceLock::new() }; CHUNKS], bytes: AtomicUsize::new(0) }
    }
}

impl<T: Default> SharedArray<T> {
    #[inline]
    pub fn get(&self, index: usize) -> &T {
        let position = index + FIRST_CHUNK;
        let length = 1 << position.ilog2();
        let chunk =
            self.chunks[(position.ilog2() - FIRST_CHUNK.ilog2()) as usize].get_or_init(|| {
                self.bytes.fetch_add(length * size_of::<T>(), Relaxed);
                (0..length).map(|_| T::default()).collect()
            });
        &chunk[position - length]
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }
}
