//! The first token of an output, for a decoder that drops the space which that token starts with.
//!
//! Such a token is read from a start of its own, at which the grammar has one more space before it.
//! So for the grammar `yes`, the first mask has `▁yes` from that start and `yes` from the ordinary one.

use std::sync::Arc;

use outlines_vocab::{TokenId, Vocabulary};

use crate::lexicon::{Lexicon, allow, disallow};
use crate::masks::Mask;
use crate::parser::StateId;
use crate::tables::{Fault, Tables};

/// The two states that a first token may be read from.
#[derive(Clone, Copy)]
pub(crate) struct Opening {
    plain: StateId,
    pub spaced: StateId,
}

impl Opening {
    /// `None` if the decoder keeps the space. `plain` is the ordinary start.
    pub fn of(tables: &Tables, plain: StateId) -> Result<Option<Self>, Fault> {
        let Some(root) = tables.program.spaced_root else { return Ok(None) };
        Ok(Some(Self { plain, spaced: tables.parse(|parser| parser.start(root))? }))
    }

    /// The state to read a token from, which is `DEAD` if it may not come first.
    pub fn start_of(
        self,
        vocabulary: &Vocabulary,
        tables: &Tables,
        stops: &[TokenId],
        token: TokenId,
    ) -> StateId {
        if stops.contains(&token) || tables.states.get(self.plain).names(&tables.program, token) {
            self.plain
        } else if vocabulary.never_first().binary_search(&token).is_ok() {
            StateId::DEAD
        } else if vocabulary.token_bytes(token).is_some_and(|text| text.starts_with(b" ")) {
            self.spaced
        } else {
            self.plain
        }
    }

    /// The first mask: each token as the mask of its own start has it.
    pub fn mask(
        self,
        lexicon: &Lexicon,
        tables: &Tables,
        stops: &[TokenId],
        [plain, spaced]: [&Mask; 2],
    ) -> Arc<Mask> {
        let [plain, mut words] = [plain, spaced].map(|mask| {
            let mut words = vec![0; lexicon.words()];
            mask.write(&mut words);
            words
        });
        for ((word, plain), spaced) in words.iter_mut().zip(&plain).zip(lexicon.spaced_tokens()) {
            *word |= plain & !spaced;
        }
        lexicon.vocabulary.never_first().iter().for_each(|id| disallow(&mut words, &[id.get()]));
        let sets = tables.states.get(self.plain).token_sets().iter();
        for id in sets.flat_map(|&set| tables.program.token_sets[set as usize].ids()).chain(stops) {
            let is_allowed = plain[id.index() / 32] >> (id.get() % 32) & 1 == 1;
            if is_allowed {
                allow(&mut words, &[id.get()])
            } else {
                disallow(&mut words, &[id.get()])
            }
        }
        let mut tokens = lexicon.token_set(0);
        tokens.add_words(&words);
        Arc::new(Mask::new(tokens.finish(), lexicon.words()))
    }
}
