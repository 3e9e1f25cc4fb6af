//! The grammars inside a composed one, such as its tools, and their reuse by later programs.
//!
//! A program's parts come first in its tables, and mention nothing after them. So a program that has
//! most of them too starts from a copy of that much, and lowers only what has changed.

use std::collections::BTreeSet;

use foldhash::HashMap;
use grammar_convert::Grammar;
use grammar_core::terms::TermId;
use outlines_vocab::TokenId;

use super::node::NodeId;

/// What an expression has been lowered to.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Term { term: TermId, leaves: usize },
    Node(NodeId),
}

#[derive(Clone)]
pub(super) struct Part {
    pub start: Piece,
    pub marker_tokens: Vec<TokenId>,
    pub nodes: usize,
    /// What lowering it took. A reuse is charged the same.
    pub work: usize,
}

#[derive(Clone, Default)]
pub(super) struct Parts {
    pub by_grammar: HashMap<Grammar, Part>,
    /// The lengths of the program's tables once all its parts were lowered.
    pub nodes: usize,
    pub lists: usize,
    pub token_sets: usize,
    /// The marker tokens that the caller named, which the parts were lowered with.
    pub named: BTreeSet<String>,
    /// How many terms the program had when it was last built from nothing. A copy also inherits the terms
    /// of parts that it no longer uses, and this tells when those have become too many.
    pub fresh_terms: usize,
}
