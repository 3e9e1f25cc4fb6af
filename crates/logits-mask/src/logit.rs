//! The number types that logits come in.

/// A floating-point type that can be masked: `f32`, and the `half` crate's `f16` and `bf16`.
pub trait Logit: Copy + Send + Sync + sealed::Float {}

pub(crate) mod sealed {
    /// The kernels rely on this being 2 or 4 bytes, of which every pattern is a value.
    pub trait Float {
        const DISALLOWED: Self;

        /// The bits, moved up so that the sign is the highest.
        fn high_bits(self) -> i32;
    }
}

impl Logit for f32 {}

impl sealed::Float for f32 {
    const DISALLOWED: Self = Self::NEG_INFINITY;

    #[inline(always)]
    fn high_bits(self) -> i32 {
        self.to_bits().cast_signed()
    }
}

#[cfg(feature = "half")]
macro_rules! half_logit {
    ($type:ty) => {
        impl Logit for $type {}

        impl sealed::Float for $type {
            const DISALLOWED: Self = Self::NEG_INFINITY;

            #[inline(always)]
            fn high_bits(self) -> i32 {
                i32::from(self.to_bits()) << 16
            }
        }
    };
}

#[cfg(feature = "half")]
half_logit!(half::f16);
#[cfg(feature = "half")]
half_logit!(half::bf16);
