//! What must come next, which an engine can add without asking the model.

use outlines_vocab::{TokenId, Trie, Vocabulary};
use smallvec::SmallVec;

use super::spelled::{Spelled, spelling};
use crate::lexicon::Lexicon;
use crate::masks::joins_after;
use crate::parser::StateId;
use crate::tables::{Fault, Tables};

/// One call returns at most this much. The rest comes once that has been accepted.
const MAX_BYTES: usize = 4096;

pub(crate) struct Forced {
    pub spelled: Spelled,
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
        let mut forced = Self { spelled: Spelled::default(), end: state };
        let Spelled { bytes, markers } = &mut forced.spelled;
        while bytes.len() + markers.len() < MAX_BYTES && !tables.states.get(forced.end).is_accepting
        {
            if tables.states.get(forced.end).reads_tokens() {
                let Some((token, next)) = only_marker(vocabulary, tables, forced.end, reach)?
                else {
                    break;
                };
                let name = spelling(vocabulary, token);
                markers.push((bytes.len()..bytes.len() + name.len(), token));
                bytes.extend_from_slice(name);
                forced.end = next;
            } else if let [(byte, next)] = *next_bytes(tables, forced.end)? {
                bytes.push(byte);
                forced.end = next;
            } else {
                break;
            }
        }
        Ok(forced)
    }

    pub fn starts_with_marker(&self) -> bool {
        self.spelled.markers.first().is_some_and(|(place, _)| place.start == 0)
    }

    /// How many of the forced bytes are *settled*: no allowed token joins them to the text that follows.
    /// In `{"name":` the last two are not, since a model may write `":"` as one token.
    pub fn settled(&self, lexicon: &Lexicon, tables: &Tables) -> Result<usize, Fault> {
        let bytes = &self.spelled.bytes;
        let after_markers = self.spelled.markers.last().map_or(0, |(place, _)| place.end);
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
