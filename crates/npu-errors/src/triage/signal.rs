//! A launcher's word that a signal has ended a process, which leaves no message of its own.

const NAMES: [(u8, &str); 8] = [
    (4, "SIGILL"),
    (6, "SIGABRT"),
    (7, "SIGBUS"),
    (8, "SIGFPE"),
    (9, "SIGKILL"),
    (11, "SIGSEGV"),
    (13, "SIGPIPE"),
    (15, "SIGTERM"),
];
/// What stands before a signal's number: in torchrun's log, in DeepSpeed's, and in others.
const EXIT_CODES: [&str; 4] =
    ["failed (exitcode: -", "exits with return code = -", "exit code -", "exited with code -"];
/// What stands before its name: in `torch.multiprocessing`'s exception and in `subprocess`'s.
const DEATHS: [&str; 2] = ["terminated with signal ", "died with <Signals."];

pub(super) struct Death {
    /// Such as `SIGKILL`.
    pub signal: &'static str,
    /// It always has the signal's name.
    pub text: String,
    /// Whether it is a line of torchrun's last summary.
    pub is_summary: bool,
}

impl Death {
    pub fn of(line: &str) -> Option<Self> {
        let line = line.trim_end();
        let death =
            |signal, text: &str, is_summary| Self { signal, text: text.to_owned(), is_summary };
        for (number, signal) in NAMES {
            if let Some(start) = line.find(&format!("Signal {number} ({signal}) received by PID")) {
                return Some(death(signal, &line[start..], true));
            }
        }
        for words in DEATHS {
            if let Some((_, rest)) = line.split_once(words) {
                let (_, signal) = NAMES.into_iter().find(|(_, name)| rest.starts_with(name))?;
                return Some(death(signal, line, false));
            }
        }
        if let Some(start) = line.find("Segmentation fault") {
            return Some(death("SIGSEGV", &format!("{} (SIGSEGV)", &line[start..]), false));
        }
        let (start, words) =
            EXIT_CODES.iter().find_map(|words| Some((line.find(words)?, words)))?;
        let digits = line[start + words.len()..].split(|c: char| !c.is_ascii_digit()).next()?;
        let (_, signal) = NAMES.into_iter().find(|(number, _)| digits.parse() == Ok(*number))?;
        Some(death(signal, &format!("{} ({signal})", &line[start..]), false))
    }
}
