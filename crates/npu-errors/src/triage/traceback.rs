//! Finds the exception that ends a Python traceback, whatever it is called.

use std::collections::BTreeMap;

use super::excerpt::Worker;

/// How far a traceback's next line may be, with those of other processes between.
const REACH_IN_LINES: u64 = 64;

/// The last frame of each process that is printing a traceback.
#[derive(Debug, Default)]
pub(super) struct Tracebacks(BTreeMap<Worker, Frame>);

#[derive(Debug)]
struct Frame {
    /// What a launcher or a logger put before it.
    prefix: String,
    indent: usize,
    line: u64,
}

impl Tracebacks {
    /// While it is, every line must be read.
    pub fn is_any_open(&self) -> bool {
        !self.0.is_empty()
    }

    /// Takes the next line, and gives the offset of the exception's name if it ends a traceback.
    pub fn read(&mut self, worker: &Worker, text: &str, line: u64) -> Option<usize> {
        self.0.retain(|_, frame| line.abs_diff(frame.line) <= REACH_IN_LINES);
        if let Some(frame) = Frame::of(text, line) {
            self.0.insert(worker.clone(), frame);
            return None;
        }
        let frame = self.0.get(worker)?;
        let indented = after_prefix(text, &frame.prefix)?;
        let rest = indented.trim_start();
        // Source lines stand deeper than their frame, unless pasting has collapsed the spaces.
        let (indent, is_collapsed) = (indented.len() - rest.len(), frame.indent < 2);
        if !rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || indent > frame.indent
        {
            return None;
        }
        let is_exception = starts_with_exception(rest, is_collapsed);
        if is_exception || !is_collapsed {
            self.0.remove(worker);
        }
        is_exception.then_some(text.len() - rest.len())
    }
}

impl Frame {
    fn of(text: &str, line: u64) -> Option<Self> {
        let (before, place) = text.split_once("File \"")?;
        let after_number = place.split_once("\", line ")?.1.trim_start_matches(char::is_numeric);
        // faulthandler's dump of a live stack has no comma there, and no exception at its end.
        (!after_number.starts_with(" in ")).then(|| Self {
            prefix: before.trim_end().to_owned(),
            indent: before.len() - before.trim_end().len(),
            line,
        })
    }
}

/// The numbers in the prefix may differ, as times do.
fn after_prefix<'a>(mut text: &'a str, prefix: &str) -> Option<&'a str> {
    let is_digit = |c: char| c.is_ascii_digit();
    for words in prefix.split(is_digit).filter(|words| !words.is_empty()) {
        text = text.trim_start_matches(is_digit).strip_prefix(words)?;
    }
    Some(if prefix.ends_with(is_digit) { text.trim_start_matches(is_digit) } else { text })
}

/// `StopIteration`, `torch._dynamo.exc.Unsupported: ...` or `socket.gaierror: ...`.
fn starts_with_exception(text: &str, may_be_source: bool) -> bool {
    let name = text.split(':').next().unwrap_or_default().trim_end();
    let class = name.rsplit('.').next().unwrap_or_default();
    let is_class = class.trim_start_matches('_').starts_with(|c: char| c.is_ascii_uppercase())
        && class.contains(|c: char| c.is_ascii_lowercase());
    name.chars().all(|c| c.is_ascii_alphanumeric() || "_.<>".contains(c))
        && (is_class || (class != name && !class.is_empty() && !may_be_source))
        // What `logging` prints after the stack of a bad call, and `warnings` after one that is shown.
        && name != "Message"
        && !name.ends_with("Warning")
}
