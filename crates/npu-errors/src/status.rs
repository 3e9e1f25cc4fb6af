//! The six-digit numbers that CANN's calls return, as in `error code is 507035`.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// By a number's second and third digits.
const COMPONENTS: &[(u32, &str)] = &[
    (0, "AscendCL, the C interface to the runtime."),
    (7, "The runtime: devices, streams and events."),
    (45, "The graph engine, which builds and runs graphs."),
    (61, "An operator, called through aclnn."),
];

#[rustfmt::skip]
const MEANINGS: &[(u32, &str)] = &[
    (100000, "A call got an argument that it does not take."),
    (100001, "AscendCL was used before it was initialised."),
    (100002, "AscendCL was initialised twice in one process."),
    (107000, "The runtime refused an argument."),
    (107001, "There is no device with this id. Check ASCEND_RT_VISIBLE_DEVICES and the local rank."),
    (107002, "This thread has no device context: it never set a device, or the process is shutting down."),
    (107003, "A stream was used under another device's context."),
    (107008, "An address is not aligned as the call needs."),
    (107017, "A handle is invalid, perhaps because it was destroyed."),
    (107019, "A wait ran out of time."),
    (107020, "A task did not finish in time. Often it waited for a rank that had already failed."),
    (107022, "The device's tasks were stopped on request, as in a forced stop."),
    (107023, "The stream's tasks were stopped on request."),
    (107024, "While a graph was being captured, a stream waited for an event that was not recorded in it."),
    (107025, "A capture ended while a side stream had not rejoined the first."),
    (107027, "The stream is being captured into a graph, so it cannot be synchronised or queried. Look for a read on the host."),
    (107028, "The event belongs to a graph that is being captured."),
    (107029, "The call needs a capture, and none is under way on the stream."),
    (107030, "The call, such as a blocking copy, is not allowed while a graph is being captured."),
    (161001, "An operator got a null pointer for an argument."),
    (161002, "An operator refused an argument, such as a shape or a type. The EZ1001 message says which."),
    (207000, "This chip, driver or CANN release lacks the feature."),
    (207001, "Memory could not be allocated. This process, or another on the same device, has used it up."),
    (207002, "Memory could not be freed."),
    (207003, "A computation on an AI core overflowed."),
    (207004, "No device is available to this process."),
    (207005, "A resource of the device could not be allocated."),
    (207006, "This user or container may not use the device."),
    (207007, "The device has no events left."),
    (207008, "The device has no streams left. Captured graphs and process groups each take some."),
    (207009, "The device has no notifies left. Each process group takes some."),
    (361001, "The runtime failed a call that an operator made. Go by the runtime's own message."),
    (500000, "AscendCL failed inside; go by CANN's message."),
    (500001, "AscendCL failed, often while it set up the operator compiler; go by CANN's message."),
    (500002, "The graph engine failed a call, often to compile an operator; go by CANN's message."),
    (507000, "The runtime failed inside; go by CANN's message."),
    (507001, "The device's task scheduler failed."),
    (507008, "The chip's model could not be read. The driver may be missing, or the device not passed to the container."),
    (507010, "The device's task scheduler stopped sending its heartbeat."),
    (507011, "A graph failed while it ran. CANN's message names the task in it."),
    (507012, "The device did not report a task in time."),
    (507013, "A copy by the device's DMA engine failed, often on an invalid address."),
    (507014, "A kernel hung on an AI core."),
    (507015, "A kernel faulted on an AI core, often by reading or writing out of range. ASCEND_LAUNCH_BLOCKING=1 makes the traceback point at it."),
    (507016, "A kernel trapped on an AI core."),
    (507017, "An operator hung on the AI CPU."),
    (507018, "An operator failed on the AI CPU, often on an index or a shape that it checks only there."),
    (507021, "The profiler failed."),
    (507033, "The device could not be opened. It may be busy, unhealthy, or not passed to the container."),
    (507034, "A kernel hung on a vector core."),
    (507035, "A kernel faulted on a vector core, often on an index out of range. ASCEND_LAUNCH_BLOCKING=1 makes the traceback point at it."),
    (507036, "A kernel trapped on a vector core."),
    (507046, "A stream did not finish in time. Often it waited for a rank that had already failed."),
    (507047, "An event did not complete in time. Often it waited for a rank that had already failed."),
    (507048, "A group of tasks, usually a collective, did not finish in time. Look for an earlier fault on another rank."),
    (507053, "The device's memory has an error that cannot be corrected."),
    (507054, "Several bits of the device's memory have flipped, which points to its hardware."),
    (507055, "The device's memory may be faulty."),
    (507056, "A link between devices failed."),
    (507057, "Another device's memory could not be reached. Look for an earlier fault on that rank, then at the link."),
    (507899, "The driver failed inside; go by CANN's message and the kernel's log."),
    (507900, "The AI CPU's service failed inside."),
    (507901, "The channel between the host and the device was closed."),
    (561000, "An operator failed inside; go by CANN's message."),
    (561002, "An operator could not split its work for these shapes."),
    (561003, "No kernel was found for an operator. The package of kernels may be missing, or be for another chip."),
    (561103, "An operator failed to set itself up. Often its kernels are not installed, or do not match this CANN."),
];

/// What a call to CANN returned, such as 507035.
///
/// ```
/// let status = npu_errors::Status::find("synchronize failed, error code:507035").unwrap();
/// assert!(status.meaning().unwrap().contains("vector core"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Status(u32);

impl Status {
    /// The first word of a text that is a status with a known [meaning](Self::meaning).
    pub fn find(text: &str) -> Option<Self> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric());
        words.filter_map(|word| word.parse().ok()).find(|status: &Self| status.meaning().is_some())
    }

    /// The part of CANN that returns it, if that is a known one.
    pub fn component(self) -> Option<&'static str> {
        let digits = self.0 / 1000 % 100;
        COMPONENTS.iter().find(|(known, _)| *known == digits).map(|&(_, component)| component)
    }

    /// What it means, if it is a common one.
    pub fn meaning(self) -> Option<&'static str> {
        MEANINGS.iter().find(|(number, _)| *number == self.0).map(|&(_, meaning)| meaning)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Status {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number =
            text.trim().parse().ok().filter(|number| (100_000..1_000_000).contains(number));
        number.map(Self).ok_or_else(|| {
            Error::Invalid(format!("{text:?} is not a status of CANN: one looks like 507035"))
        })
    }
}
