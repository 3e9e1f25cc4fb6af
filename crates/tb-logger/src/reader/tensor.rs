//! The numbers in a tensor, which are either packed bytes or a typed list.

use half::{bf16, f16};

use crate::proto::{Tensor, dtype};

/// Only what is stored: the shape is a claim, and never sizes an allocation.
pub(super) fn numbers(tensor: &Tensor) -> Vec<f64> {
    fn gather<T: Copy, const N: usize>(
        packed: &[u8],
        unpack: impl Fn([u8; N]) -> T,
        listed: &[T],
        widen: impl Fn(T) -> f64,
    ) -> Vec<f64> {
        match (packed.as_chunks().0, listed) {
            // A writer may leave out zeros.
            ([], []) => vec![0.0],
            ([], _) => listed.iter().copied().map(widen).collect(),
            (chunks, _) => chunks.iter().copied().map(unpack).map(widen).collect(),
        }
    }

    if tensor.shape.iter().flat_map(|shape| &shape.dimensions).any(|axis| axis.size == 0) {
        return Vec::new();
    }
    let Tensor { content, ints, halves, .. } = tensor;
    let word = |bytes| i32::from(u16::from_le_bytes(bytes));
    match tensor.dtype {
        dtype::FLOAT => gather(content, f32::from_le_bytes, &tensor.floats, f64::from),
        dtype::DOUBLE => gather(content, f64::from_le_bytes, &tensor.doubles, f64::from),
        dtype::HALF => gather(content, word, halves, |bits| f16::from_bits(bits as u16).to_f64()),
        dtype::BFLOAT16 => {
            gather(content, word, halves, |bits| bf16::from_bits(bits as u16).to_f64())
        }
        dtype::INT8 => gather(content, |[byte]| i32::from(byte as i8), ints, f64::from),
        dtype::UINT8 => gather(content, |[byte]| i32::from(byte), ints, f64::from),
        dtype::INT16 => gather(content, |bytes| i16::from_le_bytes(bytes).into(), ints, f64::from),
        dtype::UINT16 => gather(content, word, ints, f64::from),
        dtype::INT32 => gather(content, i32::from_le_bytes, ints, f64::from),
        dtype::UINT32 => gather(content, u32::from_le_bytes, &tensor.unsigned_ints, f64::from),
        dtype::INT64 => gather(content, i64::from_le_bytes, &tensor.longs, |n| n as f64),
        dtype::UINT64 => gather(content, u64::from_le_bytes, &tensor.unsigned_longs, |n| n as f64),
        dtype::BOOL => gather(content, |[byte]| byte != 0, &tensor.bools, f64::from),
        _ => Vec::new(),
    }
}
