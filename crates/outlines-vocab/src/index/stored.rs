//! The stored form of an index, which `docs/formats/outlines-vocab.md` describes.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;

use super::automaton::{Automaton, START};
use super::token_set::TokenSet;
use super::walk::Allowed;
use super::{Index, Shared};
use crate::cursor::Cursor;
use crate::stored::Envelope;
use crate::{Error, Vocabulary};

const INDEX: Envelope = Envelope { name: "stored index", magic: *b"OVix", version: 1 };

impl Index {
    /// The index, without its vocabulary, in a compact, versioned form with a checksum.
    pub fn to_stored(&self) -> Vec<u8> {
        let Shared { regex, vocabulary, automaton, allowed } = &*self.0;
        INDEX.seal(|writer| {
            writer.bytes(vocabulary.hash().as_bytes());
            writer.u32(vocabulary.size() as u32);
            writer.string(regex.as_bytes());
            writer.bytes(&automaton.classes);
            writer.list(automaton.transitions.iter().copied());
            writer.string(&automaton.flags);
            writer.list(allowed.set_of_state.iter().copied());
            writer.u32(allowed.sets.len() as u32);
            for set in &allowed.sets {
                let (TokenSet::Ids(numbers) | TokenSet::Bits(numbers)) = set;
                writer.u32(matches!(set, TokenSet::Bits(_)).into());
                writer.list(numbers.iter().copied());
            }
        })
    }

    /// Reads what [`to_stored`](Self::to_stored) wrote for a vocabulary of the same hash and size.
    pub fn from_stored(stored: &[u8], vocabulary: &Vocabulary) -> Result<Self, Error> {
        let (hash, size, shared) = INDEX.open(stored, |cursor, _| {
            let (hash, size) = (cursor.array::<32>()?, cursor.u32()? as usize);
            let regex = str::from_utf8(cursor.string()?).ok()?.to_owned();
            let automaton = read_automaton(cursor)?;
            let allowed = read_allowed(cursor, automaton.len(), size)?;
            Some((hash, size, Shared { regex, vocabulary: vocabulary.clone(), automaton, allowed }))
        })?;
        if hash != *vocabulary.hash().as_bytes() || size != vocabulary.size() {
            return Err(Error::OtherVocabulary);
        }
        Ok(Self(Arc::new(shared)))
    }
}

fn read_automaton(cursor: &mut Cursor<'_>) -> Option<Automaton> {
    let classes: [u8; 256] = cursor.array()?;
    let row_len = usize::from(*classes.iter().max()?) + 1;
    let (transitions, flags) = (cursor.list()?, cursor.string()?.to_vec());
    let is_valid = flags.len() > START as usize
        && Some(transitions.len()) == flags.len().checked_mul(row_len)
        && transitions.iter().all(|&state| (state as usize) < flags.len());
    is_valid.then_some(Automaton { classes, row_len, transitions, flags })
}

fn read_allowed(cursor: &mut Cursor<'_>, states: usize, size: usize) -> Option<Allowed> {
    let (set_of_state, count) = (cursor.list()?, cursor.u32()?);
    let read_set = |_| match (cursor.u32(), cursor.list()?) {
        (Some(0), ids) if ids.iter().all(|&id| (id as usize) < size) => Some(TokenSet::Ids(ids)),
        (Some(1), words) if words.len() == size.div_ceil(32) => Some(TokenSet::Bits(words)),
        _ => None,
    };
    let sets: Vec<_> = (0..count).map(read_set).collect::<Option<_>>()?;
    let is_valid = set_of_state.len() == states
        && sets.first() == Some(&TokenSet::Ids(Vec::new()))
        && set_of_state.iter().all(|&set| set < count);
    is_valid.then_some(Allowed { sets, set_of_state })
}

impl Serialize for Index {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.0.vocabulary, ByteBuf::from(self.to_stored())).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Index {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (vocabulary, stored) = <(Vocabulary, ByteBuf)>::deserialize(deserializer)?;
        Self::from_stored(&stored, &vocabulary).map_err(serde::de::Error::custom)
    }
}
