//! Where a text departs from a grammar, and what could have come instead.

/// The first place at which a text can no longer become a sentence of the grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("found {found} where {expected} was expected")]
pub struct Mismatch {
    offset: usize,
    found: String,
    expected: String,
}

impl Mismatch {
    pub(crate) fn new(offset: usize, found: String, expected: String) -> Self {
        Self { offset, found, expected }
    }

    /// A key, or an item of an array with `uniqueItems`, ends here, or can only end, as an earlier one did.
    pub(crate) fn of_repeat(offset: usize) -> Self {
        let found = "a repeated key or item".to_owned();
        Self {
            offset,
            found,
            expected: "a new one (keys must differ, as must `uniqueItems`)".to_owned(),
        }
    }

    /// The offset in bytes of the character at fault, or the text's length if it ends too early.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// What could have come there, in words.
    pub fn expected(&self) -> &str {
        &self.expected
    }
}
