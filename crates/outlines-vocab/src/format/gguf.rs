//! The tokenizer in a GGUF file's metadata. The tensors after it are never read.
//!
//! ```text
//! file   "GGUF", u32 version, u64 tensor count, u64 entry count, entries, ...
//! entry  string key, u32 type, value
//! string u64 length, bytes
//! array  u32 type of its items, u64 length, items
//! ```

use std::collections::HashMap;

use super::end_tokens::EndTokens;
use super::sentencepiece::{
    BYTE, CONTROL, NORMAL, UNKNOWN, UNUSED, USER_DEFINED, piece_byte, piece_text,
};
use crate::builder::token_id;
use crate::cursor::Cursor;
use crate::spelling::Spelling;
use crate::{Error, Kind, VocabularyBuilder};

const STRING: u32 = 8;
const ARRAY: u32 = 9;
const MAX_ARRAY_DEPTH: usize = 16;

enum Fault {
    CutShort,
    Invalid(String),
}

/// The `tokenizer.ggml.*` entries, by the rest of their key: each a type and an unparsed value.
struct Metadata<'a>(HashMap<&'a [u8], (u32, &'a [u8])>);

pub(super) fn is_cut_short(content: &[u8]) -> bool {
    matches!(Metadata::read(content), Err(Fault::CutShort))
}

pub(super) fn read(content: &[u8]) -> Result<VocabularyBuilder, Error> {
    let fault = |reason: &str| Error::malformed("GGUF file", reason);
    let metadata = Metadata::read(content).map_err(|error| match error {
        Fault::CutShort => fault("it is cut short, or a length in its metadata is damaged"),
        Fault::Invalid(reason) => fault(&reason),
    })?;
    let Some((STRING, len, mut tokens)) = metadata.array("tokens") else {
        return Err(Error::NotATokenizer("this GGUF file has no tokenizer.ggml.tokens".into()));
    };
    let mut types = metadata.array("token_type");
    if types.as_ref().is_some_and(|(_, type_count, _)| *type_count != len) {
        return Err(fault("tokenizer.ggml.token_type and .tokens differ in length"));
    }
    let mut spelling = match metadata.string("model") {
        Some(b"gpt2") => Spelling::byte_level(),
        Some(b"llama" | b"gemma4" | b"t5" | b"bert") => Spelling::metaspace(types.is_none()),
        Some(other) => {
            return Err(Error::Unsupported(format!("GGUF's `{}` model", other.escape_ascii())));
        }
        None => return Err(fault("it has no tokenizer.ggml.model")),
    };

    let mut builder = VocabularyBuilder::of_kind(Kind::Gguf);
    let (mut bytes, mut end_tokens) = (Vec::new(), EndTokens::default());
    for id in 0..len {
        let id = token_id(id)?;
        let text = piece_text(tokens.string().unwrap_or_default(), id)?;
        end_tokens.note(text, id);
        let kind = match &mut types {
            Some((item, _, types)) => integer(*item, types).and_then(|n| i32::try_from(n).ok()),
            None => Some(NORMAL),
        };
        match kind.ok_or_else(|| fault("tokenizer.ggml.token_type does not hold integers"))? {
            UNKNOWN | CONTROL | UNUSED => builder = builder.special_token(text, id),
            USER_DEFINED if is_marker(text) => builder = builder.special_token(text, id),
            BYTE => builder.push(&[piece_byte(text, id)?], id),
            USER_DEFINED => builder.push(&spelling.convert_added(text, id)?, id),
            _ => {
                spelling.convert(text, id, &mut bytes)?;
                builder.push(&bytes, id);
            }
        }
    }
    // Converters write -1 for a token that the model lacks.
    let recorded =
        |key: &str| metadata.integer(key).filter(|&id| id < len).and_then(|id| token_id(id).ok());
    for (id, name) in end_tokens.find(recorded, metadata.string("pre").unwrap_or_default()) {
        builder.eos.push(id);
        builder.special.extend(name.map(|name| (id, name.to_owned())));
    }
    Ok(builder)
}

/// Whether a name has the form of a control token, as `<|channel|>` and `<|tool_call>` do. Converters
/// call some of those user-defined, so that llama.cpp prints them for its parsers.
fn is_marker(name: &str) -> bool {
    let inner = name.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).unwrap_or_default();
    inner.chars().count() > 2 && (inner.starts_with(['|', '｜']) || inner.ends_with(['|', '｜']))
}

impl<'a> Metadata<'a> {
    fn read(content: &'a [u8]) -> Result<Self, Fault> {
        let mut cursor = Cursor(content);
        let (_magic, version) = cursor.u32().zip(cursor.u32()).ok_or(Fault::CutShort)?;
        if !(2..=3).contains(&version) {
            let reason = format!("its version is {version}; little-endian 2 and 3 are supported");
            return Err(Fault::Invalid(reason));
        }
        let (_tensors, count) = cursor.u64().zip(cursor.u64()).ok_or(Fault::CutShort)?;
        let mut entries = HashMap::new();
        for _ in 0..count {
            let (key, kind) = cursor.string().zip(cursor.u32()).ok_or(Fault::CutShort)?;
            if let Some(name) = key.strip_prefix(b"tokenizer.ggml.") {
                entries.insert(name, (kind, cursor.0));
            }
            skip(&mut cursor, kind, 1, 0)?;
        }
        Ok(Self(entries))
    }

    fn get(&self, name: &str) -> Option<(u32, Cursor<'a>)> {
        self.0.get(name.as_bytes()).map(|&(kind, value)| (kind, Cursor(value)))
    }

    fn string(&self, name: &str) -> Option<&'a [u8]> {
        self.get(name).filter(|(kind, _)| *kind == STRING)?.1.string()
    }

    fn integer(&self, name: &str) -> Option<u64> {
        let (kind, mut value) = self.get(name)?;
        integer(kind, &mut value)
    }

    /// The type of the items, their number, and the items.
    fn array(&self, name: &str) -> Option<(u32, u64, Cursor<'a>)> {
        let (_, mut value) = self.get(name).filter(|(kind, _)| *kind == ARRAY)?;
        Some((value.u32()?, value.u64()?, value))
    }
}

/// An integer of any width, read as unsigned.
fn integer(kind: u32, cursor: &mut Cursor<'_>) -> Option<u64> {
    let is_integer = matches!(kind, 0..=5 | 10 | 11);
    let bytes = cursor.bytes(width(kind).filter(|_| is_integer)?)?;
    Some(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn width(kind: u32) -> Option<u64> {
    match kind {
        0 | 1 | 7 => Some(1),
        2 | 3 => Some(2),
        4..=6 => Some(4),
        10..=12 => Some(8),
        _ => None,
    }
}

/// Passes over `count` values of one type.
fn skip(cursor: &mut Cursor<'_>, kind: u32, count: u64, depth: usize) -> Result<(), Fault> {
    match (kind, width(kind)) {
        (_, Some(width)) => {
            cursor.bytes(count.saturating_mul(width)).map(drop).ok_or(Fault::CutShort)
        }
        (STRING, _) => {
            (0..count).try_for_each(|_| cursor.string().map(drop).ok_or(Fault::CutShort))
        }
        (ARRAY, _) if depth < MAX_ARRAY_DEPTH => (0..count).try_for_each(|_| {
            let (item, len) = cursor.u32().zip(cursor.u64()).ok_or(Fault::CutShort)?;
            skip(cursor, item, len, depth + 1)
        }),
        (ARRAY, _) => Err(Fault::Invalid(format!("arrays nest deeper than {MAX_ARRAY_DEPTH}"))),
        _ => Err(Fault::Invalid(format!("a value has the unknown type {kind}"))),
    }
}
