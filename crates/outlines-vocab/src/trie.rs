//! The vocabulary's prefix tree, as one flat array.

use crate::TokenId;

/// Every text token, by its bytes.
///
/// The nodes are in pre-order, with children in byte order, and the root is left out. So a walk is
/// a loop that steps by 1 to go on, and by [`TrieNode::subtree_len`] to skip a dead prefix:
///
/// ```
/// # use outlines_vocab::{TokenId, Vocabulary};
/// let vocabulary = Vocabulary::builder().tokens([("1", 0), ("1x", 1), ("12", 2)]).eos([3]).build()?;
/// let trie = vocabulary.trie();
/// let (mut index, mut numbers) = (0, Vec::<TokenId>::new());
/// while let Some(node) = trie.nodes().get(index) {
///     if node.byte().is_ascii_digit() {
///         numbers.extend(trie.tokens_at(index));
///         index += 1;
///     } else {
///         index += node.subtree_len();
///     }
/// }
/// assert_eq!(numbers, [0, 2].map(TokenId::new));
/// # Ok::<(), outlines_vocab::Error>(())
/// ```
pub struct Trie {
    nodes: Vec<TrieNode>,
    /// Node `n` has `tokens[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    tokens: Vec<TokenId>,
    max_depth: usize,
}

/// One prefix of one or more tokens, in 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrieNode {
    subtree_len: u32,
    depth: u16,
    byte: u8,
}

impl TrieNode {
    /// The last byte of the prefix.
    #[inline]
    pub fn byte(self) -> u8 {
        self.byte
    }

    /// The length of the prefix: 1 for a first byte.
    #[inline]
    pub fn depth(self) -> usize {
        self.depth.into()
    }

    /// How many nodes have this prefix, this one included.
    #[inline]
    pub fn subtree_len(self) -> usize {
        self.subtree_len as usize
    }
}

impl Trie {
    /// Takes tokens of 1 to `u16::MAX` bytes, and of under 4 GiB together.
    pub(crate) fn new<'a>(tokens: impl Iterator<Item = (TokenId, &'a [u8])>) -> Self {
        // Most comparisons are settled by the first word, without following a pointer.
        let mut sorted: Vec<_> = tokens.map(|(id, bytes)| (first_word(bytes), bytes, id)).collect();
        sorted.sort_unstable();

        let mut trie = Self {
            nodes: Vec::with_capacity(sorted.len() * 2),
            starts: Vec::with_capacity(sorted.len() * 2),
            tokens: Vec::with_capacity(sorted.len()),
            max_depth: 0,
        };
        let mut open = Vec::new();
        let mut previous: &[u8] = &[];
        for (_, bytes, id) in sorted {
            let shared = bytes.iter().zip(previous).take_while(|(a, b)| a == b).count();
            trie.close(open.drain(shared..));
            for &byte in &bytes[shared..] {
                open.push(trie.nodes.len());
                trie.nodes.push(TrieNode { subtree_len: 0, depth: open.len() as u16, byte });
                trie.starts.push(trie.tokens.len() as u32);
            }
            trie.tokens.push(id);
            trie.max_depth = trie.max_depth.max(bytes.len());
            previous = bytes;
        }
        trie.close(open.into_iter());
        trie.starts.push(trie.tokens.len() as u32);
        trie.nodes.shrink_to_fit();
        trie.starts.shrink_to_fit();
        trie
    }

    fn close(&mut self, finished: impl Iterator<Item = usize>) {
        let end = self.nodes.len();
        finished.for_each(|index| self.nodes[index].subtree_len = (end - index) as u32);
    }

    /// The nodes, in pre-order.
    #[inline]
    pub fn nodes(&self) -> &[TrieNode] {
        &self.nodes
    }

    /// Every id that spells exactly the prefix of node `index`, in ascending order.
    ///
    /// # Panics
    /// When there is no such node.
    #[inline]
    pub fn tokens_at(&self, index: usize) -> &[TokenId] {
        &self.tokens[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    /// The ids at a run of nodes.
    #[inline]
    pub(crate) fn tokens_in(&self, nodes: std::ops::Range<usize>) -> &[TokenId] {
        &self.tokens[self.starts[nodes.start] as usize..self.starts[nodes.end] as usize]
    }

    #[inline]
    pub(crate) fn ends_a_token(&self, index: usize) -> bool {
        self.starts[index] != self.starts[index + 1]
    }

    /// The length of the longest token.
    pub fn max_depth(&self) -> usize {
        self.max_depth
    }

    /// Every id that spells exactly `bytes`.
    pub(crate) fn find(&self, bytes: &[u8]) -> Option<&[TokenId]> {
        let (mut children, mut found) = (0..self.nodes.len(), None);
        for &byte in bytes {
            let mut index = children.start;
            while children.contains(&index) && self.nodes[index].byte != byte {
                index += self.nodes[index].subtree_len();
            }
            if !children.contains(&index) {
                return None;
            }
            children = index + 1..index + self.nodes[index].subtree_len();
            found = Some(index);
        }
        found.map(|index| self.tokens_at(index))
    }
}

impl std::fmt::Debug for Trie {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Trie").field("nodes", &self.nodes.len()).finish_non_exhaustive()
    }
}

fn first_word(bytes: &[u8]) -> u64 {
    bytes.iter().zip((0..8).rev()).fold(0, |word, (&byte, at)| word | u64::from(byte) << (at * 8))
}
