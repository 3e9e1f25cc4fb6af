//! What a state knows of arrays whose items must differ. The parser does not compare the items.

use grammar_convert::terms::{Escape, OutOfFuel, Term, TermId};

use super::{Frame, HeadKind, Item, Parser, Stack, StateId};

#[derive(Clone, Copy)]
pub(crate) struct Marks {
    /// Whether the last byte can be the `[` of such an array.
    pub opens_array: bool,
    /// The state to go on from if an item has just ended here and is a repeat. It is `DEAD`, unless
    /// the text can also be read as an array that allows repeats, as under an `anyOf`.
    pub after_repeat: StateId,
    /// Whether it can be inside a JSON string that may go on with anything.
    pub is_in_free_string: bool,
}

impl Parser {
    pub fn marks(&mut self, state: StateId) -> Result<Marks, OutOfFuel> {
        let (distinct, mut opens_array, mut kept) = (&self.program.distinct, false, Vec::new());
        for Item { head, stack } in self.items(state) {
            for &stack in self.members(stack) {
                if let Stack::Frame(Frame::Parts { node, .. }, _) = self.stacks.get(stack) {
                    opens_array |= distinct.starts.contains_key(&node);
                    if distinct.items.contains_key(&node) {
                        continue;
                    }
                }
                kept.push(Item { head: *head, stack });
            }
        }
        let free = Term::Json { content: TermId::ANYTHING, at: Escape::Outside };
        let is_free = |item: &Item| matches!(item.head.kind(), HeadKind::Term(term) if self.heads.terms.get(term) == free);
        let is_in_free_string = self.items(state).iter().any(is_free);
        Ok(Marks { opens_array, is_in_free_string, after_repeat: self.intern(&mut kept)? })
    }
}
