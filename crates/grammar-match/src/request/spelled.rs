//! Turns text that is to come next into the tokens that the model would write it in.

use std::ops::Range;

use outlines_vocab::{TokenId, Vocabulary};

#[derive(Clone, Debug, Default)]
pub(crate) struct Spelled {
    /// The text, with the names of the markers in it.
    pub bytes: Vec<u8>,
    /// The marker tokens, and where their names stand.
    pub markers: Vec<(Range<usize>, TokenId)>,
}

impl Spelled {
    /// What the tokenizer is to encode: the bytes, as far as they are whole characters.
    pub fn text(&self) -> &str {
        self.bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }

    /// The tokens that lie within some of the bytes: the markers, and those of `encoded` between them.
    pub fn tokens(
        &self,
        vocabulary: &Vocabulary,
        within: Range<usize>,
        encoded: Vec<TokenId>,
    ) -> Vec<TokenId> {
        let mut encoded = placed(vocabulary, encoded, &self.bytes).peekable();
        let (mut tokens, mut at) = (Vec::new(), within.start);
        let mut markers = self.markers.iter().take_while(|one| one.0.end <= within.end).peekable();
        loop {
            if let Some((place, token)) = markers.next_if(|(place, _)| place.start == at) {
                tokens.push(*token);
                at = place.end;
                continue;
            }
            while encoded.next_if(|(place, _)| place.end <= at).is_some() {}
            let Some((place, token)) = encoded.peek().cloned() else { break };
            let end = markers.peek().map_or(place.end, |(next, _)| next.start.min(place.end));
            // The tokenizer may have joined these bytes to the text before, to a marker's name or to a
            // space of its own.
            let spelled = |end| Some((*vocabulary.token_ids(&self.bytes[at..end]).first()?, end));
            let next = match token.filter(|_| place == (at..end)) {
                Some(token) => Some((token, end)),
                None => (at + 1..=end).rev().find_map(spelled),
            };
            let Some((token, end)) = next.filter(|&(_, end)| end <= within.end) else { break };
            tokens.push(token);
            at = end;
        }
        tokens
    }
}

/// The tokens with their places in a text, for as long as they spell it. A first token that has a space
/// before the text is `None`.
fn placed(
    vocabulary: &Vocabulary,
    tokens: Vec<TokenId>,
    text: &[u8],
) -> impl Iterator<Item = (Range<usize>, Option<TokenId>)> {
    tokens.into_iter().enumerate().scan(0, move |at, (index, token)| {
        let (start, whole) = (*at, spelling(vocabulary, token));
        let unspaced = whole.strip_prefix(b" ").filter(|_| index == 0 && !text.starts_with(whole));
        let spelled = unspaced.unwrap_or(whole);
        *at += spelled.len();
        let token = unspaced.is_none().then_some(token);
        (!whole.is_empty() && text[start..].starts_with(spelled)).then_some((start..*at, token))
    })
}

/// A text token's bytes, or a special token's name.
#[inline]
pub(crate) fn spelling(vocabulary: &Vocabulary, token: TokenId) -> &[u8] {
    let name = || Some(vocabulary.special_tokens().find(|&(id, _)| id == token)?.1.as_bytes());
    vocabulary.token_bytes(token).or_else(name).unwrap_or_default()
}
