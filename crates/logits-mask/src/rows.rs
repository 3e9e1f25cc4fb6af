//! Borrowed buffers, seen as rows.

use crate::{Error, Logit};

/// The masks of a batch: rows of `i32` words, laid out as in a [`TokenMask`](crate::TokenMask).
#[derive(Clone, Copy, Debug)]
pub struct Bitmask<'a> {
    words: &'a [i32],
    pub(crate) shape: Shape,
}

impl<'a> Bitmask<'a> {
    /// Rows of `width` words, one after another.
    pub fn new(words: &'a [i32], width: usize) -> Result<Self, Error> {
        Self::strided(words, width, width)
    }

    /// Rows of `width` words that start `stride` apart. The last row needs no padding.
    pub fn strided(words: &'a [i32], width: usize, stride: usize) -> Result<Self, Error> {
        Ok(Self { words, shape: Shape::new(words.len(), width, stride)? })
    }

    pub(crate) fn row(&self, index: usize) -> &'a [i32] {
        &self.words[index * self.shape.stride..][..self.shape.width]
    }
}

/// The logits of a batch: a row for each position that is sampled.
#[derive(Debug)]
pub struct Logits<'a, L> {
    pub(crate) values: &'a mut [L],
    pub(crate) shape: Shape,
}

impl<'a, L: Logit> Logits<'a, L> {
    /// Rows of `width` logits, one after another.
    pub fn new(values: &'a mut [L], width: usize) -> Result<Self, Error> {
        Self::strided(values, width, width)
    }

    /// Rows of `width` logits that start `stride` apart. The last row needs no padding, and the
    /// padding is never touched.
    pub fn strided(values: &'a mut [L], width: usize, stride: usize) -> Result<Self, Error> {
        Ok(Self { shape: Shape::new(values.len(), width, stride)?, values })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub rows: usize,
    pub width: usize,
    pub stride: usize,
}

impl Shape {
    fn new(len: usize, width: usize, stride: usize) -> Result<Self, Error> {
        if width == 0 || stride < width || (1..width).contains(&(len % stride)) {
            return Err(Error::Shape { len, width, stride });
        }
        Ok(Self { rows: len.div_ceil(stride), width, stride })
    }
}
