//! What `tokenrail.Compiler` and `tokenrail.CompiledGrammar` wrap.

use grammar_match::Limits;
use pyo3::prelude::*;

use crate::grammar::{Grammar, Reader, WarningParts, warning_parts};
use crate::matcher::Matcher;
use crate::vocabulary::Vocabulary;
use crate::{errors, gil};

#[pyclass(frozen, module = "tokenrail._native")]
pub struct Compiler(grammar_match::Compiler);

#[pymethods]
impl Compiler {
    #[new]
    fn new(
        py: Python<'_>,
        vocabulary: &Vocabulary,
        table_bytes: Option<usize>,
        vocabulary_cache_bytes: Option<usize>,
        grammar_cache: Option<(usize, usize)>,
        compile_work: Option<u64>,
        step_work: Option<u64>,
    ) -> Self {
        let mut limits = Limits::default();
        limits = table_bytes.into_iter().fold(limits, Limits::table_bytes);
        limits = vocabulary_cache_bytes.into_iter().fold(limits, Limits::vocabulary_cache_bytes);
        limits = compile_work.into_iter().fold(limits, Limits::compile_work);
        limits = step_work.into_iter().fold(limits, Limits::step_work);
        if let Some((entries, bytes)) = grammar_cache {
            limits = limits.grammar_cache(entries, bytes);
        }
        let vocabulary = vocabulary.0.clone();
        Self(gil::released(py, || grammar_match::Compiler::with_limits(vocabulary, limits)))
    }

    fn compile(&self, py: Python<'_>, grammar: &Grammar) -> PyResult<CompiledGrammar> {
        let compiled = gil::released(py, || self.0.compile(&grammar.0));
        compiled.map(CompiledGrammar).map_err(|error| errors::of_compiling(py, &error))
    }

    fn compile_text(
        &self,
        py: Python<'_>,
        reader: &Reader,
        text: &str,
    ) -> PyResult<CompiledGrammar> {
        let compiled = gil::released(py, || self.0.compile_text(&reader.0, text));
        compiled.map(CompiledGrammar).map_err(|error| errors::of_compiling(py, &error))
    }

    fn memory_bytes(&self, py: Python<'_>) -> usize {
        gil::released(py, || self.0.memory_bytes())
    }
}

#[pyclass(frozen, module = "tokenrail._native")]
pub struct CompiledGrammar(grammar_match::CompiledGrammar);

#[pymethods]
impl CompiledGrammar {
    fn matcher(&self, py: Python<'_>, prefix: &[u8]) -> PyResult<Matcher> {
        let make = || match prefix {
            [] => Ok(self.0.matcher()),
            _ => self.0.matcher_after(prefix),
        };
        gil::released(py, make).map(Matcher).map_err(errors::of_matching)
    }

    fn mask_words(&self) -> usize {
        self.0.mask_words()
    }

    fn warnings(&self) -> Vec<WarningParts<'_>> {
        warning_parts(self.0.warnings())
    }

    fn memory_bytes(&self, py: Python<'_>) -> usize {
        gil::released(py, || self.0.memory_bytes())
    }
}
