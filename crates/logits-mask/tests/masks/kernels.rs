//! Every kernel against a naive loop, bit for bit.

use logits_mask::{Kernel, Logit, TokenMask};

use crate::{is_allowed, random_words};

fn check<L: Logit + PartialOrd>(
    from_f32: fn(f32) -> L,
    from_bits: fn(u32) -> L,
    bits: fn(L) -> u32,
) {
    let mut random = fastrand::Rng::with_seed(0);
    let notable = [0.0, -0.0, -1.0, f32::NAN, -f32::NAN, f32::NEG_INFINITY, f32::INFINITY];
    for _ in 0..2000 {
        let (len, notables) = (random.usize(..8), random.usize(1..=notable.len()));
        let (words, any_bits) = (random_words(&mut random, len), random.bool());
        // The row starts at any alignment, between neighbours that must not change.
        let start = random.usize(..33);
        let row = start..start + random.usize(..230);
        let value = |_| match any_bits {
            true => from_bits(random.u32(..)),
            false => from_f32(notable[random.usize(..notables)]),
        };
        let before: Vec<L> = (0..row.end + 40).map(value).collect();

        let (mut expected, mut best) = (before.clone(), None::<(usize, L)>);
        for (token, logit) in expected[row.clone()].iter_mut().enumerate() {
            let is_number = (*logit).partial_cmp(logit).is_some();
            if !is_allowed(&words, token) {
                *logit = from_f32(f32::NEG_INFINITY);
            } else if is_number && best.is_none_or(|(_, highest)| *logit > highest) {
                best = Some((token, *logit));
            }
        }
        for kernel in Kernel::available() {
            let mut after = before.clone();
            let found = kernel.argmax(&words, &after[row.clone()]);
            assert_eq!(found, best.map(|(token, _)| token as u32), "{kernel:?}");
            kernel.apply(&words, &mut after[row.clone()]);
            assert!(
                after.into_iter().map(bits).eq(expected.iter().copied().map(bits)),
                "{kernel:?}"
            );
        }
    }
}

#[test]
fn single_precision() {
    check(|value| value, f32::from_bits, f32::to_bits);
}

#[cfg(feature = "half")]
#[test]
fn half_precision() {
    use half::{bf16, f16};
    check(f16::from_f32, |bits| f16::from_bits(bits as u16), |logit| logit.to_bits().into());
    check(bf16::from_f32, |bits| bf16::from_bits(bits as u16), |logit| logit.to_bits().into());
}

#[cfg(target_arch = "aarch64")]
#[test]
fn neon_is_among_them() {
    assert_eq!(Kernel::best().name(), "neon");
}

#[test]
fn a_token_mask_is_a_set_of_ids_below_its_length() {
    let mut random = fastrand::Rng::with_seed(0);
    for len in 0..200 {
        let words = random_words(&mut random, len % 8);
        let ids: Vec<u32> = (0..len as u32).filter(|&id| is_allowed(&words, id as usize)).collect();
        let mut mask = TokenMask::none(len);
        ids.iter().for_each(|&id| mask.allow(id));
        assert_eq!(mask, TokenMask::from_words(words, len));
        assert_eq!((mask.iter().collect::<Vec<_>>(), mask.count()), (ids.clone(), ids.len()));
        assert_eq!(
            (TokenMask::all(len).count(), mask.argmax(&[0.0; 256])),
            (len, ids.first().copied())
        );

        let mut logits = [0.0_f32; 256];
        mask.apply(&mut logits);
        assert!((0..256).all(|id| mask.is_allowed(id) == (logits[id as usize] == 0.0)));
        ids.iter().for_each(|&id| mask.disallow(id));
        assert_eq!(mask, TokenMask::none(len));
    }
}
