//! One compiler per model.

use std::fmt;
use std::sync::Arc;

use grammar_convert::{Grammar, Reader};
use outlines_vocab::Vocabulary;

use crate::cache::{GrammarCache, Source};
use crate::program::RecentPrograms;
use crate::vocabulary::Lexicon;
use crate::{CompiledGrammar, Error, Limits};

/// Compiles grammars for one vocabulary. Make one per model and share it: it holds what all
/// grammars have in common, and the most recently used of them.
pub struct Compiler {
    lexicon: Arc<Lexicon>,
    limits: Limits,
    cache: GrammarCache,
    recent: RecentPrograms,
}

impl Compiler {
    /// A compiler with the default limits.
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self::with_limits(vocabulary, Limits::default())
    }

    /// A compiler with other limits.
    pub fn with_limits(vocabulary: Vocabulary, limits: Limits) -> Self {
        let lexicon = Arc::new(Lexicon::new(vocabulary, &limits));
        Self {
            lexicon,
            limits,
            cache: GrammarCache::new(&limits),
            recent: RecentPrograms::default(),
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
        self.cache.get_or_compile(Source::Grammar(grammar.clone()), || self.compile_anew(grammar))
    }

    /// Reads and compiles a grammar. A text that is in the cache with the same options is not even
    /// parsed, unless the reader has a resolver, whose documents may have changed.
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
            return self.compile(&reader.read(text)?);
        };
        self.cache
            .get_or_compile(Source::Text(options, text), || self.compile_anew(&reader.read(text)?))
    }

    fn compile_anew(&self, grammar: &Grammar) -> Result<CompiledGrammar, Error> {
        CompiledGrammar::new(grammar, &self.lexicon, &self.recent, self.limits)
    }

    /// The memory of what is kept for the vocabulary, compiled grammars apart.
    pub fn memory_bytes(&self) -> usize {
        self.lexicon.heap_bytes()
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").field("limits", &self.limits).finish_non_exhaustive()
    }
}
