//! What opens and closes the parts of an output.

use std::fmt;
use std::sync::Arc;

use grammar_core::ir::{Expr, TokenSet};

/// Something that a model writes to open or close a part of its output.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Marker(Kind);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Kind {
    Text(Arc<str>),
    Token(Arc<str>),
    TokenId(u32),
}

impl Marker {
    /// A text, however it is split into tokens. Where it holds the name of a special token, that
    /// token matches too.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Kind::Text(text.into().into()))
    }

    /// The one token of this name, usually a special one.
    pub fn token(name: impl Into<String>) -> Self {
        Self(Kind::Token(name.into().into()))
    }

    /// The one token with this id.
    pub fn token_id(id: u32) -> Self {
        Self(Kind::TokenId(id))
    }

    /// What it is decoded to, if that is known without a vocabulary.
    pub(crate) fn spelling(&self) -> Option<&Arc<str>> {
        match &self.0 {
            Kind::Text(text) | Kind::Token(text) => Some(text),
            Kind::TokenId(_) => None,
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.0 { Some(text) } else { None }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spelling().is_some_and(|text| text.is_empty())
    }

    pub(super) fn expr(&self) -> Expr {
        match &self.0 {
            Kind::Text(text) => Expr::marker(text),
            _ => tokens([self], false),
        }
    }
}

/// One of the markers that are tokens or, when `negated`, any other text token.
pub(super) fn tokens<'a>(markers: impl IntoIterator<Item = &'a Marker>, negated: bool) -> Expr {
    let mut set = TokenSet { negated, ..TokenSet::default() };
    for marker in markers {
        match &marker.0 {
            Kind::Text(_) => {}
            Kind::Token(name) => set.names.push(name.to_string()),
            Kind::TokenId(id) => set.ids.push((*id, *id)),
        }
    }
    Expr::Token(set.into())
}

impl From<&str> for Marker {
    fn from(text: &str) -> Self {
        Self(Kind::Text(text.into()))
    }
}

impl From<String> for Marker {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Text(text) | Kind::Token(text) => f.pad(text),
            Kind::TokenId(id) => write!(f, "<[{id}]>"),
        }
    }
}
