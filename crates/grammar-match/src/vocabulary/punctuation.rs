//! The few tokens that can take JSON from one value into the next, such as `","`. Only they can start a
//! new item of an array with `uniqueItems`.

use outlines_vocab::{TokenId, Vocabulary};

use super::Trie;

/// The nodes of a trie whose own bytes, and all those below them, are JSON's whitespace.
pub(crate) struct Blanks(Vec<bool>);

impl Blanks {
    pub fn of(trie: &Trie) -> Self {
        Self(trie.subtrees_with(|byte| !b" \t\n\r".contains(&byte)).map(|has| !has).collect())
    }

    #[inline]
    pub fn contains(&self, node: u32) -> bool {
        self.0[node as usize]
    }
}

pub(crate) struct Punctuation {
    /// The tokens with a comma after a `[`.
    pub into_arrays: Trie,
    /// Those with a comma, or with a `}` after a colon.
    pub across_values: Trie,
    /// Those of `into_arrays`, and those of `across_values` that first close a string, such as `",`.
    pub out_of_strings: Trie,
    pub with_closing_brace: Vec<TokenId>,
    /// Of the vocabulary's whole trie, as is `has_quote`.
    pub blanks: Blanks,
    /// By node: whether its byte or one below it is a quote.
    has_quote: Vec<bool>,
}

/// The rest of the bytes after the first `byte`, or none.
fn after(bytes: &[u8], byte: u8) -> &[u8] {
    bytes.splitn(2, |&one| one == byte).nth(1).unwrap_or_default()
}

impl Punctuation {
    pub(super) fn new(vocabulary: &Vocabulary, trie: &Trie) -> Self {
        let all = 0..trie.node(Trie::ROOT).end;
        let spelled = |&token: &u32| Some((vocabulary.token_bytes(TokenId::new(token))?, token));
        let tokens = trie.tokens(all).iter().filter_map(spelled);
        let tokens: Vec<(&[u8], u32)> =
            tokens.filter(|(bytes, _)| bytes.iter().any(|byte| b",}".contains(byte))).collect();
        let only = |is_kept: &dyn Fn(&[u8]) -> bool| {
            Trie::new(tokens.iter().copied().filter(|(bytes, _)| is_kept(bytes)))
        };
        let enters = |bytes: &[u8]| after(bytes, b'[').contains(&b',');
        let crosses = |bytes: &[u8]| bytes.contains(&b',') || after(bytes, b':').contains(&b'}');

        let closers = tokens.iter().filter(|(bytes, _)| bytes.contains(&b'}'));
        Self {
            into_arrays: only(&enters),
            across_values: only(&crosses),
            out_of_strings: only(&|bytes| enters(bytes) || crosses(after(bytes, b'"'))),
            with_closing_brace: closers.map(|&(_, token)| TokenId::new(token)).collect(),
            blanks: Blanks::of(trie),
            has_quote: trie.subtrees_with(|byte| byte == b'"').collect(),
        }
    }

    #[inline]
    pub fn has_quote(&self, node: u32) -> bool {
        self.has_quote[node as usize]
    }

    pub fn heap_bytes(&self) -> usize {
        let tries = [&self.into_arrays, &self.across_values, &self.out_of_strings];
        tries.map(Trie::heap_bytes).iter().sum::<usize>()
            + size_of_val(&*self.with_closing_brace)
            + 2 * self.has_quote.len()
    }
}
