//! Drafts for a sequence that has no grammar.

use foldhash::HashMap;
use outlines_vocab::TokenId;

/// A match of this many tokens earns all the drafts that are asked for.
const LONG_MATCH: usize = 4;

/// Prompt lookup: it drafts the tokens that followed the last two where they last stood.
///
/// It needs no tokenizer, and each call takes the same time however long the sequence is.
///
/// ```
/// use grammar_match::{PromptLookup, TokenId};
///
/// let mut lookup = PromptLookup::default();
/// lookup.extend([7u32, 8, 9, 10, 11, 7, 8]);
/// assert_eq!(lookup.propose(2), [9, 10].map(TokenId::new));
/// ```
#[derive(Clone, Debug, Default)]
pub struct PromptLookup {
    tokens: Vec<TokenId>,
    /// For each pair, where the token after it last stood.
    sequels: HashMap<[TokenId; 2], usize>,
}

impl<T: Into<TokenId>> Extend<T> for PromptLookup {
    /// Adds the prompt, or what the model has written.
    fn extend<I: IntoIterator<Item = T>>(&mut self, tokens: I) {
        for token in tokens {
            if let Some(&pair) = self.tokens.last_chunk() {
                self.sequels.insert(pair, self.tokens.len());
            }
            self.tokens.push(token.into());
        }
    }
}

impl PromptLookup {
    /// At most `most` tokens, and fewer after a short match.
    pub fn propose(&self, most: usize) -> &[TokenId] {
        let Some(&at) = self.tokens.last_chunk().and_then(|pair| self.sequels.get(pair)) else {
            return &[];
        };
        let (before, after) = self.tokens.split_at(at);
        let pairs = before.iter().rev().zip(self.tokens.iter().rev()).take(LONG_MATCH);
        let matched = pairs.take_while(|(a, b)| a == b).count();
        let earned = if matched < LONG_MATCH { matched } else { most };
        &after[..earned.min(most).min(after.len())]
    }
}
