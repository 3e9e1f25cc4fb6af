//! `tokenrail tb log --lenient`: sits in a training script's pipe, and never breaks it.

use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::{Context, Result, ensure};

use super::line::{LONGEST_LINE, Line};
use super::recorder::{Recorder, warn};

/// How many of a line's opening braces are tried as the start of a record.
const MOST_STARTS: usize = 8;

/// Logs the records of `input`, and copies everything else to `output`. Whatever fails, it reads to
/// the end: a closed pipe would kill the writer.
pub fn relay(
    recorder: Result<Recorder>,
    mut input: BufReader<impl Read>,
    output: impl Write,
) -> Result<()> {
    let mut relay = Relay {
        recorder: None,
        has_failed: false,
        output,
        line: Vec::new(),
        shown: 0,
        is_holding: false,
        is_passing: false,
        swallows_newline: false,
    };
    match recorder {
        Ok(recorder) => relay.recorder = Some(recorder),
        Err(error) => relay.note(Err(error)),
    }
    loop {
        let bytes = match input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other.context("cannot read stdin")?,
        };
        if bytes.is_empty() {
            break;
        }
        // A progress bar ends its lines with a carriage return.
        bytes.split_inclusive(|byte| b"\n\r".contains(byte)).for_each(|piece| relay.take(piece));
        let count = bytes.len();
        input.consume(count);
        let _ = relay.output.flush();
        let saved = relay.recorder.as_mut().map_or(Ok(()), Recorder::pause);
        relay.note(saved);
    }
    relay.end_line();
    let _ = relay.output.flush();
    relay.recorder.map_or(Ok(()), |recorder| recorder.finish(true))?;
    ensure!(!relay.has_failed, "some records were not logged");
    Ok(())
}

struct Relay<W> {
    recorder: Option<Recorder>,
    has_failed: bool,
    output: W,
    /// The current line so far.
    line: Vec<u8>,
    /// How much of it has been copied to the output.
    shown: usize,
    /// Whether it has had a `{`, from which on it may be a record.
    is_holding: bool,
    /// Whether it is too long to be one.
    is_passing: bool,
    /// Whether a record has just ended with a carriage return.
    swallows_newline: bool,
}

impl<W: Write> Relay<W> {
    /// Part of a line, or its end.
    fn take(&mut self, piece: &[u8]) {
        if std::mem::take(&mut self.swallows_newline) && piece == b"\n" {
            return;
        }
        let start = self.line.len();
        self.line.extend_from_slice(piece);
        self.is_passing |= self.line.len() > LONGEST_LINE;
        if !self.is_holding {
            let brace = piece.iter().position(|&byte| byte == b'{');
            let text_end = brace.map_or(self.line.len(), |at| start + at);
            self.is_holding = brace.is_some();
            if self.shown > 0 || !is_blank(&self.line[..text_end]) {
                self.show(text_end);
            }
        }
        if piece.ends_with(b"\n") || piece.ends_with(b"\r") {
            self.end_line();
        } else if self.is_passing {
            self.show(self.line.len());
            (self.line, self.shown) = (Vec::new(), 0);
        }
    }

    fn end_line(&mut self) {
        let found = (self.recorder.as_mut().filter(|_| !self.is_passing))
            .and_then(|recorder| Some((find_record(&self.line, recorder.step_key())?, recorder)));
        if let Some(((start, record), recorder)) = found {
            let is_doubtful = record.is_doubtful;
            let logged = (records_before(&self.line[..start], recorder.step_key()).into_iter())
                .chain([record])
                .try_for_each(|record| recorder.record(record));
            // A record that cannot be logged is at least seen.
            if logged.is_ok() && !is_doubtful {
                if is_blank(&self.line[..start]) {
                    self.swallows_newline = self.line.ends_with(b"\r");
                    self.shown = self.line.len();
                } else {
                    // The text before it keeps the line's end.
                    self.show(start);
                    self.shown = self.line.trim_ascii_end().len();
                }
            }
            self.note(logged);
        }
        self.show(self.line.len());
        self.line.clear();
        (self.shown, self.is_holding, self.is_passing) = (0, false, false);
    }

    /// The metrics matter more than a closed stdout.
    fn show(&mut self, end: usize) {
        let _ = self.output.write_all(&self.line[self.shown..end]);
        self.shown = end;
    }

    fn note(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome
            && !std::mem::replace(&mut self.has_failed, true)
        {
            warn(&format!("{error:#}; the input is still read"));
        }
    }
}

/// The record that ends a line, and where it starts. After prose, as in `Config: {'lr': 0.1}`, it
/// needs a step. After a progress bar or a launcher's `[rank0]:` it does not.
fn find_record(line: &[u8], step_key: Option<&str>) -> Option<(usize, Line)> {
    let starts = (0..line.len()).filter(|&at| line[at] == b'{');
    starts.take(MOST_STARTS).find_map(|start| {
        let record = Line::parse_leniently(&String::from_utf8_lossy(&line[start..]), step_key)?;
        let before = line[..start].trim_ascii_end();
        let is_bar = before.windows(2).any(|pair| pair == b"%|") || before.contains(&0x1b);
        let is_apart =
            is_blank(before) || is_bar || before.ends_with(b"]") || before.ends_with(b"]:");
        (is_apart || !record.is_doubtful).then_some((start, record))
    })
}

/// The records that end `text` back to back, as when ranks share a pipe and each writes its line
/// break apart from its line.
fn records_before(mut text: &[u8], step_key: Option<&str>) -> Vec<Line> {
    let mut records = Vec::new();
    while records.len() < MOST_STARTS
        && let Some((start, record)) = find_record(text, step_key)
    {
        records.insert(0, record);
        text = &text[..start];
    }
    records
}

fn is_blank(text: &[u8]) -> bool {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start().is_empty()
}
