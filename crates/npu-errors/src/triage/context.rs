//! The message that an error line was appended to.

use memchr::memmem;

use crate::handler::DEVICE_TIMEOUT;
use crate::{colour, find_lines};

/// How far back the message is looked for.
pub(super) const HISTORY: usize = 32 << 10;
const MOST_LINES: usize = 10;

/// The last lines of `before`, which ends where an error line starts.
pub(super) fn message(before: &[u8]) -> Vec<String> {
    let text = recent_text(before);
    let own = own_lines(&text).take_while(|line| !is_error_line(line)).take(MOST_LINES);
    let printable = |line: &str| line.replace(|c: char| c.is_control() && c != '\t', "");
    let mut message: Vec<_> = own.map(printable).collect();
    message.reverse();
    message
}

/// Whether the message says that the device timed out, which is coded as an ACL failure.
pub(super) fn tells_of_timeout(before: &[u8]) -> bool {
    if memmem::find(recent(before), DEVICE_TIMEOUT.as_bytes()).is_none() {
        return false;
    }
    // Ranks without a prefix may all write their messages, and only then their error lines.
    let text = recent_text(before);
    let mut lines = own_lines(&text).peekable();
    let earlier = std::iter::from_fn(|| lines.next_if(|line| is_error_line(line))).count();
    let messages = lines.take_while(|line| !is_error_line(line));
    messages.filter(|line| line.contains(DEVICE_TIMEOUT)).nth(earlier).is_some()
}

fn recent(before: &[u8]) -> &[u8] {
    &before[before.len().saturating_sub(HISTORY)..]
}

fn recent_text(before: &[u8]) -> String {
    String::from_utf8_lossy(&colour::strip(recent(before))).into_owned()
}

fn is_error_line(line: &str) -> bool {
    find_lines(line).next().is_some()
}

/// The lines of the rank that wrote the end of `text`, from the last.
fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut lines = text.trim_start_matches('\u{feff}').rsplit(['\n', '\r']);
    let prefix = lines.next().unwrap_or_default().trim_end();
    let lines = lines.filter(|line| !line.trim().is_empty());
    let has_prefix = move |line: &&str| {
        let mut rest = without_clocks(line);
        without_clocks(prefix).all(|byte| rest.next() == Some(byte))
    };
    // A launcher interleaves its ranks, and marks each with a prefix. Text before the error line
    // that no other line starts with is part of the message.
    let is_launchers = lines.clone().any(|line| has_prefix(&line));
    let last = (!is_launchers && !prefix.is_empty()).then_some(prefix);
    last.into_iter().chain(lines.filter(move |line| !is_launchers || has_prefix(line)))
}

/// A line's bytes less its times of day, in which one rank's prefixes differ.
fn without_clocks(line: &str) -> impl Iterator<Item = u8> {
    let mut rest = line.as_bytes();
    std::iter::from_fn(move || {
        if let Some((clock, after)) = rest.split_first_chunk::<8>()
            && clock.map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }) == *b"00:00:00"
        {
            let is_fraction = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b',');
            rest = &after[after.iter().take_while(is_fraction).count()..];
        }
        rest.split_off_first().copied()
    })
}
