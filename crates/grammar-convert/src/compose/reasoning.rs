//! Reasoning before an answer.

use super::{Format, Marker};
use crate::{Error, Grammar};

/// Free text that a model writes before its answer. Up to two line breaks may follow it.
///
/// ```
/// use grammar_convert::{Grammar, Reasoning};
///
/// let reasoning = Reasoning::until("</think>").opened_by("<think>").optional(true).max_tokens(512);
/// let grammar = Grammar::from_format(&reasoning.then(Grammar::from_choices(["yes", "no"])?))?;
/// # Ok::<(), grammar_convert::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reasoning {
    opening: Option<Marker>,
    end: Marker,
    is_optional: bool,
    max_tokens: Option<u32>,
}

impl Reasoning {
    /// Reasoning that is under way when the output starts, as when the prompt has opened it.
    pub fn until(end: impl Into<Marker>) -> Self {
        Self { opening: None, end: end.into(), is_optional: false, max_tokens: None }
    }

    /// Makes the model open the reasoning with this marker.
    pub fn opened_by(mut self, opening: impl Into<Marker>) -> Self {
        self.opening = Some(opening.into());
        self
    }

    /// Lets the model go straight to its answer.
    pub fn optional(mut self, yes: bool) -> Self {
        self.is_optional = yes;
        self
    }

    /// After this many tokens of reasoning, only the end marker can come.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.max_tokens = Some(tokens);
        self
    }

    /// The reasoning and then the answer, whose free text holds neither marker.
    pub fn then(&self, answer: impl Into<Format>) -> Format {
        let mut text = Format::text_until(self.end.clone());
        if let Some(tokens) = self.max_tokens {
            text = text.max_tokens(tokens);
        }
        let opening = self.opening.clone().filter(|opening| !opening.is_empty());
        let line_breaks = Format::from("\n").repeat(0, Some(2));
        let reasoning = Format::sequence(
            opening.clone().map(Format::from).into_iter().chain([text, line_breaks]),
        );
        let markers = opening.into_iter().chain([self.end.clone()]);
        Format::sequence([
            if self.is_optional { reasoning.optional() } else { reasoning },
            answer.into().without(markers.filter(|marker| marker.spelling().is_some())),
        ])
    }
}

impl Grammar {
    /// Free text up to `end`, up to two line breaks, and then this grammar. Once the text has
    /// `max_tokens`, only the end marker can come. [`Reasoning`] has more options.
    ///
    /// ```
    /// use grammar_convert::{Grammar, Marker};
    ///
    /// let answer = Grammar::from_choices(["yes", "no"])?;
    /// let grammar = answer.after_reasoning(Marker::token("</think>"), Some(512))?;
    /// # Ok::<(), grammar_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// When the marker is empty.
    pub fn after_reasoning(
        &self,
        end: impl Into<Marker>,
        max_tokens: Option<u32>,
    ) -> Result<Self, Error> {
        Self::from_format(&Reasoning { max_tokens, ..Reasoning::until(end) }.then(self.clone()))
    }
}
