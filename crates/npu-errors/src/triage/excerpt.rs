//! Finds the few lines of a log that may be clues, and what surrounds each.

use std::ops::Range;

use super::context::HISTORY;
use super::survey::may_start_clue;
use super::wording::ERROR_MODULES;
use crate::colour;

/// How far a line is read to either side of the place that made it a candidate.
pub(super) const SPAN: usize = 1024;
const BLOCK: usize = 128;
/// How far into a line its prefixes reach.
const PREFIX: usize = 192;

/// What a launcher's prefix calls a process; `None` for lines without one.
pub(super) type Worker = Option<String>;

/// The first offset in a range at which a word of a clue stands.
pub(super) fn next_candidate(text: &[u8], range: Range<usize>) -> Option<usize> {
    let is_candidate = |&at: &usize| match text[at..] {
        [b'E', b'r', b'r', b'o', b'r', ..] | [b'E', b'x', b'c', b'e', b'p', ..] => true,
        [b'E', b'1'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..] => true,
        [b'(', b'0'..=b'9', ..] => {
            let is_in_name = |byte: &&u8| byte.is_ascii_uppercase() || **byte == b'_';
            let module = text[..at].iter().rev().take(16).take_while(is_in_name).count();
            // A page that it was pasted from may have changed the space.
            ["[ERROR] ", "[ERROR]\u{a0}"]
                .iter()
                .any(|level| text[..at - module].ends_with(level.as_bytes()))
        }
        [b' ', b'-', b'1'..=b'9', ..] => [&b"code:"[..], b"code  :", b"code =", b"code"]
            .iter()
            .any(|word| text[..at].ends_with(word)),
        [b'.', b'e', ..] => {
            ERROR_MODULES.iter().any(|name| text[at..].starts_with(name.as_bytes()))
        }
        [b'f', b'a', b'u', ..] => text[..at].ends_with(b"Segmentation "),
        [b'(', b')', b':', ..] => text[..at].ends_with(b"what"),
        _ => [
            &b"f memory"[..],
            b"SSERT]",
            b"SIG",
            b"Killed",
            b"(core dumped)",
            b"File \"",
            b"File \\\"",
        ]
        .iter()
        .any(|word| text[at..].starts_with(word)),
    };
    range.clone().step_by(BLOCK).find_map(|start| {
        let may_hold = text[start..].first_chunk::<{ BLOCK + 2 }>().is_none_or(|block| {
            (0..BLOCK).fold(0, |any, at| {
                any | u8::from(may_start_clue(block[at], block[at + 1], block[at + 2]))
            }) != 0
        });
        may_hold.then(|| (start..range.end.min(start + BLOCK)).find(is_candidate)).flatten()
    })
}

/// The start of the line after the first break in a range.
pub(super) fn next_line_start(text: &[u8], mut range: Range<usize>) -> Option<usize> {
    let at = range.find(|&at| is_break(&text[at..]))?;
    Some(at + 1 + usize::from(text[at] == b'\\'))
}

/// A line as a program wrote it. Inside a JSON string, `\n` ends one too.
pub(super) struct Excerpt<'a> {
    text: &'a [u8],
    pub range: Range<usize>,
}

fn is_break(pair: &[u8]) -> bool {
    matches!(pair, [b'\n' | b'\r', ..] | [b'\\', b'n', ..])
}

fn printable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&colour::strip(bytes)).replace('\u{a0}', " ");
    text.replace(|c: char| c.is_control() || c == '\u{feff}', "")
}

/// Undoes JSON's escapes, also where they were applied twice.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        let escaped = |hex: &[u8]| {
            char::from_u32(u32::from_str_radix(str::from_utf8(hex.get(..4)?).ok()?, 16).ok()?)
        };
        match (byte, text) {
            (b'\\', [] | [b'\\' | b'"' | b'/', ..]) => {}
            (b'\\', [b't' | b'r', rest @ ..]) => {
                plain.push(b' ');
                text = rest;
            }
            (b'\\', [b'u', rest @ ..]) => match escaped(rest) {
                Some(c) => {
                    plain.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
                    text = &rest[4..];
                }
                None => plain.push(byte),
            },
            _ => plain.push(byte),
        }
    }
    plain
}

impl<'a> Excerpt<'a> {
    pub fn around(text: &'a [u8], at: usize) -> Self {
        let breaks_at = |&index: &usize| is_break(&text[index..text.len().min(index + 2)]);
        let (first, last) = (at.saturating_sub(SPAN), text.len().min(at + SPAN));
        let start = (first..at)
            .rfind(breaks_at)
            .map_or(first, |index| index + 1 + usize::from(text[index] == b'\\'));
        let end = (at..last).find(breaks_at).unwrap_or(last);
        Self { text, range: start.min(end)..end }
    }

    pub fn line(&self) -> String {
        let line = &self.text[self.range.clone()];
        if self.is_in_json() { printable(&unescape(line)) } else { printable(line) }
    }

    /// The line from where the log's own line starts, as far as that is within reach.
    fn with_prefix(&self) -> &'a [u8] {
        let before = &self.text[self.range.start.saturating_sub(SPAN)..self.range.end];
        &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..]
    }

    fn is_in_json(&self) -> bool {
        self.text[..self.range.start].ends_with(b"\\n")
            || memchr::memmem::find(self.with_prefix(), b"{\"").is_some()
    }

    /// A message from this line, less the fields that follow its JSON string.
    pub fn without_json_tail(&self, mut message: String) -> String {
        let end = ["\",\"", "\", \"", "\"}"].iter().filter_map(|mark| message.find(mark)).min();
        if let Some(end) = end.filter(|&end| self.is_in_json() && !message[..end].contains("{\"")) {
            message.truncate(end);
        }
        message
    }

    /// The next line that is not blank.
    pub fn next_line(&self) -> String {
        let rest = &self.text[self.range.end..];
        let rest = rest.strip_prefix(b"\\n").unwrap_or(rest).trim_ascii_start();
        Self::around(rest, 0).line()
    }

    /// What a launcher's prefix calls the process, such as `[rank3` or `pid=204`.
    pub fn worker(&self) -> Worker {
        let line = self.with_prefix();
        let prefix = printable(&line[..line.len().min(PREFIX)]);
        // Ray and vLLM each add a prefix to their child's, so the last is the writer's own.
        [" pid=", "(pid=", "[rank", "[default", "worker-"].into_iter().find_map(|label| {
            let digits =
                prefix.rsplit_once(label)?.1.split(|c: char| !c.is_ascii_digit()).next()?;
            (!digits.is_empty()).then(|| [label, digits].concat())
        })
    }

    /// Whether torchrun's summary lists it among the failures that followed the first.
    pub fn is_later_failure(&self) -> bool {
        let before = &self.text[self.range.start.saturating_sub(HISTORY)..self.range.start];
        memchr::memmem::rfind(before, b"Failures:") > memchr::memmem::rfind(before, b"Root Cause")
    }

    /// The line's own time.
    pub fn time(&self) -> Option<Stamp> {
        Stamp::all_in(&self.text[self.range.clone()]).next()
    }

    /// The next time in the log, or else the last one before the line.
    pub fn nearby_time(&self) -> Option<Stamp> {
        let Range { start, end } = self.range;
        let after = Stamp::all_in(&self.text[end..self.text.len().min(end + SPAN)]).next();
        after.or_else(|| {
            Stamp::all_in(&self.text[start.saturating_sub(4 * SPAN)..start]).next_back()
        })
    }
}

/// A month, a day and a time of day, which sort as text. vLLM's prefix has no year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp([u8; 14]);

impl Stamp {
    fn all_in(text: &[u8]) -> impl DoubleEndedIterator<Item = Self> {
        text.windows(14).filter_map(|window| {
            let mut stamp: [u8; 14] = window.try_into().ok()?;
            stamp[5] = b' ';
            let shape = stamp.map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
            (shape == *b"00-00 00:00:00").then_some(Self(stamp))
        })
    }
}
