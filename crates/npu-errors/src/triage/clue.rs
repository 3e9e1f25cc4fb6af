//! Reads one line of a log as a possible cause: a CANN message, a Python exception, or memory
//! running out.

use super::wording::{
    DEVICE_REPORTS, ECHOES, HEADINGS, MILD_LEVELS, MISTAKES, NO_CONTEXT, has_any, is_consequence,
};
use crate::CannCode;

/// How likely a clue is to be the cause. The first is the likeliest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    /// Memory ran out, CANN names a fault, or a rank died of a mistake in the program.
    Fault,
    /// Any other failure that began in this process.
    OtherFault,
    /// An exception after which the job went on working.
    Outlived,
    /// An error line that says more than that a call failed.
    ErrorLine,
    /// A timeout or a failed collective, which another rank's fault brings about.
    CannConsequence,
    Consequence,
    /// It only says that something else has failed.
    Echo,
    /// An exception that Python ignored, or a failed import that the job did without.
    Harmless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Cann,
    /// The allocator's word that memory ran out, for which CANN may have a message too.
    Memory,
    /// An exception that says that a call to CANN failed. CANN's own message says why.
    Report,
    /// A failed import. Programs often print one and go on without the module.
    Import,
    Exception,
}

#[derive(Debug)]
pub(super) struct Clue {
    pub tier: Tier,
    pub kind: Kind,
    /// Without the launcher's prefix.
    pub text: String,
}

impl Clue {
    /// `next` is the line after it.
    pub fn of(line: &str, next: &str) -> Option<Self> {
        Self::of_cann(line, next)
            .or_else(|| Self::of_exception(line))
            .or_else(|| Self::of_memory(line))
    }

    /// `EJ0001: ...`, `Title(EZ1001): ...`, `EE9999[PID: 7] ...` or `errcode[EJ0001]`.
    fn of_cann(line: &str, next: &str) -> Option<Self> {
        let is_labelled = |&(start, _): &(usize, CannCode)| {
            [":", ")", "]", "[", "  "].iter().any(|mark| line[start + 6..].starts_with(mark))
        };
        let (start, code) = CannCode::all_in(line.as_bytes()).find(is_labelled)?;
        if is_logged_as(&line[..start], &["INFO", "DEBUG"]) {
            return None;
        }
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_([".contains(c);
        let mut text =
            line[line[..start].trim_end_matches(is_in_word).len()..].trim_end().to_owned();
        // A heading comes before the message, which may or may not repeat the code.
        if HEADINGS.iter().any(|heading| text.trim_end_matches(['!', '.']).ends_with(heading)) {
            if CannCode::find(next).is_some() {
                return Some(Self { tier: Tier::Echo, kind: Kind::Cann, text });
            }
            text = format!("{text} {}", next.strip_prefix(&line[..start]).unwrap_or(next).trim());
        }
        let lower = text.to_lowercase();
        let tier = match code.as_str() {
            "EI0002" | "EI0006" | "EE1002" | "EI9999" => Tier::CannConsequence,
            name if (code.is_internal() || name == "EZ9903") && is_consequence(&lower) => {
                Tier::CannConsequence
            }
            // The runtime also gives these while a process that has failed otherwise shuts down.
            "EE9999" | "EE8888" | "EH9999" => Tier::OtherFault,
            _ if has_any(&lower, NO_CONTEXT) => Tier::OtherFault,
            _ => Tier::Fault,
        };
        Some(Self { tier, kind: Kind::Cann, text })
    }

    fn of_exception(line: &str) -> Option<Self> {
        let (prefix, text) = line.split_at(exception_start(line)?);
        if is_logged_as(prefix, MILD_LEVELS) {
            return None;
        }
        let (text, lower) = (text.trim_end().to_owned(), text.to_lowercase());
        let class = text.split(':').next().unwrap_or_default();
        let (tier, kind) = if has_any(&lower, &["out of memory", "memoryerror"]) {
            (Tier::Fault, Kind::Memory)
        } else if ["ImportError", "ModuleNotFoundError"].contains(&class) {
            (Tier::OtherFault, Kind::Import)
        } else if MISTAKES.contains(&class) && !has_any(&lower, DEVICE_REPORTS) {
            (if is_uncaught(prefix) { Tier::Fault } else { Tier::OtherFault }, Kind::Exception)
        } else {
            let tier = match () {
                () if has_any(&lower, ECHOES) => Tier::Echo,
                () if is_consequence(&lower) => Tier::Consequence,
                () => Tier::OtherFault,
            };
            (tier, if has_any(&lower, DEVICE_REPORTS) { Kind::Report } else { Kind::Exception })
        };
        Some(Self { tier, kind, text })
    }

    /// The allocator's own message, or the kernel's.
    fn of_memory(line: &str) -> Option<Self> {
        let start = line.find("NPU out of memory").or_else(|| line.find("Out of memory: Kill"))?;
        let text = line[start..].trim_end().to_owned();
        let clue = Self { tier: Tier::Fault, kind: Kind::Memory, text };
        (!is_logged_as(&line[..start], MILD_LEVELS)).then_some(clue)
    }
}

/// Where a name that ends in `Error` or `Exception` starts, if only a prefix stands before it.
fn exception_start(line: &str) -> Option<usize> {
    let starts = |suffix: &'static str| {
        line.match_indices(suffix).filter_map(move |(at, _)| {
            let before = line[..at]
                .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c));
            let after = line[at + suffix.len()..].trim_end();
            let is_named = before.len() < at || suffix == "Exception";
            (is_named && is_prefix(before) && (after.is_empty() || after.starts_with(':')))
                .then_some(before.len())
        })
    };
    starts("Error").chain(starts("Exception")).min()
}

/// A prefix ends in a mark, a time, or capitals such as `ERROR`. Code and prose do not.
fn is_prefix(text: &str) -> bool {
    text.trim_end().chars().next_back().is_none_or(|last| {
        "]):\"'|->".contains(last) || last.is_ascii_digit() || last.is_ascii_uppercase()
    })
}

/// A launcher may relay a worker's errors at a level of its own, so the last level counts.
fn is_logged_as(prefix: &str, levels: &[&str]) -> bool {
    let last = levels.iter().filter_map(|level| prefix.rfind(level)).max();
    last.is_some_and(|at| !is_uncaught(&prefix[at..]) && !prefix[at..].contains("ERROR"))
}

/// PyTorch writes `[rank3]:` before the exception that ends a rank.
fn is_uncaught(prefix: &str) -> bool {
    let rest = prefix.trim_end().strip_suffix("]:").unwrap_or_default();
    rest.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with("[rank")
}
