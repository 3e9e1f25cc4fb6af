//! The words by which a message is told to be a fault, its consequence, or an echo.
//!
//! Lists in lower case are matched against a message in lower case.

use memchr::memmem;

/// The numbers are the runtime's codes for waits that ran out.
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
    "brokenpipeerror",
    "connectionreseterror",
    "distnetworkerror",
    "diststoreerror",
    "distbackenderror",
    "monitoredbarrier",
    "rendezvousconnectionerror",
    "rendezvousclosederror",
    "eoferror",
];
/// A kernel that hangs is a fault of its own, and the names of the functions that wait say nothing.
const NOT_CONSEQUENCES: &[&str] = &["core timeout", "core execution times out", "withtimeout"];
/// How launchers and servers say that some process has died.
pub(super) const ECHOES: &[&str] = &[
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
    "runtimeerror: cancelled",
    "initialization failed",
    "actordiederror",
    "rayactorerror",
    "actorunavailableerror",
    "workercrashederror",
    "executor failed",
    "died unexpectedly",
    "exited unexpectedly",
    "event loop is closed",
];
/// How torch_npu's exceptions say that a call to CANN failed.
pub(super) const DEVICE_REPORTS: &[&str] =
    &["error code is", "npu function error", "npu error", "aclnn", "acl api", "acl stream"];
/// How CANN says that a call came after the device was released.
pub(super) const NO_CONTEXT: &[&str] = &["context pointer null", "ctx is null", "context is empty"];
/// How the line before a CANN message ends.
pub(super) const HEADINGS: &[&str] = &["Inner Error", "contact support engineer"];
/// Exceptions that begin in the program or its data, even if they mention a timeout or HCCL.
pub(super) const MISTAKES: &[&str] = &[
    "AssertionError",
    "AttributeError",
    "FileNotFoundError",
    "IndexError",
    "KeyError",
    "NameError",
    "NotImplementedError",
    "TypeError",
    "ValueError",
    "ZeroDivisionError",
];
/// What a program logs at these levels, it has survived.
pub(super) const MILD_LEVELS: &[&str] = &["WARNING", "Warning", "WARN", "INFO", "DEBUG"];

pub(super) fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

pub(super) fn is_consequence(lower: &str) -> bool {
    let rest =
        NOT_CONSEQUENCES.iter().fold(lower.to_owned(), |text, words| text.replace(words, ""));
    has_any(&rest, CONSEQUENCES)
}

/// Whether a trainer reports a loss in this text, or a server that it has started.
pub(super) fn shows_progress(text: &[u8]) -> bool {
    let is_number_next = |at: usize| {
        let mut rest = text[at + "loss".len()..].iter().skip_while(|byte| b"'\":= ".contains(byte));
        rest.next().is_some_and(u8::is_ascii_digit) && rest.take(3).any(|&byte| byte == b'.')
    };
    memmem::find_iter(text, b"loss").any(is_number_next)
        || memmem::find(text, b"startup complete").is_some()
}
