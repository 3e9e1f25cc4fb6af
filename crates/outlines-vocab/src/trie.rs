//! A prefix tree of tokens, as one flat array.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::TokenId;

/// Nodes with this many children list them side by side: hopping over each child's subtree
/// would cost a cache miss per child.
const LISTED_CHILDREN: usize = 6;

/// Tokens, by their bytes.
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
    id: u64,
    /// The root, the other nodes, and one more that closes their ranges.
    nodes: Vec<TrieNode>,
    tokens: Vec<TokenId>,
    child_bytes: Vec<u8>,
    child_nodes: Vec<u32>,
    max_depth: usize,
}

/// One prefix of one or more tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrieNode {
    subtree_len: u32,
    depth: u16,
    byte: u8,
    /// Its tokens start here, and those of its subtree follow.
    first_token: u32,
    /// Its listed children start here, and end where those of the next node start.
    first_child: u32,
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
    /// The index of the empty prefix. It comes just before 0.
    pub const ROOT: usize = usize::MAX;

    /// The trie of these spellings, which need not be the tokens' own. Together they must be under 4 GiB.
    ///
    /// # Panics
    /// When one has more than `u16::MAX` bytes.
    pub fn new<'a>(tokens: impl IntoIterator<Item = (&'a [u8], TokenId)>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        // Most comparisons are settled by the first word, without following a pointer.
        let mut sorted: Vec<_> =
            tokens.into_iter().map(|(bytes, id)| (first_word(bytes), bytes, id)).collect();
        sorted.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.cmp(b.1)));

        let node = |depth: usize, byte, tokens: usize| {
            let depth = u16::try_from(depth).expect("a token is too long");
            TrieNode { subtree_len: 0, depth, byte, first_token: tokens as u32, first_child: 0 }
        };
        let close = |nodes: &mut [TrieNode], index: usize| {
            nodes[index].subtree_len = (nodes.len() - index) as u32
        };
        let (mut nodes, mut open) = (vec![node(0, 0, 0)], vec![0]);
        let mut previous: &[u8] = &[];
        for (before, &(_, bytes, _)) in sorted.iter().enumerate() {
            let shared = bytes.iter().zip(previous).take_while(|(a, b)| a == b).count();
            open.drain(shared + 1..).for_each(|index| close(&mut nodes, index));
            for &byte in &bytes[shared..] {
                nodes.push(node(open.len(), byte, before));
                open.push(nodes.len() - 1);
            }
            previous = bytes;
        }
        open.into_iter().for_each(|index| close(&mut nodes, index));
        nodes.push(node(0, 0, sorted.len()));
        nodes.shrink_to_fit();
        let mut trie = Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            nodes,
            tokens: sorted.iter().map(|entry| entry.2).collect(),
            child_bytes: Vec::new(),
            child_nodes: Vec::new(),
            max_depth: sorted.iter().map(|entry| entry.1.len()).max().unwrap_or(0),
        };
        trie.list_children();
        trie
    }

    fn list_children(&mut self) {
        let (mut bytes, mut children) = (Vec::new(), Vec::new());
        for slot in 0..self.nodes.len() {
            self.nodes[slot].first_child = children.len() as u32;
            let each = || self.hop(self.below(slot.wrapping_sub(1)));
            if self.nodes[slot].subtree_len() > LISTED_CHILDREN && each().count() >= LISTED_CHILDREN
            {
                bytes.extend(each().map(|(byte, _)| byte));
                children.extend(each().map(|(_, child)| child as u32));
            }
        }
        (self.child_bytes, self.child_nodes) = (bytes, children);
    }

    /// A number that no other trie of the process has had, under which to cache what is known of it.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The nodes, in pre-order.
    #[inline]
    pub fn nodes(&self) -> &[TrieNode] {
        &self.nodes[1..self.nodes.len() - 1]
    }

    /// A node, or the [root](Self::ROOT). This and the methods below panic if there is no such node.
    #[inline]
    pub fn node(&self, index: usize) -> TrieNode {
        self.nodes[index.wrapping_add(1)]
    }

    /// The nodes whose prefixes are longer than this one's, and start with it.
    #[inline]
    pub fn below(&self, index: usize) -> Range<usize> {
        index.wrapping_add(1)..index.wrapping_add(self.node(index).subtree_len())
    }

    /// Every id that spells exactly the prefix of a node. In a vocabulary's trie they ascend.
    #[inline]
    pub fn tokens_at(&self, index: usize) -> &[TokenId] {
        self.tokens_in(index..index.wrapping_add(1))
    }

    /// The ids at a run of nodes.
    #[inline]
    pub fn tokens_in(&self, nodes: Range<usize>) -> &[TokenId] {
        &self.tokens
            [self.node(nodes.start).first_token as usize..self.node(nodes.end).first_token as usize]
    }

    #[inline]
    fn listed(&self, index: usize) -> Range<usize> {
        self.node(index).first_child as usize..self.node(index.wrapping_add(1)).first_child as usize
    }

    /// The tops of a run of whole subtrees.
    #[inline]
    fn hop(&self, mut nodes: Range<usize>) -> impl Iterator<Item = (u8, usize)> {
        std::iter::from_fn(move || {
            let top = nodes.next()?;
            nodes.start = self.below(top).end;
            Some((self.node(top).byte, top))
        })
    }

    /// A node's children, each with its byte, in order.
    #[inline]
    pub fn children(&self, index: usize) -> impl Iterator<Item = (u8, usize)> {
        self.children_from(index, 0)
    }

    /// Those whose byte is `first` or higher.
    #[inline]
    pub fn children_from(&self, index: usize, first: u8) -> impl Iterator<Item = (u8, usize)> {
        let mut listed = self.listed(index);
        let unlisted = self.hop(if listed.is_empty() { self.below(index) } else { 0..0 });
        if first > 0 {
            listed.start += self.child_bytes[listed.clone()].partition_point(|&byte| byte < first);
        }
        let listed = self.child_bytes[listed.clone()].iter().zip(&self.child_nodes[listed]);
        listed
            .map(|(&byte, &child)| (byte, child as usize))
            .chain(unlisted.filter(move |child| child.0 >= first))
    }

    /// The node after one more byte.
    #[inline]
    pub fn child(&self, index: usize, byte: u8) -> Option<usize> {
        let listed = self.listed(index);
        if listed.is_empty() {
            return self.hop(self.below(index)).find(|child| child.0 == byte).map(|child| child.1);
        }
        // The root has a child for nearly every byte, so there the byte is nearly its position.
        let (bytes, guess) = (&self.child_bytes[listed.clone()], usize::from(byte));
        let position = if bytes.get(guess) == Some(&byte) {
            guess
        } else {
            bytes.binary_search(&byte).ok()?
        };
        Some(self.child_nodes[listed.start + position] as usize)
    }

    /// The node after some more bytes.
    pub fn descend(&self, index: usize, bytes: &[u8]) -> Option<usize> {
        bytes.iter().try_fold(index, |index, &byte| self.child(index, byte))
    }

    /// The length of the longest token.
    pub fn max_depth(&self) -> usize {
        self.max_depth
    }

    /// The memory that it holds.
    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.nodes) + size_of_val(&*self.tokens) + 5 * self.child_nodes.capacity()
    }
}

impl std::fmt::Debug for Trie {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Trie").field("nodes", &self.nodes().len()).finish_non_exhaustive()
    }
}

fn first_word(bytes: &[u8]) -> u64 {
    bytes.iter().zip((0..8).rev()).fold(0, |word, (&byte, at)| word | u64::from(byte) << (at * 8))
}
