//! Descriptions of the caller's arrays on the device.

use super::error::Error;
use crate::plan::MAX_ROWS;
use crate::rows::Shape;

/// Far more than any vocabulary, and within the 65,535 chunks that a launch can have for a row.
const MAX_WIDTH: usize = 1 << 28;

/// The number type of logits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dtype {
    /// 32-bit floats.
    F32,
    /// IEEE 16-bit floats.
    F16,
    /// bfloat16.
    Bf16,
}

impl Dtype {
    pub(super) fn bytes(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }

    pub(super) fn negative_infinity(self) -> u32 {
        match self {
            Self::F32 => 0xFF80_0000,
            Self::F16 => 0xFC00,
            Self::Bf16 => 0xFF80,
        }
    }
}

/// Where a batch's logits are on the device. It neither owns nor borrows them.
#[derive(Clone, Copy, Debug)]
pub struct DeviceLogits {
    pub(super) address: u64,
    pub(super) dtype: Dtype,
    pub(super) shape: Shape,
}

impl DeviceLogits {
    /// Rows of `width` logits, one after another. `address` need only be aligned for one logit.
    pub fn new(address: u64, dtype: Dtype, rows: usize, width: usize) -> Result<Self, Error> {
        Self::strided(address, dtype, rows, width, width)
    }

    /// Rows that start `stride` logits apart. What lies between them is never touched.
    pub fn strided(
        address: u64,
        dtype: Dtype,
        rows: usize,
        width: usize,
        stride: usize,
    ) -> Result<Self, Error> {
        let shape = Shape { rows, width, stride };
        check("logits", address, dtype.bytes(), shape)?;
        Ok(Self { address, dtype, shape })
    }
}

/// Where a bitmask is on the device, for an engine that has copied it there itself.
#[derive(Clone, Copy, Debug)]
pub struct DeviceBitmask {
    address: u64,
    pub(super) shape: Shape,
}

impl DeviceBitmask {
    /// Rows of `width` `i32` words, one after another.
    pub fn new(address: u64, rows: usize, width: usize) -> Result<Self, Error> {
        Self::strided(address, rows, width, width)
    }

    /// Rows that start `stride` words apart.
    pub fn strided(address: u64, rows: usize, width: usize, stride: usize) -> Result<Self, Error> {
        let shape = Shape { rows, width, stride };
        check("bitmask", address, size_of::<i32>(), shape)?;
        Ok(Self { address, shape })
    }

    pub(super) fn row_address(&self, row: usize) -> u64 {
        self.address + row as u64 * self.shape.stride as u64 * size_of::<i32>() as u64
    }
}

fn check(of: &'static str, address: u64, element_bytes: usize, shape: Shape) -> Result<(), Error> {
    let Shape { rows, width, stride } = shape;
    if rows > MAX_ROWS {
        return Err(crate::Error::TooManyRows.into());
    }
    let end = u128::from(address) + rows as u128 * stride as u128 * element_bytes as u128;
    let faults = [
        (width == 0, "its rows are empty"),
        (width > MAX_WIDTH, "its rows are longer than 2^28"),
        (stride < width, "its rows overlap"),
        (address == 0 && rows > 0, "the address is null"),
        (!address.is_multiple_of(element_bytes as u64), "it is not aligned for its type"),
        (end > u128::from(u64::MAX), "it ends past the last address"),
    ];
    match faults.into_iter().find(|(is_so, _)| *is_so) {
        Some((_, why)) => Err(Error::Array { of, address, why }),
        None => Ok(()),
    }
}
