use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A zero stands for a digit.
const SHAPE: &[u8; 19] = b"0000-00-00-00:00:00";

/// A local time to the second, written `2026-03-01-14:05:09`. It has no time zone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Time([u8; 19]);

impl Time {
    /// The local time, or UTC if the machine's zone is unknown.
    pub fn now() -> Self {
        // A clock outside the calendar must not panic the error path.
        let now = jiff::Timestamp::try_from(std::time::SystemTime::now()).unwrap_or_default();
        let local = jiff::tz::TimeZone::system().to_datetime(now);
        local.strftime("%Y-%m-%d-%H:%M:%S").to_string().parse().unwrap_or(Self(*SHAPE))
    }

    /// Takes a time off the front. Its text sorts as the time does.
    pub(crate) fn split(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (text, rest) = bytes.split_first_chunk()?;
        let shape = text.map(|byte: u8| if byte.is_ascii_digit() { b'0' } else { byte });
        (shape == *SHAPE).then_some((Self(*text), rest))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match Self::split(text.as_bytes()) {
            Some((time, [])) => Ok(time),
            _ => Err(Error::Invalid(format!("{text:?} is not a time like 2026-03-01-14:05:09"))),
        }
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

impl TryFrom<String> for Time {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
