//! NEON.

use std::arch::aarch64::*;

use crate::Logit;

#[target_feature(enable = "neon")]
pub fn apply<L: Logit>(words: &[i32], blocks: &mut [[L; 32]]) {
    let fill = L::DISALLOWED.high_bits();
    // SAFETY: each array is exactly one vector long.
    let (bits32, bits16) = unsafe {
        (vld1q_u32([1, 2, 4, 8].as_ptr()), vld1q_u16([1, 2, 4, 8, 16, 32, 64, 128].as_ptr()))
    };
    for (&word, block) in words.iter().zip(blocks) {
        for (index, part) in block.chunks_exact_mut(16 / size_of::<L>()).enumerate() {
            let (bits, at) = (word >> (index * part.len()), part.as_mut_ptr());
            if size_of::<L>() == 4 {
                let is_allowed = vtstq_u32(vdupq_n_u32(bits as u32), bits32);
                let (at, fill) = (at.cast(), vdupq_n_s32(fill));
                // SAFETY: the part is four aligned 32-bit logits, of which any bits are valid.
                unsafe { vst1q_s32(at, vbslq_s32(is_allowed, vld1q_s32(at), fill)) };
            } else {
                let is_allowed = vtstq_u16(vdupq_n_u16(bits as u16), bits16);
                let (at, fill) = (at.cast(), vdupq_n_s16((fill >> 16) as i16));
                // SAFETY: the part is eight aligned 16-bit logits, of which any bits are valid.
                unsafe { vst1q_s16(at, vbslq_s16(is_allowed, vld1q_s16(at), fill)) };
            }
        }
    }
}
