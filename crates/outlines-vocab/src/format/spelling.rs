//! How a tokenizer writes bytes as printable text, and the way back.

use std::borrow::Cow;

use crate::{Error, TokenId};

pub(crate) const METASPACE: &str = "▁";

/// The rules that turn a token's spelling into the bytes that it adds in the middle of a text.
#[derive(Clone, Default)]
pub(crate) struct Spelling {
    /// Each character stands for a byte, in GPT-2's alphabet.
    pub byte_level: bool,
    /// `<0xE2>` is one byte.
    pub byte_fallback: bool,
    /// A token starts a new word, with a space, unless it has this prefix.
    pub continuation_prefix: Option<String>,
    /// Applied in order, to every occurrence.
    pub replacements: Vec<(String, String)>,
}

impl Spelling {
    pub fn byte_level() -> Self {
        Self { byte_level: true, ..Self::default() }
    }

    /// SentencePiece's: `▁` is a space.
    pub fn metaspace(byte_fallback: bool) -> Self {
        let replacements = vec![(METASPACE.into(), " ".into())];
        Self { byte_fallback, replacements, ..Self::default() }
    }

    pub fn replace(&mut self, from: &str, to: &str) {
        if !from.is_empty() && self.replacements.iter().all(|(known, _)| known != from) {
            self.replacements.push((from.into(), to.into()));
        }
    }

    /// Overwrites `bytes` with those of `token`.
    pub fn convert(&self, token: &str, id: TokenId, bytes: &mut Vec<u8>) -> Result<(), Error> {
        let fault = |reason| Error::Unconvertible { token: token.into(), id, reason };
        bytes.clear();
        if let Some(byte) = fallback_byte(token).filter(|_| self.byte_fallback) {
            bytes.push(byte);
            return Ok(());
        }
        let mut text = match &self.continuation_prefix {
            Some(prefix) if !token.is_empty() => {
                token.strip_prefix(prefix).map_or_else(|| format!(" {token}").into(), Cow::from)
            }
            _ => Cow::from(token),
        };
        let space = if self.byte_level { "Ġ" } else { " " };
        for (from, to) in &self.replacements {
            if text.contains(from) {
                text = text.replace(from, &to.replace(' ', space)).into();
            }
        }
        if !self.byte_level {
            bytes.extend_from_slice(text.as_bytes());
            return Ok(());
        }
        for character in text.chars() {
            let outside = || fault(format!("{character:?} is not in the byte-level alphabet"));
            bytes.push(alphabet_byte(character).ok_or_else(outside)?);
        }
        Ok(())
    }

    /// The bytes of a token that was added to the tokenizer, and so is matched as plain text.
    pub fn convert_added(&self, token: &str, id: TokenId) -> Result<Vec<u8>, Error> {
        let mut bytes = token.as_bytes().to_vec();
        if !self.byte_level {
            self.convert(token, id, &mut bytes)?;
        }
        Ok(bytes)
    }
}

/// GPT-2 lets the printable bytes of Latin-1 stand for themselves, and numbers the other 68 from
/// U+0100.
fn alphabet_byte(character: char) -> Option<u8> {
    match u32::from(character) {
        code @ (0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff) => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7f) as u8),
        0x143 => Some(0xad),
        _ => None,
    }
}

/// The byte that `<0xE2>` stands for.
pub(crate) fn fallback_byte(token: &str) -> Option<u8> {
    let &[b'<', b'0', b'x', high, low, b'>'] = token.as_bytes() else { return None };
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}
