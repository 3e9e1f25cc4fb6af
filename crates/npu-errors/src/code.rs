//! The table of codes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// Declares an enum whose variants each have a number, torch_npu's text and a meaning.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident: $number:ty { $($variant:ident = $value:literal, $text:literal, $meaning:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`. ", $meaning)] $variant = $value,)*
        }

        impl $name {
            /// Every variant, in the order of the numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its part of a [`Code`].
            pub const fn number(self) -> $number {
                self as $number
            }

            /// What torch_npu prints for it.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// What it means, in a sentence or two.
            pub const fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

table! {
    /// The part of torch_npu that reports an error.
    Submodule: u8 {
        Pta = 0, "PTA", "The PyTorch adapter's core: devices, streams and memory.";
        Ops = 1, "OPS", "An operator.";
        Dist = 2, "DIST", "Distributed communication.";
        Graph = 3, "GRAPH", "Graph mode.";
        Prof = 4, "PROF", "The profiler.";
        Unknown = 99, "UNKNOWN", "Code outside torch_npu.";
    }
}

table! {
    /// What went wrong.
    ErrorKind: u16 {
        Success = 0, "success", "The code reports no fault; go by the message before the line.";
        InvalidParameter = 1, "invalid parameter", "An argument, such as a shape, was refused.";
        InvalidType = 2, "invalid type", "An argument has the wrong type or dtype.";
        InvalidValue = 3, "invalid value", "A value is outside its allowed range.";
        InvalidPointer = 4, "invalid pointer", "A pointer is null or not valid.";
        Internal = 5, "internal error", "A check inside the component failed.";
        Memory = 6, "memory error", "Memory ran out, or could not be allocated or freed.";
        NotSupported = 7, "feature not supported", "This device or version lacks the feature.";
        NotFound = 8, "resource not found", "A file, library or symbol is missing.";
        Unavailable = 9, "resource unavailable", "A resource exists, but cannot be used now.";
        SystemCall = 10, "system call failed", "The operating system refused a request.";
        Timeout = 11, "timeout error", "A wait ran out, often because another rank failed first.";
        Permission = 12, "permission error", "Access to a file or device was denied.";
        Acl = 100, "call acl api failed", "A call to the CANN runtime failed; the message before the line has the runtime's own code.";
        Hccl = 200, "call hccl api failed", "A call to the collective communication library failed, often because another rank failed first.";
        GraphEngine = 300, "call ge api failed", "A call to the graph engine failed.";
        Application = 999, "applicaiton exception", "The process ended with an error that had no code; go by the message before the line.";
    }
}

/// Two digits of submodule and three of error, such as `ERR02200`. Either may be newer than this
/// crate.
///
/// ```
/// use npu_errors::{Code, ErrorKind, Submodule};
///
/// assert_eq!("ERR02200".parse::<Code>()?, Code::new(Submodule::Dist, ErrorKind::Hccl));
/// assert_eq!("ERR02777".parse::<Code>()?.kind(), None);
/// # Ok::<(), npu_errors::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Code(u32);

impl Code {
    /// The code of an error in a submodule.
    pub const fn new(submodule: Submodule, kind: ErrorKind) -> Self {
        Self(submodule.number() as u32 * 1000 + kind.number() as u32)
    }

    /// The submodule, if it is a known one.
    pub fn submodule(self) -> Option<Submodule> {
        Submodule::ALL.iter().copied().find(|known| u32::from(known.number()) == self.0 / 1000)
    }

    /// The error, if it is a known one.
    pub fn kind(self) -> Option<ErrorKind> {
        ErrorKind::ALL.iter().copied().find(|known| u32::from(known.number()) == self.0 % 1000)
    }

    pub(crate) fn from_digits(digits: &[u8]) -> Option<Self> {
        let add = |sum, digit: &u8| Some(sum * 10 + char::from(*digit).to_digit(10)?);
        <&[u8; 5]>::try_from(digits).ok()?.iter().try_fold(0, add).map(Self)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ERR{:05}", self.0)
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The `ERR` may be in any letter case, or left out.
impl FromStr for Code {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let upper = text.trim().to_ascii_uppercase();
        Self::from_digits(upper.strip_prefix("ERR").unwrap_or(&upper).as_bytes()).ok_or_else(|| {
            Error::Invalid(format!("{text:?} is not a code: one has five digits, like ERR02200"))
        })
    }
}

impl From<Code> for String {
    fn from(code: Code) -> Self {
        code.to_string()
    }
}

impl TryFrom<String> for Code {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
