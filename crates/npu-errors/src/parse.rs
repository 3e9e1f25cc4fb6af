//! Finding error lines in text.
//!
//! The search is for `RankID`, which is far rarer in a log than `[ERROR]`. The rest of the line is
//! then read from a window around it, so no input needs whole lines in memory.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::process::UNKNOWN;
use crate::{Code, ErrorKind, Line, Time, colour};

/// How far a line can extend to either side of its anchor, colour codes included.
pub(crate) const REACH: usize = 512;

static ANCHOR: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("RankID"));

/// Every error line in a text, in order.
///
/// The text need not be UTF-8. A line may stand behind a launcher's prefix, among colour codes,
/// inside a JSON string or run together with another. Codes that this crate does not know are read
/// too.
///
/// ```
/// let log = "[rank3]: \x1b[31m[ERROR] 2026-03-01-14:05:09 (PID:42, Device:0, RankID:3) \
///            ERR02200 DIST call hccl api failed.\x1b[0m\r\n";
/// let line = npu_errors::find_lines(log).next().unwrap();
/// assert_eq!((line.rank, &*line.message), (3, "call hccl api failed"));
/// ```
pub fn find_lines(text: &(impl AsRef<[u8]> + ?Sized)) -> impl Iterator<Item = Line> {
    let text = text.as_ref();
    anchors(text).filter_map(|anchor| Some(Head::around(text, anchor)?.complete(text)))
}

pub(crate) fn anchors(text: &[u8]) -> impl Iterator<Item = usize> {
    ANCHOR.find_iter(text)
}

/// A line up to its code, which takes no allocation to read.
#[derive(Clone, Copy)]
pub(crate) struct Head {
    pub time: Time,
    pub pid: u32,
    pub device: i32,
    pub rank: i32,
    pub code: Code,
    /// Where it is in the text.
    #[cfg_attr(not(feature = "triage"), allow(dead_code))]
    pub start: usize,
    end: usize,
}

impl Head {
    pub fn around(text: &[u8], anchor: usize) -> Option<Self> {
        let (from, to) = (anchor.saturating_sub(REACH), text.len().min(anchor + REACH));
        // A colour code has a bracket too.
        let start = memchr::memrchr_iter(b'[', &text[from..anchor])
            .map(|offset| from + offset)
            .find(|&bracket| bracket == 0 || text[bracket - 1] != colour::ESCAPE)?;

        let mut cursor = Cursor(&text[start..to]);
        cursor.expect(b"[")?.expect(b"ERROR")?.expect(b"]")?.skip_filler();
        let (time, rest) = Time::split(cursor.0)?;
        cursor.0 = rest;
        let pid = cursor.expect(b"(")?.expect(b"PID")?.value()?.max(0).try_into().ok()?;
        let device = cursor.expect(b",")?.expect(b"Device")?.value()?.try_into().ok()?;
        cursor.expect(b",")?.skip_filler();
        if to - cursor.0.len() != anchor {
            return None;
        }
        let rank = cursor.expect(b"RankID")?.value()?.try_into().ok()?;
        let code = Code::from_digits(cursor.expect(b")")?.expect(b"ERR")?.digits())?;
        Some(Self { time, pid, device, rank, code, start, end: to - cursor.0.len() })
    }

    pub fn complete(self, text: &[u8]) -> Line {
        let Self { time, pid, device, rank, code, end, .. } = self;
        let rest = colour::strip(&text[end..text.len().min(end + REACH)]);
        // Besides a line end: the end of a quoted string, an escape, or another process's output.
        let is_end = |byte: &u8| byte.is_ascii_control() || b"\\\"'[".contains(byte);
        let rest = String::from_utf8_lossy(rest.split(is_end).next().unwrap_or_default());
        let rest = rest.replace('\u{a0}', " ");
        let (submodule, message) = rest.trim_start().split_once(' ').unwrap_or((rest.trim(), ""));

        let corrected =
            (code.kind() == Some(ErrorKind::Application)).then_some("application exception");
        let known = code.kind().map(ErrorKind::as_str).into_iter().chain(corrected);
        let message = message.trim_start();
        let message = { known }
            .find(|known| message.starts_with(known))
            .unwrap_or(message.trim_end_matches([' ', '.']));
        Line {
            time,
            pid,
            device,
            rank,
            code,
            submodule: submodule.to_owned(),
            message: message.to_owned(),
        }
    }
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    /// Spaces and colour codes may stand between any two parts.
    #[inline]
    fn skip_filler(&mut self) {
        while let Some(rest) = match self.0 {
            // A log that was copied from a web page has no-break spaces.
            [b' ', rest @ ..] | [0xc2, 0xa0, rest @ ..] => Some(rest),
            [colour::ESCAPE, ..] => colour::skip(self.0),
            _ => None,
        } {
            self.0 = rest;
        }
    }

    #[inline]
    fn expect<const N: usize>(&mut self, word: &[u8; N]) -> Option<&mut Self> {
        if !self.0.starts_with(word) {
            self.skip_filler();
        }
        self.0 = self.0.strip_prefix(word)?;
        Some(self)
    }

    fn digits(&mut self) -> &'a [u8] {
        let digits;
        (digits, self.0) =
            self.0.split_at(self.0.iter().take_while(|byte| byte.is_ascii_digit()).count());
        digits
    }

    /// A colon and a number, which torch_npu's own pattern allows to be empty.
    fn value(&mut self) -> Option<i64> {
        self.expect(b":")?;
        let sign = if self.expect(b"-").is_some() { -1 } else { 1 };
        match self.digits() {
            [] => Some(UNKNOWN.into()),
            digits if digits.len() > 10 => None,
            digits => {
                Some(sign * digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')))
            }
        }
    }
}
