//! Reads the keys of one object in braces, and skips its values. The parser checks the syntax.

use grammar_core::ir::{GEMMA_QUOTE, Quoting};

use super::ledger::{Scribe, Tag};
use super::string::{Decoded, Escape, Progress, is_whitespace};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    BeforeKey,
    Key(Escape),
    BareKey,
    /// After a key and outside any string, with so much of Gemma's quote read.
    Value(Progress),
    String {
        is_escaped: bool,
    },
    RawString(Progress),
}

#[derive(Clone, Copy)]
pub(super) struct Keys {
    quoting: Quoting,
    pub mode: Mode,
    /// The brackets that are open in the value.
    pub depth: u32,
    has_letter: bool,
    bytes: u32,
}

/// What is known of all the keys that a request has written.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyFacts {
    /// Whether one is all punctuation. Hardly a token holds the whole of any other.
    pub has_letterless: bool,
    pub most_bytes: u32,
}

impl Keys {
    /// Just after its `{`.
    pub fn new(quoting: Quoting) -> Self {
        Self { quoting, mode: Mode::BeforeKey, depth: 0, has_letter: false, bytes: 0 }
    }

    #[inline]
    pub fn read(&mut self, byte: u8, scribe: &mut Scribe<'_>, facts: &mut KeyFacts) {
        let in_value = Mode::Value(Progress::NONE);
        match (&mut self.mode, byte) {
            (Mode::String { is_escaped: false }, b'"') => self.mode = in_value,
            (Mode::String { is_escaped }, _) => *is_escaped = !*is_escaped && byte == b'\\',
            (Mode::RawString(quote), _) => {
                if quote.completes(GEMMA_QUOTE, byte) {
                    self.mode = in_value;
                }
            }
            (Mode::Key(escape), _) => match escape.read(byte) {
                Decoded::ClosingQuote => self.end_key(scribe, facts),
                decoded => decoded.for_each_byte(|byte| self.extend(byte, scribe)),
            },
            (Mode::BareKey, _) if byte == b':' || is_whitespace(byte) => {
                self.end_key(scribe, facts);
                scribe.backdate();
            }
            (Mode::BareKey, _) => self.extend(byte, scribe),
            (Mode::BeforeKey, _) if is_whitespace(byte) => {}
            (Mode::BeforeKey, b'"') if self.quoting == Quoting::Json => {
                self.start_key(Mode::Key(Escape::default()), scribe);
            }
            (Mode::BeforeKey, _) if self.quoting == Quoting::Gemma && byte != b'}' => {
                self.start_key(Mode::BareKey, scribe);
                self.extend(byte, scribe);
            }
            (Mode::BeforeKey, _) => scribe.events.closes = true,
            (Mode::Value(_), b'"') if self.quoting == Quoting::Json => {
                self.mode = Mode::String { is_escaped: false };
            }
            (Mode::Value(quote), _) => {
                if self.quoting == Quoting::Gemma && quote.completes(GEMMA_QUOTE, byte) {
                    self.mode = Mode::RawString(Progress::NONE);
                }
                match (byte, self.depth) {
                    (b'[' | b'{', _) => self.depth += 1,
                    (b']' | b'}', 0) => scribe.events.closes = true,
                    (b']' | b'}', _) => self.depth -= 1,
                    (b',', 0) => {
                        self.mode = Mode::BeforeKey;
                        scribe.await_item();
                    }
                    _ => {}
                }
            }
        }
    }

    fn start_key(&mut self, mode: Mode, scribe: &mut Scribe<'_>) {
        (self.mode, self.has_letter, self.bytes) = (mode, false, 0);
        scribe.start(scribe.ledger.id, Tag::Key);
    }

    fn extend(&mut self, byte: u8, scribe: &mut Scribe<'_>) {
        self.has_letter |= byte.is_ascii_alphanumeric() || !byte.is_ascii();
        self.bytes = self.bytes.saturating_add(1);
        scribe.extend(byte);
    }

    fn end_key(&mut self, scribe: &mut Scribe<'_>, facts: &mut KeyFacts) {
        self.mode = Mode::Value(Progress::NONE);
        facts.has_letterless |= !self.has_letter;
        facts.most_bytes = facts.most_bytes.max(self.bytes);
        scribe.end_key();
    }
}
