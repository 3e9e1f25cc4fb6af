//! The budgets of memory and work.

/// Budgets of memory and work. A step of work is a few tens of nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(crate) table_bytes: usize,
    pub(crate) vocabulary_cache_bytes: usize,
    pub(crate) grammar_cache_entries: usize,
    pub(crate) grammar_cache_bytes: usize,
    pub(crate) compile_work: u64,
    pub(crate) step_work: u64,
    pub(crate) warm_work: u64,
    pub(crate) large_subtree: usize,
    pub(crate) explore_work: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            table_bytes: 64 << 20,
            vocabulary_cache_bytes: 64 << 20,
            grammar_cache_entries: usize::MAX,
            grammar_cache_bytes: 512 << 20,
            compile_work: 10_000_000,
            step_work: 10_000_000,
            warm_work: 2_000_000,
            large_subtree: 128,
            explore_work: 100_000,
        }
    }
}

impl Limits {
    /// The memory of one grammar's tables and cached masks; they start afresh when it is spent.
    /// A parser state that alone needs more (and more than 1 MiB) is an error. Default: 64 MiB.
    pub fn table_bytes(mut self, bytes: usize) -> Self {
        self.table_bytes = bytes;
        self
    }

    /// The memory of the partial masks that all grammars of a vocabulary share. Default: 64 MiB.
    pub fn vocabulary_cache_bytes(mut self, bytes: usize) -> Self {
        self.vocabulary_cache_bytes = bytes;
        self
    }

    /// The memory of the compiled grammars that a compiler keeps. A grammar that alone holds more
    /// is not kept. The tools of recent structural tags may take an eighth as much again. Default: 512 MiB.
    pub fn grammar_cache_bytes(mut self, bytes: usize) -> Self {
        self.grammar_cache_bytes = bytes;
        self
    }

    /// The same, with a limit on their number too. By default there is none.
    pub fn grammar_cache(mut self, entries: usize, bytes: usize) -> Self {
        self.grammar_cache_entries = entries;
        self.grammar_cache_bytes = bytes;
        self
    }

    /// The work of compiling one grammar. Default: 10 million steps.
    pub fn compile_work(mut self, steps: u64) -> Self {
        self.compile_work = steps;
        self
    }

    /// The work of one mask or one token. Default: 10 million steps.
    pub fn step_work(mut self, steps: u64) -> Self {
        self.step_work = steps;
        self
    }

    /// The work of [`CompiledGrammar::warm`](crate::CompiledGrammar::warm). Default: 2 million steps.
    pub fn warm_work(mut self, steps: u64) -> Self {
        self.warm_work = steps;
        self
    }

    /// Lets tests reach, with a small vocabulary, the masks that are found by a walk with the parser.
    #[doc(hidden)]
    pub fn explore_work(mut self, steps: u64) -> Self {
        self.explore_work = steps;
        self
    }

    /// Lets tests reach, with a small vocabulary, the paths that only exits with many tokens take.
    #[doc(hidden)]
    pub fn large_subtree(mut self, tokens: usize) -> Self {
        self.large_subtree = tokens;
        self
    }
}
