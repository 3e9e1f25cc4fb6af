//! Plain loops, shaped so that the compiler can vectorise them.

use crate::Logit;

/// Testing against a table needs no shift by a varying count, which SSE2 and wasm lack.
const BITS: [i32; 32] = {
    let (mut bits, mut lane) = ([0; 32], 0);
    while lane < 32 {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

const NO_RANK: i32 = i32::MIN;

pub fn apply<L: Logit>(words: &[i32], blocks: &mut [[L; 32]]) {
    words.iter().zip(blocks).for_each(|(&word, block)| apply_word(word, block));
}

#[inline(always)]
pub fn apply_word<L: Logit>(word: i32, logits: &mut [L]) {
    for (logit, bit) in logits.iter_mut().zip(BITS) {
        *logit = std::hint::select_unpredictable(word & bit != 0, *logit, L::DISALLOWED);
    }
}

/// Inlined into each SIMD kernel, to be compiled with its instructions.
#[inline(always)]
pub fn argmax<L: Logit>(words: &[i32], logits: &[L]) -> Option<u32> {
    let (blocks, rest) = logits.as_chunks::<32>();
    let (mut highest, mut at) = (NO_RANK, 0);
    for (index, (&word, block)) in words.iter().zip(blocks).enumerate() {
        let rank = if word == 0 { NO_RANK } else { highest_rank(word, block) };
        if rank > highest {
            (highest, at) = (rank, index);
        }
    }
    let last = words.get(blocks.len()).map_or(NO_RANK, |&word| highest_rank(word, rest));
    if last > highest {
        (highest, at) = (last, blocks.len());
    }
    let word = *words.get(at).filter(|_| highest != NO_RANK)?;
    let mut lanes = logits[at * 32..].iter().zip(BITS);
    let lane = lanes.position(|(&logit, bit)| rank(logit, word & bit != 0) == highest)?;
    u32::try_from(at * 32 + lane).ok()
}

#[inline(always)]
fn highest_rank<L: Logit>(word: i32, logits: &[L]) -> i32 {
    let mut highest = NO_RANK;
    for (&logit, bit) in logits.iter().zip(BITS) {
        highest = highest.max(rank(logit, word & bit != 0));
    }
    highest
}

/// An integer that is ordered as the float is.
#[inline(always)]
fn rank<L: Logit>(logit: L, is_allowed: bool) -> i32 {
    let (bits, infinity) = (logit.high_bits(), L::DISALLOWED.high_bits() & i32::MAX);
    let magnitude = bits & i32::MAX;
    let rank = if bits < 0 { -magnitude } else { magnitude };
    if is_allowed & (magnitude <= infinity) { rank } else { NO_RANK }
}
