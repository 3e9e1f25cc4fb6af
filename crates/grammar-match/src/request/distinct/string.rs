//! Decodes a JSON string byte by byte, so that `"a"` and `"\u0061"` come out the same, and finds
//! the end of a text that has no escapes.

pub(super) fn is_whitespace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// How many bytes of a marker the text so far ends with.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Progress(u8);

impl Progress {
    pub const NONE: Self = Self(0);

    /// Reads a byte, and says whether that completes the marker.
    #[inline]
    pub fn completes(&mut self, marker: &str, byte: u8) -> bool {
        let (marker, read) = (marker.as_bytes(), usize::from(self.0));
        let goes_on =
            |&kept: &usize| marker[kept] == byte && marker[..read].ends_with(&marker[..kept]);
        let read = (0..=read).rev().find(goes_on).map_or(0, |kept| kept + 1);
        self.0 = (read % marker.len()) as u8;
        read == marker.len()
    }
}

/// How much of an escape has been read.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Escape {
    /// Its bytes so far: 1 after the backslash, 2 after `\u`, and up to 5.
    length: u8,
    unit: u16,
    /// The first half of a surrogate pair, or 0.
    high: u16,
}

pub(super) enum Decoded {
    /// The byte is part of an escape that goes on.
    Nothing,
    Byte(u8),
    Char(char),
    ClosingQuote,
}

impl Decoded {
    #[inline]
    pub fn for_each_byte(self, mut take: impl FnMut(u8)) {
        match self {
            Self::Byte(byte) => take(byte),
            Self::Char(c) => c.encode_utf8(&mut [0; 4]).bytes().for_each(take),
            Self::Nothing | Self::ClosingQuote => {}
        }
    }
}

impl Escape {
    /// Whether the byte would go into the string as it is.
    #[inline]
    pub fn takes_as_itself(self, byte: u8) -> bool {
        self == Self::default() && !matches!(byte, b'"' | b'\\')
    }

    #[inline]
    pub fn read(&mut self, byte: u8) -> Decoded {
        match (self.length, byte) {
            (0, b'"') => return Decoded::ClosingQuote,
            (0, b'\\') | (1, b'u') => {}
            (0, _) => return Decoded::Byte(byte),
            (1, _) => {
                self.length = 0;
                return Decoded::Byte(match byte {
                    b'b' => 0x8,
                    b'f' => 0xC,
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    itself => itself,
                });
            }
            _ => self.unit = self.unit << 4 | char::from(byte).to_digit(16).unwrap_or(0) as u16,
        }
        self.length += 1;
        if self.length < 6 {
            return Decoded::Nothing;
        }
        let Self { unit, high, .. } = std::mem::take(self);
        if (0xD800..0xDC00).contains(&unit) {
            self.high = unit;
            return Decoded::Nothing;
        }
        Decoded::Char(char::decode_utf16([high, unit]).flatten().last().unwrap_or_default())
    }
}
