//! Reads one line of a log as a possible cause: a message of CANN, an exception, memory running
//! out, or a signal.

use super::excerpt::Excerpt;
use super::signal::Death;
use super::wording::{
    DEVICE_FAULTS, DEVICE_REPORTS, ECHOES, ERROR_MODULES, HEADINGS, MILD_LEVELS, MISTAKES,
    NO_CONTEXT, POINTERS, SETUP_FAULTS, has_any, has_particulars, is_consequence, is_hangup,
    is_vague, tells_of_death,
};
use crate::{CannCode, ErrorKind, find_lines};

/// How likely a clue is to be the cause. The first is the likeliest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    /// A kernel's own check failed. What CANN then says of the core is less exact.
    Assertion,
    /// Memory ran out, CANN names a fault, or a rank died of a mistake in the program.
    Fault,
    /// Any other failure that began in this process.
    OtherFault,
    /// SIGKILL, which comes from outside.
    Killed,
    /// Another error in CANN's own log, or an exception that says only that something failed.
    Logged,
    /// An exception that says only that a call to CANN failed.
    FailedCall,
    /// SIGSEGV or the like, which may also end a process that has failed otherwise.
    Crashed,
    /// An exception after which the job went on working.
    Outlived,
    /// An error line that says more than that a call failed.
    ErrorLine,
    /// HCCL could not connect, through its own fault or another rank's.
    Link,
    /// A timeout or a failed collective, which another rank's fault brings about.
    CannConsequence,
    Consequence,
    /// SIGABRT or SIGTERM, with which watchdogs and launchers answer a failure.
    Aborted,
    /// The other end of a connection is gone.
    Hangup,
    /// It only says that something else has failed.
    Echo,
    /// An exception that Python ignored, or a failed import that the job did without.
    Harmless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A message with a code, such as `EZ1001`.
    Cann,
    /// A line of CANN's own log, by the process that wrote it.
    Logged {
        pid: u32,
    },
    /// The allocator's word that memory ran out, for which CANN may have a message too.
    Memory,
    /// An exception that says that a call failed. CANN's own message says why.
    Report,
    /// A failed import. Programs often print one and go on without the module.
    Import,
    Exception,
    /// A kernel's assertion, or torchrun's summary of a death: the last word on its subject.
    Verdict,
}

impl Kind {
    /// Which of two clues of one tier says more. Lower wins.
    pub fn vagueness(self, tier: Tier) -> u8 {
        match self {
            Self::Verdict => 0,
            Self::Logged { .. } if tier != Tier::Logged => 2,
            _ => 1,
        }
    }
}

#[derive(Debug)]
pub(super) struct Clue {
    pub tier: Tier,
    pub kind: Kind,
    /// Without the launcher's prefix.
    pub text: String,
}

impl Clue {
    /// `exception` is the offset of the name, if the line is known to end a traceback.
    pub fn of(line: &str, excerpt: &Excerpt<'_>, exception: Option<usize>) -> Option<Self> {
        Self::of_assertion(line)
            .or_else(|| Self::of_cann(line, excerpt))
            .or_else(|| Self::of_cann_log(line))
            .or_else(|| Self::of_signal(line, excerpt))
            .or_else(|| {
                Self::of_exception(line, excerpt, exception.or_else(|| exception_start(line))?)
            })
            .or_else(|| Self::of_memory(line))
    }

    fn of_assertion(line: &str) -> Option<Self> {
        let text = line[line.find("[ASSERT]")?..].trim_end().to_owned();
        Some(Self { tier: Tier::Assertion, kind: Kind::Verdict, text })
    }

    /// `EJ0001: ...`, `Title(EZ1001): ...`, `EE9999[PID: 7] ...` or `errcode[EJ0001]`.
    fn of_cann(line: &str, excerpt: &Excerpt<'_>) -> Option<Self> {
        let is_labelled = |&(start, _): &(usize, CannCode)| {
            let (before, code, after) =
                (&line[..start], &line.as_bytes()[start..], &line[start + 6..]);
            [":", ")", "]", "[", "  "].iter().any(|mark| after.starts_with(mark))
                || (after.starts_with(' ') && code[1].is_ascii_uppercase() && is_prefix(before))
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
            let next = excerpt.next_line();
            if CannCode::find(&next).is_some() {
                return Some(Self { tier: Tier::Echo, kind: Kind::Cann, text });
            }
            text = format!("{text} {}", next.strip_prefix(&line[..start]).unwrap_or(&next).trim());
        }
        let lower = text.to_lowercase();
        let tier = match code.as_str() {
            "EI0009" => Tier::Link,
            "EE1002" | "EI0002" | "EI0006" | "EI0012" | "EI0013" | "EI0015" | "EI0018"
            | "EI9999" => Tier::CannConsequence,
            name if (code.is_internal() || name == "EZ9903") && is_consequence(&lower) => {
                Tier::CannConsequence
            }
            // The runtime also gives these while a process that has failed otherwise shuts down.
            _ if has_any(&lower, NO_CONTEXT) => Tier::Logged,
            "EE9999" | "EE8888" | "EH9999" => Tier::OtherFault,
            _ => Tier::Fault,
        };
        Some(Self { tier, kind: Kind::Cann, text })
    }

    /// `[ERROR] RUNTIME(8953,python):2026-03-01-09:00:00.177.528 [task.cc:544] ...`.
    fn of_cann_log(line: &str) -> Option<Self> {
        let (start, module, pid) = line.match_indices("[ERROR] ").find_map(|(start, level)| {
            let (module, rest) = line[start + level.len()..].split_once('(')?;
            let is_module = module.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
            let pid = rest.split([',', ')']).next()?.parse().ok()?;
            (is_module && !module.is_empty()).then_some((start, module, pid))
        })?;
        let text = line[start..].trim_end().to_owned();
        // HCCL's name is in every line of its own, and so says nothing.
        let lower = text.to_lowercase().replace("hccl", "");
        let tier = match module {
            _ if has_any(&lower, NO_CONTEXT) => Tier::Echo,
            _ if is_consequence(&lower) || is_hangup(&lower) => Tier::CannConsequence,
            _ if has_any(&lower, DEVICE_FAULTS) => Tier::Fault,
            "HCCL" | "HCCP" if has_any(&lower, SETUP_FAULTS) => Tier::Link,
            "HCCL" | "HCCP" => Tier::CannConsequence,
            _ => Tier::Logged,
        };
        Some(Self { tier, kind: Kind::Logged { pid }, text })
    }

    fn of_signal(line: &str, excerpt: &Excerpt<'_>) -> Option<Self> {
        let Death { signal, mut text, is_summary } = Death::of(line)?;
        if let Some(start) = exception_start(&text) {
            text.drain(..start);
        }
        let is_in_summary = is_summary || text.starts_with("exitcode");
        let tier = match signal {
            _ if is_in_summary && excerpt.is_later_failure() => Tier::Echo,
            "SIGKILL" | "SIGXCPU" | "SIGXFSZ" => Tier::Killed,
            "SIGABRT" | "SIGTERM" | "SIGPIPE" | "SIGHUP" | "SIGINT" | "SIGQUIT" => Tier::Aborted,
            _ => Tier::Crashed,
        };
        let kind = if is_summary && tier != Tier::Echo { Kind::Verdict } else { Kind::Exception };
        Some(Self { tier, kind, text })
    }

    fn of_exception(line: &str, excerpt: &Excerpt<'_>, start: usize) -> Option<Self> {
        let (prefix, text) = line.split_at(start);
        if is_logged_as(prefix, MILD_LEVELS) {
            return None;
        }
        let (text, lower) = (text.trim_end().to_owned(), text.to_lowercase());
        let class = text.split(':').next().unwrap_or_default();
        let is_report = has_any(&lower, DEVICE_REPORTS);
        let is_mistake = MISTAKES.contains(&class) && !is_report;
        let kind = if is_report || is_vague(&lower) || (!is_mistake && is_tagged_as_canns(excerpt))
        {
            Kind::Report
        } else {
            Kind::Exception
        };
        let (tier, kind) = match () {
            () if has_any(&lower, &["out of memory", "memoryerror"]) => (Tier::Fault, Kind::Memory),
            () if ["ImportError", "ModuleNotFoundError"].contains(&class) => {
                (Tier::OtherFault, Kind::Import)
            }
            () if has_any(&lower, POINTERS) => (Tier::Echo, kind),
            () if is_hangup(&lower) && (!is_mistake || class == "FileNotFoundError") => {
                (Tier::Hangup, kind)
            }
            () if is_mistake && is_uncaught(prefix) => (Tier::Fault, kind),
            () if is_mistake => (Tier::OtherFault, kind),
            () if has_any(&lower, ECHOES) => (Tier::Echo, kind),
            () if is_consequence(&lower) => (Tier::Consequence, kind),
            () if is_report => (Tier::FailedCall, kind),
            () if tells_of_death(&lower) => (Tier::Echo, kind),
            () if is_vague(&lower) && !has_particulars(&lower) => (Tier::Logged, kind),
            () => (Tier::OtherFault, kind),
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

/// Whether the error line that torch_npu has appended to a message blames a layer below it.
fn is_tagged_as_canns(excerpt: &Excerpt<'_>) -> bool {
    let kind = find_lines(&excerpt.next_line()).next().and_then(|line| line.code.kind());
    matches!(
        kind,
        Some(ErrorKind::Acl | ErrorKind::Hccl | ErrorKind::GraphEngine | ErrorKind::Internal)
    )
}

/// Where a name such as `KeyError` or `torch._dynamo.exc.Unsupported` starts, if only a prefix stands
/// before it, or else the `what():` of an exception of C++.
fn exception_start(line: &str) -> Option<usize> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
    let marks = ["Error", "Exception"].iter().chain(ERROR_MODULES);
    let starts = marks.flat_map(|mark| line.match_indices(mark)).filter_map(|(at, mark)| {
        let (before, mut after) =
            (line[..at].trim_end_matches(is_in_name), &line[at + mark.len()..]);
        if mark.starts_with('.') {
            after = after
                .strip_prefix(|c: char| c.is_ascii_uppercase())?
                .trim_start_matches(is_in_name);
        }
        let is_named = before.len() < at || mark == "Exception";
        let is_whole = after.trim().is_empty() || after.starts_with(':');
        (is_named && is_whole && is_prefix(before)).then_some(before.len())
    });
    starts.min().or_else(|| line.find("what():"))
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
