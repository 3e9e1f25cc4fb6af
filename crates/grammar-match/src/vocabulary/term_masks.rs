//! Finds the partial masks of one grammar's terms in the vocabulary's cache, or adds them to it.

use std::sync::Arc;

use grammar_convert::terms::OutOfFuel;

use super::classify::classify;
use super::distant_lengths::DistantLengths;
use super::fingerprint::Fingerprints;
use super::strings::Strings;
use super::{Lexicon, PartialMask, Place};
use crate::parser::{Head, HeadKind, Heads};

#[derive(Default)]
pub(crate) struct TermMasks {
    fingerprints: Fingerprints,
    strings: Strings,
    lengths: DistantLengths,
}

impl TermMasks {
    pub fn heap_bytes(&self) -> usize {
        self.fingerprints.heap_bytes() + self.strings.heap_bytes() + self.lengths.heap_bytes()
    }

    /// A head that the tokens of the place cannot tell from this one, and that other grammars are
    /// more likely to have too.
    pub fn simplify(
        &mut self,
        lexicon: &Lexicon,
        heads: &mut Heads,
        head: Head,
        place: &Place,
    ) -> Result<Head, OutOfFuel> {
        let HeadKind::Term(term) = head.kind() else { return Ok(head) };
        let term = self.lengths.drop_distant(&mut heads.terms, term, lexicon.longest)?;
        self.strings.simplify(lexicon, heads, term, place).map(Head::term)
    }

    pub fn get(
        &mut self,
        lexicon: &Lexicon,
        heads: &mut Heads,
        head: Head,
        place: &Place,
    ) -> Result<Arc<PartialMask>, OutOfFuel> {
        let caches = &lexicon.caches;
        let fingerprint = self.fingerprints.of_head(heads, head, lexicon.longest, &caches.keys);
        let key = (fingerprint, place.key());
        if let Some(known) = caches.partial_masks.get(&key) {
            return Ok(known);
        }
        let mask = classify(lexicon, heads, head, place)?;
        let bytes = mask.heap_bytes();
        Ok(caches.partial_masks.put(key, mask, bytes))
    }
}
