//! The parser and the open arrays, stepped together.

use smallvec::SmallVec;

use super::notes::{Trail, mix};
use super::open_array::{Events, Memory, OpenArray, is_whitespace};
use crate::Error;
use crate::parser::{ByteSet, StateId};
use crate::tables::{Fault, Tables};

/// The work of reading a byte in one array.
const BYTE_WORK: u64 = 2;

/// Where a text has come to.
pub(super) struct Point {
    pub state: StateId,
    /// The outermost first.
    pub arrays: SmallVec<[OpenArray; 1]>,
    /// The id of the next array to open.
    pub next_id: u64,
    pub trail: Trail,
    /// Whether a repeat has ruled out some ways to read the text. Until then, `state` is the one that the
    /// parser would reach by itself.
    pub has_met_repeat: bool,
}

impl Clone for Point {
    // A derived `Clone` would copy the arrays one at a time, which is slower.
    #[inline]
    fn clone(&self) -> Self {
        Self { arrays: SmallVec::from_slice(&self.arrays), ..*self }
    }
}

impl Point {
    /// Whether some item is suspect of repeating one that came after the first `items` of its array.
    #[inline]
    pub fn is_suspect_after(&self, items: u32) -> bool {
        self.arrays.iter().any(|array| array.rivals.latest > items)
    }

    /// The most values that the earlier items can rule out.
    #[inline]
    pub fn earlier_items(&self) -> u32 {
        self.arrays.iter().fold(0, |total, array| total.saturating_add(array.items))
    }

    /// The same, counting only the earlier items that start as the current ones do.
    #[inline]
    pub fn rivals(&self) -> u32 {
        self.arrays.iter().fold(0, |total, array| total.saturating_add(array.rivals.count))
    }

    #[inline]
    pub fn syntax(&self) -> u64 {
        self.arrays.iter().fold(0, |hash, array| mix(hash, array.syntax()))
    }

    /// Equal for points from which the same values can be reached.
    pub fn key(&self, memory: &Memory) -> (StateId, u64) {
        // A search would otherwise follow `2.000` for ever. No item has more zeros than these.
        let position = |array: &OpenArray| {
            let items = array.hash_of_items(array.items, memory, self.trail).unwrap_or(0);
            mix(items, array.position(memory.most_zeros.saturating_add(2)))
        };
        (self.state, self.arrays.iter().map(position).fold(0, mix))
    }
}

/// Reads texts on trial, for one step of a request. What it notes are drafts.
pub(super) struct Trial<'a> {
    pub tables: &'a Tables,
    pub memory: &'a mut Memory,
    pub work_left: u64,
}

impl<'a> Trial<'a> {
    pub fn new(tables: &'a Tables, memory: &'a mut Memory) -> Self {
        Self { tables, memory, work_left: tables.limits.step_work }
    }

    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result<(), Fault> {
        let left = self.work_left.checked_sub(steps);
        self.work_left = left.ok_or(Error::StepWork(self.tables.limits.step_work))?;
        Ok(())
    }

    /// The state becomes `DEAD` if the byte is not allowed, or ends a repeat.
    #[inline]
    pub fn step(&mut self, point: &mut Point, byte: u8) -> Result<Events, Fault> {
        let events = self.read(point, byte)?;
        point.has_met_repeat |= events.repeat_before || events.repeat_after;
        if events.repeat_before {
            point.state = self.tables.marks(point.state)?.after_repeat;
        }
        self.parse(point, byte)?;
        if events.repeat_after {
            point.state = self.tables.marks(point.state)?.after_repeat;
        }
        Ok(events)
    }

    /// The same as if no item were a repeat.
    pub fn step_plainly(&mut self, point: &mut Point, byte: u8) -> Result<Events, Fault> {
        let events = self.read(point, byte)?;
        self.parse(point, byte).map(|()| events)
    }

    #[inline]
    fn read(&mut self, point: &mut Point, byte: u8) -> Result<Events, Fault> {
        self.spend(1 + BYTE_WORK * point.arrays.len() as u64)?;
        let (mut all, mut index) = (Events::default(), 0);
        while let Some(array) = point.arrays.get_mut(index) {
            let events = array.read(byte, self.memory, &mut point.trail);
            all.repeat_before |= events.repeat_before;
            all.repeat_after |= events.repeat_after;
            all.ends_value |= events.ends_value;
            all.ends_item |= events.ends_item;
            all.crosses |= events.crosses;
            if events.ends_array {
                point.arrays.remove(index);
            } else {
                index += 1;
            }
        }
        Ok(all)
    }

    #[inline]
    fn parse(&mut self, point: &mut Point, byte: u8) -> Result<(), Fault> {
        point.state = self.tables.after_bytes(point.state, &[byte])?;
        if byte == b'[' && self.tables.marks(point.state)?.opens_array {
            point.arrays.push(OpenArray::new(point.next_id));
            point.next_id = mix(point.next_id, 0_u32).rotate_left(1);
        }
        Ok(())
    }

    /// The bytes that a search must try. Whitespace changes no value, so it is left out unless
    /// nothing else can come.
    pub fn choices(&self, point: &Point) -> Result<ByteSet, Fault> {
        let live = self.tables.live_bytes(point.state)?;
        if point.arrays.iter().any(OpenArray::is_in_string) {
            return Ok(live);
        }
        let mut others = ByteSet::default();
        for byte in live.iter().filter(|&byte| !is_whitespace(byte)) {
            if self.tables.after_bytes(point.state, &[byte])? != StateId::DEAD {
                others.insert(byte);
            }
        }
        // A number's digits may be able to go on where whitespace must come before anything else.
        let needs_space = point.arrays.iter().any(OpenArray::is_in_number)
            && !b",]}".iter().any(|&closer| others.contains(closer));
        Ok(if others == ByteSet::default() || needs_space { live } else { others })
    }

    /// Runs `work`, and then frees what it has drafted.
    #[inline]
    pub fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (drafts, containers) = (self.memory.notes.draft_count(), self.memory.containers.len());
        let result = work(self);
        self.memory.notes.truncate_drafts(drafts);
        self.memory.containers.truncate(containers);
        result
    }
}
