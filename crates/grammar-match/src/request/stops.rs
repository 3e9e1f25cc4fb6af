//! A request's own stop tokens, as an overlay on the shared masks.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use outlines_vocab::{TokenId, Vocabulary};

use crate::Error;
use crate::budget::Allowance;
use crate::lexicon::Lexicon;
use crate::masks::{Mask, MaskId};
use crate::parser::StateId;
use crate::tables::{Fault, Tables};

/// A request forgets its overlaid masks when it has this many.
const MAX_OVERLAYS: usize = 128;

#[derive(Clone)]
pub(crate) struct Stops {
    /// Sorted and distinct.
    pub tokens: Vec<TokenId>,
    /// Whether one of them is text as well, and so can be in any mask.
    pub has_text: bool,
    /// The key is the shared mask. It holds the state too where the grammar names tokens, since two states
    /// with one mask may name different ones.
    overlays: HashMap<(MaskId, Option<StateId>), Arc<Mask>>,
}

impl Stops {
    /// `None` if they are the vocabulary's EOS ids, which the shared masks have.
    pub fn new(vocabulary: &Vocabulary, mut tokens: Vec<TokenId>) -> Result<Option<Self>, Error> {
        tokens.sort_unstable();
        tokens.dedup();
        if let Some(&last) = tokens.last().filter(|last| last.index() >= vocabulary.size()) {
            return Err(Error::UnknownStopToken(last));
        }
        let eos = vocabulary.eos_ids();
        let is_default = eos.len() == tokens.len() && eos.iter().all(|one| tokens.contains(one));
        let has_text = tokens.iter().any(|&token| vocabulary.token_bytes(token).is_some());
        Ok((!is_default).then(|| Self { tokens, has_text, overlays: HashMap::default() }))
    }

    /// The mask with these stop tokens in place of EOS, unless it stays the same.
    #[inline]
    pub fn overlay(
        &mut self,
        lexicon: &Lexicon,
        tables: &Tables,
        id: StateId,
        left: Option<Allowance>,
        shared: &Mask,
    ) -> Result<Option<&Arc<Mask>>, Fault> {
        let state = tables.states.get(id);
        if !state.is_accepting && !self.has_text {
            return Ok(None);
        }
        if self.overlays.len() >= MAX_OVERLAYS {
            self.overlays.clear();
        }
        let key = (shared.id, (state.is_accepting || state.reads_tokens()).then_some(id));
        let slot = match self.overlays.entry(key) {
            Entry::Occupied(known) => return Ok(Some(known.into_mut())),
            Entry::Vacant(slot) => slot,
        };
        let mut removed = Vec::new();
        for &token in self.tokens.iter().chain(lexicon.vocabulary.eos_ids()) {
            // A token that the grammar names here stays allowed, unless the shared mask has it only as EOS.
            let stays = match left.filter(|_| state.is_accepting) {
                _ if !state.names(&tables.program, token) => false,
                None => true,
                Some(left) => {
                    let bytes = tables.program.text_of(&lexicon.vocabulary, token);
                    tables.leaves_room(lexicon, id, tables.after_token(id, token, bytes)?, left)?
                }
            };
            removed.extend((!stays).then_some(token.get()));
        }
        removed.sort_unstable();
        removed.dedup();
        let added = self.tokens.iter().filter(|_| state.is_accepting).map(|token| token.get());
        Ok(Some(slot.insert(Arc::new(shared.overlaid(&removed, &added.collect::<Vec<_>>())))))
    }
}
