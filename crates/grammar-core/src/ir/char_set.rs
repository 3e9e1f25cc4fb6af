//! Sets of characters.

use std::sync::Arc;

/// A set of Unicode scalar values, as sorted inclusive ranges that do not touch and have no
/// surrogates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CharSet(Arc<[(u32, u32)]>);

impl CharSet {
    /// The ranges of every scalar value.
    pub const ALL: [(u32, u32); 2] = [(0, 0xD7FF), (0xE000, 0x10_FFFF)];

    /// The scalar values within any of these inclusive ranges.
    pub fn new(ranges: impl IntoIterator<Item = (impl Into<u32>, impl Into<u32>)>) -> Self {
        let mut clipped: Vec<(u32, u32)> = Vec::new();
        for (low, high) in ranges {
            let (low, high) = (low.into(), high.into());
            let parts = Self::ALL.map(|(first, last)| (low.max(first), high.min(last)));
            clipped.extend(parts.into_iter().filter(|(low, high)| low <= high));
        }
        clipped.sort_unstable();
        clipped.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1 + 1;
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(clipped.into())
    }

    /// The characters of a text.
    pub fn of(chars: &str) -> Self {
        Self::new(chars.chars().map(|c| (c, c)))
    }

    pub fn any() -> Self {
        Self(Self::ALL.into())
    }

    pub fn ranges(&self) -> &[(u32, u32)] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, c: char) -> bool {
        let after = self.0.partition_point(|&(low, _)| low <= c as u32);
        after > 0 && c as u32 <= self.0[after - 1].1
    }

    pub fn complement(&self) -> Self {
        let starts = std::iter::once(0).chain(self.0.iter().map(|&(_, high)| high + 1));
        let ends = self.0.iter().map(|&(low, _)| low).chain([0x11_0000]);
        Self::new(
            starts
                .zip(ends)
                .filter(|(start, end)| start < end)
                .map(|(start, end)| (start, end - 1)),
        )
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::new(self.0.iter().chain(other.0.iter()).copied())
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.complement().union(&other.complement()).complement()
    }
}
