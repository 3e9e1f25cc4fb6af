//! The nodes that mark JSON arrays whose items must differ.
//!
//! The array's `[` and each item are `Seq`s with an empty end. So when one has just been read, that
//! `Seq`'s frame is on top of the stack.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use grammar_convert::ir::DistinctArray;

use super::{NodeId, Program};

/// Names an array. Each part of a composed grammar, such as a tool, numbers its arrays by itself, so the
/// key also holds the part's first node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ArrayKey {
    pub part: NodeId,
    pub id: u32,
}

#[derive(Clone)]
pub(crate) struct ArrayStart {
    pub key: ArrayKey,
    pub source: Arc<DistinctArray>,
    /// A *forced* item is one that `minItems` or `contains` demands. Each is in a `Seq` of its own, so
    /// that the parser can start from it.
    pub forced_items: Vec<NodeId>,
}

#[derive(Clone, Default)]
pub(crate) struct DistinctMarks {
    pub starts: HashMap<NodeId, ArrayStart>,
    /// Each is a `Seq` of three parts, with the value in the middle.
    pub items: HashMap<NodeId, ArrayKey>,
    /// For each array with forced items, the bytes within which one can always be written. They
    /// are found by running the program.
    pub forced_bytes: OnceLock<HashMap<ArrayKey, u64>>,
}

impl DistinctMarks {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn has_forced_items(&self) -> bool {
        self.starts.values().any(|start| !start.forced_items.is_empty())
    }

    /// A copy with the marks among the first nodes.
    pub(super) fn truncated(&self, nodes: usize) -> Self {
        let mut marks = Self { forced_bytes: OnceLock::new(), ..self.clone() };
        marks.starts.retain(|node, _| node.index() < nodes);
        marks.items.retain(|node, _| node.index() < nodes);
        marks
    }
}

impl Program {
    /// An array with forced items that can be inside a forced item.
    pub fn nested_forced_array(&self) -> Option<&DistinctArray> {
        let starts = &self.distinct.starts;
        let mut pending: Vec<NodeId> =
            starts.values().flat_map(|start| &start.forced_items).copied().collect();
        let mut seen = HashSet::default();
        while let Some(node) = pending.pop() {
            match starts.get(&node) {
                Some(start) if !start.forced_items.is_empty() => return Some(&start.source),
                _ => pending.extend(self.children(node).filter(|&child| seen.insert(child))),
            }
        }
        None
    }
}
