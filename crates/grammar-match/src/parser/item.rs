//! The members of a state.

use grammar_core::bytes::Head;

use super::StackId;

/// One way to go on: read `head` to an end, then what `stack` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Item {
    pub head: Head,
    pub stack: StackId,
}

impl Item {
    /// Its head has been read to the end.
    pub(super) fn done(stack: StackId) -> Self {
        Self { head: Head::DONE, stack }
    }
}
