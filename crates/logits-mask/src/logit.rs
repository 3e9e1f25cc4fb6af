//! The number types that logits come in.

/// A floating-point type that can be masked.
pub trait Logit: Copy + sealed::Sealed {}

impl Logit for f32 {}

pub(crate) mod sealed {
    pub trait Sealed {
        const DISALLOWED: Self;
    }

    impl Sealed for f32 {
        const DISALLOWED: Self = f32::NEG_INFINITY;
    }
}
