//! Terminal escape sequences in a log.

pub(crate) const ESCAPE: u8 = 0x1b;

/// What follows the escape sequence that `bytes` starts with, if it starts with a whole one.
pub(crate) fn skip(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [ESCAPE, b'[', rest @ ..] => {
            let end = rest.iter().position(|byte| !(0x20..0x40).contains(byte))?;
            (0x40..0x7f).contains(&rest[end]).then(|| &rest[end + 1..])
        }
        [ESCAPE, b'(', b'B', rest @ ..] => Some(rest),
        _ => None,
    }
}

pub(crate) fn strip(mut bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(bytes.len());
    while let [byte, rest @ ..] = bytes {
        bytes = skip(bytes).unwrap_or_else(|| {
            plain.push(*byte);
            rest
        });
    }
    plain
}
