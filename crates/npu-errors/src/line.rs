//! The error line, and writing it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Code, ErrorKind, Submodule, Time, process};

/// One error line. It displays as torch_npu writes it, without the newline in front.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Line {
    /// When it was made.
    pub time: Time,
    /// The process.
    pub pid: u32,
    /// The device, or -1.
    pub device: i32,
    /// The rank, or -1.
    pub rank: i32,
    /// The code.
    pub code: Code,
    /// The submodule's name, as written.
    pub submodule: String,
    /// The code's message, as written.
    pub message: String,
}

impl Line {
    /// The line for an error of this process at this moment.
    pub fn now(submodule: Submodule, kind: ErrorKind) -> Self {
        Self {
            time: Time::now(),
            pid: std::process::id(),
            device: process::device(),
            rank: process::rank(),
            code: Code::new(submodule, kind),
            submodule: submodule.as_str().to_owned(),
            message: kind.as_str().to_owned(),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { time, pid, device, rank, code, submodule, message } = self;
        write!(f, "[ERROR] {time} (PID:{pid}, Device:{device}, RankID:{rank}) ")?;
        write!(f, "{code} {submodule} {message}")
    }
}

/// What follows a message: a newline and the line, or nothing if lines are turned off.
pub(crate) fn suffix(submodule: Submodule, kind: ErrorKind) -> String {
    if process::wants_lines() { format!("\n{}", Line::now(submodule, kind)) } else { String::new() }
}

/// A newline and the `PTA` line, to append to a message.
///
/// It is empty if `TORCH_NPU_COMPACT_ERROR_OUTPUT` is a non-zero number, or the program is
/// [interactive](crate::set_interactive).
pub fn pta_error(kind: ErrorKind) -> String {
    suffix(Submodule::Pta, kind)
}

/// Like [`pta_error`], for `OPS`.
pub fn ops_error(kind: ErrorKind) -> String {
    suffix(Submodule::Ops, kind)
}

/// Like [`pta_error`], for `DIST`.
pub fn dist_error(kind: ErrorKind) -> String {
    suffix(Submodule::Dist, kind)
}

/// Like [`pta_error`], for `GRAPH`.
pub fn graph_error(kind: ErrorKind) -> String {
    suffix(Submodule::Graph, kind)
}

/// Like [`pta_error`], for `PROF`.
pub fn prof_error(kind: ErrorKind) -> String {
    suffix(Submodule::Prof, kind)
}
