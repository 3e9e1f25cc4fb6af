//! AVX-512 and AVX2.

use std::arch::x86_64::*;

use super::portable;
use crate::Logit;

/// A large batch comes from memory, and the CPU's own prefetching stops at the end of each page.
const PREFETCH_BYTES: usize = 4096;

#[inline]
#[target_feature(enable = "sse")]
fn prefetch_beyond<L>(block: &[L; 32]) {
    for line in (0..size_of_val(block)).step_by(64) {
        _mm_prefetch::<_MM_HINT_T0>(
            block.as_ptr().cast::<i8>().wrapping_add(PREFETCH_BYTES + line),
        );
    }
}

#[target_feature(enable = "avx512f,avx512bw")]
pub fn apply_avx512<L: Logit>(words: &[i32], blocks: &mut [[L; 32]]) {
    let fill = L::DISALLOWED.high_bits();
    for (&word, block) in words.iter().zip(blocks) {
        prefetch_beyond(block);
        for part in 0..size_of_val(block) / 64 {
            let at = block.as_mut_ptr().cast::<__m512i>().wrapping_add(part);
            // SAFETY: these 64 bytes are inside the block, and need no alignment.
            let logits = unsafe { _mm512_loadu_si512(at) };
            let masked = if size_of::<L>() == 4 {
                _mm512_mask_blend_epi32(
                    (word >> (part * 16)) as u16,
                    _mm512_set1_epi32(fill),
                    logits,
                )
            } else {
                _mm512_mask_blend_epi16(word as u32, _mm512_set1_epi16((fill >> 16) as i16), logits)
            };
            // SAFETY: as for the load, and any bits are a valid logit.
            unsafe { _mm512_storeu_si512(at, masked) };
        }
    }
}

#[target_feature(enable = "avx2")]
pub fn apply_avx2<L: Logit>(words: &[i32], blocks: &mut [[L; 32]]) {
    let fill = L::DISALLOWED.high_bits();
    let bits32 = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    let low_bits16 = _mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128);
    let bits16 = _mm256_setr_m128i(low_bits16, _mm_slli_epi16::<8>(low_bits16));
    for (&word, block) in words.iter().zip(blocks) {
        prefetch_beyond(block);
        for part in 0..size_of_val(block) / 32 {
            let (is_allowed, fill) = if size_of::<L>() == 4 {
                let set = _mm256_and_si256(_mm256_set1_epi32(word >> (part * 8)), bits32);
                (_mm256_cmpeq_epi32(set, bits32), _mm256_set1_epi32(fill))
            } else {
                let set = _mm256_and_si256(_mm256_set1_epi16((word >> (part * 16)) as i16), bits16);
                (_mm256_cmpeq_epi16(set, bits16), _mm256_set1_epi16((fill >> 16) as i16))
            };
            let at = block.as_mut_ptr().cast::<__m256i>().wrapping_add(part);
            // SAFETY: these 32 bytes are inside the block and need no alignment, and any bits are
            // a valid logit.
            unsafe {
                _mm256_storeu_si256(
                    at,
                    _mm256_blendv_epi8(fill, _mm256_loadu_si256(at), is_allowed),
                );
            }
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw")]
pub fn argmax_avx512<L: Logit>(words: &[i32], logits: &[L]) -> Option<u32> {
    portable::argmax(words, logits)
}

#[target_feature(enable = "avx2")]
pub fn argmax_avx2<L: Logit>(words: &[i32], logits: &[L]) -> Option<u32> {
    portable::argmax(words, logits)
}
