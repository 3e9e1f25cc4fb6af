//! How a JSON string spells its characters.

/// The characters that a JSON string holds as they are.
pub const UNESCAPED: [(u32, u32); 3] = [(0x20, 0x21), (0x23, 0x5B), (0x5D, 0x10_FFFF)];

/// The letter after a backslash, and the character that the two stand for.
pub const SHORT_ESCAPES: [(char, char); 8] = [
    ('"', '"'),
    ('/', '/'),
    ('\\', '\\'),
    ('b', '\u{8}'),
    ('f', '\u{c}'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
];
