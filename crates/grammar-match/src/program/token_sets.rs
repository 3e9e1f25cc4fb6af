//! The ids that a grammar's token references stand for.

use grammar_convert::ir::TokenSet;
use outlines_vocab::{TokenId, Vocabulary};

use crate::Error;

/// Sorted and distinct.
pub(crate) struct TokenIds(Vec<TokenId>);

impl TokenIds {
    pub fn resolve(set: &TokenSet, vocabulary: &Vocabulary) -> Result<Self, Error> {
        let mut ids = Vec::new();
        for name in &set.names {
            // Some tokenizers add markers such as `<think>` as ordinary text tokens.
            match (vocabulary.special_token(name), vocabulary.token_ids(name)) {
                (Some(special), _) => ids.push(special),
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
        ids.sort_unstable();
        ids.dedup();
        if set.negated {
            let text_tokens = vocabulary.tokens().map(|(id, _)| id);
            ids = text_tokens.filter(|id| ids.binary_search(id).is_err()).collect();
            ids.sort_unstable();
        }
        Ok(Self(ids))
    }

    pub fn of(mut ids: Vec<TokenId>) -> Self {
        ids.sort_unstable();
        ids.dedup();
        Self(ids)
    }

    pub fn contains(&self, token: TokenId) -> bool {
        self.0.binary_search(&token).is_ok()
    }

    pub fn ids(&self) -> &[TokenId] {
        &self.0
    }
}
