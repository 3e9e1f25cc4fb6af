//! One compiler per model, and the grammars it compiles.

use std::fmt;
use std::sync::{Arc, Mutex};

use grammar_convert::Grammar;
use lru::LruCache;
use outlines_vocab::Vocabulary;

use crate::cursor::Cursor;
use crate::masks::Lexicon;
use crate::parser::{Parser, lock};
use crate::program::Program;
use crate::{Error, Limits, Matcher};

/// Compiles grammars for one vocabulary. Make one per model and share it: it holds what all
/// grammars have in common, and the most recently used of them.
pub struct Compiler {
    lexicon: Arc<Lexicon>,
    limits: Limits,
    compiled: Mutex<LruCache<Grammar, CompiledGrammar>>,
}

impl Compiler {
    /// A compiler with the default limits.
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self::with_limits(vocabulary, Limits::default())
    }

    /// A compiler with other limits.
    pub fn with_limits(vocabulary: Vocabulary, limits: Limits) -> Self {
        Self {
            lexicon: Arc::new(Lexicon::new(vocabulary, &limits)),
            limits,
            compiled: Mutex::new(LruCache::unbounded()),
        }
    }

    /// The vocabulary that the masks are over.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.lexicon.vocabulary
    }

    /// Compiles a grammar, or finds an equal one in the cache with all the masks it has by now.
    ///
    /// # Errors
    /// When the grammar has no sentence, names a token that the vocabulary lacks, or passes a limit.
    pub fn compile(&self, grammar: &Grammar) -> Result<CompiledGrammar, Error> {
        let is_cached = self.limits.grammar_cache_entries > 0;
        if is_cached && let Some(known) = lock(&self.compiled).get(grammar) {
            return Ok(known.clone());
        }
        let program = Program::new(grammar, Some(self.vocabulary()), &self.limits)?;
        let parser = Parser::new(program, self.limits)?;
        let compiled = CompiledGrammar(Arc::new(Shared { parser, lexicon: self.lexicon.clone() }));
        Ok(if is_cached { self.keep(grammar, compiled) } else { compiled })
    }

    fn keep(&self, grammar: &Grammar, compiled: CompiledGrammar) -> CompiledGrammar {
        // Declared first, so that what is evicted is freed after the lock is released.
        let mut evicted = Vec::new();
        let mut cache = lock(&self.compiled);
        let compiled = cache.get_or_insert(grammar.clone(), || compiled).clone();
        let mut bytes: usize = cache.iter().map(|(_, one)| one.memory_bytes()).sum();
        while (cache.len() > self.limits.grammar_cache_entries
            || bytes > self.limits.grammar_cache_bytes)
            && let Some(oldest) = cache.pop_lru()
        {
            bytes = bytes.saturating_sub(oldest.1.memory_bytes());
            evicted.push(oldest);
        }
        compiled
    }

    /// The memory of what is kept for the vocabulary, compiled grammars apart.
    pub fn memory_bytes(&self) -> usize {
        self.lexicon.heap_bytes()
    }
}

/// A grammar that is ready to run. Clones share its tables and masks, across threads too.
#[derive(Clone)]
pub struct CompiledGrammar(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub parser: Parser,
    pub lexicon: Arc<Lexicon>,
}

impl CompiledGrammar {
    /// A matcher for one request, at the start of the text.
    pub fn matcher(&self) -> Matcher {
        let tables = self.0.parser.tables();
        Matcher::new(self.clone(), Cursor { state: tables.start, tables }, Arc::default())
    }

    /// A matcher that goes on from a text, such as the start of an answer that the prompt holds.
    /// Rolling back and resetting stop at its end.
    ///
    /// # Errors
    /// [`Error::Mismatch`] when no sentence starts with the text.
    pub fn matcher_after(&self, prefix: impl AsRef<[u8]>) -> Result<Matcher, Error> {
        let cursor = Cursor::after(&self.0.parser, prefix.as_ref())?;
        Ok(Matcher::new(self.clone(), cursor, prefix.as_ref().into()))
    }

    /// The `i32` words of one mask.
    pub fn mask_words(&self) -> usize {
        self.0.lexicon.words
    }

    /// The memory of its tables and masks, including partial masks shared with other grammars.
    pub fn memory_bytes(&self) -> usize {
        self.0.parser.heap_bytes()
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").field("limits", &self.limits).finish_non_exhaustive()
    }
}

impl fmt::Debug for CompiledGrammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompiledGrammar").finish_non_exhaustive()
    }
}
