//! The envelope of everything that this crate stores, and the stored form of a vocabulary.
//!
//! `docs/formats/outlines-vocab.md` describes them.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};

use crate::cursor::Cursor;
use crate::{Error, Kind, TokenId, Vocabulary, VocabularyBuilder};

/// One kind of stored thing.
pub(crate) struct Envelope {
    pub name: &'static str,
    pub magic: [u8; 4],
    /// The one that is written. All earlier ones are read too.
    pub version: u32,
}

const VOCABULARY: Envelope = Envelope { name: "stored vocabulary", magic: *b"OVvo", version: 2 };

impl Envelope {
    pub fn seal(&self, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
        let mut writer = Writer(self.magic.to_vec());
        writer.u32(self.version);
        write(&mut writer);
        let checksum = Sha256::digest(&writer.0);
        writer.0.extend(checksum);
        writer.0
    }

    /// `read` is told the version, and gives `None` for content that is not valid.
    pub fn open<T>(
        &self,
        sealed: &[u8],
        read: impl FnOnce(&mut Cursor<'_>, u32) -> Option<T>,
    ) -> Result<T, Error> {
        let fault = |reason: &str| Error::malformed(self.name, reason);
        let (content, checksum) =
            sealed.split_last_chunk::<32>().ok_or(fault("it is too short"))?;
        let mut cursor = Cursor(content);
        if cursor.array() != Some(self.magic) {
            return Err(fault("it is something else"));
        }
        let (version, newest) = (cursor.u32().ok_or(fault("it is too short"))?, self.version);
        if !(1..=newest).contains(&version) {
            let reason = format!("its version is {version}, and this crate reads 1 to {newest}");
            return Err(fault(&reason));
        }
        if Sha256::digest(content)[..] != checksum[..] {
            return Err(fault("it is damaged: the checksum differs"));
        }
        read(&mut cursor, version)
            .filter(|_| cursor.0.is_empty())
            .ok_or(fault("its parts disagree"))
    }
}

/// Writes what a [`Cursor`] reads.
pub(crate) struct Writer(Vec<u8>);

impl Writer {
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    pub fn u32(&mut self, number: u32) {
        self.0.extend(number.to_le_bytes());
    }

    pub fn string(&mut self, bytes: &[u8]) {
        self.0.extend((bytes.len() as u64).to_le_bytes());
        self.0.extend(bytes);
    }

    pub fn list(&mut self, numbers: impl ExactSizeIterator<Item = u32>) {
        self.0.extend((numbers.len() as u64).to_le_bytes());
        self.0.extend(numbers.flat_map(u32::to_le_bytes));
    }
}

impl Vocabulary {
    /// The vocabulary in a compact, versioned form with a checksum.
    pub fn to_stored(&self) -> Vec<u8> {
        VOCABULARY.seal(|writer| {
            writer.u32(Kind::ALL.iter().take_while(|&&kind| kind != self.kind()).count() as u32);
            writer.list(self.eos_ids().iter().map(|id| id.get()));
            let len = |id| self.token_bytes(TokenId::new(id)).map_or(0, |bytes| bytes.len() as u32);
            writer.list((0..self.size() as u32).map(len));
            self.tokens().for_each(|(_, bytes)| writer.bytes(bytes));
            writer.u32(self.special_tokens().count() as u32);
            for (id, name) in self.special_tokens() {
                writer.u32(id.get());
                writer.string(name.as_bytes());
            }
            writer.u32(self.drops_leading_space().into());
            writer.list(self.never_first().iter().map(|id| id.get()));
        })
    }

    /// Reads what [`to_stored`](Self::to_stored) wrote. For the content of a tokenizer file, see
    /// [`VocabularyBuilder::from_bytes`].
    pub fn from_stored(stored: &[u8]) -> Result<Self, Error> {
        VOCABULARY.open(stored, |cursor, version| {
            let kind = *Kind::ALL.get(cursor.u32()? as usize)?;
            let (eos, lens) = (cursor.list()?, cursor.list()?);
            let mut builder = VocabularyBuilder::of_kind(kind);
            for (&len, id) in lens.iter().zip(0..).filter(|(len, _)| **len > 0) {
                builder.push(cursor.bytes(len.into())?, TokenId::new(id));
            }
            for _ in 0..cursor.u32()? {
                let id = cursor.u32()?;
                builder = builder.special_token(str::from_utf8(cursor.string()?).ok()?, id);
            }
            if version >= 2 {
                builder.drops_leading_space = cursor.u32()? != 0;
                builder.never_first = cursor.list()?.into_iter().map(TokenId::new).collect();
            }
            builder.eos(eos).size(lens.len()).max_tokens(lens.len()).build().ok()
        })
    }
}

impl Serialize for Vocabulary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_stored())
    }
}

impl<'de> Deserialize<'de> for Vocabulary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_stored(&ByteBuf::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
