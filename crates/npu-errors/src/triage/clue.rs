//! Reads one line of a log as a possible cause: a CANN message, a Python exception, or memory
//! running out.

use crate::CannCode;

/// How likely a clue is to be the cause. The first is the likeliest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    /// Memory ran out, or CANN names a fault.
    DeviceFault,
    /// Any other failure that began in this process.
    OtherFault,
    /// An error line that says more than that a call failed.
    ErrorLine,
    /// A timeout or a failed collective, which another rank's fault brings about.
    CannConsequence,
    Consequence,
    /// It only says that something else has failed.
    Echo,
}

#[derive(Debug)]
pub(super) struct Clue {
    pub tier: Tier,
    /// Without the launcher's prefix.
    pub text: String,
    pub is_cann: bool,
    /// Whether it is an exception that may only report a CANN message.
    pub may_report_cann: bool,
}

/// In lower case, as are the other lists. The numbers are the runtime's codes for waits that ran out.
const CONSEQUENCES: &[&str] = &[
    "timeout",
    "timed out",
    "times out",
    "time out",
    "107019",
    "107020",
    "507046",
    "507047",
    "507048",
    "hccl",
    "gloo",
    "notify wait",
    "connection reset",
    "connection closed",
    "connection refused",
    "broken pipe",
    "distnetworkerror",
    "diststoreerror",
    "eoferror",
];
/// A kernel that hangs is a fault of its own, and the names of the functions that wait say nothing.
const NOT_CONSEQUENCES: &[&str] = &["core timeout", "withtimeout"];
const ECHOES: &[&str] = &[
    "root cause",
    "reported as above",
    "childfailederror",
    "enginedeaderror",
    "enginegenerateerror",
    "calledprocesserror",
    "signalexception",
    "processexitedexception",
    "processraisedexception",
    "cancellederror",
    "initialization failed due to",
    "actordiederror",
    "executor failed",
];
const DEVICE_REPORTS: &[&str] =
    &["error code is", "npu function error", "npu error", "aclnn", "acl api", "acl stream"];
/// What a program logs at these levels, it has survived.
const MILD_LEVELS: &[&str] = &["WARNING", "Warning", "WARN", "INFO", "DEBUG"];

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

fn is_consequence(lower: &str) -> bool {
    let rest =
        NOT_CONSEQUENCES.iter().fold(lower.to_owned(), |text, words| text.replace(words, ""));
    has_any(&rest, CONSEQUENCES)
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
        if has_any(&line[..start], &["INFO", "DEBUG"]) {
            return None;
        }
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_([".contains(c);
        let mut text =
            line[line[..start].trim_end_matches(is_in_word).len()..].trim_end().to_owned();
        // This heading comes before the message, which may or may not repeat the code.
        if text.trim_end_matches(['!', '.']).ends_with("Inner Error") {
            if CannCode::find(next).is_some() {
                return Some(Self {
                    tier: Tier::Echo,
                    text,
                    is_cann: true,
                    may_report_cann: false,
                });
            }
            text = format!("{text} {}", next.strip_prefix(&line[..start]).unwrap_or(next).trim());
        }
        let tier = match code.as_str() {
            "EI0002" | "EI0006" | "EE1002" | "EI9999" => Tier::CannConsequence,
            _ if code.is_internal() && is_consequence(&text.to_lowercase()) => {
                Tier::CannConsequence
            }
            // The runtime also gives these while a process that has failed otherwise shuts down.
            "EE9999" | "EE8888" | "EH9999" => Tier::OtherFault,
            _ => Tier::DeviceFault,
        };
        Some(Self { tier, text, is_cann: true, may_report_cann: false })
    }

    /// A name that ends in `Error` or `Exception`, with only a prefix before it.
    fn of_exception(line: &str) -> Option<Self> {
        let starts = |suffix: &'static str| {
            line.match_indices(suffix).filter_map(move |(at, _)| {
                let before = line[..at]
                    .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c));
                let (prefix, after) = (before.trim_end(), line[at + suffix.len()..].trim_end());
                let is_named = before.len() < at || suffix == "Exception";
                let follows_prefix = prefix.is_empty()
                    || prefix.ends_with([']', ')', ':', '"', '\'', '|', '-'])
                    || prefix.ends_with(|c: char| c.is_ascii_digit() || c == 'Z');
                (is_named && follows_prefix && (after.is_empty() || after.starts_with(':')))
                    .then_some(before.len())
            })
        };
        let start = starts("Error").chain(starts("Exception")).min()?;
        if has_any(&line[..start], MILD_LEVELS) {
            return None;
        }
        let text = line[start..].trim_end().to_owned();
        let lower = text.to_lowercase();
        let is_memory = has_any(&lower, &["out of memory", "memoryerror"]);
        let tier = match () {
            () if is_memory => Tier::DeviceFault,
            () if has_any(&lower, ECHOES) => Tier::Echo,
            () if is_consequence(&lower) => Tier::Consequence,
            () => Tier::OtherFault,
        };
        Some(Self {
            tier,
            text,
            is_cann: false,
            may_report_cann: is_memory || has_any(&lower, DEVICE_REPORTS),
        })
    }

    /// The allocator's own message, or the kernel's.
    fn of_memory(line: &str) -> Option<Self> {
        let start = line.find("NPU out of memory").or_else(|| line.find("Out of memory: Kill"))?;
        let text = line[start..].trim_end().to_owned();
        let clue = Self { tier: Tier::DeviceFault, text, is_cann: false, may_report_cann: true };
        (!has_any(&line[..start], MILD_LEVELS)).then_some(clue)
    }
}
