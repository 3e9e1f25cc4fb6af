//! Where the tokens that do not end inside a term go on. What is left of such a token is a *leftover*.

use std::ops::Range;
use std::sync::Arc;

use super::{Lexicon, Place, Trie};

/// Past this many leftovers, building their trie costs more than it saves.
const MAX_LEFTOVERS: usize = 1 << 18;

/// A node at which the term may end, and below which some token dies.
pub(super) struct End {
    pub depth: usize,
    /// The nearest such node above it.
    pub above: Option<usize>,
    /// One of the tokens that die below it, and how many do.
    pub token: u32,
    pub leftovers: usize,
    pub node: u32,
    /// All the tokens below it.
    pub tokens: usize,
}

/// Subtrees that the term cannot enter, and the nearest [`End`] above them.
pub(super) struct Death<'a> {
    pub trie: &'a Trie,
    pub nodes: Range<u32>,
    pub end: usize,
}

/// Turns the leftovers into exits, and returns those with the memory of the trie that it made.
///
/// Most leftovers are merged into one new trie, so that what follows the term reads `,` once for both
/// `",` and `.",`. Where many tokens below one node are leftovers, copying them would cost more than it
/// saves, so that node itself is an exit.
pub(super) fn gather_exits(
    lexicon: &Lexicon,
    place: &Place,
    ends: &[End],
    deaths: &[Death<'_>],
) -> (Box<[Place]>, usize) {
    let is_small = |end: &&End| end.leftovers < lexicon.large_exit.max(end.tokens / 2);
    let small: usize = ends.iter().filter(is_small).map(|end| end.leftovers).sum();
    let is_merged = |end: &&End| is_small(end) && small <= MAX_LEFTOVERS;

    let node_of = |end: &End| {
        // The walk may have been in a slice's trie, where the node has another number.
        if !Arc::ptr_eq(&place.trie, &lexicon.trie) {
            return Some(end.node);
        }
        lexicon.trie.descend(Trie::ROOT, &lexicon.spelling(end.token)[..end.depth])
    };
    let mut nodes: Vec<u32> =
        ends.iter().filter(|end| !is_merged(end)).filter_map(node_of).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let mut exits: Vec<Place> =
        nodes.into_iter().map(|node| Place { trie: place.trie.clone(), node }).collect();

    // Each token, and then how many of its bytes are left.
    let mut leftovers: Vec<u32> = Vec::new();
    for Death { trie, nodes, end } in deaths {
        let above = std::iter::successors(Some(&ends[*end]), |end| end.above.map(|up| &ends[up]));
        for end in above.filter(is_merged) {
            for node in nodes.clone() {
                let left = (trie.node(node).depth() - end.depth) as u32;
                leftovers.extend(trie.tokens_at(node).iter().flat_map(|&token| [token, left]));
            }
        }
    }
    if leftovers.is_empty() {
        return (exits.into(), 0);
    }
    // Most strings end in the same ways, whatever they hold, so their terms share this trie.
    let key = lexicon.caches.keys.of(&leftovers);
    let trie = lexicon.caches.tries.get(&key).unwrap_or_else(|| {
        let entry = |&[token, left]: &[u32; 2]| {
            let bytes = lexicon.spelling(token);
            (&bytes[bytes.len() - left as usize..], token)
        };
        let mut entries: Vec<_> = leftovers.as_chunks().0.iter().map(entry).collect();
        entries.sort_unstable();
        let trie = Trie::new(entries);
        let bytes = trie.heap_bytes();
        lexicon.caches.tries.put(key, trie, bytes)
    });
    let trie_bytes = trie.heap_bytes();
    exits.push(Place { trie, node: Trie::ROOT });
    (exits.into(), trie_bytes)
}
