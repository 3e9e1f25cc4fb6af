//! Sections of free text with a limit of tokens.
//!
//! The parser does not count. It only says which sections a state is in the middle of, and what the
//! state would be without each. A section is a `Seq` of its text and an empty end, so an item is in
//! it when that `Seq`'s frame is on top of the item's stack.

use grammar_core::OutOfFuel;

use super::{Frame, Item, Parser, Stack, StackId, StateId};
use crate::program::NodeId;

/// A section that has read a state's last byte.
#[derive(Clone, Copy)]
pub(crate) struct Section {
    pub node: NodeId,
    pub max_tokens: u32,
    /// The state in which its text takes no further byte.
    pub without: StateId,
    /// The state at the limit: the same, but that a character that has begun is finished.
    pub at_limit: StateId,
}

impl Parser {
    /// The sections that the state is in the middle of.
    pub fn sections(&mut self, state: StateId) -> Result<Box<[Section]>, OutOfFuel> {
        let mut nodes: Vec<NodeId> = Vec::new();
        for item in self.items(state) {
            let stacks = self.members(&item.stack).iter();
            nodes.extend(stacks.filter_map(|&stack| Some(self.section_on(stack)?.0)));
        }
        nodes.sort_unstable();
        nodes.dedup();
        let mut sections = Vec::with_capacity(nodes.len());
        for node in nodes {
            let without = self.cut_short(state, node, false)?;
            // Where the text cannot end and nothing else can go on, it gets one more token.
            let at_limit = match self.cut_short(state, node, true)? {
                StateId::DEAD => state,
                at_limit => at_limit,
            };
            let max_tokens = self.program.token_limits[&node];
            sections.push(Section { node, max_tokens, without, at_limit });
        }
        Ok(sections.into())
    }

    /// The stacks of a union, or else the stack itself.
    pub(super) fn members<'a>(&'a self, stack: &'a StackId) -> &'a [StackId] {
        match self.stacks.get(*stack) {
            Stack::Union(_) => self.stacks.alternatives(*stack),
            _ => std::slice::from_ref(stack),
        }
    }

    /// The section whose frame is on top of a stack, and the stack below that.
    fn section_on(&self, stack: StackId) -> Option<(NodeId, StackId)> {
        let Stack::Frame(Frame::Parts { node, .. }, parent) = self.stacks.get(stack) else {
            return None;
        };
        self.program.token_limits.contains_key(&node).then_some((node, parent))
    }

    /// The state in which one section's text ends here, or is dropped if it cannot.
    fn cut_short(
        &mut self,
        state: StateId,
        section: NodeId,
        finishes_char: bool,
    ) -> Result<StateId, OutOfFuel> {
        let mut items = Vec::new();
        for Item { head, stack } in self.items(state).to_vec() {
            for stack in self.members(&stack).to_vec() {
                match self.section_on(stack).filter(|&(node, _)| node == section) {
                    None => items.push(Item { head, stack }),
                    Some((_, parent)) if self.heads.may_end(head) => items.push(Item::done(parent)),
                    Some((_, parent)) if finishes_char => {
                        let rest = self.heads.rest_of_char(head)?;
                        items.extend(rest.map(|head| Item { head, stack: parent }));
                    }
                    Some(_) => {}
                }
            }
        }
        self.intern(&mut items)
    }
}
