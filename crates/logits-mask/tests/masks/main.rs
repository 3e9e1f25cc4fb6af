//! The crate's tests, through its public API.

mod batch;
#[cfg(all(feature = "cuda", feature = "half"))]
#[allow(unsafe_code)]
mod cuda;
mod kernels;
mod layered;
#[cfg(all(feature = "cuda", feature = "half"))]
#[allow(unsafe_code)]
mod stand_in;

/// Words in which a share of the bits is set that is itself random, and often none or all.
fn random_words(random: &mut fastrand::Rng, len: usize) -> Vec<i32> {
    let share = [0.0, 0.01, 0.5, 0.97, 1.0][random.usize(..5)];
    let mut word = || (0..32).fold(0, |word, bit| word | i32::from(random.f32() < share) << bit);
    (0..len).map(|_| word()).collect()
}

fn is_allowed(words: &[i32], token: usize) -> bool {
    token / 32 < words.len() && words[token / 32] & (1 << (token % 32)) != 0
}
