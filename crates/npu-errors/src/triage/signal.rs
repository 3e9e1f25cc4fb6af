//! A launcher's word that a signal has ended a process, which leaves no message of its own.

/// Linux's signals that end a process: the number, the name, and what a shell prints.
const SIGNALS: [(u8, &str, &str); 16] = [
    (1, "SIGHUP", "Hangup"),
    (2, "SIGINT", "Interrupt"),
    (3, "SIGQUIT", "Quit"),
    (4, "SIGILL", "Illegal instruction"),
    (5, "SIGTRAP", "Trace/breakpoint trap"),
    (6, "SIGABRT", "Aborted"),
    (7, "SIGBUS", "Bus error"),
    (8, "SIGFPE", "Floating point exception"),
    (9, "SIGKILL", "Killed"),
    (11, "SIGSEGV", "Segmentation fault"),
    (13, "SIGPIPE", "Broken pipe"),
    (14, "SIGALRM", "Alarm clock"),
    (15, "SIGTERM", "Terminated"),
    (24, "SIGXCPU", "CPU time limit exceeded"),
    (25, "SIGXFSZ", "File size limit exceeded"),
    (31, "SIGSYS", "Bad system call"),
];
/// What stands before a signal's number: in torchrun's log and summary, in DeepSpeed's, in mpirun's,
/// and in others.
const BEFORE_NUMBER: [&str; 6] = [
    "failed (exitcode: -",
    "exitcode  : -",
    "exits with return code = -",
    "exited on signal ",
    "exit code -",
    "exited with code -",
];
/// What stands before its name: in `torch.multiprocessing`'s exception, in `subprocess`'s, and in a
/// `DataLoader`'s.
const BEFORE_NAME: [&str; 3] =
    ["terminated with signal ", "died with <Signals.", "killed by signal: "];

pub(super) struct Death {
    /// Such as `SIGKILL`.
    pub signal: &'static str,
    /// It always has the signal's name.
    pub text: String,
    /// Whether it is the line of torchrun's last summary that names the signal.
    pub is_summary: bool,
}

impl Death {
    pub fn of(line: &str) -> Option<Self> {
        let line = line.trim_end();
        let death = |signal: &'static str, text: &str, is_summary| {
            let text =
                if text.contains(signal) { text.to_owned() } else { format!("{text} ({signal})") };
            Some(Self { signal, text, is_summary })
        };
        if let Some(start) = line.find("Signal ").filter(|_| line.contains(") received by PID")) {
            return death(by_number(&line[start + "Signal ".len()..])?, &line[start..], true);
        }
        if let Some((_, rest)) = BEFORE_NAME.iter().find_map(|words| line.split_once(words)) {
            return death(by_name(rest)?, line, false);
        }
        if let Some(start) = line.find("Segmentation fault") {
            return death("SIGSEGV", &line[start..], false);
        }
        if let Some((start, words)) =
            BEFORE_NUMBER.iter().find_map(|words| Some((line.find(words)?, words)))
        {
            return death(by_number(&line[start + words.len()..])?, &line[start..], false);
        }
        death(by_shell(line)?, line.trim_start(), false)
    }
}

fn by_number(text: &str) -> Option<&'static str> {
    let wanted: u8 = text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    SIGNALS.iter().find(|(number, ..)| *number == wanted).map(|&(_, name, _)| name)
}

fn by_name(text: &str) -> Option<&'static str> {
    let is_it =
        |(_, name, words): &&(u8, &str, &str)| text.starts_with(name) || text.starts_with(words);
    SIGNALS.iter().find(is_it).map(|&(_, name, _)| name)
}

/// `run.sh: line 3: 4412 Killed   python a.py`, `srun: error: n1: task 3: Killed`, a bare
/// `Bus error (core dumped)`, or Slurm's word that tasks were `OOM Killed`.
fn by_shell(line: &str) -> Option<&'static str> {
    let is_in_id = |c: char| c.is_ascii_digit() || " :,-".contains(c);
    match [": line ", ": task ", ": tasks "].iter().find_map(|mark| line.split_once(mark)) {
        Some((_, rest)) => by_name(rest.trim_start_matches(is_in_id)),
        None if line.contains("OOM Killed") => Some("SIGKILL"),
        None => by_name(line).filter(|_| line == "Killed" || line.ends_with("(core dumped)")),
    }
}
