//! A parser state that outlives the renewal of its tables.

use std::sync::Arc;

use crate::parser::{Parser, StateId, Tables};
use crate::{Error, Mismatch};

#[derive(Clone)]
pub(crate) struct Cursor {
    pub tables: Arc<Tables>,
    pub state: StateId,
}

impl Cursor {
    /// The cursor after a text, which need not be a whole sentence.
    pub fn after(parser: &Parser, text: &[u8]) -> Result<Self, Error> {
        let tables = parser.tables();
        let mut cursor = Self { state: tables.start, tables };
        let mut offset = 0;
        // A character at a time, so that a mismatch is never inside one.
        for char_bytes in text.chunk_by(|_, next| next & 0xC0 == 0x80).flat_map(|run| run.chunks(4))
        {
            cursor.renew_if_spent(parser)?;
            match cursor.tables.after_bytes(cursor.state, char_bytes)? {
                StateId::DEAD => return Err(Mismatch::new(&cursor, text, offset)?.into()),
                next => cursor.state = next,
            }
            offset += char_bytes.len();
        }
        Ok(cursor)
    }

    pub fn is_accepting(&self) -> bool {
        self.tables.states.get(self.state).is_accepting
    }

    /// Says whether the tables were renewed, which voids every other state id of the caller.
    #[inline]
    pub fn renew_if_spent(&mut self, parser: &Parser) -> Result<bool, Error> {
        let is_spent = parser.is_spent(&self.tables);
        if is_spent {
            (self.tables, self.state) = parser.renew(&self.tables, self.state)?;
        }
        Ok(is_spent)
    }
}
