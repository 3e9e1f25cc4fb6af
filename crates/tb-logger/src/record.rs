//! The TFRecord framing. `docs/formats/tensorboard-logs.md` gives its bytes.

use std::io::{self, Read};

use prost::Message;

const HEADER: usize = 12;
const FOOTER: usize = 4;
/// Protocol buffers allow no larger message.
pub(crate) const LARGEST: usize = i32::MAX as usize;

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

pub(crate) fn append(message: &impl Message, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend([0; HEADER]);
    message.encode(out).expect("a vector grows as needed");
    let (header, body) = out[start..].split_at_mut(HEADER);
    let len = (body.len() as u64).to_le_bytes();
    header[..8].copy_from_slice(&len);
    header[8..].copy_from_slice(&checksum(&len));
    let footer = checksum(body);
    out.extend(footer);
}

pub(crate) enum Frame {
    /// The body is in the buffer, and the record took this many bytes.
    Whole {
        size: u64,
        is_intact: bool,
    },
    BadLength,
    Torn,
    End,
}

pub(crate) fn read(source: &mut impl Read, body: &mut Vec<u8>) -> io::Result<Frame> {
    // The buffer grows only as bytes arrive, whatever length is claimed.
    let mut fill = |body: &mut Vec<u8>, len: u64| {
        body.clear();
        source.by_ref().take(len).read_to_end(body).map(|got| got as u64 == len)
    };
    if !fill(body, HEADER as u64)? {
        return Ok(if body.is_empty() { Frame::End } else { Frame::Torn });
    }
    let (len, sum) = body.split_first_chunk::<8>().expect("the header is whole");
    if checksum(len) != sum || u64::from_le_bytes(*len) > LARGEST as u64 {
        return Ok(Frame::BadLength);
    }
    let len = u64::from_le_bytes(*len) as usize;
    if !fill(body, (len + FOOTER) as u64)? {
        return Ok(Frame::Torn);
    }
    let is_intact = checksum(&body[..len]) == body[len..];
    body.truncate(len);
    Ok(Frame::Whole { size: (HEADER + len + FOOTER) as u64, is_intact })
}
