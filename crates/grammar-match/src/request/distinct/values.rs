//! Reads the items of one array in brackets, and hashes them so that equal values have equal hashes.
//!
//! Each value is hashed with its *path*, the keys and indices that lead to it within its item. A
//! container's hash is the sum of its members', so the order of keys does not matter. The parser checks
//! the syntax; at a byte that does not fit, this reader only gives up.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use grammar_core::ir::{GEMMA_QUOTE, Quoting};

use super::ledger::{Scribe, Tag};
use super::notes::mix;
use super::number::{Number, Scanned};
use super::string::{Decoded, Escape, Progress, is_whitespace};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mode {
    BeforeValue,
    BeforeKey,
    AfterKey,
    AfterValue,
    String {
        is_key: bool,
        escape: Escape,
    },
    BareKey,
    /// Gemma's opening quote, with so many bytes to come.
    Quote(u8),
    RawString(Progress),
    Number(Number),
    /// `true`, `false` or `null`, with so many letters to come.
    Word(u8),
}

/// An object or an array inside an item.
#[derive(Clone, Copy, Default)]
pub(super) struct Container {
    /// Into `Nesting::containers`.
    parent: u32,
    /// 0 stands for the open array itself.
    depth: u32,
    is_object: bool,
    members: u32,
    /// The hash of the start of its members' paths.
    path: u64,
    sum: u64,
    /// A hash of what the containers around it hold so far.
    surroundings: u64,
}

/// What the readers of a request's arrays share.
#[derive(Clone, Default)]
pub(super) struct Nesting {
    /// The containers around those being read.
    pub containers: Vec<Container>,
    /// The most zeros that have stood before a significant digit.
    pub most_zeros: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Values {
    quoting: Quoting,
    has_fractions: bool,
    mode: Mode,
    inner: Container,
    /// The hash of the path of the value that is being read, or comes next.
    path: u64,
}

impl Values {
    /// Just after its `[`.
    pub fn new(id: u64, quoting: Quoting, has_fractions: bool) -> Self {
        let inner = Container { path: id, ..Container::default() };
        Self { quoting, has_fractions, mode: Mode::BeforeValue, inner, path: id }
    }

    pub fn is_in_text(&self) -> bool {
        matches!(self.mode, Mode::String { .. } | Mode::RawString(_) | Mode::BareKey)
    }

    pub fn is_in_json_string(&self) -> bool {
        matches!(self.mode, Mode::String { .. })
    }

    pub fn is_in_number(&self) -> bool {
        matches!(self.mode, Mode::Number(_))
    }

    pub fn is_between_items(&self) -> bool {
        self.inner.depth == 0 && self.mode == Mode::AfterValue
    }

    /// Whether the byte would go into a string as it is.
    #[inline]
    pub fn takes_as_itself(&self, byte: u8) -> bool {
        match self.mode {
            Mode::String { escape, .. } => escape.takes_as_itself(byte),
            Mode::RawString(_) => true,
            _ => false,
        }
    }

    pub fn is_significant(&self, byte: u8) -> bool {
        match self.mode {
            Mode::Number(number) if !number.takes_significant_digits(self.has_fractions) => false,
            Mode::Number(_) => matches!(byte, b'1'..=b'9'),
            Mode::BeforeValue => matches!(byte, b'1'..=b'9' | b't' | b'f' | b'n'),
            _ => self.takes_as_itself(byte),
        }
    }

    pub fn position(&self, most_zeros: u32) -> u64 {
        let mode = match self.mode {
            Mode::Number(number) => Mode::Number(number.with_zeros_up_to(most_zeros)),
            other => other,
        };
        let Container { surroundings, sum, .. } = self.inner;
        FixedState::default().hash_one((surroundings, sum, self.path, mode))
    }

    pub fn syntax(&self) -> u64 {
        FixedState::default().hash_one((self.inner.depth, std::mem::discriminant(&self.mode)))
    }

    #[inline]
    pub fn read(&mut self, byte: u8, scribe: &mut Scribe<'_>, nesting: &mut Nesting) {
        let (is_object, is_json) = (self.inner.is_object, self.quoting == Quoting::Json);
        match (&mut self.mode, byte) {
            (&mut Mode::String { is_key, ref mut escape }, _) => match escape.read(byte) {
                Decoded::ClosingQuote if is_key => self.end_key(scribe),
                Decoded::ClosingQuote => {
                    scribe.extend(Tag::End);
                    self.end_value(scribe);
                }
                decoded => decoded.for_each_byte(|byte| scribe.extend(byte)),
            },
            (Mode::RawString(quote), _) => {
                scribe.extend(byte);
                if quote.completes(GEMMA_QUOTE, byte) {
                    self.end_value(scribe);
                }
            }
            (Mode::BareKey, _) if byte == b':' || is_whitespace(byte) => {
                self.end_key(scribe);
                self.read(byte, scribe, nesting);
            }
            (Mode::BareKey, _) => scribe.extend(byte),
            (Mode::Number(number), _) => match number.read(byte) {
                Scanned::Nothing => {}
                Scanned::Digit(digit) => {
                    nesting.most_zeros = nesting.most_zeros.max(digit.zeros);
                    digit.write(scribe, self.has_fractions);
                }
                Scanned::Ended => {
                    number.end(mix(self.path, Tag::Number), scribe, self.has_fractions);
                    self.end_value(scribe);
                    scribe.backdate();
                    self.read(byte, scribe, nesting);
                }
            },
            (Mode::Quote(1), _) => self.mode = Mode::RawString(Progress::NONE),
            (Mode::Word(1), _) => self.end_value(scribe),
            (Mode::Word(left) | Mode::Quote(left), _) => *left -= 1,
            _ if is_whitespace(byte) => {}
            (Mode::BeforeValue | Mode::AfterValue, b']') if !is_object => {
                self.close(scribe, nesting)
            }
            (Mode::BeforeKey | Mode::AfterValue, b'}') if is_object => self.close(scribe, nesting),
            (Mode::BeforeValue, _) => self.start_value(byte, scribe, nesting),
            (Mode::BeforeKey, b'"') if is_json => {
                self.mode = Mode::String { is_key: true, escape: Escape::default() };
                scribe.start(self.inner.path, Tag::Key);
            }
            (Mode::BeforeKey, _) if !is_json => {
                self.mode = Mode::BareKey;
                scribe.start(self.inner.path, Tag::Key);
                scribe.extend(byte);
            }
            (Mode::AfterKey, b':') => self.mode = Mode::BeforeValue,
            (Mode::AfterValue, b',') if is_object => self.mode = Mode::BeforeKey,
            (Mode::AfterValue, b',') => self.next_element(scribe),
            _ => scribe.events.closes = true,
        }
    }

    fn start_value(&mut self, byte: u8, scribe: &mut Scribe<'_>, nesting: &mut Nesting) {
        let (kind, mode) = match (byte, self.quoting) {
            (b'"', Quoting::Json) => {
                (Tag::String.into(), Mode::String { is_key: false, escape: Escape::default() })
            }
            (b'<', Quoting::Gemma) => {
                (Tag::String.into(), Mode::Quote(GEMMA_QUOTE.len() as u8 - 1))
            }
            (b'-' | b'0'..=b'9', _) => (Tag::Number.into(), Mode::Number(Number::default())),
            (b't' | b'n', _) => (u64::from(byte), Mode::Word(3)),
            (b'f', _) => (byte.into(), Mode::Word(4)),
            (b'{', _) => (byte.into(), Mode::BeforeKey),
            (b'[', _) => (byte.into(), Mode::BeforeValue),
            _ => return scribe.events.closes = true,
        };
        self.mode = mode;
        scribe.start(self.path, kind);
        match mode {
            Mode::Number(_) => self.read(byte, scribe, nesting),
            Mode::BeforeKey | Mode::BeforeValue => {
                let outer = self.inner;
                self.inner = Container {
                    parent: nesting.containers.len() as u32,
                    depth: outer.depth + 1,
                    is_object: byte == b'{',
                    members: 0,
                    path: scribe.ledger.text,
                    sum: 0,
                    surroundings: mix(outer.surroundings, outer.sum),
                };
                nesting.containers.push(outer);
                self.path = mix(self.inner.path, 0_u32);
            }
            _ => {}
        }
    }

    fn close(&mut self, scribe: &mut Scribe<'_>, nesting: &Nesting) {
        let inner = self.inner;
        if inner.depth == 0 {
            return scribe.events.closes = true;
        }
        self.inner = nesting.containers[inner.parent as usize];
        scribe.start(mix(inner.path, Tag::End), inner.sum);
        self.end_value(scribe);
    }

    fn end_key(&mut self, scribe: &mut Scribe<'_>) {
        scribe.extend(Tag::End);
        (self.path, self.mode) = (scribe.ledger.text, Mode::AfterKey);
    }

    fn end_value(&mut self, scribe: &mut Scribe<'_>) {
        (self.mode, self.path) = (Mode::AfterValue, 0);
        self.inner.members += 1;
        if self.inner.depth == 0 {
            return scribe.end_item();
        }
        self.inner.sum = self.inner.sum.wrapping_add(std::mem::take(&mut scribe.ledger.text));
    }

    fn next_element(&mut self, scribe: &mut Scribe<'_>) {
        self.mode = Mode::BeforeValue;
        if self.inner.depth == 0 {
            self.path = scribe.ledger.id;
            scribe.await_item();
        } else {
            self.path = mix(self.inner.path, self.inner.members);
        }
    }
}
