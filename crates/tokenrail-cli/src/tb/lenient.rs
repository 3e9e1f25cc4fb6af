//! `tokenrail tb log --lenient`: sits in a training script's pipe, and never breaks it.

use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::{Context, Result, ensure};

use super::line::{LONGEST_LINE, Line};
use super::recorder::Recorder;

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
        held: Vec::new(),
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
    /// The start of a line that may be a record.
    held: Vec<u8>,
    /// Whether the current line is known to be no record.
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
        self.held.extend_from_slice(piece);
        let start = self.held.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.held);
        let is_other = start.trim_ascii_start().first().is_some_and(|&first| first != b'{');
        self.is_passing |= is_other || self.held.len() > LONGEST_LINE;
        if piece.ends_with(b"\n") || piece.ends_with(b"\r") {
            self.end_line();
        } else if self.is_passing {
            self.pass();
        }
    }

    fn end_line(&mut self) {
        let line =
            (!std::mem::take(&mut self.is_passing)).then(|| Line::parse_leniently(&self.held));
        match (line.flatten(), &mut self.recorder) {
            (Some(line), Some(recorder)) => {
                let is_doubtful = line.is_doubtful;
                let logged = recorder.record(line);
                // A record that cannot be logged is at least seen.
                if logged.is_ok() && !is_doubtful {
                    self.swallows_newline = self.held.ends_with(b"\r");
                    self.held.clear()
                } else {
                    self.pass()
                }
                self.note(logged);
            }
            _ => self.pass(),
        }
    }

    /// The metrics matter more than a closed stdout.
    fn pass(&mut self) {
        let _ = self.output.write_all(&self.held);
        self.held.clear();
    }

    fn note(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome
            && !std::mem::replace(&mut self.has_failed, true)
        {
            let _ = writeln!(io::stderr(), "warning: {error:#}; the input is still read");
        }
    }
}
