//! One text's way through an index.

use serde::{Deserialize, Serialize};

use super::{Index, StateId};
use crate::{Error, TokenId};

/// Follows one text through an [`Index`], token by token. Clone it to fork the text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Guide {
    index: Index,
    /// Each accepted token, and the state after it.
    steps: Vec<(TokenId, StateId)>,
}

impl Guide {
    /// A guide at the start of the text.
    pub fn new(index: &Index) -> Self {
        Self { index: index.clone(), steps: Vec::new() }
    }

    /// The current state.
    pub fn state(&self) -> StateId {
        self.steps.last().map_or(self.index.initial_state(), |&(_, state)| state)
    }

    /// The tokens that may come next, in ascending order. There is always at least one.
    pub fn allowed_tokens(&self) -> impl Iterator<Item = TokenId> + '_ {
        self.index.allowed_tokens(self.state())
    }

    /// Overwrites `words` with the allowed tokens, as [`Index::fill_mask`] does.
    pub fn fill_mask(&self, words: &mut [i32]) -> Result<(), Error> {
        self.index.fill_mask(self.state(), words)
    }

    /// Accepts `token`.
    pub fn advance(&mut self, token: TokenId) -> Result<(), Error> {
        let next = self.index.next_state(self.state(), token);
        self.steps.push((token, next.ok_or(Error::TokenRefused(token))?));
        Ok(())
    }

    /// Whether all of `tokens` would be accepted, in order. The guide does not move.
    pub fn accepts_tokens(&self, tokens: &[TokenId]) -> bool {
        let step = |state, &token| self.index.next_state(state, token);
        tokens.iter().try_fold(self.state(), step).is_some()
    }

    /// Takes back the last `count` tokens.
    pub fn rollback(&mut self, count: usize) -> Result<(), Error> {
        let accepted = self.steps.len();
        let kept = accepted.checked_sub(count);
        self.steps.truncate(kept.ok_or(Error::RollbackTooFar { asked: count, accepted })?);
        Ok(())
    }

    /// Takes back every token.
    pub fn reset(&mut self) {
        self.steps.clear();
    }

    /// Whether the text so far is a match, so that EOS is allowed. It may still be able to go on.
    pub fn is_finished(&self) -> bool {
        self.index.is_final_state(self.state())
    }
}

/// Tokens rather than states, so that reading a guide checks it.
#[derive(Serialize, Deserialize)]
struct Written {
    index: Index,
    tokens: Vec<TokenId>,
}

impl From<Guide> for Written {
    fn from(guide: Guide) -> Self {
        Self { index: guide.index, tokens: guide.steps.iter().map(|&(token, _)| token).collect() }
    }
}

impl TryFrom<Written> for Guide {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self, Error> {
        let mut guide = Self::new(&written.index);
        written.tokens.into_iter().try_for_each(|token| guide.advance(token))?;
        Ok(guide)
    }
}
