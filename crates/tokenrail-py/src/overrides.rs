//! `tokenrail.Override`. Its comments are its docstrings.

use pyo3::prelude::*;

/// A place at which the mask overrode the model's first choice. `str` tells it in a sentence.
#[pyclass(frozen, eq, module = "tokenrail")]
#[derive(PartialEq)]
pub struct Override(grammar_match::Override);

impl From<&grammar_match::Override> for Override {
    fn from(found: &grammar_match::Override) -> Self {
        Self(found.clone())
    }
}

#[pymethods]
impl Override {
    /// How many tokens came before.
    #[getter]
    fn position(&self) -> usize {
        self.0.position
    }

    /// How many bytes of text came before, with those of the matcher's prefix.
    #[getter]
    fn offset(&self) -> usize {
        self.0.offset
    }

    /// The token that the model wanted.
    #[getter]
    fn wanted(&self) -> u32 {
        self.0.wanted.get()
    }

    /// Its text, or its name if it is special.
    #[getter]
    fn wanted_text(&self) -> &str {
        &self.0.wanted_text
    }

    /// The probability that the model gave it, from 0 to 1.
    #[getter]
    fn probability(&self) -> f32 {
        self.0.probability
    }

    /// What the grammar needed instead, in words.
    #[getter]
    fn expected(&self) -> &str {
        &self.0.expected
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<tokenrail.Override: {}>", self.0)
    }
}
