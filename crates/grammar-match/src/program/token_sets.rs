//! The ids that a grammar's token references stand for.

use std::sync::Arc;

use grammar_core::ir::TokenSet;
use outlines_vocab::{TokenId, Vocabulary};

use crate::Error;

/// Sorted and distinct.
#[derive(Clone, Default)]
pub(crate) struct TokenIds(Arc<[TokenId]>);

impl TokenIds {
    /// The tokens that the set lists, whether or not it is negated.
    pub fn listed(set: &TokenSet, vocabulary: &Vocabulary) -> Result<Self, Error> {
        let mut ids = Vec::new();
        for name in &set.names {
            // Some tokenizers add markers such as `<think>` as ordinary text tokens.
            match (vocabulary.special_token(name), vocabulary.token_ids(name)) {
                (Some(special), _) => ids.push(special),
                (None, _) if set.only_with.is_some() => {}
                (None, []) => return Err(Error::UnknownToken(format!("`{name}`"))),
                (None, spelled) => ids.extend(spelled),
            }
        }
        for &(first, last) in &set.ids {
            if last as usize >= vocabulary.size() {
                return Err(Error::UnknownToken(last.to_string()));
            }
            ids.extend((first..=last).map(TokenId::new));
        }
        Ok(Self::of(ids))
    }

    /// The text tokens that are not among these, and if asked the special ones that are no EOS.
    pub fn others(&self, vocabulary: &Vocabulary, with_special: bool) -> Self {
        let special = vocabulary.special_tokens().map(|(id, _)| id);
        let special = special.filter(|id| with_special && !vocabulary.eos_ids().contains(id));
        let all = vocabulary.tokens().map(|(id, _)| id).chain(special);
        Self::of(all.filter(|&id| !self.contains(id)).collect())
    }

    pub fn of(mut ids: Vec<TokenId>) -> Self {
        ids.sort_unstable();
        ids.dedup();
        Self(ids.into())
    }

    #[inline]
    pub fn contains(&self, token: TokenId) -> bool {
        self.0.binary_search(&token).is_ok()
    }

    pub fn ids(&self) -> &[TokenId] {
        &self.0
    }
}
