//! Sets of bytes.

use std::ops::{BitOrAssign, Range};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByteSet(pub [u64; 4]);

impl ByteSet {
    pub const ALL: Self = Self([u64::MAX; 4]);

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
        let [low, high] =
            [0, 2].map(|word| u128::from(self.0[word]) | u128::from(self.0[word + 1]) << 64);
        let (half, bit) = (usize::from(byte & 0x80), u32::from(byte & 0x7F));
        let own = if half == 0 { low } else { high };
        let (up_to, after) = (own & (u128::MAX >> (127 - bit)), own & (u128::MAX << bit << 1));
        let start = match up_to.checked_ilog2() {
            Some(cut) => half + cut as usize,
            None => low.checked_ilog2().filter(|_| half > 0).unwrap_or(0) as usize,
        };
        let end = half + after.trailing_zeros() as usize;
        start..if end == 128 { end + high.trailing_zeros() as usize } else { end }
    }
}

impl BitOrAssign for ByteSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}
