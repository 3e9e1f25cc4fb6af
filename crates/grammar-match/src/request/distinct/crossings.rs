//! The tokens that reach into a later item, such as `","`. Each must leave that item a new value,
//! whatever is known of the current one.

use std::borrow::Cow;

use outlines_vocab::Trie;

use super::collection::Collection;
use super::point::{Point, Trial};
use crate::lexicon::Lexicon;
use crate::parser::StateId;
use crate::tables::{Capacity, Crossings, Fault, ForSyntax, Stretch};

/// How far a token has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    SameValue,
    LaterItem,
    /// It holds the end of a value that it has begun, so it must be tried each time.
    WholeValue,
}

impl<'a> Trial<'a> {
    #[inline]
    pub fn crossings(
        &mut self,
        lexicon: &Lexicon,
        point: &Point,
    ) -> Result<Cow<'a, Crossings>, Fault> {
        let items = &self.tables.items;
        let (slot, syntax) = (&items.get(point.state).crossings, point.syntax());
        if slot.get().is_none() {
            let value = self.aside(|trial| trial.find_crossings(lexicon, point))?;
            items.add_bytes(size_of_val(&*value.tokens) + size_of_val(&*value.stretches));
            slot.get_or_init(|| ForSyntax { syntax, value });
        }
        match slot.get().filter(|known| known.syntax == syntax) {
            Some(known) => Ok(Cow::Borrowed(&known.value)),
            None => self.aside(|trial| trial.find_crossings(lexicon, point)).map(Cow::Owned),
        }
    }

    fn find_crossings(&mut self, lexicon: &Lexicon, start: &Point) -> Result<Crossings, Fault> {
        let punctuation = &lexicon.punctuation;
        let trie = match &*start.open {
            [] => &punctuation.into_brackets,
            [.., last] if last.is_in_json_string() => &punctuation.out_of_strings,
            all if all.iter().any(Collection::is_of_tags) => &punctuation.across_tags,
            _ => &punctuation.across_values,
        };
        let (mut found, mut pending) =
            (Vec::new(), vec![(Trie::ROOT, start.clone(), Reach::SameValue)]);
        while let Some((node, point, reach)) = pending.pop() {
            let tokens = trie.tokens_at(node);
            if !tokens.is_empty() && matches!(reach, Reach::LaterItem | Reach::WholeValue) {
                let capacity = match reach {
                    Reach::LaterItem => self.capacity(&point)?,
                    _ => Capacity { values: 0, within: Stretch { bytes: 0, end: point.state } },
                };
                found.extend(tokens.iter().map(|&token| (token, capacity)));
            }
            for (byte, child) in self.tables.readable(point.state, trie, node)? {
                let mut next = point.clone();
                let events = self.step_plainly(&mut next, byte)?;
                let reach = match reach {
                    Reach::LaterItem if events.ends_item() => Reach::WholeValue,
                    Reach::SameValue if events.crosses => Reach::LaterItem,
                    same => same,
                };
                pending.extend((next.state != StateId::DEAD).then_some((child, next, reach)));
            }
        }
        found.sort_unstable_by_key(|(_, capacity)| capacity.values);
        let mut stretches: Vec<Stretch> =
            found.iter().map(|(_, capacity)| capacity.within).collect();
        stretches.sort_unstable();
        stretches.dedup();
        Ok(Crossings { tokens: found.into(), stretches: stretches.into() })
    }
}
