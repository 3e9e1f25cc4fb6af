//! One open array or object whose items must differ, in whichever notation.

use std::hash::BuildHasher;
use std::mem::discriminant;

use foldhash::quality::FixedState;
use grammar_core::ir::Comparison;

use super::elements::Tags;
use super::keys::{self, KeyFacts, Keys};
use super::ledger::{Ending, Events, Ledger, Scribe};
use super::notes::{Notes, Trail, mix};
use super::string::Progress;
use super::values::{Nesting, Values};

/// What all the collections of a request write to.
#[derive(Clone, Default)]
pub(super) struct Memory {
    pub notes: Notes,
    pub nesting: Nesting,
    /// The objects that wait for a collection in one of their values to end. They need not read it, so
    /// a byte costs the same at any depth.
    pub sleepers: Vec<Collection>,
    pub keys: KeyFacts,
}

/// The lengths of the lists of a [`Memory`].
#[derive(Clone, Copy, Default)]
pub(super) struct Lengths {
    containers: u32,
    sleepers: u32,
}

impl Memory {
    #[inline]
    pub fn lengths(&self) -> Lengths {
        Lengths {
            containers: self.nesting.containers.len() as u32,
            sleepers: self.sleepers.len() as u32,
        }
    }

    #[inline]
    pub fn truncate(&mut self, lengths: Lengths) {
        self.nesting.containers.truncate(lengths.containers as usize);
        self.sleepers.truncate(lengths.sleepers as usize);
    }
}

#[derive(Clone, Copy)]
enum Reader {
    Values(Values),
    Keys(Keys),
    /// With the number of its comparison in the program.
    Tags(Tags, u8),
}

#[derive(Clone, Copy)]
pub(super) struct Collection {
    pub ledger: Ledger,
    reader: Reader,
    /// The object around it, if that is among `Memory::sleepers`.
    pub sleeper: Option<u32>,
    /// The items of that one, and of those that sleep around it in turn.
    sleeping_items: u32,
    has_ended_key: bool,
}

impl Collection {
    /// Just after its opener.
    pub fn new(
        id: u64,
        comparisons: &[Comparison],
        which: usize,
        notes: &mut Notes,
        trail: &mut Trail,
    ) -> Self {
        let mut ledger = Ledger::new(id);
        let reader = match &comparisons[which] {
            &Comparison::Items { quoting, has_fractions } => {
                Reader::Values(Values::new(id, quoting, has_fractions))
            }
            &Comparison::Keys(quoting) => Reader::Keys(Keys::new(quoting)),
            Comparison::Elements(elements) => {
                let scribe =
                    &mut Scribe { ledger: &mut ledger, notes, trail, events: Events::default() };
                Reader::Tags(Tags::new(elements, scribe), which as u8)
            }
        };
        Self { ledger, reader, sleeper: None, sleeping_items: 0, has_ended_key: false }
    }

    /// Whether it has just read a bracket of one of its values.
    pub fn can_sleep(&self) -> bool {
        matches!(self.reader, Reader::Keys(Keys { mode: keys::Mode::Value(_), depth: 1.., .. }))
    }

    pub fn put_to_sleep(&mut self, outer: Self, memory: &mut Memory) {
        (self.sleeper, self.sleeping_items) =
            (Some(memory.sleepers.len() as u32), outer.earlier_items());
        memory.sleepers.push(outer);
    }

    pub fn earlier_items(&self) -> u32 {
        self.ledger.items.saturating_add(self.sleeping_items)
    }

    #[inline]
    pub fn read(
        &mut self,
        byte: u8,
        comparisons: &[Comparison],
        memory: &mut Memory,
        trail: &mut Trail,
    ) -> Events {
        let (ledger, notes) = (&mut self.ledger, &mut memory.notes);
        let scribe = &mut Scribe { ledger, notes, trail, events: Events::default() };
        match &mut self.reader {
            Reader::Values(values) => values.read(byte, scribe, &mut memory.nesting),
            Reader::Keys(keys) => keys.read(byte, scribe, &mut memory.keys),
            Reader::Tags(tags, which) => {
                if let Comparison::Elements(elements) = &comparisons[usize::from(*which)] {
                    tags.read(byte, elements, scribe, &mut memory.keys);
                }
            }
        }
        self.has_ended_key = scribe.events.before.max(scribe.events.after) == Ending::Key;
        scribe.events
    }

    /// Counts the key that the last byte has ended, if there is one.
    pub fn count_key(&mut self, notes: &mut Notes, trail: &mut Trail) {
        if std::mem::take(&mut self.has_ended_key) {
            Scribe { ledger: &mut self.ledger, notes, trail, events: Events::default() }
                .count_item();
        }
    }

    pub fn is_of_tags(&self) -> bool {
        matches!(self.reader, Reader::Tags(..))
    }

    /// Whether whitespace is data here.
    #[inline]
    pub fn is_in_text(&self) -> bool {
        match self.reader {
            Reader::Values(values) => values.is_in_text(),
            Reader::Keys(keys) => {
                !matches!(keys.mode, keys::Mode::BeforeKey | keys::Mode::Value(_))
            }
            Reader::Tags(tags, _) => !matches!(tags, Tags::Between(_)),
        }
    }

    /// Whether only a `"` leads out of where it is.
    #[inline]
    pub fn is_in_json_string(&self) -> bool {
        match self.reader {
            Reader::Values(values) => values.is_in_json_string(),
            Reader::Keys(keys) => {
                matches!(keys.mode, keys::Mode::Key(_) | keys::Mode::String { .. })
            }
            Reader::Tags(..) => false,
        }
    }

    #[inline]
    pub fn is_in_number(&self) -> bool {
        matches!(self.reader, Reader::Values(values) if values.is_in_number())
    }

    /// Whether it has begun the marker that ends a key, and so can no longer make that key longer.
    #[inline]
    pub fn is_ending_key(&self) -> bool {
        matches!(self.reader, Reader::Tags(Tags::Key { end, .. }, _) if end != Progress::NONE)
    }

    /// Whether what comes next belongs to an item.
    pub fn is_in_item(&self, comparisons: &[Comparison]) -> bool {
        use keys::Mode::{BareKey, BeforeKey, Key};
        match self.reader {
            Reader::Values(values) => !values.is_between_items(),
            Reader::Keys(keys) => matches!(keys.mode, BeforeKey | Key(_) | BareKey),
            Reader::Tags(Tags::Body { .. }, which) => !comparisons[usize::from(which)].is_of_keys(),
            Reader::Tags(..) => true,
        }
    }

    /// In an item: whether no other such byte in its place gives the same value.
    pub fn is_significant(&self, byte: u8) -> bool {
        match self.reader {
            Reader::Values(values) => values.is_significant(byte),
            Reader::Keys(Keys { mode: keys::Mode::Key(escape), .. }) => {
                escape.takes_as_itself(byte)
            }
            Reader::Keys(Keys { mode: keys::Mode::BeforeKey | keys::Mode::BareKey, .. }) => {
                byte.is_ascii_alphanumeric()
            }
            Reader::Keys(_) | Reader::Tags(Tags::Between(_), _) => false,
            Reader::Tags(..) => true,
        }
    }

    /// A bound on the latest rival after a byte, which is quicker to find than reading the byte.
    #[inline]
    pub fn latest_after(&self, byte: u8, notes: &Notes, trail: Trail) -> u32 {
        let Ledger { rivals, text, .. } = self.ledger;
        let extends_text = match self.reader {
            _ if rivals.latest == 0 => false,
            Reader::Values(values) => values.takes_as_itself(byte),
            Reader::Keys(Keys { mode: keys::Mode::Key(escape), .. }) => {
                escape.takes_as_itself(byte)
            }
            Reader::Keys(keys) => keys.mode == keys::Mode::BareKey && byte.is_ascii_alphanumeric(),
            Reader::Tags(tags, _) => !matches!(tags, Tags::Between(_)),
        };
        if extends_text {
            rivals.and(notes.sharers(trail, mix(text, byte))).latest
        } else {
            rivals.latest
        }
    }

    /// A hash of the current item so far, however it is spelt and whichever item it is. Runs of
    /// more than `most_zeros` zeros after a point count as equal.
    pub fn position(&self, most_zeros: u32) -> u64 {
        let place = match self.reader {
            Reader::Values(values) => values.position(most_zeros),
            Reader::Keys(keys) => FixedState::default().hash_one((keys.mode, keys.depth)),
            Reader::Tags(tags, _) => FixedState::default().hash_one(tags),
        };
        mix(mix(self.ledger.id, self.ledger.text), place)
    }

    /// A hash of where the reader is in its notation's syntax.
    #[inline]
    pub fn syntax(&self) -> u64 {
        match &self.reader {
            Reader::Values(values) => values.syntax(),
            Reader::Keys(keys) => {
                FixedState::default().hash_one((discriminant(&keys.mode), keys.depth, 0))
            }
            Reader::Tags(tags, _) => FixedState::default().hash_one(discriminant(tags)),
        }
    }
}
