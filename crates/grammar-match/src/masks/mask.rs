//! A finished mask, kept as shared dense layers and a short list of its own.

use std::sync::Arc;

/// The words of a whole mask.
pub(crate) type Layer = Arc<[i32]>;

/// Past this many layers or listed tokens, one layer of its own is quicker to copy.
const MOST_LAYERS: usize = 4;
const MOST_LISTED: usize = 2048;

#[inline]
pub(crate) fn allow(words: &mut [i32], tokens: &[u32]) {
    for &token in tokens {
        words[token as usize / 32] |= 1 << (token % 32);
    }
}

#[inline]
pub(crate) fn disallow(words: &mut [i32], tokens: &[u32]) {
    for &token in tokens {
        words[token as usize / 32] &= !(1 << (token % 32));
    }
}

#[inline]
pub(crate) fn is_allowed(words: &[i32], token: u32) -> bool {
    words[token as usize / 32] >> (token % 32) & 1 == 1
}

#[inline]
pub(crate) fn add_layer(words: &mut [i32], layer: &[i32]) {
    words.iter_mut().zip(layer).for_each(|(word, layer)| *word |= layer);
}

/// The union of the layers, less the holes, and then the listed tokens.
pub(crate) struct Mask {
    layers: Box<[Layer]>,
    holes_then_listed: Box<[u32]>,
    holes: u32,
    own_layer_bytes: u32,
}

impl Mask {
    /// No layer is empty.
    pub fn new(layers: Vec<Layer>, holes: &[u32], listed: &[u32], words: usize) -> Self {
        let mask = Self {
            layers: layers.into(),
            holes_then_listed: [holes, listed].concat().into(),
            holes: holes.len() as u32,
            own_layer_bytes: 0,
        };
        let may_be_empty = listed.is_empty() && !holes.is_empty();
        if mask.layers.len() <= MOST_LAYERS
            && mask.holes_then_listed.len() <= MOST_LISTED
            && !may_be_empty
        {
            return mask;
        }
        let mut flat = vec![0; words];
        mask.write(&mut flat);
        let layers = flat.iter().any(|&word| word != 0).then(|| flat.into()).into_iter().collect();
        Self {
            layers,
            holes_then_listed: Box::default(),
            holes: 0,
            own_layer_bytes: 4 * words as u32,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.layers.is_empty() && self.holes_then_listed.is_empty()
    }

    /// The memory that it shares with nothing.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.layers)
            + size_of_val(&*self.holes_then_listed)
            + self.own_layer_bytes as usize
    }

    /// `words` is as long as a layer.
    pub fn write(&self, words: &mut [i32]) {
        match &*self.layers {
            [] => words.fill(0),
            [only] => words.copy_from_slice(only),
            [first, second, rest @ ..] => {
                words
                    .iter_mut()
                    .zip(first.iter().zip(second.iter()))
                    .for_each(|(word, (a, b))| *word = a | b);
                rest.iter().for_each(|layer| add_layer(words, layer));
            }
        }
        let (holes, listed) = self.holes_then_listed.split_at(self.holes as usize);
        disallow(words, holes);
        allow(words, listed);
    }

    /// Adds a mask without holes to `words`.
    pub fn add_to(&self, words: &mut [i32]) {
        self.layers.iter().for_each(|layer| add_layer(words, layer));
        allow(words, &self.holes_then_listed);
    }
}
