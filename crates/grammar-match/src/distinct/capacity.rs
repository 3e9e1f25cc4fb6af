//! A quick lower bound on the values that an item can still take.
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

impl Trial<'_> {
    /// Of the item of the innermost open array.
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
        let depth = point.arrays.len();
        for bytes in 1..=MAX_BYTES {
            let Some((byte, ways)) = self.widest_way(&point)? else { break };
            if self.step_plainly(&mut point, byte)?.ends_item || point.arrays.len() != depth {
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

    /// A byte that may come next, and how many bytes lead where it does with different values.
    fn widest_way(&mut self, point: &Point) -> Result<Option<(u8, u32)>, Fault> {
        let Some(array) = point.arrays.last().filter(|array| !array.is_between_items()) else {
            return Ok(None);
        };
        let mut groups: SmallVec<[(StateId, u8, u32); 8]> = SmallVec::new();
        let mut other = None;
        for byte in self.choices(point)?.iter().take_while(u8::is_ascii) {
            self.spend(1)?;
            let next = self.tables.after_bytes(point.state, &[byte])?;
            match groups.iter_mut().find(|(state, ..)| *state == next) {
                _ if next == StateId::DEAD => {}
                _ if !array.is_significant(byte) => other = other.or(Some((byte, 1))),
                Some((.., ways)) => *ways += 1,
                None => groups.push((next, byte, 1)),
            }
        }
        let widest = groups.into_iter().max_by_key(|&(.., ways)| ways);
        Ok(widest.map(|(_, byte, ways)| (byte, ways)).or(other))
    }
}
