//! Finding the first cause in a job's logs.

mod causes;
mod clue;
mod context;
mod excerpt;
mod report;
mod signal;
mod source;
mod survey;
mod traceback;
mod wording;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use self::causes::{Causes, Place};
use self::context::HISTORY;
use self::excerpt::{Excerpt, SPAN, next_candidate, next_line_start};
pub use self::report::{Cause, First, Group, Report};
use self::survey::Survey;
use crate::parse::{Head, REACH, anchors};
use crate::{Code, Error, ErrorKind, Submodule, Time};

/// Small enough to stay in the processor's cache between reading, searching and counting lines.
const CHUNK: usize = 256 << 10;
/// What is kept of one chunk for the next, after the history: enough for a line that they split.
const LOOKAHEAD: usize = 2 * REACH + 2 * SPAN;

/// Reads logs, and keeps the likely cause, the earliest error line, and a count for each code and rank.
///
/// The [cause](Report::cause) is the earliest message of the first of these kinds that the logs have:
///
/// 1. a kernel's failed assertion;
/// 2. memory that ran out, a fault that CANN names, or a rank's death of a `ValueError` or the like;
/// 3. another exception, or an internal error of CANN's runtime;
/// 4. a SIGKILL, another error in CANN's own log, a vague exception, a failed call to CANN, or a crash;
/// 5. an exception after which the job went on training;
/// 6. an error line with a code of its own;
/// 7. a timeout or a failed collective, which usually follows from a fault on another rank;
/// 8. a SIGABRT, a closed connection, or a launcher's or a server's word that a process has died.
///
/// A CANN message takes the place of the exception that reports it.
///
/// The [first](Report::first) error line is the earliest. Among lines of the same second, timeouts,
/// HCCL failures and `ERR99999` go last, since they are usually echoes. An ACL failure counts as a
/// timeout if its message says `error code is 107020`. Other ties go to the line that was read first.
///
/// ```
/// let log = "\
/// [ERROR] 2026-03-01-14:05:09 (PID:1, Device:0, RankID:0) ERR02200 DIST call hccl api failed
/// out of memory
/// [ERROR] 2026-03-01-14:05:09 (PID:2, Device:1, RankID:1) ERR00006 PTA memory error";
/// let mut triage = npu_errors::Triage::new();
/// triage.read("job.log", log.as_bytes())?;
/// let first = triage.finish().first.unwrap();
/// assert_eq!((first.error.rank, first.line), (1, 3));
/// assert_eq!(first.context, ["out of memory"]);
/// # Ok::<(), npu_errors::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Triage {
    first: Option<First>,
    /// The first's time, and whether it is an echo. Lower wins.
    to_beat: Option<(Time, bool)>,
    groups: FxHashMap<GroupKey, Group>,
    causes: Causes,
    seen: HashSet<PathBuf>,
    files: u64,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct GroupKey {
    code: Code,
    rank: i32,
    device: Option<i32>,
    pid: Option<u32>,
}

impl Triage {
    /// One that has read nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a log, or every file under a folder in the order of the names. A file that is reached
    /// twice is read once.
    ///
    /// A path that does not exist is an error. A file that cannot be read to its end, such as a
    /// gzip that a kill cut short, goes to `on_problem`; what was read of it counts.
    pub fn read_path(
        &mut self,
        path: impl AsRef<Path>,
        mut on_problem: impl FnMut(Error),
    ) -> Result<(), Error> {
        let root = path.as_ref();
        let failed = |path: &Path, source| Error::Io { path: path.to_owned(), source };
        // A pipe is read only if it is named, for it may never end.
        if !root.metadata().map_err(|error| failed(root, error))?.is_dir() {
            self.read_file(root).unwrap_or_else(on_problem);
            return Ok(());
        }
        for found in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            match found {
                Ok(file) if file.file_type().is_file() => {
                    self.read_file(file.path()).unwrap_or_else(&mut on_problem)
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    // Otherwise it is a link to a parent, which leads to nothing new.
                    if let Some(source) = error.into_io_error() {
                        on_problem(failed(&path, source));
                    }
                }
            }
        }
        Ok(())
    }

    fn read_file(&mut self, path: &Path) -> Result<(), Error> {
        if path.canonicalize().is_ok_and(|real| !self.seen.insert(real)) {
            return Ok(());
        }
        let file =
            File::open(path).map_err(|source| Error::Io { path: path.to_owned(), source })?;
        self.read(&path.to_string_lossy(), file)
    }

    /// Reads one log, plain or gzip, that the report calls `name`. After an error, what was read
    /// before it still counts.
    pub fn read(&mut self, name: &str, log: impl Read) -> Result<(), Error> {
        source::decode(Box::new(log))
            .and_then(|mut text| self.scan(name, &mut text))
            .map_err(|source| Error::Io { path: name.into(), source })
    }

    fn scan(&mut self, name: &str, text: &mut dyn Read) -> io::Result<()> {
        self.files += 1;
        let mut buffer = vec![0; HISTORY + CHUNK + LOOKAHEAD];
        // `buffer[..done]` has been searched, and `buffer[done]` is on line `line`.
        let (mut filled, mut done, mut line) = (0, 0, 1);
        loop {
            let outcome = fill(text, &mut buffer, &mut filled);
            let is_last = filled < buffer.len();
            let (chunk, end) =
                (&buffer[..filled], if is_last { filled } else { filled - LOOKAHEAD });
            let newlines = |to: usize| memchr::memchr_iter(b'\n', &chunk[done..to]).count() as u64;
            let survey = Survey::of(&chunk[done..], end - done);

            let found = anchors(if survey.may_have_error_line { &chunk[done..] } else { &[] })
                .map(|offset| done + offset)
                .take_while(|&anchor| anchor < end);
            if let Some((head, anchor)) = self.tally(chunk, found) {
                self.first = Some(First {
                    error: head.complete(chunk),
                    file: name.to_owned(),
                    line: line + newlines(anchor),
                    context: context::message(&chunk[..head.start]),
                });
            }
            if survey.may_have_clue || self.causes.tracebacks.is_any_open() {
                self.find_clues(chunk, done..end, Place { file: name, log: self.files, line });
            } else {
                self.causes.pass(&chunk[done..end]);
            }
            if is_last {
                self.causes.end_log();
                return outcome;
            }
            line += survey.newlines;
            buffer.copy_within(end - HISTORY.., 0);
            (filled, done) = (HISTORY + LOOKAHEAD, HISTORY);
        }
    }

    /// `place` is that of the range's start.
    fn find_clues(&mut self, chunk: &[u8], range: Range<usize>, mut place: Place<'_>) {
        let (mut from, mut counted) = (range.start, range.start);
        loop {
            let next = match self.causes.tracebacks.is_any_open() {
                true => next_line_start(chunk, from..range.end),
                false => next_candidate(chunk, from..range.end),
            };
            let Some(at) = next else { break };
            let excerpt = Excerpt::around(chunk, at);
            place.line += memchr::memchr_iter(b'\n', &chunk[counted..at]).count() as u64;
            counted = at;
            self.causes.pass(&chunk[from..at]);
            if !self.causes.read(&excerpt, place) {
                self.causes.pass(&chunk[at..excerpt.range.end]);
            }
            from = excerpt.range.end;
        }
        self.causes.pass(&chunk[from.min(range.end)..range.end]);
    }

    /// Counts the lines at these anchors, and gives the new first error if it is among them.
    fn tally(&mut self, chunk: &[u8], found: impl Iterator<Item = usize>) -> Option<(Head, usize)> {
        let mut first = None;
        for anchor in found {
            let Some(head) = Head::around(chunk, anchor) else { continue };
            let Head { time, code, rank, .. } = head;
            let (device, pid) = (rank < 0).then_some((head.device, head.pid)).unzip();
            let group = self.groups.entry(GroupKey { code, rank, device, pid });
            let group = group.or_insert(Group { code, rank, device, pid, count: 0, time });
            group.count += 1;
            group.time = group.time.min(time);

            let wins = |is_echo| self.to_beat.is_none_or(|best| (time, is_echo) < best);
            if wins(false) {
                let is_echo = is_echo(code, &chunk[..head.start]);
                if wins(is_echo) {
                    (self.to_beat, first) = (Some((time, is_echo)), Some((head, anchor)));
                }
            }
        }
        first
    }

    /// What has been found.
    pub fn finish(self) -> Report {
        let mut groups: Vec<_> = self.groups.into_values().collect();
        groups.sort_by_key(|group| (group.code, group.rank, group.device, group.pid));
        let mut counts = BTreeMap::new();
        for group in &groups {
            *counts.entry(group.code).or_default() += group.count;
        }
        let (coded, cause) = (self.causes.coded(), self.causes.finish(self.first.as_ref()));
        let cann = coded.filter(|coded| Some(coded) != cause.as_ref());
        Report { cause, cann, first: self.first, counts, groups, files: self.files }
    }
}

fn is_echo(code: Code, before: &[u8]) -> bool {
    match code.kind() {
        Some(ErrorKind::Timeout | ErrorKind::Hccl) => true,
        Some(ErrorKind::Acl) => context::tells_of_timeout(before),
        _ => code == Code::new(Submodule::Unknown, ErrorKind::Application),
    }
}

/// Stops short of a full buffer only at the end or at an error.
fn fill(text: &mut dyn Read, buffer: &mut [u8], filled: &mut usize) -> io::Result<()> {
    while *filled < buffer.len() {
        match text.read(&mut buffer[*filled..]) {
            Ok(0) => break,
            Ok(count) => *filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
