//! One compiler per model.

mod cache;
mod compiled;
mod healing;
#[cfg(test)]
mod lock_tests;
mod recognizer;

use std::fmt;
use std::sync::Arc;

use grammar_convert::{Grammar, ReadCache, Reader};
use outlines_vocab::Vocabulary;

use self::cache::{GrammarCache, Source};
pub use self::compiled::CompiledGrammar;
pub use self::healing::Healed;
pub use self::recognizer::Recognizer;
use crate::lexicon::Lexicon;
use crate::program::RecentPrograms;
use crate::stats::{Meter, Stopwatch};
use crate::{Error, Limits, Stats};

/// With fewer tokens, no partial mask takes long.
const LARGE_VOCABULARY: usize = 10_000;
/// The kinds of value that most schemas have.
const COMMON_TERMS: &str = r#"{"type": "object", "additionalProperties": true, "properties": {
    "count": {"type": "integer"},
    "short": {"type": "string", "minLength": 1, "maxLength": 40},
    "time": {"type": "string", "format": "date-time"},
    "id": {"type": "string", "format": "uuid"},
    "link": {"type": "string", "format": "uri"}
}}"#;

/// Compiles grammars for one vocabulary. Make one per model and share it: it holds what all
/// grammars have in common, and the most recently used of them.
pub struct Compiler {
    lexicon: Arc<Lexicon>,
    limits: Limits,
    cache: GrammarCache,
    /// The tools of recent structural tags, as they were read and as they were compiled.
    tools: ReadCache,
    recent: RecentPrograms,
    meter: Arc<Meter>,
}

impl Compiler {
    /// A compiler with the default limits.
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self::with_limits(vocabulary, Limits::default())
    }

    /// A compiler with other limits.
    pub fn with_limits(vocabulary: Vocabulary, limits: Limits) -> Self {
        let lexicon = Arc::new(Lexicon::new(vocabulary, &limits));
        let compiler = Self {
            lexicon,
            limits,
            cache: GrammarCache::new(&limits),
            tools: ReadCache::new(limits.grammar_cache_bytes / 8),
            recent: RecentPrograms::default(),
            meter: Arc::new(Meter::new()),
        };
        if compiler.vocabulary().size() >= LARGE_VOCABULARY {
            // It fails only under limits so low that little could be kept.
            compiler.prepare_common_terms().ok();
        }
        compiler
    }

    /// Leaves their partial masks in the lexicon, so that the first request does not wait for them.
    fn prepare_common_terms(&self) -> Result<(), Error> {
        let (common, recent) =
            (Grammar::from_json_schema(COMMON_TERMS)?, RecentPrograms::default());
        CompiledGrammar::new(&common, &self.lexicon, &recent, &self.meter, self.limits)?.warm();
        Ok(())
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
        self.find_or_compile(Source::Grammar(grammar.clone()), || self.compile_anew(grammar))
    }

    /// Reads and compiles a grammar. A text that is in the cache with the same options is not even
    /// parsed, unless the reader has a resolver, whose documents may have changed. Of a structural tag,
    /// only the tools that no recent tag had are read.
    ///
    /// ```
    /// use grammar_convert::Reader;
    /// use grammar_match::{Compiler, Vocabulary};
    ///
    /// let bytes = (0..=255u8).map(|byte| ([byte], u32::from(byte)));
    /// let compiler = Compiler::new(Vocabulary::builder().tokens(bytes).eos([256u32]).build()?);
    /// let grammar = compiler.compile_text(&Reader::new(), r#"{"type": "boolean"}"#)?;
    /// assert_eq!(grammar.matcher().count_valid(&b"true!".map(u32::from))?, 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Grammar`] when the reader refuses the text, and otherwise as [`Compiler::compile`].
    pub fn compile_text(&self, reader: &Reader, text: &str) -> Result<CompiledGrammar, Error> {
        let Some(options) = reader.cache_key().cloned() else {
            let stopwatch = Stopwatch::start();
            let read = reader.read(text).map_err(Error::from);
            return self.compile(
                &read.inspect_err(|error| self.meter.count_compile(Err(error), stopwatch))?,
            );
        };
        let compile = || self.compile_anew(&reader.clone().cache(&self.tools).read(text)?);
        self.find_or_compile(Source::Text(options, text), compile)
    }

    fn find_or_compile(
        &self,
        source: Source<&str>,
        compile: impl FnOnce() -> Result<CompiledGrammar, Error>,
    ) -> Result<CompiledGrammar, Error> {
        let mut is_hit = true;
        let found = self.cache.get_or_compile(source, || {
            is_hit = false;
            let stopwatch = Stopwatch::start();
            let compiled = compile();
            self.meter.count_compile(compiled.as_ref().map(CompiledGrammar::warnings), stopwatch);
            compiled
        });
        if is_hit {
            self.meter.count_hit();
        }
        found
    }

    fn compile_anew(&self, grammar: &Grammar) -> Result<CompiledGrammar, Error> {
        CompiledGrammar::new(grammar, &self.lexicon, &self.recent, &self.meter, self.limits)
    }

    /// The memory of what is kept for the vocabulary, compiled grammars apart.
    pub fn memory_bytes(&self) -> usize {
        self.lexicon.heap_bytes()
    }

    /// What it and its matchers have done so far. It is cheap enough to ask at every step.
    ///
    /// ```
    /// use grammar_match::{Compiler, Grammar, Vocabulary};
    ///
    /// let compiler = Compiler::new(Vocabulary::builder().token("a", 0).eos([1]).build()?);
    /// for _ in 0..3 {
    ///     compiler.compile(&Grammar::from_regex("a+")?)?.matcher().mask()?;
    /// }
    /// let stats = compiler.stats();
    /// assert_eq!((stats.compiles, stats.cache_hits, stats.masks), (1, 2, 3));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stats(&self) -> Stats {
        let (cached_grammars, cache_bytes) = self.cache.size();
        let cache_bytes = cache_bytes + self.tools.memory_bytes();
        let vocabulary_bytes = self.memory_bytes();
        Stats { cached_grammars, cache_bytes, vocabulary_bytes, ..self.meter.read() }
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").field("limits", &self.limits).finish_non_exhaustive()
    }
}
