//! The message that an error line was appended to.

use memchr::memmem;

use crate::handler::DEVICE_TIMEOUT;
use crate::{colour, find_lines};

/// How far back the message is looked for.
pub(super) const HISTORY: usize = 32 << 10;
const MOST_LINES: usize = 10;
/// How far back a message is searched for a timeout. Every ACL failure pays for it.
const TIMEOUT_REACH: usize = 4 << 10;

/// The last lines of `before`, which ends where an error line starts.
pub(super) fn message(before: &[u8]) -> Vec<String> {
    last_lines(before, MOST_LINES)
}

fn last_lines(before: &[u8], most: usize) -> Vec<String> {
    let plain = colour::strip(&before[before.len().saturating_sub(HISTORY)..]);
    let text = String::from_utf8_lossy(&plain);
    let mut lines = text.trim_start_matches('\u{feff}').rsplit(['\n', '\r']);
    let prefix = lines.next().unwrap_or_default().trim_end();
    let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty()).collect();

    // A launcher interleaves its ranks, and marks each with a prefix. Text before the error line
    // that no other line starts with is part of the message.
    let is_launchers = lines.iter().any(|line| line.starts_with(prefix));
    let own = lines.into_iter().filter(|line| !is_launchers || line.starts_with(prefix));
    let own = own.take_while(|line| find_lines(*line).next().is_none());
    let last = (!is_launchers && !prefix.is_empty()).then_some(prefix);
    let printable = |line: &str| line.replace(|c: char| c.is_control() && c != '\t', "");
    let mut message: Vec<_> = last.into_iter().chain(own).take(most).map(printable).collect();
    message.reverse();
    message
}

/// Whether the message says that the device timed out, which is coded as an ACL failure.
pub(super) fn tells_of_timeout(before: &[u8]) -> bool {
    let near = &before[before.len().saturating_sub(TIMEOUT_REACH)..];
    memmem::find(near, DEVICE_TIMEOUT.as_bytes()).is_some()
        && last_lines(near, usize::MAX).iter().any(|line| line.contains(DEVICE_TIMEOUT))
}
