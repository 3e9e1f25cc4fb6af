//! A mask as a few shared bitmasks and two short lists.

use crate::Error;

/// The union of up to four bitmasks, its *layers*, less its *holes*, plus its *listed* tokens.
///
/// Layers are large and many masks share them, so a device can keep them under their ids.
/// `grammar-match` stores its masks in this form.
///
/// ```
/// use logits_mask::LayeredMask;
///
/// let (digits, letters) = ([0b0000_0011], [0b0011_0000]);
/// let mask = LayeredMask::new([(1, &digits[..]), (2, &letters[..])])?.holes(&[4]).listed(&[7]);
/// let mut words = [0];
/// mask.write(&mut words);
/// assert_eq!(words, [0b1010_0011]);
/// # Ok::<(), logits_mask::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LayeredMask<'a> {
    layers: [(u64, &'a [i32]); LayeredMask::MAX_LAYERS],
    layer_count: usize,
    pub(crate) holes: &'a [u32],
    pub(crate) listed: &'a [u32],
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "only a device keeps masks"))]
    pub(crate) id: Option<u64>,
}

impl<'a> LayeredMask<'a> {
    /// The most layers that a mask can have.
    pub const MAX_LAYERS: usize = 4;

    /// Takes each layer's id and words. An id must always stand for the same words.
    ///
    /// # Errors
    /// [`Error::Layers`] when there are too many, or their lengths differ.
    pub fn new(layers: impl IntoIterator<Item = (u64, &'a [i32])>) -> Result<Self, Error> {
        let mut mask = Self::default();
        for layer in layers {
            *mask.layers.get_mut(mask.layer_count).ok_or(Error::Layers)? = layer;
            mask.layer_count += 1;
            if layer.1.len() != mask.layers[0].1.len() {
                return Err(Error::Layers);
            }
        }
        Ok(mask)
    }

    /// Sets the tokens that are taken out of the layers.
    pub fn holes(self, holes: &'a [u32]) -> Self {
        Self { holes, ..self }
    }

    /// Sets the tokens that are allowed whatever the layers and the holes say.
    pub fn listed(self, listed: &'a [u32]) -> Self {
        Self { listed, ..self }
    }

    /// Names the holes and the listed tokens, so that a device can keep those too. An id must always
    /// stand for the same two lists. It may equal a layer's id.
    pub fn id(self, id: u64) -> Self {
        Self { id: Some(id), ..self }
    }

    /// Writes the mask as a plain bitmask. Tokens past the end of `words` are left out.
    pub fn write(&self, words: &mut [i32]) {
        words.fill(0);
        for (_, layer) in self.layers() {
            words.iter_mut().zip(*layer).for_each(|(word, more)| *word |= more);
        }
        for (tokens, is_allowed) in [(self.holes, false), (self.listed, true)] {
            for token in tokens {
                if let Some(word) = words.get_mut(*token as usize / 32) {
                    *word = *word & !(1 << (token % 32)) | i32::from(is_allowed) << (token % 32);
                }
            }
        }
    }

    pub(crate) fn layers(&self) -> &[(u64, &'a [i32])] {
        &self.layers[..self.layer_count]
    }
}
