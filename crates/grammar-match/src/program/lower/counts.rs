//! Joins into one term the parts whose counts a text can share out in many ways, as in `(.{1,80}\n?){1,40}`.
//!
//! The parser would keep an item for each way. A term drops the ways that others include.

use grammar_core::terms::{Contents, TermId, UNBOUNDED};

use super::{Lowering, TERM_DEPTH};
use crate::program::parts::Piece;
use crate::program::{Node, NodeId};

/// A part with more nodes than this stays as it is.
const MAX_NODES: u32 = 128;

impl Lowering<'_> {
    /// The piece for a `Seq`, a `Choice`, a `Repeat` or a `Call` whose children are complete.
    pub(super) fn composite(&mut self, node: Node) -> Piece {
        let is_counted = matches!(node, Node::Repeat { min, max, .. } if min > 1 || (2..UNBOUNDED).contains(&max));
        let can_clash = matches!(node, Node::Seq(_) | Node::Repeat { .. });
        let node = self.push(node);
        let own = if is_counted { Contents::COUNT } else { Contents::NONE };
        let mut children = self.program.children(node);
        let Some(contents) = children.try_fold(own, |all, child| Some(all | self.contents(child)?))
        else {
            return Piece::Node(node);
        };
        drop(children);
        self.regular_nodes.insert(node, contents);
        // Without letters, few tokens can tell the ways apart.
        let whole = (can_clash && contents.has(Contents::COUNT | Contents::LETTERS))
            .then(|| self.term_of(node, &mut 0));
        match whole.flatten() {
            Some(term) if self.program.terms.borders(term).has_ambiguous_count => {
                Piece::Term { term, leaves: 1 }
            }
            _ => Piece::Node(node),
        }
    }

    /// `None` for a node that is not to be joined with others.
    fn contents(&self, node: NodeId) -> Option<Contents> {
        let &Node::Term(term) = self.program.node(node) else {
            return self.regular_nodes.get(&node).copied();
        };
        let facts = self.program.terms.facts(term);
        (facts.plain && !facts.contents.has(Contents::JSON)).then_some(facts.contents)
    }

    fn term_of(&mut self, node: NodeId, visits: &mut u32) -> Option<TermId> {
        *visits += 1;
        self.program.terms.fuel.charge(1);
        let children: Vec<NodeId> =
            Some(self.program.children(node)).filter(|_| *visits <= MAX_NODES)?.collect();
        let parts: Vec<TermId> =
            children.into_iter().map(|child| self.term_of(child, visits)).collect::<Option<_>>()?;
        let terms = &mut self.program.terms;
        let term = match self.program.nodes[node.index()] {
            Node::Term(term) => term,
            Node::Choice(_) => terms.or(&parts),
            Node::Repeat { min, max, .. } => terms.repeat(parts[0], min, max),
            _ => terms.concat_all(&parts),
        };
        (terms.facts(term).depth <= TERM_DEPTH).then_some(term)
    }
}
