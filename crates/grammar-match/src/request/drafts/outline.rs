//! Where a text stands among its brackets, quotes and keys, by its bytes alone.
//!
//! That is the shape of JSON, and of much else. Where a text has another, the guesses are only poorer.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::corpus::starts_word;
use super::layout::{Gap, Layout, Place};

/// Of deeper brackets only the innermost are kept, so that copying an outline stays cheap.
const MAX_DEPTH: usize = 32;
const MAX_INDENT: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Bracket {
    pub closer: u8,
    /// That of the line which it was opened on.
    indent: usize,
    gap: Option<Gap>,
    pub commas: u32,
    /// Names the last key in it, or its start.
    key: u64,
}

impl Bracket {
    /// Names the place after its last item.
    fn place(&self) -> u64 {
        if self.closer == b'}' {
            self.key
        } else {
            self.key.wrapping_add(1 + u64::from(self.commas))
        }
    }
}

/// What came after an item.
#[derive(Clone)]
pub(super) enum Sequel {
    Closer,
    /// With the text of the key, in an object.
    Item(Range<usize>),
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub words: usize,
    pub bytes: usize,
}

/// What one output has shown so far.
#[derive(Clone, Default)]
pub(super) struct Habits {
    pub layout: Layout,
    sequels: HashMap<u64, Sequel>,
    /// Of the last value of each key.
    sizes: HashMap<u64, Size>,
}

#[derive(Clone, Default)]
pub(super) struct Outline {
    brackets: SmallVec<[Bracket; 6]>,
    pub is_in_string: bool,
    is_escaped: bool,
    /// The last byte that is not whitespace, or 0, and the offset after it.
    pub last: u8,
    pub gap_start: usize,
    line_indent: usize,
    /// Whether the next string of an object, or the current one, is a key.
    pub is_at_key: bool,
    /// Where the last key stands, without its quotes.
    pub key: Range<usize>,
    /// Where the current value starts, after any quote, and its words so far.
    pub value_start: usize,
    pub words: usize,
}

impl Outline {
    pub fn bracket(&self) -> Option<&Bracket> {
        self.brackets.last()
    }

    /// What came the last time that the text stood here.
    pub fn sequel<'a>(&self, habits: &'a Habits) -> Option<&'a Sequel> {
        habits.sequels.get(&self.bracket()?.place())
    }

    pub fn earlier_size(&self, habits: &Habits) -> Option<Size> {
        habits.sizes.get(&self.bracket()?.key).copied()
    }

    /// Reads the text from an offset on. A guess teaches no habits.
    pub fn read(&mut self, text: &[u8], from: usize, mut habits: Option<&mut Habits>) {
        for (at, &byte) in text.iter().enumerate().skip(from) {
            self.is_in_string &= byte != b'\n';
            if self.is_in_string {
                if byte == b'"' && !self.is_escaped {
                    self.close_string(text, at, habits.as_deref_mut());
                }
                self.is_escaped = byte == b'\\' && !self.is_escaped;
            } else if byte.is_ascii_whitespace() {
                if self.value_start == at {
                    self.value_start += 1;
                }
                continue;
            } else {
                self.end_gap(&text[self.gap_start..at], byte, habits.as_deref_mut());
                self.read_outside(at, byte, habits.as_deref_mut());
            }
            self.words += usize::from(starts_word(text, at));
            (self.last, self.gap_start) = (byte, at + 1);
        }
    }

    fn close_string(&mut self, text: &[u8], at: usize, habits: Option<&mut Habits>) {
        self.is_in_string = false;
        let Some(bracket) = self.brackets.last_mut() else { return };
        if std::mem::take(&mut self.is_at_key) {
            self.key = self.value_start..at;
            habits.map(|all| all.sequels.insert(bracket.place(), Sequel::Item(self.key.clone())));
            bracket.key = FixedState::default().hash_one(&text[self.key.clone()]);
        } else {
            self.note_size(at, habits);
        }
    }

    fn note_size(&self, end: usize, habits: Option<&mut Habits>) {
        if let (Some(bracket), Some(habits)) = (self.bracket(), habits) {
            let size = Size { words: self.words, bytes: end.saturating_sub(self.value_start) };
            habits.sizes.insert(bracket.key, size);
        }
    }

    fn read_outside(&mut self, at: usize, byte: u8, mut habits: Option<&mut Habits>) {
        if self.last.is_ascii_digit() && matches!(byte, b',' | b'}' | b']') {
            self.note_size(self.gap_start, habits.as_deref_mut());
        }
        let mut note = |bracket: &Bracket, sequel| {
            habits.as_mut().map(|habits| habits.sequels.insert(bracket.place(), sequel));
        };
        match (byte, self.brackets.last_mut()) {
            // A quote after a word is taken for prose.
            (b'"', _) if b"\0{[(,:=>".contains(&self.last) => self.is_in_string = true,
            (b'{' | b'[', around) => {
                let key = around.map_or(0, |around| around.key).rotate_left(7) ^ u64::from(byte);
                if self.brackets.len() == MAX_DEPTH {
                    self.brackets.remove(0);
                }
                let (closer, indent) = (byte + 2, self.line_indent);
                self.brackets.push(Bracket { closer, indent, gap: None, commas: 0, key });
                self.is_at_key = byte == b'{';
            }
            (b',', Some(bracket)) => {
                self.is_at_key = bracket.closer == b'}';
                if !self.is_at_key {
                    note(bracket, Sequel::Item(0..0));
                }
                bracket.commas = bracket.commas.saturating_add(1);
            }
            (_, Some(bracket)) if byte == bracket.closer => {
                if self.last != b'[' {
                    note(bracket, Sequel::Closer);
                }
                self.brackets.pop();
                self.is_at_key = false;
            }
            (b':', Some(_)) => self.is_at_key = false,
            (b'>', _) => {}
            _ => return,
        }
        (self.value_start, self.words) = (at + 1, 0);
    }

    /// The kind of the whitespace before a byte, if it is a matter of habit.
    fn place_before(&self, next: u8) -> Option<Place> {
        let bracket = self.bracket();
        Some(match self.last {
            _ if bracket.is_some_and(|bracket| bracket.closer == next) => return None,
            b'{' => Place::AfterBrace,
            b'[' => Place::AfterBracket,
            b',' if bracket?.gap != Some(Gap::Line) => Place::AfterComma,
            b':' if bracket.is_some() => Place::AfterColon,
            b'>' if next == b'<' => Place::BetweenTags,
            b'>' => Place::AfterTag,
            1.. if next == b'<' => Place::BeforeTag,
            _ => return None,
        })
    }

    fn end_gap(&mut self, blanks: &[u8], next: u8, habits: Option<&mut Habits>) {
        let indent = blanks.iter().rposition(|&byte| byte == b'\n').map(|at| &blanks[at + 1..]);
        let gap = match indent {
            Some(_) => Gap::Line,
            None if blanks.is_empty() => Gap::Nothing,
            None => Gap::Space,
        };
        self.line_indent = indent.map_or(self.line_indent, |indent| indent.len().min(MAX_INDENT));
        let Some(place) = self.place_before(next) else { return };
        let mut layout = habits.map(|habits| &mut habits.layout);
        layout.iter_mut().for_each(|layout| layout.note(place, gap));
        if let (Place::AfterBrace | Place::AfterBracket, Some(bracket)) =
            (place, self.brackets.last_mut())
        {
            bracket.gap = Some(gap);
            if let (Some(indent), Some(layout)) = (indent, layout) {
                let deeper = self.line_indent.saturating_sub(bracket.indent);
                layout.indent =
                    Some((if indent.contains(&b'\t') { b'\t' } else { b' ' }, deeper as u8));
            }
        }
    }

    /// Writes the whitespace that is likely before a byte, by the first of the layouts that has it.
    /// Returns that one's index.
    pub fn write_gap(
        &self,
        next: u8,
        layouts: &[Layout; 3],
        out: &mut SmallVec<[u8; 32]>,
    ) -> usize {
        let bracket = self.bracket().filter(|_| self.last != b'>' && next != b'<');
        let is_closer = bracket.is_some_and(|bracket| bracket.closer == next);
        let (mut source, gap) = match (self.place_before(next), bracket) {
            (Some(place), _) => {
                let known =
                    (0..).zip(layouts).find_map(|(at, layout)| Some((at, layout.gap(place)?)));
                known.unwrap_or((0, Gap::Nothing))
            }
            (None, Some(bracket)) if is_closer || self.last == b',' => {
                (0, bracket.gap.unwrap_or(Gap::Nothing))
            }
            (None, _) => (0, Gap::Nothing),
        };
        out.extend(
            [(Gap::Space, b' '), (Gap::Line, b'\n')]
                .iter()
                .filter(|one| one.0 == gap)
                .map(|one| one.1),
        );
        if let (Gap::Line, Some(bracket)) = (gap, bracket)
            && let Some((at, (blank, level))) =
                (0..).zip(layouts).find_map(|(at, layout)| Some((at, layout.indent?)))
        {
            let width = bracket.indent + if is_closer { 0 } else { level.into() };
            out.extend(std::iter::repeat_n(blank, width));
            source = source.max(at);
        }
        source
    }
}
