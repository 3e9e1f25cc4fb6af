//! Works out a partial mask, by walking a trie with a term.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use grammar_convert::terms::OutOfFuel;

use super::{Lexicon, PartialMask, Place, TokenSetBuilder, Trie};
use crate::parser::{ByteSet, Head, HeadKind, Heads};

/// Up to this many tokens, setting their bits is quicker than adding a layer.
const MAX_LISTED: usize = 256;
/// Past this many leftovers, building their trie costs more than it saves.
const MAX_LEFTOVERS: usize = 16_384;
/// About as much time as one step of other work.
const NODES_PER_STEP: usize = 8;
/// Only this many heads get a row of transitions, which bounds the memory of a walk.
const MAX_ROWS: usize = 2048;

pub(super) fn classify(
    lexicon: &Lexicon,
    heads: &mut Heads,
    head: Head,
    place: &Place,
) -> Result<PartialMask, OutOfFuel> {
    let mut walk = Walk::new(lexicon, heads, head)?;
    let start = place.trie.node(place.node);
    match head.kind() {
        HeadKind::Term(term) if Arc::ptr_eq(&place.trie, &lexicon.trie) && start.depth() <= 1 => {
            let prefix = (start.depth() == 1).then(|| start.byte());
            for slice in &lexicon.slices {
                let node =
                    prefix.map_or(Some(Trie::ROOT), |byte| slice.trie.child(Trie::ROOT, byte));
                let Some(node) = node else { continue };
                match slice.fitting_length(walk.heads, term, prefix)? {
                    Some(chars) => slice.add_up_to(chars, &mut walk.inside),
                    None => walk.below(&slice.trie, node)?,
                }
            }
        }
        _ => walk.below(&place.trie, place.node)?,
    }
    let Walk { inside, ends, deaths, .. } = walk;
    let (exits, trie_bytes) = gather_exits(lexicon, place, &ends, &deaths);
    let mask = PartialMask { inside: inside.finish(), exits, trie_bytes };
    heads.terms.spend(mask.heap_bytes() / (4 * NODES_PER_STEP))?;
    Ok(mask)
}

/// A node at which the term may end, and below which some token dies.
struct End {
    depth: usize,
    /// The nearest such node above it.
    above: Option<usize>,
    /// One of the tokens that die below it, and how many do.
    token: u32,
    leftovers: usize,
    node: u32,
}

/// Subtrees that the term cannot enter, and the nearest [`End`] above them.
struct Death<'a> {
    trie: &'a Trie,
    nodes: Range<u32>,
    end: usize,
}

/// An end with many leftovers is an exit as it is. The leftovers of all the other ends are merged
/// into one new trie, so that what follows the term reads `,` once for both `",` and `.",`.
/// Returns the exits and the memory of that trie.
fn gather_exits(
    lexicon: &Lexicon,
    place: &Place,
    ends: &[End],
    deaths: &[Death<'_>],
) -> (Box<[Place]>, usize) {
    let is_small = |end: &&End| end.leftovers < lexicon.large_exit;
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
        for end in above.take_while(is_merged) {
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

/// A head's number within one walk.
type Local = u32;
const DEAD: Local = 0;
const START: Local = 1;
const UNKNOWN: Local = Local::MAX;

/// One node of the path from the walk's start.
#[derive(Clone, Copy, Default)]
struct Step {
    head: Local,
    node: u32,
    /// Whether `end` has been worked out, which waits until a token dies below.
    is_noted: bool,
    /// The nearest [`End`] at or above the node.
    end: Option<u32>,
}

struct Walk<'a> {
    heads: &'a mut Heads,
    /// By number: a head, and the bytes at which its transitions may change.
    locals: Vec<(Head, ByteSet)>,
    numbers: HashMap<Head, Local>,
    rows: Vec<[Local; 256]>,
    path: Vec<Step>,
    inside: TokenSetBuilder<'a>,
    ends: Vec<End>,
    deaths: Vec<Death<'a>>,
}

impl<'a> Walk<'a> {
    fn new(lexicon: &'a Lexicon, heads: &'a mut Heads, head: Head) -> Result<Self, OutOfFuel> {
        let mut walk = Self {
            heads,
            locals: Vec::new(),
            numbers: HashMap::default(),
            rows: Vec::with_capacity(8),
            path: vec![Step::default(); lexicon.longest + 1],
            inside: lexicon.token_set(MAX_LISTED),
            ends: Vec::new(),
            deaths: Vec::new(),
        };
        walk.number(Head::DEAD)?;
        walk.number(head)?;
        Ok(walk)
    }

    fn below(&mut self, trie: &'a Trie, start: u32) -> Result<(), OutOfFuel> {
        let below = trie.below(start);
        self.path[trie.node(start).depth()] =
            Step { head: START, node: start, is_noted: true, end: None };
        // Tokens are in the order of their nodes, so those between two dead subtrees are a run.
        let (mut index, mut run_start) = (below.start, below.start);
        let mut visited = 0;
        while index < below.end {
            visited += 1;
            let node = trie.node(index);
            let from = self.path[node.depth() - 1];
            let row = self.rows.get(from.head as usize);
            let mut to = row.map_or(UNKNOWN, |row| row[usize::from(node.byte())]);
            if to == UNKNOWN {
                to = self.transition(from.head, node.byte())?;
            }
            if to != DEAD {
                self.path[node.depth()] =
                    Step { head: to, node: index, is_noted: false, end: None };
                index += 1;
                continue;
            }
            if run_start < index {
                self.inside.add_tokens(trie.tokens(run_start..index));
            }
            if !from.is_noted || from.end.is_some() {
                self.note_death(trie, index..node.end, node.depth() - 1);
            }
            (index, run_start) = (node.end, node.end);
        }
        self.inside.add_tokens(trie.tokens(run_start..below.end));
        self.heads.terms.spend(visited / NODES_PER_STEP)
    }

    /// Tokens have died just below this depth, so they may have left the term anywhere above.
    fn note_death(&mut self, trie: &'a Trie, nodes: Range<u32>, depth: usize) {
        let tokens = trie.tokens(nodes.clone());
        let unnoted = self.path[..=depth].iter().rev().take_while(|step| !step.is_noted).count();
        for depth in depth + 1 - unnoted..=depth {
            let (step, mut end) = (self.path[depth], self.path[depth - 1].end);
            if self.heads.may_end(self.locals[step.head as usize].0) {
                let above = end.replace(self.ends.len() as u32).map(|end| end as usize);
                self.ends.push(End {
                    depth,
                    above,
                    token: tokens[0],
                    leftovers: 0,
                    node: step.node,
                });
            }
            self.path[depth] = Step { is_noted: true, end, ..step };
        }
        let Some(end) = self.path[depth].end.map(|end| end as usize) else { return };
        let mut above = Some(end);
        while let Some(end) = above {
            self.ends[end].leftovers += tokens.len();
            above = self.ends[end].above;
        }
        match self.deaths.last_mut() {
            Some(last) if last.end == end && last.nodes.end == nodes.start => {
                last.nodes.end = nodes.end
            }
            _ => self.deaths.push(Death { trie, nodes, end }),
        }
    }

    #[inline(never)]
    fn transition(&mut self, from: Local, byte: u8) -> Result<Local, OutOfFuel> {
        self.heads.terms.spend(1)?;
        let (head, cuts) = self.locals[from as usize];
        let next = self.heads.step(head, byte)?;
        let to = self.number(next)?;
        if let Some(row) = self.rows.get_mut(from as usize) {
            row[cuts.run_of(byte)].fill(to);
        }
        Ok(to)
    }

    fn number(&mut self, head: Head) -> Result<Local, OutOfFuel> {
        if let Some(&known) = self.numbers.get(&head) {
            return Ok(known);
        }
        let mut cuts = ByteSet::default();
        if self.rows.len() < MAX_ROWS {
            self.heads.next_bytes(head, &mut ByteSet::default(), &mut cuts)?;
            self.rows.push([UNKNOWN; 256]);
        }
        self.numbers.insert(head, self.locals.len() as Local);
        self.locals.push((head, cuts));
        Ok(self.locals.len() as Local - 1)
    }
}
