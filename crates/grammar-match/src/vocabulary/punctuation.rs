//! The few tokens that can take JSON from one value into the next.

use outlines_vocab::{TokenId, Vocabulary};

use super::Trie;

pub(crate) struct Punctuation {
    /// The tokens with a comma after a `[`.
    pub into_arrays: Trie,
    /// Those with a comma, or with a `}` after a colon.
    pub across_values: Trie,
    /// Those that do either from inside a string.
    pub out_of_strings: Trie,
    pub with_closing_brace: Vec<TokenId>,
    /// By node of the vocabulary's trie: whether its byte and all those below it are whitespace.
    is_blank: Vec<bool>,
}

/// The rest of the bytes after the first `byte`, or none.
fn after(bytes: &[u8], byte: u8) -> &[u8] {
    bytes.splitn(2, |&one| one == byte).nth(1).unwrap_or_default()
}

impl Punctuation {
    pub(super) fn new(vocabulary: &Vocabulary, trie: &Trie) -> Self {
        let all = 0..trie.node(Trie::ROOT).end;
        let spelled = |&token: &u32| Some((vocabulary.token_bytes(TokenId::new(token))?, token));
        let tokens = trie.tokens(all.clone()).iter().filter_map(spelled);
        let tokens: Vec<(&[u8], u32)> =
            tokens.filter(|(bytes, _)| bytes.iter().any(|byte| b",}".contains(byte))).collect();
        let only = |is_kept: &dyn Fn(&[u8]) -> bool| {
            Trie::new(tokens.iter().copied().filter(|(bytes, _)| is_kept(bytes)))
        };
        let enters = |bytes: &[u8]| after(bytes, b'[').contains(&b',');
        let crosses = |bytes: &[u8]| bytes.contains(&b',') || after(bytes, b':').contains(&b'}');

        // Nodes are in pre-order, so a subtree is a range of them.
        let (mut is_blank, mut next_other) = (vec![false; all.len()], all.end);
        for node in all.rev() {
            if !b" \t\n\r".contains(&trie.node(node).byte()) {
                next_other = node;
            }
            is_blank[node as usize] = trie.node(node).end <= next_other;
        }
        let closers = tokens.iter().filter(|(bytes, _)| bytes.contains(&b'}'));
        Self {
            into_arrays: only(&enters),
            across_values: only(&crosses),
            out_of_strings: only(&|bytes| enters(bytes) || crosses(after(bytes, b'"'))),
            with_closing_brace: closers.map(|&(_, token)| TokenId::new(token)).collect(),
            is_blank,
        }
    }

    #[inline]
    pub fn is_blank(&self, node: u32) -> bool {
        self.is_blank[node as usize]
    }

    pub fn heap_bytes(&self) -> usize {
        let tries = [&self.into_arrays, &self.across_values, &self.out_of_strings];
        tries.map(Trie::heap_bytes).iter().sum::<usize>()
            + size_of_val(&*self.with_closing_brace)
            + self.is_blank.len()
    }
}
