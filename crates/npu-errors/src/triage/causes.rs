//! Weighs the clues of a job's logs against each other.

use std::collections::BTreeMap;

use super::clue::{Clue, Tier};
use super::excerpt::{Excerpt, Stamp};
use super::report::{Cause, First};
use crate::ErrorKind;

/// Where no prefix tells processes apart, a CANN message this near an exception is taken for its own.
const NEAR_LINES: u64 = 40;

/// Where a line is.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub file: &'a str,
    /// Counts the logs, whose names need not differ.
    pub log: u64,
    pub line: u64,
}

#[derive(Debug)]
struct Candidate {
    tier: Tier,
    cause: Cause,
    log: u64,
    time: Option<Stamp>,
    has_own_time: bool,
    /// Where its process began to fail. That is earlier than the cause if an exception led up to it.
    first_line: u64,
}

impl Candidate {
    /// Ties go to the one that was read first.
    fn beats(&self, other: &Self) -> bool {
        let trusts_times = self.log != other.log || (self.has_own_time && other.has_own_time);
        let times = self.time.zip(other.time).filter(|_| trusts_times);
        let by_time = times.map_or(std::cmp::Ordering::Equal, |(own, others)| own.cmp(&others));
        let by_place = (self.log, self.first_line).cmp(&(other.log, other.first_line));
        self.tier.cmp(&other.tier).then(by_time).then(by_place).is_lt()
    }
}

#[derive(Debug, Default)]
pub(super) struct Causes {
    best: Option<Candidate>,
    /// By process: an exception for which the same log may still have a CANN message.
    waiting: BTreeMap<Option<String>, Candidate>,
}

impl Causes {
    pub fn add(&mut self, clue: Clue, excerpt: &Excerpt<'_>, place: Place<'_>) {
        let own_time = excerpt.time();
        let mut new = Candidate {
            tier: clue.tier,
            cause: Cause { text: clue.text, file: place.file.to_owned(), line: place.line },
            log: place.log,
            time: own_time.or_else(|| excerpt.nearby_time()),
            has_own_time: own_time.is_some(),
            first_line: place.line,
        };
        let worker = excerpt.worker();
        if clue.may_report_cann {
            // The first of a chain of exceptions is the one that began it.
            let is_chained = |earlier: &Candidate| {
                earlier.tier <= new.tier
                    && place.line - earlier.cause.line <= NEAR_LINES
                    && worker.is_some()
            };
            if !self.waiting.get(&worker).is_some_and(is_chained) {
                let earlier = self.waiting.insert(worker, new);
                earlier.into_iter().for_each(|earlier| self.offer(earlier));
            }
            return;
        }
        if clue.is_cann
            && clue.tier != Tier::Echo
            && let Some(report) = self.take_report(worker, &new)
        {
            new.tier = if new.tier == Tier::CannConsequence {
                new.tier
            } else {
                new.tier.min(report.tier)
            };
            (new.first_line, new.time) = (report.first_line, report.time.or(new.time));
        }
        self.offer(new);
    }

    /// The exception that reports a CANN message.
    fn take_report(&mut self, worker: Option<String>, cann: &Candidate) -> Option<Candidate> {
        let report = self.waiting.get(&worker)?;
        let is_own = match cann.tier {
            // Memory that ran out is no report of a timeout, and nor is an unknown process's fault.
            Tier::CannConsequence if report.tier == Tier::DeviceFault => false,
            Tier::CannConsequence if report.tier == Tier::OtherFault => worker.is_some(),
            _ => worker.is_some() || cann.cause.line - report.cause.line <= NEAR_LINES,
        };
        is_own.then(|| self.waiting.remove(&worker)).flatten()
    }

    fn offer(&mut self, candidate: Candidate) {
        if self.best.as_ref().is_none_or(|best| candidate.beats(best)) {
            self.best = Some(candidate);
        }
    }

    pub fn end_log(&mut self) {
        std::mem::take(&mut self.waiting).into_values().for_each(|waiting| self.offer(waiting));
    }

    /// The likeliest clue, or else the first error line.
    pub fn finish(self, first: Option<&First>) -> Option<Cause> {
        let Some(First { error, file, line, context }) = first else {
            return self.best.map(|best| best.cause);
        };
        let says_little = matches!(
            error.code.kind(),
            Some(
                ErrorKind::Acl
                    | ErrorKind::Hccl
                    | ErrorKind::GraphEngine
                    | ErrorKind::Timeout
                    | ErrorKind::Application
            )
        );
        let clue = self.best.filter(|best| says_little || best.tier < Tier::ErrorLine);
        Some(clue.map_or_else(
            || {
                let summary = format!("{} {} {}", error.code, error.submodule, error.message);
                let text = context
                    .last()
                    .map_or(summary.clone(), |message| format!("{} ({summary})", message.trim()));
                Cause { text, file: file.clone(), line: *line }
            },
            |best| best.cause,
        ))
    }
}
