use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Code, Line, Time};

/// What a [`Triage`](crate::Triage) found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The likely cause; `None` if the logs show no failure.
    #[serde(default)]
    pub cause: Option<Cause>,
    /// The likeliest message with a CANN code, if that is not the cause itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cann: Option<Cause>,
    /// The earliest error line, if there is one.
    pub first: Option<First>,
    /// How many lines have each code.
    pub counts: BTreeMap<Code, u64>,
    /// The lines by code and rank, in that order.
    pub groups: Vec<Group>,
    /// How many logs were read.
    pub files: u64,
}

/// The message that most likely says why the job died.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// A message of CANN, an exception or a launcher's word of a signal, without the launcher's prefix. It is cut off
    /// after about 1 KiB.
    pub text: String,
    /// The log's path or name.
    pub file: String,
    /// The line's number there, from 1.
    pub line: u64,
}

/// The earliest error, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct First {
    /// The error line. Its fields are serialised beside the others.
    #[serde(flatten)]
    pub error: Line,
    /// The log's path or name.
    pub file: String,
    /// The line's number there, from 1.
    pub line: u64,
    /// Up to 10 lines before it, from the last 32 KiB and since the previous error line. If a
    /// launcher's prefix marks its lines, only those are taken.
    pub context: Vec<String>,
}

/// The lines that share a code and a rank or, where the rank is -1, a device and a process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The code.
    pub code: Code,
    /// The rank, or -1.
    pub rank: i32,
    /// The device, if the rank is -1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<i32>,
    /// The process, if the rank is -1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// How many there are.
    pub count: u64,
    /// The time of the earliest.
    pub time: Time,
}
