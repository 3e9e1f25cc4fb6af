//! The codes of CANN, the vendor's software below torch_npu.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// By a code's second character.
const COMPONENTS: &[(u8, &str)] = &[
    (b'1', "The graph engine, which builds and runs graphs."),
    (b'2', "The fusion engine, which picks and fuses operators."),
    (b'3', "The AI CPU, which runs the operators that the AI cores cannot."),
    (b'4', "The compiler of operators."),
    (b'E', "The runtime: devices, streams and events."),
    (b'H', "AscendCL, the C interface to the runtime."),
    (b'I', "HCCL, the library for collective communication."),
    (b'J', "HCCP, the network service under HCCL."),
    (b'K', "The profiler."),
    (b'L', "The driver."),
    (b'Z', "An operator."),
];

#[rustfmt::skip]
const MEANINGS: &[(&str, &str)] = &[
    ("E10001", "A parameter of the graph engine has a value that it does not take."),
    ("EE1001", "The runtime refused an argument, often a device id that this process cannot see."),
    ("EE1002", "A stream did not finish in time. Often it waited for a rank that had already failed."),
    ("EI0001", "One of HCCL's environment variables has an invalid value."),
    ("EI0002", "A collective waited too long for another rank. Look for an earlier fault there, or raise HCCL_EXEC_TIMEOUT."),
    ("EI0003", "A collective was called with an invalid argument."),
    ("EI0004", "The rank table, or this rank's place in it, is invalid."),
    ("EI0005", "The ranks called one collective with different arguments, such as counts or types."),
    ("EI0006", "Another rank did not connect in time. It may have failed or be slow; HCCL_CONNECT_TIMEOUT sets the wait."),
    ("EI0007", "HCCL has used up a resource of the device, such as streams or notifies. Each process group takes some."),
    ("EI0008", "The ranks have different versions of HCCL."),
    ("EI0009", "A link to another device could not be set up. Look for an earlier fault on that rank, then at its port, cable and address."),
    ("EI0010", "Two devices of one machine cannot reach each other directly. HCCL_INTRA_ROCE_ENABLE=1 goes through the network instead."),
    ("EI0011", "HCCL found no device memory for its own buffers."),
    ("EI0012", "A copy between devices failed. The other rank may have died, or a buffer was too small or freed too early."),
    ("EI0013", "Another machine's device stopped answering. Its process may have died, or the network dropped."),
    ("EI0014", "A value in the rank table does not fit the cluster."),
    ("EI0015", "Not every rank joined the communicator. One may have failed, or HCCL_SOCKET_IFNAME names the wrong interface."),
    ("EI0016", "A setting of the communicator has an invalid value."),
    ("EI0017", "The rank table lacks a field."),
    ("EI0018", "Another device stopped answering over the UB link. Its process may have died, or the link or the hardware failed."),
    ("EI0019", "HCCL could not listen on its host port. Another job may have it; HCCL_IF_BASE_PORT moves the range."),
    ("EI0020", "HCCL could not listen on the device's port. Processes that share a device need HCCL_NPU_SOCKET_PORT_RANGE."),
    ("EJ0001", "The device's network service did not start. Usually an earlier job still holds the device, or two processes share it."),
    ("EJ0002", "The device's network card could not be set up, as when its link is down."),
    ("EJ0003", "An address or port could not be bound. Another job may have it; HCCL_IF_BASE_PORT moves the range."),
    ("EJ0004", "A device's address in the rank table is not that of its network card."),
    ("EL0004", "Memory could not be allocated. This process, or another on the same device, has used it up."),
    ("EZ1001", "An operator refused an argument, such as a shape, a type or a number of dimensions."),
    ("EZ3002", "No kernel supports this operator with these types or formats."),
    ("EZ9903", "The runtime could not launch an operator, often because the device had already failed. Go by the number after it."),
    ("EZ9999", "An operator failed inside, often by reading or writing out of range. The next lines say how; ASCEND_LAUNCH_BLOCKING=1 makes the traceback point at it."),
];
const INTERNAL: &str = "A failure that has no code of its own; go by the message after it.";

/// `E`, a letter or digit for the component, and four digits, such as `EL0004`.
///
/// ```
/// let code: npu_errors::CannCode = "el0004".parse()?;
/// assert_eq!((code.as_str(), code.component()), ("EL0004", Some("The driver.")));
/// # Ok::<(), npu_errors::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CannCode([u8; 6]);

impl CannCode {
    /// The first code that stands as a word in a text.
    pub fn find(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<Self> {
        Self::all_in(text.as_ref()).next().map(|(_, code)| code)
    }

    /// Each with its offset.
    pub(crate) fn all_in(text: &[u8]) -> impl Iterator<Item = (usize, Self)> {
        memchr::memchr_iter(b'E', text).filter_map(|start| {
            let (&word, after) = text[start..].split_first_chunk::<6>()?;
            let is_joined = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let is_word = !text[..start].last().is_some_and(is_joined)
                && !after.first().is_some_and(is_joined);
            let is_code = matches!(word[1], b'A'..=b'Z' | b'1'..=b'9')
                && word[2..].iter().all(u8::is_ascii_digit);
            (is_word && is_code).then_some((start, Self(word)))
        })
    }

    /// The code as it is written.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    /// The part of CANN that reports it, if that is a known one.
    pub fn component(self) -> Option<&'static str> {
        COMPONENTS.iter().find(|(letter, _)| *letter == self.0[1]).map(|&(_, component)| component)
    }

    /// What it means, if it is a common one.
    pub fn meaning(self) -> Option<&'static str> {
        let listed = MEANINGS.iter().find(|(code, _)| *code == self.as_str());
        listed.map(|&(_, meaning)| meaning).or(self.is_internal().then_some(INTERNAL))
    }

    /// Whether it is a component's code for every failure that has no other.
    pub(crate) fn is_internal(self) -> bool {
        self.0.ends_with(b"9999") || self.0.ends_with(b"8888")
    }
}

impl fmt::Display for CannCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for CannCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// In any letter case.
impl FromStr for CannCode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let upper = text.trim().to_ascii_uppercase();
        Self::find(&upper).filter(|code| code.as_str() == upper).ok_or_else(|| {
            Error::Invalid(format!("{text:?} is not a CANN code: one looks like EL0004"))
        })
    }
}
