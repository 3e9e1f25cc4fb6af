//! What `tokenrail.Compiler` and `tokenrail.CompiledGrammar` wrap.

use grammar_match::Limits;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::grammar::{Grammar, Reader, WarningParts, warning_parts};
use crate::matcher::Matcher;
use crate::vocabulary::Vocabulary;
use crate::{errors, gil};

/// None stands for a limit's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct GivenLimits {
    table_bytes: Option<usize>,
    vocabulary_cache_bytes: Option<usize>,
    grammar_cache_bytes: Option<usize>,
    grammar_cache: Option<(usize, usize)>,
    compile_work: Option<u64>,
    step_work: Option<u64>,
    warm_work: Option<u64>,
}

#[pyclass(frozen, module = "tokenrail._native")]
pub struct Compiler(grammar_match::Compiler);

#[pymethods]
impl Compiler {
    #[new]
    fn new(py: Python<'_>, vocabulary: &Vocabulary, given: GivenLimits) -> Self {
        let mut limits = Limits::default();
        if let Some((entries, bytes)) = given.grammar_cache {
            limits = limits.grammar_cache(entries, bytes);
        }
        limits = given.grammar_cache_bytes.into_iter().fold(limits, Limits::grammar_cache_bytes);
        limits = given.table_bytes.into_iter().fold(limits, Limits::table_bytes);
        limits =
            given.vocabulary_cache_bytes.into_iter().fold(limits, Limits::vocabulary_cache_bytes);
        limits = given.compile_work.into_iter().fold(limits, Limits::compile_work);
        limits = given.step_work.into_iter().fold(limits, Limits::step_work);
        limits = given.warm_work.into_iter().fold(limits, Limits::warm_work);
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

    /// The fields of `tokenrail.Stats`.
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (stats, fields) = (gil::released(py, || self.0.stats()), PyDict::new(py));
        fields.set_item("compiles", stats.compiles)?;
        fields.set_item("compile_seconds", stats.compile_time.as_secs_f64())?;
        fields.set_item("cache_hits", stats.cache_hits)?;
        fields.set_item("cached_grammars", stats.cached_grammars)?;
        fields.set_item("cache_bytes", stats.cache_bytes)?;
        fields.set_item("vocabulary_bytes", stats.vocabulary_bytes)?;
        fields.set_item("masks", stats.masks)?;
        fields.set_item("mask_seconds", stats.mask_time.as_secs_f64())?;
        fields.set_item("warnings", stats.warnings)?;
        fields.set_item("refusals", stats.refusals)?;
        fields.set_item("failures", stats.failures)?;
        Ok(fields)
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
        gil::released(py, make).map(Matcher::new).map_err(errors::of_matching)
    }

    fn warm(&self, py: Python<'_>) {
        gil::released(py, || self.0.warm());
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
