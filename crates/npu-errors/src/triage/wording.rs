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
    "507057",
    "hccl",
    "gloo",
    "notify wait",
    "notify_wait",
    "notifywait",
    "sdma",
    "error cqe",
    "remote error",
    "distnetworkerror",
    "diststoreerror",
    "distbackenderror",
    "monitoredbarrier",
    "rendezvousconnectionerror",
    "rendezvousclosederror",
    "keyboardinterrupt",
    "queue.empty",
    "zmq.error.again",
];
/// How a process finds that the other end of a connection is gone.
const HANGUPS: &[&str] = &[
    "connection reset",
    "connection closed",
    "connection refused",
    "connection aborted",
    "connection was likely closed",
    "closed connection",
    "closed by peer",
    "socket closed",
    "socket is closed",
    "broken pipe",
    "brokenpipeerror",
    "connectionerror",
    "connectionclosed",
    "connectionreseterror",
    "connectionrefusederror",
    "connectionabortederror",
    "connecterror",
    "connectorerror",
    "disconnected",
    "incompleteread",
    "chunkedencodingerror",
    "handle is closed",
    "context was terminated",
    "main process disappeared",
    "end of file",
    "failed to recv",
    "lost connection",
    "connection lost",
    "is not connected",
    "unreachable",
    "no route to host",
    "statuscode.unavailable",
    "bad gateway",
    "service unavailable",
];
/// These begin where they are reported, whichever library reports them.
const LOCAL_FAULTS: &[&str] = &[
    "address already in use",
    "no space left",
    "cannot open shared object",
    "too many open files",
    "subprocess.timeoutexpired",
    "file lock",
];
/// How CANN's own log says that a device or its memory has failed.
pub(super) const DEVICE_FAULTS: &[&str] = &[
    "aicore error",
    "aivec error",
    "core exception",
    "core timeout",
    "aicpu exception",
    "kernel execute failed",
    "out of range",
    "out of memory",
    "halmemalloc failed",
    "ecc error",
    "lost heartbeat",
];
/// A kernel that hangs is a fault of its own, and the names of the functions that wait say nothing.
const NOT_CONSEQUENCES: &[&str] = &["core timeout", "core execution times out", "withtimeout"];
/// How a message points to another, whatever its exception is called.
pub(super) const POINTERS: &[&str] = &[
    "root cause",
    "as above",
    "see above",
    "above for",
    "error above",
    "errors above",
    "logs above",
    "trace above",
    "traceback above",
    "above error",
    "above exception",
    "see stack trace",
    "see the log",
    "see log",
    "check the log",
    "check log",
    "check the worker",
    "refer to its",
    "previous error",
    "preceding",
    "sub-exception",
    "earlier error",
    "in dataloader worker process",
    "in pin memory thread",
    "' raised:",
];
/// How launchers, servers and their clients say that some process has died.
pub(super) const ECHOES: &[&str] = &[
    "systemexit",
    "brokenprocesspool",
    "terminated abruptly",
    "remotetraceback",
    "raytaskerror",
    "internal server error",
    "500 server error",
    "request failed",
    "background loop",
    "process died",
    "worker died",
    "is dead",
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
pub(super) const DEVICE_REPORTS: &[&str] = &[
    "error code is",
    "npu function error",
    "npu error",
    "aclnn",
    "acl api",
    "acl stream",
    "acl error",
    "acl_error",
];
/// How CANN says that a call came after the device was released.
pub(super) const NO_CONTEXT: &[&str] = &[
    "context pointer null",
    "ctx is null",
    "context is empty",
    "context is a null",
    "context is gone",
];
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
/// Whatever class these modules hold is an exception.
pub(super) const ERROR_MODULES: &[&str] = &[".exc.", ".exceptions.", ".error.", ".errors."];
/// How HCCL's log tells of a mistake in the job's setup. Its other errors may follow from a peer's death.
pub(super) const SETUP_FAULTS: &[&str] = &[
    "invalid",
    "is not",
    "not support",
    "not equal",
    "not match",
    "mismatch",
    "inconsistent",
    "exceed",
    "bind",
    "already been bound",
    "link down",
];
/// What a program logs at these levels, it has survived.
pub(super) const MILD_LEVELS: &[&str] = &["WARNING", "Warning", "WARN", "INFO", "DEBUG"];

pub(super) fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

pub(super) fn is_consequence(lower: &str) -> bool {
    let rest =
        NOT_CONSEQUENCES.iter().fold(lower.to_owned(), |text, words| text.replace(words, ""));
    has_any(&rest, CONSEQUENCES) && !has_any(lower, LOCAL_FAULTS)
}

/// `EOFError: Ran out of input` is a file cut short, but a bare one is a pipe whose writer died. So is
/// a `FileNotFoundError` without a name: a socket's.
pub(super) fn is_hangup(lower: &str) -> bool {
    let bare = lower.trim_end_matches([':', ' ']);
    has_any(lower, HANGUPS)
        || bare == "eoferror"
        || (lower.starts_with("eoferror")
            && has_any(lower, &["connection", "pipe", "socket", "worker", "peer"]))
        || bare == "filenotfounderror: [errno 2] no such file or directory"
}

/// Whether an exception says no more than that something failed, as `RuntimeError: forward failed`.
pub(super) fn is_vague(lower: &str) -> bool {
    const MOST_WORDS: usize = 10;
    let (class, message) = lower.split_once(':').unwrap_or((lower, ""));
    (class.ends_with("runtimeerror") || class == "exception" || class == "systemerror")
        && message.split_whitespace().count() <= MOST_WORDS
        && (message.trim().is_empty()
            || has_any(
                message,
                &[
                    "fail",
                    "error",
                    "exception",
                    "unknown",
                    "wrong",
                    "could not",
                    "unable to",
                    "stopped",
                    "abort",
                ],
            ))
}

/// Whether an exception's message has a number, a path or a quoted name.
pub(super) fn has_particulars(lower: &str) -> bool {
    let message = lower.split_once(':').unwrap_or_default().1;
    message.contains(|c: char| c.is_ascii_digit() || "/'\"`_".contains(c))
}

/// Whether an exception says that another process has ended, as `Rank 3's scheduler has terminated`.
pub(super) fn tells_of_death(lower: &str) -> bool {
    const PROCESSES: &[&str] =
        &["worker", "process", "server", "engine", "scheduler", "rank", "actor", "peer", "child"];
    const ENDS: &[&str] = &["died", "dead", "exited", "terminated", "crashed"];
    let words = || lower.split(|c: char| !c.is_ascii_alphabetic());
    words().any(|word| ENDS.contains(&word)) && has_any(lower, PROCESSES)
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
