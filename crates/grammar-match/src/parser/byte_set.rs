//! Sets of bytes.

use std::ops::{BitOrAssign, Range};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ByteSet(pub [u64; 4]);

impl ByteSet {
    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    #[inline]
    pub fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    #[inline]
    pub fn insert_range(&mut self, first: u8, last: u8) {
        for word in first >> 6..=last >> 6 {
            let (low, high) = (first.max(word << 6) & 63, last.min(word << 6 | 63) & 63);
            self.0[usize::from(word)] |= (u64::MAX << low) & (u64::MAX >> (63 - high));
        }
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        let (mut words, mut index) = (self.0, 0);
        std::iter::from_fn(move || {
            while *words.get(index)? == 0 {
                index += 1;
            }
            let bit = words[index].trailing_zeros();
            words[index] &= words[index] - 1;
            Some((index as u32 * 64 + bit) as u8)
        })
    }

    /// Each member starts a run of bytes that lasts until the next member. Returns the run that holds
    /// `byte`: with the members `0` and `:`, the run of `5` is `0..:`.
    pub fn run_of(self, byte: u8) -> Range<usize> {
        let mut start = 0;
        for cut in self.iter() {
            if cut > byte {
                return start..cut.into();
            }
            start = cut.into();
        }
        start..256
    }
}

impl BitOrAssign for ByteSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}
