//! A grammar as the parser runs it: a graph of nodes whose leaves are regular terms and tokens.

// The data, which the rest adds methods to.
mod distinct;
mod node;
mod parts;
mod token_sets;

mod analysis;
mod follow;
mod markers;

mod lower;

mod build;

use foldhash::HashMap;
use grammar_core::terms::{Starts, Terms};
use outlines_vocab::{TokenId, Vocabulary};

pub(crate) use self::analysis::{NEVER, sum, times};
pub(crate) use self::build::RecentPrograms;
pub(crate) use self::distinct::CollectionId;
use self::distinct::DistinctMarks;
pub(crate) use self::node::{Children, Node, NodeFacts, NodeId, Unordered};
use self::parts::Parts;
pub(crate) use self::token_sets::TokenIds;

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
    /// The bytes that can follow a term with letters.
    pub after_words: Starts,
    /// Whether some term needs hundreds of characters.
    pub has_long_terms: bool,
    parts: Parts,
    /// The terms of the leaves. Each generation of tables extends a copy.
    pub terms: Terms,
}

impl Program {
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
            after_words: Starts::ALL,
            has_long_terms: false,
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
