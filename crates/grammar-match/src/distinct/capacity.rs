//! An item's *capacity*: a quick lower bound on how many values it can still take.
//!
//! It follows one path through the parser. Where 94 characters lead to the same state, as in a free
//! string, the count is multiplied by 94. With more values than the item has rivals, one must be
//! new, and no search is needed.

use smallvec::SmallVec;

use super::point::{Point, Trial};
use crate::item_table::{Capacity, ForSyntax, Stretch};
use crate::parser::StateId;
use crate::tables::Fault;

/// Counting stops at this many values, or after this many bytes.
pub(super) const ENOUGH_VALUES: u32 = 1 << 19;
const MAX_BYTES: u32 = 256;

/// Some bytes that give an item different values, and all lead to one state.
struct Fork {
    /// One of the bytes.
    byte: u8,
    /// How many there are.
    ways: u32,
}

impl Trial<'_> {
    /// The capacity of the current item of the innermost collection that is in one.
    #[inline]
    pub fn capacity(&mut self, point: &Point) -> Result<Capacity, Fault> {
        let (slot, syntax) = (&self.tables.items.get(point.state).capacity, point.syntax());
        if let Some(known) = slot.get().filter(|known| known.syntax == syntax) {
            return Ok(known.value);
        }
        let value = self.aside(|trial| trial.count_values(point.clone()))?;
        slot.get_or_init(|| ForSyntax { syntax, value });
        Ok(value)
    }

    fn count_values(&mut self, mut point: Point) -> Result<Capacity, Fault> {
        let mut capacity = Capacity { values: 1, within: Stretch { bytes: 0, end: point.state } };
        let next_id = point.next_id;
        for bytes in 1..=MAX_BYTES {
            let Some(Fork { byte, ways }) = self.widest_fork(&point)? else { break };
            let events = self.step_plainly(&mut point, byte)?;
            if events.ends_item() || events.crosses || events.closes || point.next_id != next_id {
                break;
            }
            if ways > 1 {
                let within = Stretch { bytes, end: point.state };
                capacity = Capacity { values: capacity.values * ways, within };
            }
            if capacity.values >= ENOUGH_VALUES {
                break;
            }
        }
        Ok(capacity)
    }

    fn widest_fork(&mut self, point: &Point) -> Result<Option<Fork>, Fault> {
        let comparisons = &self.tables.program.distinct.comparisons;
        let Some(innermost) = point.open.iter().rfind(|one| one.is_in_item(comparisons)) else {
            return Ok(None);
        };
        let mut groups: SmallVec<[(StateId, Fork); 8]> = SmallVec::new();
        let mut other = None;
        for byte in self.choices(point)?.iter().take_while(u8::is_ascii) {
            self.spend(1)?;
            let next = self.tables.after_bytes(point.state, &[byte])?;
            match groups.iter_mut().find(|(state, ..)| *state == next) {
                _ if next == StateId::DEAD => {}
                _ if !innermost.is_significant(byte) => {
                    other = other.or(Some(Fork { byte, ways: 1 }))
                }
                Some((_, fork)) => fork.ways += 1,
                None => groups.push((next, Fork { byte, ways: 1 })),
            }
        }
        Ok(groups.into_iter().map(|(_, fork)| fork).max_by_key(|fork| fork.ways).or(other))
    }
}
