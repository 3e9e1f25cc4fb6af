//! Checks whole texts, without a vocabulary.

use std::fmt;

use grammar_convert::Grammar;

use crate::program::Program;
use crate::request::{Cursor, History, count_forced_items};
use crate::tables::{Generations, retrying};
use crate::{Error, Limits, Mismatch};

/// Says whether texts match a grammar. It needs no tokenizer: a token that the grammar names
/// stands for its name.
///
/// ```
/// use grammar_match::{Grammar, Recognizer};
///
/// let recognizer = Recognizer::new(&Grammar::from_choices(["yes", "no"])?)?;
/// assert!(recognizer.mismatch("yes")?.is_none());
/// assert_eq!(recognizer.mismatch("not")?.map(|mismatch| mismatch.offset()), Some(2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Recognizer(Generations);

impl Recognizer {
    /// Compiles a grammar with the default limits.
    ///
    /// # Errors
    /// When the grammar refers to tokens by id or passes a limit, or has no sentence although it was
    /// not read for validation.
    pub fn new(grammar: &Grammar) -> Result<Self, Error> {
        Self::with_limits(grammar, Limits::default())
    }

    /// Like [`Recognizer::new`], with other limits.
    pub fn with_limits(grammar: &Grammar, limits: Limits) -> Result<Self, Error> {
        let program = Program::new(grammar, None, &limits)?.into();
        count_forced_items(&program, limits)?;
        Generations::new(program, limits).map(Self)
    }

    /// Where the text departs from the grammar, or `None` if it matches.
    ///
    /// # Errors
    /// When a limit is passed.
    pub fn mismatch(&self, text: impl AsRef<[u8]>) -> Result<Option<Mismatch>, Error> {
        let text = text.as_ref();
        let check = || match Cursor::after(&self.0, text, &mut History::without_masks())? {
            end if end.is_accepting() => Ok(None),
            end => end.mismatch(text, text.len()).map(Some),
        };
        match retrying(check) {
            Ok(verdict) => Ok(verdict),
            Err(Error::Mismatch(mismatch)) => Ok(Some(mismatch)),
            Err(other) => Err(other),
        }
    }
}

impl fmt::Debug for Recognizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recognizer").finish_non_exhaustive()
    }
}
