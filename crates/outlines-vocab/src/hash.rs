//! A vocabulary's identity.

use std::fmt;

use sha2::{Digest, Sha256};

use crate::TokenId;

/// The SHA-256 of a vocabulary's canonical form. It prints as 64 hex digits.
///
/// The form is the following, with each number a little-endian `u32`:
///
/// 1. the 17 bytes `outlines-vocab 1\n`;
/// 2. the number of EOS ids, then each of them in ascending order;
/// 3. for each text token, in ascending order of id: the id, the number of bytes, and the bytes.
///
/// So it does not depend on the file format, on the names of special tokens, or on the size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VocabularyHash([u8; 32]);

impl VocabularyHash {
    /// `eos` and `tokens` must be in ascending order of id.
    pub(crate) fn of<'a>(
        eos: &[TokenId],
        tokens: impl Iterator<Item = (TokenId, &'a [u8])>,
    ) -> Self {
        let mut form = b"outlines-vocab 1\n".to_vec();
        form.extend((eos.len() as u32).to_le_bytes());
        form.extend(eos.iter().flat_map(|id| id.get().to_le_bytes()));
        for (id, bytes) in tokens {
            form.extend(id.get().to_le_bytes());
            form.extend((bytes.len() as u32).to_le_bytes());
            form.extend(bytes);
        }
        Self(Sha256::digest(form).into())
    }

    /// The digest.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for VocabularyHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for VocabularyHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VocabularyHash({self})")
    }
}
