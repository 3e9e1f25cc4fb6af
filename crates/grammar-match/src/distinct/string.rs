//! Decodes a JSON string byte by byte, so that `"a"` and `"\u0061"` come out the same.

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

impl Escape {
    #[inline]
    pub fn is_outside(self) -> bool {
        self == Self::default()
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
