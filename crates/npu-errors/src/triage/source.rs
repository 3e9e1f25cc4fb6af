//! A log's text, whatever it is wrapped in.

use std::io::{self, Cursor, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;

/// Log rotation sometimes compresses a file twice.
const MOST_LAYERS: usize = 4;

/// Goes by the first bytes, not by the name.
pub(super) fn decode<'a>(mut source: Box<dyn Read + 'a>) -> io::Result<Box<dyn Read + 'a>> {
    for _ in 0..=MOST_LAYERS {
        let mut start = Vec::new();
        source.by_ref().take(6).read_to_end(&mut start)?;
        if let Some(format) = unsupported_format(&start) {
            let reason = format!("it is compressed with {format}: unpack it, or use gzip");
            return Err(io::Error::new(ErrorKind::Unsupported, reason));
        }
        let whole = Cursor::new(start.clone()).chain(source);
        source = match start[..] {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(whole)),
            _ => return Ok(Box::new(DecodeReaderBytes::new(whole))),
        };
    }
    Err(io::Error::new(ErrorKind::Unsupported, format!("it has over {MOST_LAYERS} layers of gzip")))
}

/// Searching these would find nothing, and look like a clean log.
fn unsupported_format(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("zstd"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some("xz"),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some("bzip2"),
        [b'P', b'K', 3, 4, ..] => Some("zip"),
        _ => None,
    }
}
