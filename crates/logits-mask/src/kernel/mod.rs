//! The loops over one row, and the choice among them.
//!
//! Each SIMD kernel takes blocks of 32 logits, one word of the mask to a block, and loads, blends
//! and stores them without a branch. So its time does not depend on which tokens are allowed.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::Logit;

/// One implementation of the loops, which this CPU can run. All give the same bits.
///
/// It works on bare words, laid out as in a [`TokenMask`](crate::TokenMask).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(Instructions);

/// A value exists only once the CPU is known to have these instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
}

impl Kernel {
    /// The kernels that this CPU can run, from the widest to the portable one.
    pub fn available() -> impl Iterator<Item = Self> {
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            (
                Instructions::Avx512,
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw"),
            ),
            #[cfg(target_arch = "x86_64")]
            (Instructions::Avx2, is_x86_feature_detected!("avx2")),
            #[cfg(target_arch = "aarch64")]
            (Instructions::Neon, std::arch::is_aarch64_feature_detected!("neon")),
            (Instructions::Portable, true),
        ];
        candidates.into_iter().filter_map(|(kind, is_there)| is_there.then_some(Self(kind)))
    }

    /// The widest kernel, which the rest of this crate uses.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self(Instructions::Portable))
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon => "neon",
            Instructions::Portable => "portable",
        }
    }

    /// Sets the logit of every token that is not allowed to negative infinity.
    ///
    /// Logits past the last word are disallowed, and bits past the last logit are ignored.
    pub fn apply<L: Logit>(self, words: &[i32], logits: &mut [L]) {
        let (covered, surplus) =
            logits.split_at_mut(logits.len().min(words.len().saturating_mul(32)));
        surplus.fill(L::DISALLOWED);
        let (blocks, rest) = covered.as_chunks_mut::<32>();
        if let Some(&word) = words.get(blocks.len()) {
            portable::apply_word(word, rest);
        }
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `available` has detected AVX-512 F and BW.
            Instructions::Avx512 => unsafe { x86::apply_avx512(words, blocks) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `available` has detected AVX2.
            Instructions::Avx2 => unsafe { x86::apply_avx2(words, blocks) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: `available` has detected NEON.
            Instructions::Neon => unsafe { neon::apply(words, blocks) },
            Instructions::Portable => portable::apply(words, blocks),
        }
    }

    /// The allowed token with the highest logit, and of several the lowest. Nothing is written.
    ///
    /// NaN is passed over. `None` if that leaves no token.
    pub fn argmax<L: Logit>(self, words: &[i32], logits: &[L]) -> Option<u32> {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `available` has detected AVX-512 F and BW.
            Instructions::Avx512 => unsafe { x86::argmax_avx512(words, logits) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `available` has detected AVX2.
            Instructions::Avx2 => unsafe { x86::argmax_avx2(words, logits) },
            _ => portable::argmax(words, logits),
        }
    }
}
