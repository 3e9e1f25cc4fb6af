//! Text that must come next, which an engine can add without asking the model.

use crate::masks::joins_after;
use crate::parser::StateId;
use crate::tables::{Fault, Tables};
use crate::vocabulary::{Lexicon, Trie};

/// One call returns no more; the rest comes once these are accepted.
const MAX_BYTES: usize = 4096;

pub(crate) struct Forced {
    pub bytes: Vec<u8>,
    /// The state after them.
    end: StateId,
}

impl Forced {
    pub fn after(tables: &Tables, state: StateId) -> Result<Self, Fault> {
        let mut forced = Self { bytes: Vec::new(), end: state };
        while forced.bytes.len() < MAX_BYTES
            && let Some((byte, next)) = only_byte(tables, forced.end)?
        {
            forced.bytes.push(byte);
            forced.end = next;
        }
        Ok(forced)
    }

    /// How many of the bytes no allowed token can join to the text after them.
    pub fn settled(&self, lexicon: &Lexicon, tables: &Tables) -> Result<usize, Fault> {
        let bytes = &self.bytes;
        for start in bytes.len().saturating_sub(lexicon.longest)..bytes.len() {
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

/// The byte that must come next, if there is one, and the state after it.
fn only_byte(tables: &Tables, state: StateId) -> Result<Option<(u8, StateId)>, Fault> {
    if tables.states.get(state).is_accepting || tables.states.get(state).reads_tokens() {
        return Ok(None);
    }
    let known = tables.states.known_live_bytes(state);
    let mut only = None;
    for byte in known.map_or_else(|| tables.parse(|parser| parser.live_bytes(state)), Ok)?.iter() {
        let next = tables.after_bytes(state, &[byte])?;
        if next != StateId::DEAD && only.replace((byte, next)).is_some() {
            return Ok(None);
        }
    }
    Ok(only)
}
