//! The combinators.

use std::sync::Arc;

use super::Marker;
use crate::{Error, Grammar, Warning};

/// Passes over a format recurse, and so does dropping one.
const MAX_DEPTH: usize = 256;

/// The layout of an output: markers, free text and grammars, put together.
///
/// A string or a [`Marker`] converts into the format that is just that marker, and a [`Grammar`]
/// into the format of its sentences. Mistakes are reported by [`Grammar::from_format`]. Cloning is
/// cheap.
///
/// ```
/// use grammar_convert::{Format, Grammar};
///
/// let plan = Format::tag("<plan>", Format::text().max_tokens(200), "</plan>");
/// let step = Format::tag("<step>", Grammar::from_regex("[a-z ]+")?, "</step>");
/// let format = Format::sequence([plan.optional(), step.separated_by("\n", 1, Some(5))]);
/// let grammar = Grammar::from_format(&format)?;
/// # Ok::<(), grammar_convert::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Format {
    pub(super) node: Arc<Node>,
    depth: usize,
}

#[derive(Debug)]
pub(super) enum Node {
    Marker(Marker),
    /// A grammar, and the warnings to pass on for it.
    Grammar(Grammar, Vec<Warning>),
    Text(Text),
    /// One text token that is none of these, nor the end of the enclosing tag.
    OtherToken(Vec<Marker>),
    Sequence(Vec<Format>),
    Choice(Vec<Format>),
    Repeat {
        body: Format,
        min: u32,
        max: Option<u32>,
    },
    /// The free text in `content` holds none of `ends`.
    Tag {
        begin: Format,
        content: Format,
        ends: Vec<Marker>,
    },
    /// The free text in `body` holds none of `markers`.
    Without {
        body: Format,
        markers: Vec<Marker>,
    },
    Invalid(Error),
}

/// Free text.
#[derive(Clone, Debug, Default)]
pub(super) struct Text {
    /// What it may not hold, besides what the formats around it exclude.
    pub excluded: Arc<[Marker]>,
    /// The marker that follows the text. The text's end must not overlap it so that it would be
    /// found too early.
    pub before: Option<Marker>,
    /// Whether it may hold the end of the enclosing tag.
    pub ignores_end: bool,
    pub max_chars: Option<u32>,
    pub max_tokens: Option<u32>,
}

impl Format {
    /// Any text. Inside a [tag](Format::tag), it does not hold the tag's end.
    pub fn text() -> Self {
        Self::new(Node::Text(Text::default()))
    }

    /// Free text up to the first place where `marker` ends, and the marker.
    pub fn text_until(marker: impl Into<Marker>) -> Self {
        let marker = marker.into();
        if marker.is_empty() {
            return Self::invalid("the end marker is empty");
        }
        let text = Self::text_before(Some(&marker), &[marker.clone()].into(), false);
        Self::sequence([text, marker.into()])
    }

    /// Each of the parts, in order.
    pub fn sequence(parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::new(Node::Sequence(parts.into_iter().map(Into::into).collect()))
    }

    /// One of the alternatives.
    pub fn choice(alternatives: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let alternatives: Vec<Self> = alternatives.into_iter().map(Into::into).collect();
        if alternatives.is_empty() {
            return Self::invalid("a choice has no alternatives");
        }
        Self::new(Node::Choice(alternatives))
    }

    /// A tagged section: `begin`, the content and `end`. Free text in the content stops at `end`.
    pub fn tag(begin: impl Into<Self>, content: impl Into<Self>, end: impl Into<Marker>) -> Self {
        Self::tag_with_ends(begin.into(), content.into(), vec![end.into()])
    }

    /// This format from `min` to `max` times; `None` is no limit.
    pub fn repeat(self, min: u32, max: Option<u32>) -> Self {
        match max {
            Some(max) if max < min => {
                Self::invalid(format!("a repeat's minimum of {min} is over its maximum of {max}"))
            }
            _ => Self::new(Node::Repeat { body: self, min, max }),
        }
    }

    /// This format, or nothing.
    pub fn optional(self) -> Self {
        self.repeat(0, Some(1))
    }

    /// Like [`Format::repeat`], with a separator between the repeats.
    pub fn separated_by(self, separator: impl Into<Self>, min: u32, max: Option<u32>) -> Self {
        if max.is_some_and(|max| max < min.max(2)) {
            return self.repeat(min, max);
        }
        let more = Self::sequence([separator.into(), self.clone()]);
        let list =
            Self::sequence([self, more.repeat(min.saturating_sub(1), max.map(|max| max - 1))]);
        if min == 0 { list.optional() } else { list }
    }

    /// Keeps these markers out of all the free text in this format.
    pub fn without(self, markers: impl IntoIterator<Item = impl Into<Marker>>) -> Self {
        let markers: Vec<Marker> = markers.into_iter().map(Into::into).collect();
        if markers.iter().any(Marker::is_empty) {
            return Self::invalid("an excluded marker is empty");
        }
        if let Some(id) = markers.iter().find(|marker| marker.spelling().is_none()) {
            let message = format!("the token `{id}` can be kept out of text only by its name");
            return Self::new(Node::Invalid(Error::unsupported(message)));
        }
        if markers.is_empty() { self } else { Self::new(Node::Without { body: self, markers }) }
    }

    /// Limits a section of free text, with or without markers around it, to this many tokens.
    /// After them, only what follows the text can come. The count starts afresh each time that
    /// the section does.
    ///
    /// A section that holds a grammar, or more than one free text, is refused.
    pub fn max_tokens(self, tokens: u32) -> Self {
        self.limited("max_tokens", &|text| text.max_tokens = least(text.max_tokens, tokens))
    }

    /// Like [`Format::max_tokens`], in Unicode characters.
    pub fn max_chars(self, chars: u32) -> Self {
        self.limited("max_chars", &|text| text.max_chars = least(text.max_chars, chars))
    }

    fn limited(self, name: &str, limit: &impl Fn(&mut Text)) -> Self {
        self.with_only_text(limit).unwrap_or_else(|| {
            Self::new(Node::Invalid(Error::unsupported(format!(
                "`{name}` limits one free text and the markers around it, but this section holds something else"
            ))))
        })
    }

    /// A copy with its free text changed, if it is one free text among markers.
    fn with_only_text(&self, change: &impl Fn(&mut Text)) -> Option<Self> {
        Some(Self::new(match &*self.node {
            Node::Invalid(_) => return Some(self.clone()),
            Node::Text(text) => {
                let mut text = text.clone();
                change(&mut text);
                Node::Text(text)
            }
            Node::Sequence(parts) => {
                let mut parts = parts.clone();
                let mut others = parts.iter_mut().filter(|part| !part.is_marker());
                let only = others.next().filter(|_| others.next().is_none())?;
                *only = only.with_only_text(change)?;
                Node::Sequence(parts)
            }
            &Node::Repeat { ref body, min, max: max @ Some(1) } => {
                Node::Repeat { body: body.with_only_text(change)?, min, max }
            }
            Node::Tag { begin, content, ends } => Node::Tag {
                begin: begin.clone(),
                content: content.with_only_text(change)?,
                ends: ends.clone(),
            },
            Node::Without { body, markers } => {
                Node::Without { body: body.with_only_text(change)?, markers: markers.clone() }
            }
            _ => return None,
        }))
    }

    fn is_marker(&self) -> bool {
        matches!(*self.node, Node::Marker(_))
    }

    pub(crate) fn tag_with_ends(begin: Self, content: Self, ends: Vec<Marker>) -> Self {
        Self::new(Node::Tag { begin, content, ends })
    }

    /// Free text that holds none of `excluded`, and that `next` can follow without completing one.
    pub(crate) fn text_before(
        next: Option<&Marker>,
        excluded: &Arc<[Marker]>,
        ignores_end: bool,
    ) -> Self {
        let (excluded, before) = (excluded.clone(), next.cloned());
        Self::new(Node::Text(Text { excluded, before, ignores_end, ..Text::default() }))
    }

    pub(crate) fn other_token(excluded: Vec<Marker>) -> Self {
        Self::new(Node::OtherToken(excluded))
    }

    pub(crate) fn grammar_with_warnings(grammar: Grammar, warnings: Vec<Warning>) -> Self {
        Self::new(Node::Grammar(grammar, warnings))
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::refused(Error::invalid(message))
    }

    pub(super) fn refused(error: Error) -> Self {
        Self::new(Node::Invalid(error))
    }

    /// Whether it is a grammar that matches the empty text.
    pub(crate) fn is_grammar_of_empty_text(&self) -> bool {
        matches!(&*self.node, Node::Grammar(grammar, _) if grammar.plainly_matches_empty_text())
    }

    fn new(node: Node) -> Self {
        let below = match &node {
            Node::Sequence(list) | Node::Choice(list) => {
                list.iter().map(|part| part.depth).max().unwrap_or(0)
            }
            Node::Repeat { body, .. } | Node::Without { body, .. } => body.depth,
            Node::Tag { begin, content, .. } => begin.depth.max(content.depth),
            _ => 0,
        };
        if below >= MAX_DEPTH {
            let error = Error::limit(format!("the format passes the nesting limit of {MAX_DEPTH}"));
            return Self { node: Arc::new(Node::Invalid(error)), depth: MAX_DEPTH };
        }
        Self { node: Arc::new(node), depth: below + 1 }
    }
}

fn least(limit: Option<u32>, other: u32) -> Option<u32> {
    Some(limit.map_or(other, |limit| limit.min(other)))
}

impl From<Marker> for Format {
    fn from(marker: Marker) -> Self {
        Self::new(Node::Marker(marker))
    }
}

impl From<&str> for Format {
    fn from(text: &str) -> Self {
        Marker::from(text).into()
    }
}

impl From<Grammar> for Format {
    fn from(grammar: Grammar) -> Self {
        let warnings = grammar.warnings().to_vec();
        Self::grammar_with_warnings(grammar, warnings)
    }
}
