//! The grammars inside a composed one, such as its tools, and their reuse by later programs.
//!
//! A program's parts come first in its tables, and mention nothing after them. So a program that has
//! most of them too starts from a copy of that much, and lowers only what has changed.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashMap;
use grammar_convert::Grammar;
use outlines_vocab::TokenId;

use super::Program;
use super::lower::Piece;
use crate::storage::lock;

/// How many programs are remembered.
const MAX_RECENT: usize = 64;
/// An earlier program is passed over if it has none of this many parts, taken evenly.
const SAMPLE: usize = 4;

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

impl Program {
    /// Whether at least half of what a copy would hold is of use to the grammar.
    fn suits(&self, grammar: &Grammar) -> bool {
        let (known, wanted) = (&self.parts, grammar.parts());
        let nodes_of = |part| known.by_grammar.get(part).map(|part| part.nodes);
        let mut sample = wanted.iter().step_by(wanted.len().div_ceil(SAMPLE));
        sample.any(|part| nodes_of(part).is_some())
            && known.named == grammar.marker_names().tokens
            && self.terms.count() <= 2 * known.fresh_terms
            && 2 * wanted.iter().filter_map(nodes_of).sum::<usize>() >= known.nodes
    }

    /// A copy with the parts alone.
    pub(super) fn copy_parts(&self) -> Self {
        let Parts { nodes, lists, token_sets, .. } = self.parts;
        let mut token_limits = self.token_limits.clone();
        token_limits.retain(|node, _| node.index() < nodes);
        Self {
            nodes: self.nodes[..nodes].to_vec(),
            lists: self.lists[..lists].to_vec(),
            facts: self.facts[..nodes].to_vec(),
            token_sets: self.token_sets[..token_sets].to_vec(),
            token_limits,
            distinct: self.distinct.truncated(nodes),
            parts: self.parts.clone(),
            ..Self::empty(self.terms.clone())
        }
    }
}

/// The latest programs with several parts, for as long as something else keeps them.
#[derive(Default)]
pub(crate) struct RecentPrograms(Mutex<VecDeque<Weak<Program>>>);

impl RecentPrograms {
    pub fn suited_to(&self, grammar: &Grammar) -> Option<Arc<Program>> {
        if grammar.parts().len() < 2 {
            return None;
        }
        let recent = lock(&self.0).clone();
        recent.iter().filter_map(Weak::upgrade).find(|program| program.suits(grammar))
    }

    pub fn add(&self, program: &Arc<Program>) {
        if program.parts.by_grammar.len() >= 2 {
            let mut recent = lock(&self.0);
            recent.push_front(Arc::downgrade(program));
            recent.truncate(MAX_RECENT);
        }
    }
}
