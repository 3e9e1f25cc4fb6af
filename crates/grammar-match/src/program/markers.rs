//! The tokens that a marker's text stands for.

use std::ops::Range;

use grammar_core::ir::MarkerNames;
use outlines_vocab::{TokenId, Vocabulary};

/// Many tokenizers add markers such as `</think>` as ordinary text tokens. Nothing but their
/// brackets tells those from the words and punctuation that a marker also holds.
const BRACKETS: [(char, char); 4] = [('<', '>'), ('[', ']'), ('◁', '▷'), ('｜', '｜')];
/// No marker token is longer.
const MAX_BYTES: usize = 64;

/// Finds marker tokens in texts.
pub(super) struct MarkerFinder<'a> {
    vocabulary: &'a Vocabulary,
    /// The special tokens and those that the caller has named, in order of name.
    named: Vec<(&'a str, TokenId)>,
    /// Whether some name starts with each byte.
    first_bytes: [bool; 256],
}

impl<'a> MarkerFinder<'a> {
    pub fn new(vocabulary: &'a Vocabulary, names: &'a MarkerNames) -> Self {
        let callers = names.tokens.iter().flat_map(|name| {
            vocabulary.token_ids(name).iter().map(move |&token| (name.as_str(), token))
        });
        let special = vocabulary.special_tokens().map(|(token, name)| (name, token));
        let mut named: Vec<_> =
            special.chain(callers).filter(|(name, _)| !name.is_empty()).collect();
        named.sort_unstable();
        let mut first_bytes = [false; 256];
        named.iter().for_each(|(name, _)| first_bytes[usize::from(name.as_bytes()[0])] = true);
        Self { vocabulary, named, first_bytes }
    }

    /// The places of the marker tokens in a text, from the left, taking the longest at each.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, Vec<TokenId>)> {
        let mut found: Vec<(Range<usize>, Vec<TokenId>)> = Vec::new();
        for (start, first) in text.char_indices() {
            if found.last().is_some_and(|(last, _)| start < last.end) {
                continue;
            }
            let rest = &text[start..];
            if let Some(name) = self.longest_name(rest).max(self.bracketed(rest, first)) {
                let first = self.named.partition_point(|&(other, _)| other < name);
                let named = self.named[first..].iter().take_while(|&&(other, _)| other == name);
                let spelled = self.vocabulary.token_ids(name).iter().copied();
                let tokens = named.map(|&(_, token)| token).chain(spelled).collect();
                found.push((start..start + name.len(), tokens));
            }
        }
        found
    }

    fn longest_name<'t>(&self, mut text: &'t str) -> Option<&'t str> {
        if !self.first_bytes[usize::from(text.as_bytes()[0])] {
            return None;
        }
        // The last name that is not after the text starts it, or shares all that one could.
        loop {
            let after = self.named.partition_point(|&(name, _)| name <= text);
            let (name, _) = self.named[after.checked_sub(1)?];
            let shared = name.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
            text = &text[..text.floor_char_boundary(shared)];
            if shared == name.len() {
                return Some(text);
            }
        }
    }

    /// The text token in brackets that the text starts with.
    fn bracketed<'t>(&self, text: &'t str, first: char) -> Option<&'t str> {
        let &(_, close) = BRACKETS.iter().find(|&&(open, _)| open == first)?;
        let inside = &text[first.len_utf8()..text.floor_char_boundary(MAX_BYTES)];
        let inside = &inside[..inside.find(close)?];
        let name = &text[..first.len_utf8() + inside.len() + close.len_utf8()];
        // `<>` and `["]` are punctuation, and `<|"|>` is a marker.
        let is_name = inside.contains(char::is_alphabetic) || inside.matches('|').count() == 2;
        (is_name && !self.vocabulary.token_ids(name).is_empty()).then_some(name)
    }
}
