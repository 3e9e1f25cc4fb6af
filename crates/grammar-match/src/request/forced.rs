//! What must come next, which an engine can add without asking the model.

use std::ops::Range;

use outlines_vocab::{TokenId, Trie, Vocabulary};
use smallvec::SmallVec;

use crate::lexicon::Lexicon;
use crate::masks::joins_after;
use crate::parser::StateId;
use crate::tables::{Fault, Tables};

/// One call returns at most this much. The rest comes once that has been accepted.
const MAX_BYTES: usize = 4096;

pub(crate) struct Forced {
    /// The text, with the names of the markers in it.
    pub bytes: Vec<u8>,
    /// The marker tokens, and where their names stand.
    markers: Vec<(Range<usize>, TokenId)>,
    /// The state after them.
    end: StateId,
}

/// How far forced text goes.
#[derive(Clone, Copy)]
pub(crate) enum Reach<'a> {
    /// Up to a token that has no spelling as text there.
    Text,
    /// Through the tokens that the grammar names, up to one of these stop tokens.
    Tokens(&'a [TokenId]),
}

impl Forced {
    pub fn after(
        vocabulary: &Vocabulary,
        tables: &Tables,
        state: StateId,
        reach: Reach<'_>,
    ) -> Result<Self, Fault> {
        let mut forced = Self { bytes: Vec::new(), markers: Vec::new(), end: state };
        while forced.bytes.len() + forced.markers.len() < MAX_BYTES
            && !tables.states.get(forced.end).is_accepting
        {
            if tables.states.get(forced.end).reads_tokens() {
                let Some((token, next)) = only_marker(vocabulary, tables, forced.end, reach)?
                else {
                    break;
                };
                let name = spelling(vocabulary, token);
                forced.markers.push((forced.bytes.len()..forced.bytes.len() + name.len(), token));
                forced.bytes.extend_from_slice(name);
                forced.end = next;
            } else if let [(byte, next)] = *next_bytes(tables, forced.end)? {
                forced.bytes.push(byte);
                forced.end = next;
            } else {
                break;
            }
        }
        Ok(forced)
    }

    pub fn starts_with_marker(&self) -> bool {
        self.markers.first().is_some_and(|(place, _)| place.start == 0)
    }

    /// How many of the forced bytes are *settled*: no allowed token joins them to the text that follows.
    /// In `{"name":` the last two are not, since a model may write `":"` as one token.
    pub fn settled(&self, lexicon: &Lexicon, tables: &Tables) -> Result<usize, Fault> {
        let bytes = &self.bytes;
        let after_markers = self.markers.last().map_or(0, |(place, _)| place.end);
        for start in bytes.len().saturating_sub(lexicon.longest).max(after_markers)..bytes.len() {
            if let Some(node) = lexicon.trie.descend(Trie::ROOT, &bytes[start..])
                && !lexicon.trie.below(node).is_empty()
                && tables.parse(|parser| joins_after(lexicon, parser, node, self.end))?
            {
                return Ok(start);
            }
        }
        Ok(bytes.len())
    }

    /// The tokens of the first `settled` bytes: the markers, and `encode`'s tokens between them.
    pub fn tokens(
        &self,
        vocabulary: &Vocabulary,
        settled: usize,
        encode: impl FnOnce(&str) -> Vec<TokenId>,
    ) -> Vec<TokenId> {
        let text = self.bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let encoded = if settled == 0 || text.is_empty() { Vec::new() } else { encode(text) };
        let mut encoded = placed(vocabulary, encoded, &self.bytes).peekable();
        let (mut tokens, mut at, mut markers) = (Vec::new(), 0, self.markers.iter().peekable());
        loop {
            if let Some((place, token)) = markers.next_if(|(place, _)| place.start == at) {
                tokens.push(*token);
                at = place.end;
                continue;
            }
            while encoded.next_if(|(place, _)| place.end <= at).is_some() {}
            let Some((place, token)) = encoded.peek().cloned() else { break };
            let end = markers.peek().map_or(place.end, |(next, _)| next.start.min(place.end));
            // A tokenizer that takes a marker's name for text may join its ends to their neighbours.
            let spelled = |end| Some((*vocabulary.token_ids(&self.bytes[at..end]).first()?, end));
            let next = if place == (at..end) {
                Some((token, end))
            } else {
                (at + 1..=end).rev().find_map(spelled)
            };
            let Some((token, end)) = next.filter(|&(_, end)| end <= settled) else { break };
            tokens.push(token);
            at = end;
        }
        tokens
    }
}

/// The tokens with their places in a text, for as long as they spell it.
fn placed(
    vocabulary: &Vocabulary,
    tokens: Vec<TokenId>,
    text: &[u8],
) -> impl Iterator<Item = (Range<usize>, TokenId)> {
    tokens.into_iter().scan(0, move |at, token| {
        let (start, spelled) = (*at, spelling(vocabulary, token));
        *at += spelled.len();
        (!spelled.is_empty() && text[start..].starts_with(spelled)).then_some((start..*at, token))
    })
}

/// A text token's bytes, or a special token's name.
fn spelling(vocabulary: &Vocabulary, token: TokenId) -> &[u8] {
    let name = || Some(vocabulary.special_tokens().find(|&(id, _)| id == token)?.1.as_bytes());
    vocabulary.token_bytes(token).or_else(name).unwrap_or_default()
}

/// Up to two of the bytes that can come next, each with the state after it.
fn next_bytes(tables: &Tables, state: StateId) -> Result<SmallVec<[(u8, StateId); 2]>, Fault> {
    let mut found = SmallVec::new();
    for byte in tables.live_bytes(state)?.iter() {
        let next = tables.after_bytes(state, &[byte])?;
        found.extend((next != StateId::DEAD).then_some((byte, next)));
        if found.len() == 2 {
            break;
        }
    }
    Ok(found)
}

/// The token that must come next, as itself or spelled out, and the state after it.
fn only_marker(
    vocabulary: &Vocabulary,
    tables: &Tables,
    state: StateId,
    reach: Reach<'_>,
) -> Result<Option<(TokenId, StateId)>, Fault> {
    let sets = tables.states.get(state).token_sets().iter();
    let mut named = sets.flat_map(|&set| tables.program.token_sets[set as usize].ids());
    let Some(&token) = named.next() else { return Ok(None) };
    if named.any(|&other| other != token) {
        return Ok(None);
    }
    let (name, next) = (spelling(vocabulary, token), tables.after_token(state, token, None)?);
    let has_text = !next_bytes(tables, state)?.is_empty();
    let is_reached = match reach {
        Reach::Text => has_text,
        Reach::Tokens(stops) => !stops.contains(&token),
    };
    let is_only = is_reached && (!has_text || spelled_out(tables, state, name)? == Some(next));
    Ok(is_only.then_some((token, next)))
}

/// The state after a name, if no other text can come.
fn spelled_out(tables: &Tables, mut state: StateId, name: &[u8]) -> Result<Option<StateId>, Fault> {
    for (index, &expected) in name.iter().enumerate() {
        let here = tables.states.get(state);
        match *next_bytes(tables, state)? {
            _ if index > 0 && (here.is_accepting || here.reads_tokens()) => return Ok(None),
            [(byte, next)] if byte == expected => state = next,
            _ => return Ok(None),
        }
    }
    Ok(Some(state).filter(|_| !name.is_empty()))
}
