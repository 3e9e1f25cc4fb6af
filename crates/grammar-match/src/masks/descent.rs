//! A *descent* takes the leftovers of a state's heads down its stacks, frame by frame, for as long as
//! some token has bytes left.
//!
//! Each stack is visited with the set of all the places that reach it. What a frame does with such a
//! set is remembered, and the same few sets come again and again. So a frame soon costs a few lookups,
//! however ambiguous the grammar.

use std::collections::BinaryHeap;

use foldhash::HashMap;
use grammar_core::OutOfFuel;
use grammar_core::bytes::Head;

use super::explorer::{Explored, Explorer, Part};
use super::places::{PlaceId, PlaceSet, Places};
use super::{Halt, Rest, Tally};
use crate::parser::{Frame, Item, Stack, StackId, StateId};
use crate::program::Node;
use crate::storage::{map_bytes, vec_bytes};

#[derive(Clone, Copy, Default)]
struct Arrival {
    /// The descent that wrote this entry. Entries of earlier descents count as empty.
    descent: u32,
    places: PlaceSet,
    is_waiting: bool,
}

/// What has been found for one tally.
#[derive(Default)]
pub(crate) struct Memo<V> {
    pub(super) explored: Explored<V>,
    pub(super) descents: Descents<V>,
}

impl<V> Memo<V> {
    pub fn heap_bytes(&self) -> usize {
        self.explored.heap_bytes()
            + map_bytes(&self.descents.parts)
            + vec_bytes(&self.descents.arrivals)
    }
}

#[derive(Default)]
pub(super) struct Descents<V> {
    /// The value of the tokens that end inside a part, and the places at which the others leave it.
    parts: HashMap<(Part, PlaceSet), (V, PlaceSet)>,
    /// By stack.
    arrivals: Vec<Arrival>,
    descent: u32,
    /// The youngest stack first, since nearly all that lead to a stack are younger than it.
    waiting: BinaryHeap<StackId>,
    /// What this descent has found. It is joined at the end, in order and without repeats, so that
    /// states which find the same come to the same value.
    found: Vec<V>,
    exits: Vec<PlaceId>,
}

impl<V: Copy + Default + Ord> Descents<V> {
    /// The value of all the tokens that a state can read as text.
    pub fn state<T: Tally<Value = V>>(
        &mut self,
        explorer: &mut Explorer<'_, T>,
        state: StateId,
    ) -> Result<V, Halt> {
        if self.descent == 0 {
            self.parts.reserve(224);
        }
        self.descent += 1;
        self.waiting.clear();
        self.found.clear();
        for index in 0..explorer.parser.items(state).len() {
            let Item { head, stack } = explorer.parser.items(state)[index];
            if head != Head::DONE {
                let (inside, exits) = explorer.head(head, PlaceId::ROOT)?;
                self.note(explorer, inside, &[Rest::Stack(stack)])?;
                self.arrive(&mut explorer.leaves.places, stack, exits);
            }
            if explorer.parser.heads.may_end(head) {
                self.arrive(&mut explorer.leaves.places, stack, PlaceSet::ROOT);
            }
        }
        while let Some(stack) = self.waiting.pop() {
            self.arrivals[stack.index()].is_waiting = false;
            let places = self.arrivals[stack.index()].places;
            if let Stack::Frame(frame, parent) = explorer.parser.stacks.get(stack) {
                let exits = self.frame(explorer, frame, parent, places)?;
                self.arrive(&mut explorer.leaves.places, parent, exits);
                continue;
            }
            let alternatives = explorer.parser.stacks.alternatives(stack);
            for &alternative in alternatives {
                self.arrive(&mut explorer.leaves.places, alternative, places);
            }
            explorer.parser.spend(1 + alternatives.len() / 4)?;
        }
        self.found.sort_unstable();
        self.found.dedup();
        Ok(self.found.iter().fold(V::default(), |total, &value| explorer.join(total, value)))
    }

    #[inline]
    fn note<T: Tally<Value = V>>(
        &mut self,
        explorer: &mut Explorer<'_, T>,
        mut value: V,
        rests: &[Rest],
    ) -> Result<(), OutOfFuel> {
        if value != V::default() {
            for &rest in rests {
                value = explorer.tally.before(explorer.parser, value, rest)?;
            }
            self.found.push(value);
        }
        Ok(())
    }

    #[inline]
    fn arrive(&mut self, sets: &mut Places, stack: StackId, places: PlaceSet) {
        if places == PlaceSet::EMPTY {
            return;
        }
        if self.arrivals.len() <= stack.index() {
            self.arrivals
                .resize((stack.index() + 1).next_power_of_two().max(128), Arrival::default());
        }
        let arrival = &mut self.arrivals[stack.index()];
        if arrival.descent != self.descent {
            *arrival = Arrival { descent: self.descent, ..Arrival::default() };
        }
        let all = sets.union(arrival.places, places);
        if std::mem::replace(&mut arrival.places, all) != all
            && !std::mem::replace(&mut arrival.is_waiting, true)
        {
            self.waiting.push(stack);
        }
    }

    /// Returns the places at which tokens go on in the parent.
    fn frame<T: Tally<Value = V>>(
        &mut self,
        explorer: &mut Explorer<'_, T>,
        frame: Frame,
        parent: StackId,
        mut places: PlaceSet,
    ) -> Result<PlaceSet, Halt> {
        let program = explorer.program;
        let rest_of_node = match frame {
            Frame::Parts { node, done } => Some((node, done, program.node(node))),
            _ => None,
        };
        // A `Seq` goes part by part, since its parts are in other `Seq`s too.
        let (node, done, parts) = match rest_of_node {
            Some((node, done, &Node::Seq(parts))) => (node, done, parts),
            _ => {
                let (inside, exits) = self.part(explorer, Part::Frame(frame), places)?;
                self.note(explorer, inside, &[Rest::Stack(parent)])?;
                return Ok(exits);
            }
        };
        for (done, &part) in (done + 1..).zip(&program.list(parts)[done as usize..]) {
            let facts = program.facts(part);
            if facts.starts.overlaps(explorer.leaves.places.starts_of_any(places)) {
                let inside;
                (inside, places) = self.part(explorer, Part::Node(part), places)?;
                self.note(
                    explorer,
                    inside,
                    &[Rest::Frame(Frame::Parts { node, done }), Rest::Stack(parent)],
                )?;
            } else if !facts.nullable {
                places = PlaceSet::EMPTY;
            }
            if places == PlaceSet::EMPTY {
                break;
            }
        }
        Ok(places)
    }

    fn part<T: Tally<Value = V>>(
        &mut self,
        explorer: &mut Explorer<'_, T>,
        part: Part,
        places: PlaceSet,
    ) -> Result<(V, PlaceSet), Halt> {
        explorer.parser.spend(1)?;
        if let Some(&known) = self.parts.get(&(part, places)) {
            return Ok(known);
        }
        let mut total = V::default();
        self.exits.clear();
        for index in 0..explorer.leaves.places.members(places).len() {
            let inside = explorer.run(
                part,
                explorer.leaves.places.members(places)[index],
                &mut self.exits,
            )?;
            total = explorer.join(total, inside);
        }
        explorer.parser.spend(self.exits.len() / 8)?;
        let total = T::settle(explorer.lexicon, &mut explorer.leaves.sets, total);
        let result = (total, explorer.leaves.places.set_of(&mut self.exits));
        self.parts.insert((part, places), result);
        Ok(result)
    }
}
