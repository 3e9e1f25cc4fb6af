//! How a tokenizer writes bytes as printable text, and the way back.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::{Error, TokenId};

pub(crate) const METASPACE: &str = "▁";

/// The work of decoding, in bytes looked at: what any tokenizer is allowed, and what each of its
/// tokens and their bytes adds. So the work and the memory stay in proportion to the file.
const BASE_WORK: usize = 32 << 20;
const WORK_PER_TOKEN: usize = 256;
const WORK_PER_BYTE: usize = 16;

/// How a decoder comes to drop the space before a text's first word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum FirstSpace {
    #[default]
    Kept,
    /// It strips one from the finished text.
    Stripped,
    /// It leaves out the `▁` that the first token starts with.
    FirstMark,
    /// It leaves out every `▁` of the first token.
    EveryMark,
    /// It puts a space only between words, and leaves a first `##` as it is.
    BetweenWords,
}

/// The rules that turn a token's spelling into the bytes that it adds in the middle of a text.
#[derive(Clone, Default)]
pub(crate) struct Spelling {
    /// Each character stands for a byte, in GPT-2's alphabet.
    pub byte_level: bool,
    /// `<0xE2>` is one byte.
    pub byte_fallback: bool,
    /// A token starts a new word, with a space, unless it has this prefix.
    pub continuation_prefix: Option<String>,
    pub first_space: FirstSpace,
    /// The tokens so far that the decoder writes in yet another way when they come first.
    pub never_first: Vec<TokenId>,
    /// Applied in order, to every occurrence.
    replacements: Vec<(String, String)>,
    replaced: HashSet<String>,
    /// The work so far, less what the tokens so far have added to the allowance.
    debt: usize,
}

impl Spelling {
    pub fn byte_level() -> Self {
        Self { byte_level: true, ..Self::default() }
    }

    /// SentencePiece's: `▁` is a space.
    pub fn metaspace(byte_fallback: bool) -> Self {
        let mut spelling = Self { byte_fallback, ..Self::default() };
        spelling.replace(METASPACE, " ");
        spelling
    }

    /// WordPiece's: a token starts a new word unless it has the prefix.
    pub fn continue_after(&mut self, prefix: &str) {
        self.continuation_prefix = Some(prefix.into());
        self.first_space = FirstSpace::BetweenWords;
    }

    pub fn replace(&mut self, from: &str, to: &str) {
        if !from.is_empty() && self.replaced.insert(from.into()) {
            self.replacements.push((from.into(), to.into()));
        }
    }

    /// Overwrites `bytes` with those of `token`.
    pub fn convert(&mut self, token: &str, id: TokenId, bytes: &mut Vec<u8>) -> Result<(), Error> {
        let fault = |reason| Error::Unconvertible { token: token.into(), id, reason };
        bytes.clear();
        if let Some(byte) = fallback_byte(token).filter(|_| self.byte_fallback) {
            self.note_byte_token(byte, id);
            bytes.push(byte);
            return Ok(());
        }
        let is_irregular = match (self.first_space, &self.continuation_prefix) {
            (FirstSpace::EveryMark, _) => token.rfind(METASPACE).is_some_and(|at| at > 0),
            (FirstSpace::BetweenWords, Some(prefix)) => token.starts_with(prefix),
            _ => false,
        };
        self.never_first.extend(is_irregular.then_some(id));
        let mut text = match &self.continuation_prefix {
            Some(prefix) if !token.is_empty() => {
                token.strip_prefix(prefix).map_or_else(|| format!(" {token}").into(), Cow::from)
            }
            _ => Cow::from(token),
        };
        let space = if self.byte_level { "Ġ" } else { " " };
        self.debt = self.debt.saturating_sub(WORK_PER_TOKEN + WORK_PER_BYTE * token.len());
        for (from, to) in &self.replacements {
            let count = if text.contains(from) { text.matches(from).count() } else { 0 };
            let growth = count.saturating_mul(to.len().saturating_sub(from.len()));
            self.debt += growth.min(BASE_WORK) * WORK_PER_BYTE + 4 + text.len() + from.len();
            if self.debt > BASE_WORK {
                return Err(fault("the decoder's replacements pass the work limit".to_owned()));
            }
            if count > 0 {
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

    /// `<0x20>` is a space but no `▁`, so only a decoder that strips the finished text drops it.
    pub fn note_byte_token(&mut self, byte: u8, id: TokenId) {
        if byte == b' ' && self.first_space != FirstSpace::Stripped {
            self.never_first.push(id);
        }
    }

    /// The bytes of a token that was added to the tokenizer, and so is matched as plain text.
    pub fn convert_added(&mut self, token: &str, id: TokenId) -> Result<Vec<u8>, Error> {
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
