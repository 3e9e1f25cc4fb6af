//! What a state knows of arrays and objects whose items must differ. The parser does not compare them.

use grammar_convert::terms::{Escape, OutOfFuel, Term, TermId};

use super::{Frame, HeadKind, Item, Parser, Stack, StackId, StateId};
use crate::program::NodeId;

#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    /// A bit for each of the program's comparisons whose opener the last byte can end.
    pub opened: u64,
    /// Whether the last byte can end an item or an undeclared key.
    pub ends_item: bool,
    /// Whether it can be inside a JSON string that may go on with anything.
    pub is_in_free_string: bool,
}

impl Parser {
    fn node_on(&self, stack: StackId) -> Option<NodeId> {
        let Stack::Frame(Frame::Parts { node, .. }, _) = self.stacks.get(stack) else {
            return None;
        };
        Some(node)
    }

    pub fn marks(&self, state: StateId) -> Marks {
        let (distinct, mut marks) = (&self.program.distinct, Marks::default());
        let free = Term::Json { content: TermId::ANYTHING, at: Escape::Outside };
        for Item { head, stack } in self.items(state) {
            marks.is_in_free_string |=
                matches!(head.kind(), HeadKind::Term(term) if self.heads.terms.get(term) == free);
            let stacks = if self.heads.may_end(*head) { self.members(stack) } else { &[] };
            for node in stacks.iter().filter_map(|&stack| self.node_on(stack)) {
                marks.opened |= distinct.starts.get(&node).map_or(0, |start| 1 << start.comparison);
                marks.ends_item |= distinct.items.contains_key(&node);
            }
        }
        marks
    }

    /// The state to go on from if an item has just ended and is a repeat. It is `DEAD`, unless the
    /// text can also be read as an array that allows repeats, as under an `anyOf`.
    pub fn after_repeat(&mut self, state: StateId) -> Result<StateId, OutOfFuel> {
        let mut kept = Vec::new();
        for Item { head, stack } in self.items(state) {
            let is_item = |node| self.program.distinct.items.contains_key(&node);
            let others =
                self.members(stack).iter().filter(|&&one| !self.node_on(one).is_some_and(is_item));
            kept.extend(others.map(|&stack| Item { head: *head, stack }));
        }
        self.intern(&mut kept)
    }
}
