//! Outlines' index: for each state of a regex's automaton, the tokens that may come next.
//!
//! An index stores sets of tokens, and no transitions: a token's next state comes from running its
//! few bytes through the automaton.

mod automaton;
mod guide;
mod lazy_dfa;
mod options;
mod stored;
mod token_set;
mod walk;
mod work;

use std::fmt;
use std::sync::Arc;

use self::automaton::Automaton;
pub use self::guide::Guide;
pub use self::options::IndexOptions;
use self::walk::Allowed;
use self::work::Work;
use crate::{Error, TokenId, Vocabulary};

/// The tokens that a regex allows at each point of a text. A [`Guide`] follows one text through it.
///
/// All of the work is done when it is built. It is immutable, and a clone shares its memory. With
/// serde it is written whole, vocabulary included; [`to_stored`](Self::to_stored) leaves that out.
#[derive(Clone)]
pub struct Index(Arc<Shared>);

struct Shared {
    regex: String,
    vocabulary: Vocabulary,
    automaton: Automaton,
    allowed: Allowed,
}

/// A state of one [`Index`]. In another index it means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateId(u32);

impl Index {
    /// Indexes `regex`, which must match the whole text, with the same allowed tokens as
    /// `outlines-core`. That leaves out some matches: see [`IndexOptions::every_match`].
    ///
    /// The syntax is the `regex` crate's, without Unicode word boundaries.
    pub fn new(regex: &str, vocabulary: &Vocabulary) -> Result<Self, Error> {
        Self::with_options(regex, vocabulary, IndexOptions::default())
    }

    /// Indexes `regex` with other limits, or with all of its matches.
    pub fn with_options(
        regex: &str,
        vocabulary: &Vocabulary,
        options: IndexOptions,
    ) -> Result<Self, Error> {
        let work = &mut Work::new(options.max_work);
        let automaton = Automaton::new(regex, options, work)?;
        let allowed = Allowed::new(&automaton, vocabulary, options, work)?;
        let (regex, vocabulary) = (regex.to_owned(), vocabulary.clone());
        Ok(Self(Arc::new(Shared { regex, vocabulary, automaton, allowed })))
    }

    /// The regex.
    pub fn regex(&self) -> &str {
        &self.0.regex
    }

    /// The state before any token.
    pub fn initial_state(&self) -> StateId {
        StateId(automaton::START)
    }

    /// Whether the text so far is a match, so that EOS is allowed.
    pub fn is_final_state(&self, state: StateId) -> bool {
        self.0.automaton.is_final(state.0)
    }

    /// The tokens that may come next, in ascending order.
    pub fn allowed_tokens(&self, state: StateId) -> impl Iterator<Item = TokenId> + '_ {
        self.0.allowed.at(state.0).iter()
    }

    /// The state after `token`, or `None` if it is not allowed. EOS leaves the state as it is.
    pub fn next_state(&self, state: StateId, token: TokenId) -> Option<StateId> {
        let Shared { vocabulary, automaton, allowed, .. } = &*self.0;
        allowed.at(state.0).contains(token).then(|| {
            let bytes = vocabulary.token_bytes(token).unwrap_or_default();
            StateId(bytes.iter().fold(state.0, |state, &byte| automaton.next(state, byte)))
        })
    }

    /// Overwrites `words` with the allowed tokens: token `t` is bit `t % 32` of word `t / 32`.
    /// Words past the vocabulary are set to 0.
    pub fn fill_mask(&self, state: StateId, words: &mut [i32]) -> Result<(), Error> {
        let needed = self.0.vocabulary.size().div_ceil(32);
        if words.len() < needed {
            return Err(Error::MaskTooShort { given: words.len(), needed });
        }
        self.0.allowed.at(state.0).write(words);
        Ok(())
    }

    /// The bytes of heap that the index holds, apart from its vocabulary.
    pub fn memory_bytes(&self) -> usize {
        self.0.regex.len() + self.0.automaton.memory_bytes() + self.0.allowed.memory_bytes()
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("regex", &self.0.regex).finish_non_exhaustive()
    }
}
