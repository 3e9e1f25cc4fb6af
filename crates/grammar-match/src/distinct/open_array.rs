//! Reads the JSON of one array, and hashes its items so that equal values have equal hashes.
//!
//! Each value is hashed with its *path*, the keys and indices that lead to it within its item. A
//! container's hash is the sum of its members', so the order of keys does not matter. The parser checks
//! the syntax; at a byte that cannot be JSON, this reader only gives up.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::notes::{Notes, Sharers, Trail, mix};
use super::number::{Number, Scanned};
use super::string::{Decoded, Escape};

/// What is mixed into a hash, other than bytes of the text.
#[derive(Clone, Copy)]
enum Tag {
    String = 256,
    Key,
    Number,
    End,
    Item,
    ItemsSoFar,
}

impl From<Tag> for u64 {
    fn from(tag: Tag) -> Self {
        tag as Self
    }
}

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
    Number(Number),
    /// `true`, `false` or `null`, with so many letters to come.
    Word(u8),
}

/// An object or an array inside an item.
#[derive(Clone, Copy, Default)]
pub(super) struct Container {
    /// Into `Memory::containers`.
    parent: u32,
    /// 0 stands for the open array itself.
    depth: u32,
    is_object: bool,
    /// Whether this or a container around it has a key twice. A parser keeps the last value, so
    /// an item that was sure to be new can then become a repeat.
    has_repeated_key: bool,
    rivals_outside: Sharers,
    members: u32,
    /// Unique among the containers of the text.
    id: u64,
    /// The hashes of its own path (`place`), and of the start of its members' paths (`path`).
    place: u64,
    path: u64,
    sum: u64,
    /// A hash of what the containers around it hold so far.
    surroundings: u64,
}

/// What all the open arrays of a request write to.
#[derive(Clone, Default)]
pub(super) struct Memory {
    pub notes: Notes,
    /// The containers around those being read.
    pub containers: Vec<Container>,
    /// The most zeros that have stood before a significant digit.
    pub most_zeros: u32,
    /// A text that is only checked needs no masks, and so no prefixes.
    pub skips_prefixes: bool,
}

/// What a byte did, as far as the parser must know.
#[derive(Clone, Copy, Default)]
pub(super) struct Events {
    /// An item that repeats an earlier one ended before the byte, as a number does.
    pub repeat_before: bool,
    pub repeat_after: bool,
    /// An item ended, or an object that may have a key twice.
    pub ends_value: bool,
    /// A comma between items or a colon: an item that was not suspect may be so now.
    pub crosses: bool,
    pub ends_item: bool,
    pub ends_array: bool,
}

#[derive(Clone, Copy)]
pub(super) struct OpenArray {
    id: u64,
    /// The items that have ended.
    pub items: u32,
    /// The earlier items that the current one may still turn out to equal. It is suspect if there are any.
    pub rivals: Sharers,
    mode: Mode,
    inner: Container,
    /// The hash of the path of the value that is being read, or comes next.
    path: u64,
    /// The hash of the scalar or key so far.
    text: u64,
}

struct Reader<'a> {
    array: &'a mut OpenArray,
    memory: &'a mut Memory,
    trail: &'a mut Trail,
    events: Events,
}

pub(super) fn is_whitespace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

impl OpenArray {
    /// Just after its `[`.
    pub fn new(id: u64) -> Self {
        let inner = Container { id, path: id, ..Container::default() };
        Self {
            id,
            items: 0,
            rivals: Sharers::default(),
            mode: Mode::BeforeValue,
            inner,
            path: id,
            text: 0,
        }
    }

    #[inline]
    pub fn read(&mut self, byte: u8, memory: &mut Memory, trail: &mut Trail) -> Events {
        let mut reader = Reader { array: self, memory, trail, events: Events::default() };
        reader.read(byte);
        reader.events
    }

    #[inline]
    pub fn is_in_string(&self) -> bool {
        matches!(self.mode, Mode::String { .. })
    }

    #[inline]
    pub fn is_in_number(&self) -> bool {
        matches!(self.mode, Mode::Number(_))
    }

    pub fn is_between_items(&self) -> bool {
        self.inner.depth == 0 && self.mode == Mode::AfterValue
    }

    pub fn has_repeated_key(&self) -> bool {
        self.inner.has_repeated_key
    }

    /// Whether no other such byte in its place gives the same value.
    pub fn is_significant(&self, byte: u8) -> bool {
        match self.mode {
            Mode::String { escape, .. } => {
                escape.is_outside() && byte.is_ascii() && !matches!(byte, b'"' | b'\\')
            }
            Mode::Number(number) if !number.takes_significant_digits() => false,
            Mode::Number(_) | Mode::BeforeValue => matches!(byte, b'1'..=b'9'),
            _ => false,
        }
    }

    /// A bound on the latest rival after a byte, which is quicker to find than reading the byte.
    #[inline]
    pub fn latest_after(&self, byte: u8, memory: &Memory, trail: Trail) -> u32 {
        match self.mode {
            Mode::String { escape, .. } if escape.is_outside() && !matches!(byte, b'"' | b'\\') => {
                self.rivals.and(memory.notes.sharers(trail, mix(self.text, byte))).latest
            }
            _ => self.rivals.latest,
        }
    }

    /// A hash of the current item so far, however it is spelt and whichever item it is. Runs of
    /// more than `most_zeros` zeros after a point count as equal.
    pub fn position(&self, most_zeros: u32) -> u64 {
        let mode = match self.mode {
            Mode::Number(number) => Mode::Number(number.with_zeros_up_to(most_zeros)),
            other => other,
        };
        let Container { surroundings, sum, .. } = self.inner;
        FixedState::default().hash_one((surroundings, sum, self.path, self.text, mode))
    }

    /// A hash of where the reader is in JSON's syntax.
    #[inline]
    pub fn syntax(&self) -> u64 {
        let mode = std::mem::discriminant(&self.mode);
        FixedState::default().hash_one((self.inner.depth, mode))
    }

    /// A hash of the array's first `items` items, if it has so many.
    #[inline]
    pub fn hash_of_items(&self, items: u32, memory: &Memory, trail: Trail) -> Option<u64> {
        memory.notes.get(trail, self.items_key(items))
    }

    fn items_key(&self, items: u32) -> u64 {
        mix(mix(self.id, Tag::ItemsSoFar), items)
    }
}

impl Reader<'_> {
    #[inline]
    fn read(&mut self, byte: u8) {
        let is_object = self.array.inner.is_object;
        match (&mut self.array.mode, byte) {
            (&mut Mode::String { is_key, ref mut escape }, _) => match escape.read(byte) {
                Decoded::Nothing => {}
                Decoded::Byte(byte) => self.extend(byte),
                Decoded::Char(c) => {
                    c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| self.extend(byte))
                }
                Decoded::ClosingQuote if is_key => self.end_key(),
                Decoded::ClosingQuote => {
                    self.extend(Tag::End);
                    self.end_value(self.array.text);
                }
            },
            (Mode::Number(number), _) => match number.read(byte) {
                Scanned::Nothing => {}
                Scanned::Digit { zeros, digit, is_negative } => {
                    self.memory.most_zeros = self.memory.most_zeros.max(zeros);
                    self.extend(
                        u64::from(zeros) << 9 | u64::from(is_negative) << 8 | u64::from(digit),
                    );
                }
                Scanned::Ended => {
                    let scale = number.scale().cast_unsigned();
                    self.extend(mix(scale, Tag::End));
                    self.end_value(self.array.text);
                    self.events.repeat_before = std::mem::take(&mut self.events.repeat_after);
                    self.read(byte);
                }
            },
            (Mode::Word(1), _) => self.end_value(self.array.text),
            (Mode::Word(left), _) => *left -= 1,
            _ if is_whitespace(byte) => {}
            (Mode::BeforeValue | Mode::AfterValue, b']') if !is_object => self.close(),
            (Mode::BeforeKey | Mode::AfterValue, b'}') if is_object => self.close(),
            (Mode::BeforeValue, _) => self.start_value(byte),
            (Mode::BeforeKey, b'"') => {
                let mode = Mode::String { is_key: true, escape: Escape::default() };
                self.start(self.array.inner.path, Tag::Key, mode);
            }
            (Mode::AfterKey, b':') => {
                (self.array.mode, self.events.crosses) = (Mode::BeforeValue, true)
            }
            (Mode::AfterValue, b',') if is_object => self.array.mode = Mode::BeforeKey,
            (Mode::AfterValue, b',') => self.next_element(),
            _ => self.events.ends_array = true,
        }
    }

    /// Adds to the scalar, and notes that the current item has this prefix.
    #[inline]
    fn extend(&mut self, more: impl Into<u64>) {
        let (array, memory) = (&mut *self.array, &mut *self.memory);
        array.text = mix(array.text, more);
        if memory.skips_prefixes {
            return;
        }
        if array.rivals.latest > 0 {
            array.rivals = array.rivals.and(memory.notes.sharers(*self.trail, array.text));
        }
        memory.notes.draft_prefix(self.trail, array.text, array.items + 1);
    }

    fn start(&mut self, path: u64, kind: impl Into<u64>, mode: Mode) {
        (self.array.text, self.array.mode) = (path, mode);
        self.extend(kind);
    }

    fn start_value(&mut self, byte: u8) {
        let path = self.array.path;
        match byte {
            b'"' => {
                let mode = Mode::String { is_key: false, escape: Escape::default() };
                self.start(path, Tag::String, mode);
            }
            b'-' | b'0'..=b'9' => {
                self.start(path, Tag::Number, Mode::Number(Number::default()));
                self.read(byte);
            }
            b't' | b'n' => self.start(path, byte, Mode::Word(3)),
            b'f' => self.start(path, byte, Mode::Word(4)),
            b'{' => self.open(byte, Mode::BeforeKey),
            b'[' => self.open(byte, Mode::BeforeValue),
            _ => self.events.ends_array = true,
        }
    }

    fn open(&mut self, bracket: u8, mode: Mode) {
        self.start(self.array.path, bracket, mode);
        let (outer, array) = (self.array.inner, &mut *self.array);
        array.inner = Container {
            parent: self.memory.containers.len() as u32,
            depth: outer.depth + 1,
            is_object: bracket == b'{',
            has_repeated_key: outer.has_repeated_key,
            rivals_outside: array.rivals,
            members: 0,
            id: mix(outer.id, outer.members),
            place: array.path,
            path: array.text,
            sum: 0,
            surroundings: mix(outer.surroundings, outer.sum),
        };
        self.memory.containers.push(outer);
        array.path = mix(array.inner.path, 0_u32);
    }

    fn close(&mut self) {
        let inner = self.array.inner;
        if inner.depth == 0 {
            self.events.ends_array = true;
            return;
        }
        self.events.ends_value |= inner.is_object;
        self.array.inner = self.memory.containers[inner.parent as usize];
        (self.array.rivals, self.array.text) = (inner.rivals_outside, mix(inner.path, Tag::End));
        self.extend(inner.sum);
        self.array.path = inner.place;
        self.end_value(self.array.text);
    }

    fn end_key(&mut self) {
        self.extend(Tag::End);
        let array = &mut *self.array;
        (array.path, array.mode) = (array.text, Mode::AfterKey);
        let earlier = self.memory.notes.get(*self.trail, mix(array.inner.id, array.path));
        array.inner.has_repeated_key |= earlier.is_some();
    }

    fn end_value(&mut self, hash: u64) {
        let (array, notes) = (&mut *self.array, &mut self.memory.notes);
        let path = std::mem::take(&mut array.path);
        (array.mode, array.text) = (Mode::AfterValue, 0);
        array.inner.members += 1;
        if array.inner.depth == 0 {
            return self.end_item(hash);
        }
        array.inner.sum = array.inner.sum.wrapping_add(hash);
        if array.inner.is_object {
            let member = mix(array.inner.id, path);
            let replaced = notes.get(*self.trail, member).unwrap_or(0);
            array.inner.sum = array.inner.sum.wrapping_sub(replaced);
            notes.draft(self.trail, member, hash);
        }
    }

    fn end_item(&mut self, hash: u64) {
        let (array, notes) = (&mut *self.array, &mut self.memory.notes);
        let item = mix(hash, Tag::Item);
        self.events.repeat_after = notes.get(*self.trail, item).is_some();
        (self.events.ends_item, self.events.ends_value) = (true, true);
        let earlier = notes.get(*self.trail, array.items_key(array.items)).unwrap_or(0);
        (array.items, array.rivals, self.trail.has_items) =
            (array.items + 1, Sharers::default(), true);
        notes.draft(self.trail, item, 0);
        notes.draft(self.trail, array.items_key(array.items), mix(earlier, hash));
    }

    fn next_element(&mut self) {
        let array = &mut *self.array;
        array.mode = Mode::BeforeValue;
        if array.inner.depth == 0 {
            (array.path, array.rivals, self.events.crosses) =
                (array.id, Sharers::all(array.items), true);
        } else {
            array.path = mix(array.inner.path, array.inner.members);
        }
    }
}
