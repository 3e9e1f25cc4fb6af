//! A flat trie of tokens, or of parts of them, for walks that are dense as well as sparse.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use grammar_convert::terms::Starts;

use crate::parser::ByteSet;

/// Nodes with this many children list them side by side: hopping over each child's subtree
/// would cost a cache miss per child.
const LISTED_CHILDREN: usize = 6;

#[derive(Clone, Copy)]
pub(crate) struct Node {
    /// The first node after its subtree.
    pub end: u32,
    depth_and_byte: u32,
    /// Its tokens start here in `Trie::tokens`, and those of its subtree follow.
    first_token: u32,
    /// Its listed children start here, and end where those of the next node start.
    first_child: u32,
}

impl Node {
    #[inline]
    pub fn byte(self) -> u8 {
        self.depth_and_byte as u8
    }

    #[inline]
    pub fn depth(self) -> usize {
        (self.depth_and_byte >> 8) as usize
    }
}

/// A node of a trie. It stands for what is left of each token below the node.
#[derive(Clone)]
pub(crate) struct Place {
    pub trie: Arc<Trie>,
    pub node: u32,
}

/// Names a place without keeping its trie alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PlaceKey {
    trie: u64,
    node: u32,
}

impl Place {
    pub fn key(&self) -> PlaceKey {
        self.trie.key(self.node)
    }
}

pub(crate) struct Trie {
    /// No other trie of the process has had it.
    id: u64,
    /// In pre-order, from the root, with one more node at the end that closes the ranges.
    nodes: Vec<Node>,
    tokens: Vec<u32>,
    child_bytes: Vec<u8>,
    child_nodes: Vec<u32>,
    /// Of the root, which is asked for most.
    starts: Starts,
}

impl Trie {
    pub const ROOT: u32 = 0;

    /// `entries` are sorted.
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a [u8], u32)>) -> Self {
        let node = |depth: usize, byte: u8, tokens: usize| Node {
            end: 0,
            depth_and_byte: (depth as u32) << 8 | u32::from(byte),
            first_token: tokens as u32,
            first_child: 0,
        };
        let (mut nodes, mut tokens, mut path) = (vec![node(0, 0, 0)], Vec::new(), vec![0]);
        let mut previous: &[u8] = &[];
        for (bytes, token) in entries {
            let shared = previous.iter().zip(bytes).take_while(|(a, b)| a == b).count();
            let end = nodes.len() as u32;
            path.drain(shared + 1..).for_each(|closed: usize| nodes[closed].end = end);
            for &byte in &bytes[shared..] {
                nodes.push(node(path.len(), byte, tokens.len()));
                path.push(nodes.len() - 1);
            }
            tokens.push(token);
            previous = bytes;
        }
        let end = nodes.len();
        path.into_iter().for_each(|closed| nodes[closed].end = end as u32);
        nodes.push(node(0, 0, tokens.len()));

        let (mut child_bytes, mut child_nodes) = (Vec::new(), Vec::new());
        for parent in 0..=end {
            let first = child_nodes.len();
            nodes[parent].first_child = first as u32;
            let mut child = parent as u32 + 1;
            while child < nodes[parent].end {
                child_bytes.push(nodes[child as usize].byte());
                child_nodes.push(child);
                child = nodes[child as usize].end;
            }
            if child_nodes.len() - first < LISTED_CHILDREN {
                child_bytes.truncate(first);
                child_nodes.truncate(first);
            }
        }
        nodes.shrink_to_fit();
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        let trie = Self { id, nodes, tokens, child_bytes, child_nodes, starts: Starts::default() };
        Self { starts: trie.child_starts(Self::ROOT), ..trie }
    }

    #[inline]
    pub fn key(&self, node: u32) -> PlaceKey {
        PlaceKey { trie: self.id, node }
    }

    pub fn heap_bytes(&self) -> usize {
        self.nodes.capacity() * size_of::<Node>()
            + self.tokens.capacity() * 4
            + self.child_nodes.capacity() * 5
    }

    #[inline]
    pub fn node(&self, node: u32) -> Node {
        self.nodes[node as usize]
    }

    /// The nodes below a node.
    #[inline]
    pub fn below(&self, node: u32) -> Range<u32> {
        node + 1..self.node(node).end
    }

    /// The tokens of a range of nodes.
    #[inline]
    pub fn tokens(&self, nodes: Range<u32>) -> &[u32] {
        &self.tokens
            [self.node(nodes.start).first_token as usize..self.node(nodes.end).first_token as usize]
    }

    #[inline]
    pub fn tokens_at(&self, node: u32) -> &[u32] {
        self.tokens(node..node + 1)
    }

    fn listed(&self, node: u32) -> Range<usize> {
        self.node(node).first_child as usize..self.node(node + 1).first_child as usize
    }

    /// Calls `visit` with each child whose byte is in the set.
    #[inline]
    pub fn children_in<E>(
        &self,
        node: u32,
        bytes: &ByteSet,
        mut visit: impl FnMut(u8, u32) -> Result<(), E>,
    ) -> Result<(), E> {
        let listed = self.listed(node);
        if listed.is_empty() {
            for child in self.hop(node) {
                let byte = self.node(child).byte();
                if bytes.contains(byte) {
                    visit(byte, child)?;
                }
            }
            return Ok(());
        }
        for (&byte, child) in self.child_bytes[listed.clone()].iter().zip(&self.child_nodes[listed])
        {
            if bytes.contains(byte) {
                visit(byte, *child)?;
            }
        }
        Ok(())
    }

    /// The bytes of a node's children.
    #[inline]
    pub fn starts(&self, node: u32) -> Starts {
        if node == Self::ROOT { self.starts } else { self.child_starts(node) }
    }

    fn child_starts(&self, node: u32) -> Starts {
        let add = |starts, byte| starts | Starts::byte(byte);
        match &self.child_bytes[self.listed(node)] {
            [] => self.hop(node).map(|child| self.node(child).byte()).fold(Starts::default(), add),
            bytes => bytes.iter().copied().fold(Starts::default(), add),
        }
    }

    /// The children of a node, found by hopping over each one's subtree.
    #[inline]
    fn hop(&self, node: u32) -> impl Iterator<Item = u32> {
        let Range { start: mut next, end } = self.below(node);
        std::iter::from_fn(move || {
            let child = Some(next).filter(|&child| child < end)?;
            next = self.node(child).end;
            Some(child)
        })
    }

    #[inline]
    pub fn child(&self, node: u32, byte: u8) -> Option<u32> {
        let listed = self.listed(node);
        if listed.is_empty() {
            return self.hop(node).find(|&child| self.node(child).byte() == byte);
        }
        let bytes = &self.child_bytes[listed.clone()];
        // The root has a child for nearly every byte, so there the byte is nearly its position.
        let guess = usize::from(byte);
        let position = if bytes.get(guess) == Some(&byte) {
            guess
        } else {
            bytes.binary_search(&byte).ok()?
        };
        Some(self.child_nodes[listed.start + position])
    }

    /// The first of a wide node's children after `byte` whose byte is in the set, or else the end of
    /// the node's subtree. `None` for a node that is not wide.
    #[inline]
    pub fn next_child_in(&self, node: u32, byte: u8, bytes: &ByteSet) -> Option<u32> {
        let listed = Some(self.listed(node)).filter(|listed| !listed.is_empty())?;
        let later =
            listed.start + self.child_bytes[listed.clone()].partition_point(|&one| one <= byte);
        let found = (later..listed.end).find(|&child| bytes.contains(self.child_bytes[child]));
        Some(found.map_or(self.node(node).end, |child| self.child_nodes[child]))
    }

    pub fn descend(&self, node: u32, bytes: &[u8]) -> Option<u32> {
        bytes.iter().try_fold(node, |node, &byte| self.child(node, byte))
    }

    /// For each node, whether it or one below it has such a byte.
    pub fn subtrees_with(&self, is_wanted: impl Fn(u8) -> bool) -> impl Iterator<Item = bool> {
        let (nodes, mut wanted) = (self.node(Self::ROOT).end, 0);
        (0..nodes).map(move |node| {
            while wanted < nodes && (wanted < node || !is_wanted(self.node(wanted).byte())) {
                wanted += 1;
            }
            wanted < self.node(node).end
        })
    }

    /// The bytes from the root to a node.
    pub fn path_to(&self, node: u32) -> Vec<u8> {
        let towards = |&above: &u32| self.hop(above).take_while(|&child| child <= node).last();
        let path = std::iter::successors(Some(Self::ROOT), towards);
        path.skip(1).map(|on_path| self.node(on_path).byte()).collect()
    }
}
