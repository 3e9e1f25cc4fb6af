//! Containers that the layers build their tables from.

mod lists;
mod shared_array;
mod shared_map;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use lists::{ListId, Lists, Span};
pub(crate) use shared_array::SharedArray;
pub(crate) use shared_map::SharedMap;

/// Locks data that is whole between any two statements, so that another thread's panic cannot
/// have left it half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The memory of a hash map's table.
pub(crate) fn map_bytes<K, V>(map: &foldhash::HashMap<K, V>) -> usize {
    map.capacity() * (size_of::<(K, V)>() + 1)
}

pub(crate) fn vec_bytes<T>(vec: &Vec<T>) -> usize {
    vec.capacity() * size_of::<T>()
}

/// Makes a set of the items from `first` on.
#[inline]
pub(crate) fn sort_and_dedup_from<T: Ord + Copy>(items: &mut Vec<T>, first: usize) {
    if items.len() <= first + 1 {
        return;
    }
    items[first..].sort_unstable();
    let mut kept = first + 1;
    for index in first + 1..items.len() {
        if items[index] != items[kept - 1] {
            items[kept] = items[index];
            kept += 1;
        }
    }
    items.truncate(kept);
}
