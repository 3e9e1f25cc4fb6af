//! A grammar that is ready to run.

use std::fmt;
use std::sync::Arc;

use grammar_convert::{Grammar, Warning};

use crate::lexicon::Lexicon;
use crate::program::{Program, RecentPrograms};
use crate::request::{Cursor, History, Seats, Shared, count_forced_items};
use crate::stats::Meter;
use crate::tables::{Generations, retrying};
use crate::{Error, Limits, Matcher, Mismatch};

/// A grammar that is ready to run. Clones share its tables and masks, across threads too.
#[derive(Clone)]
pub struct CompiledGrammar(pub(crate) Arc<Shared>);

impl CompiledGrammar {
    pub(crate) fn new(
        grammar: &Grammar,
        lexicon: &Arc<Lexicon>,
        recent: &RecentPrograms,
        meter: &Arc<Meter>,
        limits: Limits,
    ) -> Result<Self, Error> {
        let (earlier, vocabulary) = (recent.suited_to(grammar), Some(&lexicon.vocabulary));
        let program = Arc::new(Program::reusing(earlier.as_deref(), grammar, vocabulary, &limits)?);
        recent.add(&program);
        count_forced_items(&program, limits)?;
        Ok(Self(Arc::new(Shared {
            generations: Generations::new(program, limits)?,
            lexicon: lexicon.clone(),
            meter: meter.clone(),
            seats: Seats::default(),
            warnings: grammar.warnings().to_vec(),
        })))
    }

    /// A matcher for one request, at the start of the text.
    pub fn matcher(&self) -> Matcher {
        let cursor = Cursor::at_start(self.0.generations.newest());
        Matcher::new(self.0.clone(), cursor, Arc::default(), History::default())
    }

    /// A matcher that goes on from a text, such as the start of an answer that the prompt holds.
    /// Rolling back and resetting stop at its end.
    ///
    /// # Errors
    /// [`Error::Mismatch`] when no sentence starts with the text.
    pub fn matcher_after(&self, prefix: impl AsRef<[u8]>) -> Result<Matcher, Error> {
        let prefix = prefix.as_ref();
        let (cursor, history) = retrying(|| {
            let mut history = History::default();
            let cursor = Cursor::after(&self.0.generations, prefix, &mut history)?;
            if !history.can_go_on(&cursor.tables, 0, cursor.state, None)? {
                return Err(Error::from(Mismatch::of_repeat(prefix.len())).into());
            }
            Ok((cursor, history))
        })?;
        Ok(Matcher::new(self.0.clone(), cursor, prefix.into(), history))
    }

    /// Works out ahead what later steps are likely to need, so that few of them are slow. Call it on a
    /// thread that would be idle, as between compiling and the model's first token.
    ///
    /// It changes no mask, and gives way to every request. It stops after
    /// [`Limits::warm_work`], or once it has added 8 MiB. Calling it again costs nothing.
    ///
    /// ```
    /// use grammar_match::{Compiler, Grammar, Vocabulary};
    ///
    /// let compiler = Compiler::new(Vocabulary::builder().token("a", 0).eos([1]).build()?);
    /// let grammar = compiler.compile(&Grammar::from_regex("a{1,9}")?)?;
    /// let mut matcher = grammar.matcher();
    /// std::thread::spawn(move || grammar.warm());
    /// assert_eq!(matcher.mask()?.iter().collect::<Vec<_>>(), [0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn warm(&self) {
        let tables = self.0.generations.newest();
        tables.warm(&self.0.lexicon, tables.limits.warm_work);
    }

    /// The `i32` words of one mask.
    pub fn mask_words(&self) -> usize {
        self.0.lexicon.words()
    }

    /// The [warnings](Grammar::warnings) of the grammar that it was compiled from.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    /// The memory of its tables and masks, including partial masks shared with other grammars, and
    /// spent tables that a request has not left yet.
    pub fn memory_bytes(&self) -> usize {
        self.0.generations.heap_bytes()
    }
}

impl fmt::Debug for CompiledGrammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledGrammar").finish_non_exhaustive()
    }
}
