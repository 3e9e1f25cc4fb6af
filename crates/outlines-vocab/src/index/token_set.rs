//! A set of tokens, in whichever form is smaller.

use std::iter;

use crate::TokenId;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum TokenSet {
    /// Ascending ids.
    Ids(Vec<u32>),
    /// Token `t` is bit `t % 32` of word `t / 32`.
    Bits(Vec<u32>),
}

impl TokenSet {
    /// Takes the set bits of `words`, of which there are `count`, and clears them.
    pub fn take(words: &mut [u32], count: usize) -> Self {
        let set = if count < words.len() {
            let mut ids = Vec::with_capacity(count);
            ids.extend(set_bits(words));
            Self::Ids(ids)
        } else {
            Self::Bits(words.to_vec())
        };
        words.fill(0);
        set
    }

    pub fn contains(&self, token: TokenId) -> bool {
        match self {
            Self::Ids(ids) => ids.binary_search(&token.get()).is_ok(),
            Self::Bits(words) => words
                .get(token.index() / 32)
                .is_some_and(|word| word >> (token.get() % 32) & 1 == 1),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = TokenId> + '_ {
        let (ids, words): (&[u32], &[u32]) = match self {
            Self::Ids(ids) => (ids, &[]),
            Self::Bits(words) => (&[], words),
        };
        ids.iter().copied().chain(set_bits(words)).map(TokenId::new)
    }

    pub fn write(&self, mask: &mut [i32]) {
        match self {
            Self::Ids(ids) => {
                mask.fill(0);
                ids.iter().for_each(|&id| mask[id as usize / 32] |= 1 << (id % 32));
            }
            Self::Bits(words) => {
                mask.iter_mut().zip(words).for_each(|(to, word)| *to = word.cast_signed());
                mask[words.len()..].fill(0);
            }
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let (Self::Ids(numbers) | Self::Bits(numbers)) = self;
        size_of::<Self>() + size_of_val(&numbers[..])
    }
}

fn set_bits(words: &[u32]) -> impl Iterator<Item = u32> + '_ {
    words.iter().zip(0..).filter(|(word, _)| **word != 0).flat_map(|(&word, index)| {
        let rests =
            iter::successors(Some(word), |rest| Some(rest & (rest - 1)).filter(|&r| r != 0));
        rests.map(move |rest| index * 32 + rest.trailing_zeros())
    })
}
