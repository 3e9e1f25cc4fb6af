//! How many tokens each limited section of a request has taken.

use crate::parser::{Section, StateId};
use crate::program::NodeId;
use crate::tables::{Fault, Tables};

/// Each time that a section has started, with the count of tokens before its first one.
///
/// Starts that belong to drafts or to tokens since undone are dropped when their place is reached
/// again, so rolling back need not touch them.
#[derive(Clone, Default)]
pub(crate) struct Clocks(Vec<(usize, NodeId)>);

impl Clocks {
    /// Counts the token at `index`, whose `bytes` led from `before` to `after`. Returns the state
    /// in which the sections that have reached their limits have ended.
    #[inline]
    pub fn tick(
        &mut self,
        tables: &Tables,
        index: usize,
        [before, after]: [StateId; 2],
        bytes: &[u8],
    ) -> Result<StateId, Fault> {
        if tables.program.token_limits.is_empty() {
            return Ok(after);
        }
        self.0.truncate(self.0.partition_point(|&(start, _)| start < index));
        let mut state = after;
        for &Section { node, max_tokens, .. } in tables.sections(after)? {
            if starts_within(tables, node, before, bytes)? {
                self.0.push((index, node));
            }
            // A section with no recorded start began in the matcher's prefix.
            let start = self.0.iter().rfind(|entry| entry.1 == node).map_or(0, |entry| entry.0);
            if index - start + 1 >= max_tokens as usize {
                state = find(tables, state, node)?.map_or(state, |section| section.at_limit);
            }
        }
        Ok(state)
    }
}

/// Whether the section can start at one of the bytes, even if it is under way already.
fn starts_within(
    tables: &Tables,
    node: NodeId,
    mut state: StateId,
    bytes: &[u8],
) -> Result<bool, Fault> {
    for byte in bytes.chunks(1) {
        let without = find(tables, state, node)?.map_or(state, |section| section.without);
        if find(tables, tables.after_bytes(without, byte)?, node)?.is_some() {
            return Ok(true);
        }
        state = tables.after_bytes(state, byte)?;
    }
    Ok(false)
}

fn find(tables: &Tables, state: StateId, node: NodeId) -> Result<Option<&Section>, Fault> {
    Ok(tables.sections(state)?.iter().find(|section| section.node == node))
}
