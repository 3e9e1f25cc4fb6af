//! What `tokenrail.Format` wraps, and the markers and tools that go into one.

use grammar_convert::{Marker, Reasoning, Tool, ToolCalls, ToolChoice};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::grammar::{Grammar, MarkerParts, ToolParts, marker, tool};

#[pyclass(frozen, module = "tokenrail._native")]
pub struct Format(grammar_convert::Format);

fn all(formats: &[PyRef<'_, Format>]) -> Vec<grammar_convert::Format> {
    formats.iter().map(|format| format.0.clone()).collect()
}

#[pymethods]
impl Format {
    #[staticmethod]
    fn marker(parts: MarkerParts) -> Self {
        Self(marker(parts).into())
    }

    #[staticmethod]
    fn of_grammar(grammar: &Grammar) -> Self {
        Self(grammar.0.clone().into())
    }

    #[staticmethod]
    fn text() -> Self {
        Self(grammar_convert::Format::text())
    }

    #[staticmethod]
    fn text_until(end: MarkerParts) -> Self {
        Self(grammar_convert::Format::text_until(marker(end)))
    }

    #[staticmethod]
    fn sequence(parts: Vec<PyRef<'_, Self>>) -> Self {
        Self(grammar_convert::Format::sequence(all(&parts)))
    }

    #[staticmethod]
    fn choice(alternatives: Vec<PyRef<'_, Self>>) -> Self {
        Self(grammar_convert::Format::choice(all(&alternatives)))
    }

    #[staticmethod]
    fn tag(begin: &Self, content: &Self, end: MarkerParts) -> Self {
        Self(grammar_convert::Format::tag(begin.0.clone(), content.0.clone(), marker(end)))
    }

    /// `named` is the tool that must be called, and overrides `choice`.
    #[staticmethod]
    fn tool_calls(
        tools: Vec<ToolParts<'_>>,
        choice: &str,
        named: Option<String>,
        parallel: bool,
        separator: Option<MarkerParts>,
        text_before: Option<bool>,
    ) -> PyResult<Self> {
        let choice = match (named, choice) {
            (Some(name), _) => ToolChoice::Named(name),
            (None, "auto") => ToolChoice::Auto,
            (None, "required") => ToolChoice::Required,
            (None, "none") => ToolChoice::None,
            (None, other) => Err(PyValueError::new_err(format!(
                "tool_choice is \"auto\", \"required\", \"none\" or a function's name in a dict, not {other:?}"
            )))?,
        };
        let tools: Vec<Tool> = tools.into_iter().map(tool).collect();
        let calls = ToolCalls::new(tools).choice(choice).parallel(parallel);
        let calls = separator.map(marker).into_iter().fold(calls, ToolCalls::separator);
        Ok(Self(text_before.into_iter().fold(calls, ToolCalls::text_before).into()))
    }

    fn repeat(&self, min: u32, max: Option<u32>, separator: Option<&Self>) -> Self {
        Self(match separator {
            Some(separator) => self.0.clone().separated_by(separator.0.clone(), min, max),
            None => self.0.clone().repeat(min, max),
        })
    }

    fn without(&self, markers: Vec<MarkerParts>) -> Self {
        Self(self.0.clone().without(markers.into_iter().map(marker).collect::<Vec<Marker>>()))
    }

    fn max_tokens(&self, tokens: u32) -> Self {
        Self(self.0.clone().max_tokens(tokens))
    }

    fn max_chars(&self, chars: u32) -> Self {
        Self(self.0.clone().max_chars(chars))
    }

    fn after_reasoning(
        &self,
        end: MarkerParts,
        max_tokens: Option<u32>,
        opening: Option<MarkerParts>,
        optional: bool,
    ) -> Self {
        let reasoning = Reasoning::until(marker(end)).optional(optional);
        let reasoning = opening.map(marker).into_iter().fold(reasoning, Reasoning::opened_by);
        Self(max_tokens.into_iter().fold(reasoning, Reasoning::max_tokens).then(self.0.clone()))
    }

    fn grammar(&self, py: Python<'_>) -> PyResult<Grammar> {
        Grammar::make(py, || grammar_convert::Grammar::from_format(&self.0))
    }
}
