//! The set of tokens that may come next.

use std::{fmt, iter};

use crate::{Kernel, Logit};

/// A set of token ids below [`len`](Self::len), one bit each.
///
/// Token `t` is bit `t % 32` of word `t / 32`, and 1 means allowed, as in xgrammar and llguidance.
/// The unused bits of the last word are 0.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TokenMask {
    words: Vec<i32>,
    len: usize,
}

impl TokenMask {
    /// A mask over `len` tokens that allows none.
    pub fn none(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(32)], len }
    }

    /// A mask over `len` tokens that allows them all.
    pub fn all(len: usize) -> Self {
        Self::from_words(vec![-1; len.div_ceil(32)], len)
    }

    /// A mask over `len` tokens. Bits past `len` are dropped, and missing words allow nothing.
    pub fn from_words(mut words: Vec<i32>, len: usize) -> Self {
        words.resize(len.div_ceil(32), 0);
        if let Some(partial) = words.get_mut(len / 32) {
            *partial &= !(-1 << (len % 32));
        }
        Self { words, len }
    }

    /// How many tokens the mask covers, allowed or not.
    #[expect(clippy::len_without_is_empty, reason = "it would read as \"allows nothing\"")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The bits, 32 tokens a word.
    pub fn words(&self) -> &[i32] {
        &self.words
    }

    /// Gives up the words, so that their buffer can hold the next mask.
    pub fn into_words(self) -> Vec<i32> {
        self.words
    }

    /// Allows `token`.
    ///
    /// # Panics
    /// When `token` is not below [`len`](Self::len).
    #[inline]
    pub fn allow(&mut self, token: u32) {
        assert!((token as usize) < self.len, "token {token} is past a mask of {}", self.len);
        self.words[token as usize / 32] |= 1 << (token % 32);
    }

    /// Disallows `token`. Tokens past the end already are.
    #[inline]
    pub fn disallow(&mut self, token: u32) {
        if let Some(word) = self.words.get_mut(token as usize / 32) {
            *word &= !(1 << (token % 32));
        }
    }

    /// Whether `token` is allowed. Tokens past the end are not.
    #[inline]
    pub fn is_allowed(&self, token: u32) -> bool {
        self.words.get(token as usize / 32).is_some_and(|word| word >> (token % 32) & 1 == 1)
    }

    /// How many tokens are allowed.
    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The allowed tokens, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.words.iter().zip(0_u32..).flat_map(|(&word, index)| {
            let mut rest = word;
            iter::from_fn(move || {
                let bit = (rest != 0).then(|| rest.trailing_zeros())?;
                rest &= rest.wrapping_sub(1);
                Some(index * 32 + bit)
            })
        })
    }

    /// Sets the logit of every token that is not allowed to negative infinity.
    ///
    /// Logits past the end of the mask are disallowed. Allowed logits keep their bits.
    pub fn apply<L: Logit>(&self, logits: &mut [L]) {
        Kernel::best().apply(&self.words, logits);
    }

    /// The allowed token with the highest logit, as [`Kernel::argmax`] finds it. Nothing is written.
    pub fn argmax<L: Logit>(&self, logits: &[L]) -> Option<u32> {
        Kernel::best().argmax(&self.words, logits)
    }
}

impl fmt::Debug for TokenMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 32;
        write!(f, "TokenMask({} of {}) ", self.count(), self.len)?;
        let mut set = f.debug_set();
        set.entries(self.iter().take(SHOWN));
        if self.count() > SHOWN { set.finish_non_exhaustive() } else { set.finish() }
    }
}
