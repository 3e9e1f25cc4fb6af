//! Weighs the clues of a job's logs against each other.

use std::collections::{BTreeMap, BTreeSet};

use super::clue::{Clue, Kind, Tier};
use super::excerpt::{Excerpt, Stamp, Worker};
use super::report::{Cause, First};
use super::traceback::Tracebacks;
use super::wording::{NO_CONTEXT, has_any, shows_progress};
use crate::ErrorKind;

/// Messages this near each other are taken for parts of one failure, unless their prefixes differ.
const NEAR_LINES: u64 = 40;

/// Where a line is.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub file: &'a str,
    /// Counts the logs, whose names need not differ.
    pub log: u64,
    pub line: u64,
}

#[derive(Clone, Debug)]
struct Candidate {
    tier: Tier,
    kind: Kind,
    cause: Cause,
    log: u64,
    time: Option<Stamp>,
    has_own_time: bool,
    /// Where its process began to fail. That is earlier than the cause if an exception led up to it.
    first_line: u64,
}

impl Candidate {
    /// `line` is an earlier one of the same log.
    fn is_near(&self, line: u64) -> bool {
        self.cause.line.abs_diff(line) <= NEAR_LINES
    }

    /// Whether it is an exception that may be a report of CANN's, and may as well be the program's own.
    fn is_unsure_report(&self) -> bool {
        self.kind == Kind::Report && matches!(self.tier, Tier::OtherFault | Tier::Logged)
    }

    /// Ties go to the one that was read first.
    fn beats(&self, other: &Self) -> bool {
        let trusts_times = self.log != other.log || (self.has_own_time && other.has_own_time);
        let times = self.time.zip(other.time).filter(|_| trusts_times);
        let by_time = times.map_or(std::cmp::Ordering::Equal, |(own, others)| own.cmp(&others));
        let by_place = (self.log, self.first_line).cmp(&(other.log, other.first_line));
        let weight = |clue: &Self| (clue.tier, clue.kind.vagueness(clue.tier));
        weight(self).cmp(&weight(other)).then(by_time).then(by_place).is_lt()
    }
}

#[derive(Debug, Default)]
pub(super) struct Causes {
    best: Option<Candidate>,
    /// The best of the messages that have a CANN code.
    best_coded: Option<Candidate>,
    /// An exception for which the same log may still have a CANN message.
    waiting: BTreeMap<Worker, Candidate>,
    /// The line of a CANN message that no exception has reported yet.
    unreported: BTreeMap<Worker, u64>,
    /// The line on which Python said that it ignores the next exception.
    ignoring: BTreeMap<Worker, u64>,
    /// The best exceptions since the job last made progress, by the tier they get if it makes more.
    recent: BTreeMap<Tier, Candidate>,
    /// The processes for which CANN has logged a wait in vain. Their callers then each log an error too.
    let_down: BTreeSet<u32>,
    /// The line of the last error in CANN's own log that a job cannot recover from.
    last_logged: Option<u64>,
    pub tracebacks: Tracebacks,
}

impl Causes {
    /// Takes a line that may be a clue, and says whether it is part of a failure's report.
    pub fn read(&mut self, excerpt: &Excerpt<'_>, place: Place<'_>) -> bool {
        let (line, worker) = (excerpt.line(), excerpt.worker());
        if line.contains("Exception ignored") {
            self.ignoring.insert(worker, place.line);
            return true;
        }
        let exception = self.tracebacks.read(&worker, &line, place.line);
        let Some(clue) = Clue::of(&line, excerpt, exception) else {
            return self.tracebacks.is_any_open();
        };
        let own_time = excerpt.time();
        let new = Candidate {
            tier: clue.tier,
            kind: clue.kind,
            cause: Cause {
                text: excerpt.without_json_tail(clue.text),
                file: place.file.to_owned(),
                line: place.line,
            },
            log: place.log,
            time: own_time.or_else(|| excerpt.nearby_time()),
            has_own_time: own_time.is_some(),
            first_line: place.line,
        };
        self.add(worker, new);
        true
    }

    fn add(&mut self, worker: Worker, new: Candidate) {
        let is_exception = matches!(new.kind, Kind::Report | Kind::Import | Kind::Exception);
        if is_exception && self.ignoring.remove(&worker).is_some_and(|line| new.is_near(line)) {
            return self.offer(Candidate { tier: Tier::Harmless, ..new });
        }
        match new.kind {
            Kind::Cann => self.add_cann(worker, new),
            Kind::Logged { pid } => self.add_logged(pid, new),
            Kind::Memory | Kind::Report => self.add_report(worker, new),
            Kind::Import => self.add_survivable(new, Tier::Harmless),
            Kind::Exception if new.tier <= Tier::OtherFault => {
                self.add_survivable(new, Tier::Outlived)
            }
            Kind::Exception | Kind::Verdict => self.offer(new),
        }
    }

    /// Takes the text between such lines, which may show that the job outlived an exception.
    pub fn pass(&mut self, text: &[u8]) {
        if (!self.recent.is_empty() || self.waiting.values().any(Candidate::is_unsure_report))
            && shows_progress(text)
        {
            let reports = self.waiting.extract_if(.., |_, report| report.is_unsure_report());
            let reports = Vec::from_iter(reports.map(|(_, report)| (Tier::Outlived, report)));
            for (tier, candidate) in std::mem::take(&mut self.recent).into_iter().chain(reports) {
                self.offer(Candidate { tier, ..candidate });
            }
        }
    }

    /// `outlived` is its tier if the job goes on.
    fn add_survivable(&mut self, new: Candidate, outlived: Tier) {
        if self.recent.get(&outlived).is_none_or(|best| new.beats(best)) {
            self.recent.insert(outlived, new);
        }
    }

    fn add_logged(&mut self, pid: u32, mut new: Candidate) {
        if new.tier == Tier::CannConsequence {
            self.let_down.insert(pid);
        } else if new.tier == Tier::Logged && self.let_down.contains(&pid) {
            new.tier = Tier::Echo;
        }
        // CANN also logs errors that it recovers from.
        match new.tier {
            Tier::Logged => self.add_survivable(new, Tier::Harmless),
            Tier::Fault => self.add_survivable(new, Tier::Outlived),
            Tier::Echo => self.offer(new),
            _ => {
                self.last_logged = Some(new.cause.line);
                self.offer(new);
            }
        }
    }

    fn add_report(&mut self, worker: Worker, mut new: Candidate) {
        let follows_cann = self.unreported.remove(&worker).is_some_and(|line| new.is_near(line));
        let follows_log =
            new.tier == Tier::Logged && self.last_logged.is_some_and(|line| new.is_near(line));
        if (follows_cann || follows_log) && new.kind == Kind::Report {
            new.tier = Tier::Echo;
        }
        // The first of a chain of exceptions is the one that began it.
        let is_chained = |earlier: &Candidate| {
            earlier.tier <= new.tier && new.is_near(earlier.cause.line) && worker.is_some()
        };
        if !self.waiting.get(&worker).is_some_and(is_chained)
            && let Some(earlier) = self.waiting.insert(worker, new)
        {
            self.offer(earlier);
        }
    }

    fn add_cann(&mut self, worker: Worker, mut new: Candidate) {
        if new.tier == Tier::Echo {
            return self.offer(new);
        }
        match self.take_report(&worker, &new) {
            Some(report) => {
                new.tier = match (new.tier, report.tier) {
                    (own @ (Tier::Link | Tier::CannConsequence), _) => own,
                    (Tier::OtherFault, Tier::Consequence) => Tier::CannConsequence,
                    (own, reports) => own.min(reports),
                };
                (new.first_line, new.time) = (report.first_line, report.time.or(new.time));
            }
            None => _ = self.unreported.insert(worker, new.cause.line),
        }
        self.offer(new);
    }

    /// The exception that reports a CANN message.
    fn take_report(&mut self, worker: &Worker, cann: &Candidate) -> Option<Candidate> {
        // A logger may put its prefix before the first line of a message only.
        let (owner, report) = match worker {
            Some(_) => self.waiting.get_key_value(worker),
            None => (self.waiting.iter().max_by_key(|(_, report)| report.cause.line))
                .filter(|(_, report)| cann.is_near(report.cause.line)),
        }?;
        // What else CANN says once memory has run out, or as a process ends, explains nothing.
        let lower = cann.cause.text.to_lowercase();
        if (report.kind == Kind::Memory && !lower.contains("memory"))
            || (report.is_unsure_report() && has_any(&lower, NO_CONTEXT))
        {
            return None;
        }
        self.waiting.remove(&owner.clone())
    }

    fn offer(&mut self, candidate: Candidate) {
        if candidate.kind == Kind::Cann
            && self.best_coded.as_ref().is_none_or(|best| candidate.beats(best))
        {
            self.best_coded = Some(candidate.clone());
        }
        if self.best.as_ref().is_none_or(|best| candidate.beats(best)) {
            self.best = Some(candidate);
        }
    }

    pub fn end_log(&mut self) {
        let Self { best, best_coded, waiting, recent, .. } = std::mem::take(self);
        (self.best, self.best_coded) = (best, best_coded);
        waiting.into_values().chain(recent.into_values()).for_each(|open| self.offer(open));
    }

    /// The likeliest message that has a CANN code.
    pub fn coded(&self) -> Option<Cause> {
        self.best_coded.as_ref().map(|best| best.cause.clone())
    }

    /// The likeliest clue, or else the first error line.
    pub fn finish(self, first: Option<&First>) -> Option<Cause> {
        let clue = self.best.filter(|best| best.tier != Tier::Harmless);
        let Some(First { error, file, line, context }) = first else {
            return clue.map(|clue| clue.cause);
        };
        let says_little = matches!(
            error.code.kind(),
            Some(
                ErrorKind::Application
                    | ErrorKind::Acl
                    | ErrorKind::Hccl
                    | ErrorKind::GraphEngine
                    | ErrorKind::Timeout
                    | ErrorKind::Internal
            )
        );
        if let Some(clue) = clue.filter(|clue| says_little || clue.tier < Tier::ErrorLine) {
            return Some(clue.cause);
        }
        let summary = format!("{} {} {}", error.code, error.submodule, error.message);
        let text = match context.last() {
            Some(message) => format!("{} ({summary})", message.trim()),
            None => summary,
        };
        Some(Cause { text, file: file.clone(), line: *line })
    }
}
