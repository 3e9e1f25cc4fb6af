//! The crate's tests, through its public API.

mod cache;
#[cfg(feature = "disk")]
mod disk;
mod formats;
#[cfg(feature = "hub")]
mod hub;
mod index;
mod libraries;
mod stored;
mod vocabulary;

use outlines_vocab::Vocabulary;

/// Every single byte, some longer tokens, and EOS at 300.
fn small_vocabulary() -> Vocabulary {
    let bytes = (0..=u8::MAX).map(|byte| ([byte], u32::from(byte)));
    let longer =
        ["ab", "ab", "abc", "ba", "aa", "bcb", "cc", ".5", "12", "é"].into_iter().zip(256..);
    let builder = Vocabulary::builder().tokens(bytes).tokens(longer);
    builder.special_token("<pad>", 299).eos([300]).build().unwrap()
}
