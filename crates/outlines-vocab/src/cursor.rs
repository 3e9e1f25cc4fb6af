//! Reads little-endian data, and never trusts a length.

/// Each method gives `None` where the data ends too soon.
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn bytes(&mut self, len: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(len).ok()?)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N as u64)?.try_into().ok()
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Bytes, after their count as a `u64`.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let len = self.u64()?;
        self.bytes(len)
    }

    /// `u32`s, after their count as a `u64`.
    pub fn list(&mut self) -> Option<Vec<u32>> {
        let len = self.u64()?.checked_mul(4)?;
        Some(self.bytes(len)?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }
}
