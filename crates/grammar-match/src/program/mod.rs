//! A grammar as the parser runs it: a graph of nodes whose leaves are regular terms and tokens.

mod analysis;
mod distinct;
mod lower;
mod markers;
mod parts;
mod token_sets;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use grammar_convert::Grammar;
use grammar_convert::ir::Schedule;
use grammar_convert::terms::{OutOfFuel, Starts, TermId, Terms};
use outlines_vocab::{TokenId, Vocabulary};

pub(crate) use analysis::{NEVER, sum, times};
pub(crate) use distinct::CollectionId;
pub(crate) use parts::RecentPrograms;
pub(crate) use token_sets::TokenIds;

use self::distinct::DistinctMarks;
use self::parts::Parts;
use crate::{Error, Limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Part of `Program::lists`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Children {
    start: u32,
    end: u32,
}

impl Children {
    /// The children's positions among those of all nodes.
    pub fn positions(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Term(TermId),
    Seq(Children),
    Choice(Children),
    Repeat {
        body: NodeId,
        min: u32,
        max: u32,
    },
    /// A rule. All its mentions share this node, and the parser merges their continuations here.
    Call(NodeId),
    /// An index into `Program::token_sets`.
    Tokens(u32),
    Unordered {
        members: Children,
        separator: NodeId,
        schedule: Arc<Schedule>,
    },
}

pub(crate) struct Unordered<'a> {
    pub members: &'a [NodeId],
    pub separator: NodeId,
    pub schedule: &'a Schedule,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct NodeFacts {
    pub productive: bool,
    pub nullable: bool,
    /// Whether it can be reached from itself before any text is read.
    pub left_recursive: bool,
    /// Its place in the order of "can start with": `a: b "x"` ranks above `b`. Nodes that can start with
    /// each other, through left recursion, have the same rank.
    pub rank: u32,
    /// The characters that its texts can start with, and perhaps others.
    pub starts: Starts,
}

pub(crate) struct Program {
    nodes: Vec<Node>,
    lists: Vec<NodeId>,
    facts: Vec<NodeFacts>,
    /// A `Seq` of the start rule alone.
    pub root: NodeId,
    /// A space and then the root, if the decoder drops the space that an output starts with.
    pub spaced_root: Option<NodeId>,
    pub token_sets: Vec<TokenIds>,
    /// Text tokens, such as Qwen's `</think>`, that are allowed only where a set has them.
    pub marker_tokens: TokenIds,
    /// The most tokens that each limited section of text may take.
    pub token_limits: HashMap<NodeId, u32>,
    pub distinct: DistinctMarks,
    /// Whether a set of tokens has one that is text too, and can be read either way.
    pub names_text_token: bool,
    parts: Parts,
    /// The terms of the leaves. Each generation of tables extends a copy.
    pub terms: Terms,
}

impl Program {
    /// Without a vocabulary, a named token stands for its name as text.
    pub fn new(
        grammar: &Grammar,
        vocabulary: Option<&Vocabulary>,
        limits: &Limits,
    ) -> Result<Self, Error> {
        Self::reusing(None, grammar, vocabulary, limits)
    }

    /// The same, starting from the parts of an earlier program for this vocabulary.
    pub fn reusing(
        earlier: Option<&Self>,
        grammar: &Grammar,
        vocabulary: Option<&Vocabulary>,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let mut program = earlier.map_or_else(|| Self::empty(Terms::new(0)), Self::copy_parts);
        program.terms.refuel(limits.compile_work);
        let mut program = lower::lower(program, grammar, vocabulary, limits)?;
        program.analyse().map_err(|OutOfFuel| Error::CompileWork(limits.compile_work))?;
        let may_match_nothing = vocabulary.is_none() && grammar.is_for_validation();
        if !program.facts(program.root).productive && !may_match_nothing {
            return Err(Error::NoSentence);
        }
        let named = || program.token_sets.iter().flat_map(TokenIds::ids);
        program.names_text_token =
            vocabulary.is_some_and(|all| named().any(|&id| program.text_of(all, id).is_some()));
        if earlier.is_none() {
            program.parts.named.clone_from(&grammar.marker_names().tokens);
            program.parts.fresh_terms = program.terms.count();
        }
        Ok(program)
    }

    fn empty(terms: Terms) -> Self {
        Self {
            nodes: Vec::new(),
            lists: Vec::new(),
            facts: Vec::new(),
            root: NodeId(0),
            spaced_root: None,
            token_sets: Vec::new(),
            marker_tokens: TokenIds::default(),
            token_limits: HashMap::default(),
            distinct: DistinctMarks::default(),
            names_text_token: false,
            parts: Parts::default(),
            terms,
        }
    }

    /// The bytes that a token stands for as text, if it does in this grammar.
    #[inline]
    pub fn text_of<'v>(&self, vocabulary: &'v Vocabulary, token: TokenId) -> Option<&'v [u8]> {
        vocabulary.token_bytes(token).filter(|_| !self.marker_tokens.contains(token))
    }

    #[inline]
    pub fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }

    #[inline]
    pub fn facts(&self, node: NodeId) -> &NodeFacts {
        &self.facts[node.index()]
    }

    /// The parts of a node that is known to be `Unordered`.
    #[inline]
    pub fn unordered(&self, node: NodeId) -> Unordered<'_> {
        let Node::Unordered { members, separator, schedule } = self.node(node) else {
            unreachable!("only lists have a progress")
        };
        Unordered { members: self.list(*members), separator: *separator, schedule }
    }

    #[inline]
    pub fn list(&self, children: Children) -> &[NodeId] {
        &self.lists[children.positions()]
    }

    pub fn heap_bytes(&self) -> usize {
        self.nodes.capacity() * (size_of::<Node>() + size_of::<NodeFacts>())
            + self.lists.capacity() * size_of::<NodeId>()
            + self.terms.heap_bytes()
    }

    fn children(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let (single, list) = match *self.node(node) {
            Node::Seq(list) | Node::Choice(list) => (None, self.list(list)),
            Node::Repeat { body, .. } | Node::Call(body) => (Some(body), &[][..]),
            Node::Unordered { members, separator, .. } => (Some(separator), self.list(members)),
            Node::Term(_) | Node::Tokens(_) => (None, &[][..]),
        };
        single.into_iter().chain(list.iter().copied())
    }
}
