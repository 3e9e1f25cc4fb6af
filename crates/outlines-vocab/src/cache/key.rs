//! The key of a cache entry.

use sha2::{Digest, Sha256};

/// The SHA-256 of all that an entry depends on.
pub(super) type Key = [u8; 32];

/// Each part is hashed with its length, so that `["ab", "c"]` and `["a", "bc"]` differ.
pub(super) fn key<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Key {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}
