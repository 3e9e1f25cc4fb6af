//! Masks logits that are on an NVIDIA GPU, in place.
//!
//! **The kernel has not yet run on a real GPU.** Its source and this module are tested on a stand-in
//! for the driver, which runs them on the CPU.
//!
//! A [`Masker`] takes a plain bitmask, which costs a copy of every row at every step, or
//! [`LayeredMask`](crate::LayeredMask)s. It keeps the layers and the longer lists of those in a
//! *pool* on the device, so that a step sends little more than their addresses.
//!
//! ```
//! use logits_mask::LayeredMask;
//! use logits_mask::cuda::{DeviceLogits, Dtype, Error, Masker, Stream};
//!
//! /// `address` is that of 8 rows of `bf16` logits, which the default stream uses.
//! unsafe fn step(masker: &mut Masker, address: u64, letters: &[i32]) -> Result<(), Error> {
//!     let logits = DeviceLogits::new(address, Dtype::Bf16, 8, 128_256)?;
//!     let mask = LayeredMask::new([(1, letters)])?.listed(&[128_009]);
//!     // SAFETY: the caller vouches for the address.
//!     unsafe { masker.apply_layered([(0, mask), (5, mask)], logits, Stream::DEFAULT) }
//! }
//!
//! match Masker::new(0) {
//!     Ok(masker) => assert_eq!(masker.bytes_sent(), 0),
//!     Err(error) => println!("masking on the CPU: {error}"),
//! }
//! ```

// Each imports only from those above it.
mod error;

#[allow(unsafe_code)]
mod api;
mod arrays;

#[allow(unsafe_code)]
mod driver;

mod pool;

mod step;

#[allow(unsafe_code)]
mod staging;

#[allow(unsafe_code)]
mod masker;

pub use arrays::{DeviceBitmask, DeviceLogits, Dtype};
pub use driver::Stream;
pub use error::Error;
pub use masker::Masker;
