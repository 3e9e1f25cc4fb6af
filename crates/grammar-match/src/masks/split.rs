//! How the tokens below a place fare in one term.

use std::sync::Arc;

use grammar_convert::terms::{OutOfFuel, TermId};
use outlines_vocab::TokenId;
use rustc_hash::FxHashMap;

use super::lexicon::Place;
use super::mask::{Layer, add_layer, allow, is_allowed};
use super::{Lexicon, Trie};
use crate::parser::{ByteSet, Head, Heads};

/// Up to this many tokens, setting their bits is quicker than adding a layer.
const MOST_LISTED: usize = 256;
/// Past this many leftovers, building their trie costs more than it saves.
const MOST_LEFTOVERS: usize = 16_384;

pub(super) struct Split {
    /// The tokens that the term can read to their end, as a layer or as a list.
    pub layer: Option<Layer>,
    pub listed: Box<[u32]>,
    /// Places where the term may end. Below them, tokens go on in what follows the term.
    pub exits: Box<[Place]>,
    /// The same for all the other such places at once: what is left of each token below them.
    pub leftovers: Option<Arc<Trie>>,
}

impl Split {
    pub fn new(
        lexicon: &Lexicon,
        heads: &mut Heads,
        term: TermId,
        place: Place,
    ) -> Result<Self, OutOfFuel> {
        let mut walk = Walk::new(lexicon, heads, term)?;
        if place == Place::ROOT {
            for (slice, number) in lexicon.slices.iter().zip(0..) {
                match slice.inside(walk.heads, term)? {
                    Some(layer) => add_layer(&mut walk.inside, layer),
                    None => walk.below(Place { slice: Some(number), node: Trie::ROOT })?,
                }
            }
        } else {
            walk.below(place)?;
        }
        let Walk { inside, mut exits, .. } = walk;
        let leftovers = gather_leftovers(lexicon, &inside, &mut exits);
        heads.terms.spend(
            (lexicon.words + leftovers.as_ref().map_or(0, |trie| trie.below(Trie::ROOT).len()))
                / NODES_PER_STEP,
        )?;
        let count: usize = inside.iter().map(|word| word.count_ones() as usize).sum();
        let (layer, listed) = if count > MOST_LISTED.min(lexicon.words) {
            (Some(inside.into()), Box::default())
        } else {
            (None, list(&inside))
        };
        Ok(Self { layer, listed, exits: exits.into(), leftovers })
    }

    /// The memory that it holds, its trie of leftovers apart.
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + self.layer.as_deref().map_or(0, size_of_val)
            + size_of_val(&*self.listed)
            + size_of_val(&*self.exits)
    }
}

fn list(words: &[i32]) -> Box<[u32]> {
    let bits = |(&word, first): (&i32, u32)| {
        (0..32).filter(move |bit| word >> bit & 1 == 1).map(move |bit| first + bit)
    };
    words.iter().zip((0..).step_by(32)).filter(|(word, _)| **word != 0).flat_map(bits).collect()
}

/// Takes the small exits out of the list and merges what is below them into one trie.
fn gather_leftovers(
    lexicon: &Lexicon,
    inside: &[i32],
    exits: &mut Vec<Place>,
) -> Option<Arc<Trie>> {
    let is_large = |exit: &Place| lexicon.is_large(lexicon.trie_of(*exit), exit.node);
    let mut leftovers: Vec<u32> = Vec::new();
    for &exit in exits.iter().filter(|exit| !is_large(exit)) {
        let trie = lexicon.trie_of(exit);
        let outside =
            trie.tokens(trie.below(exit.node)).iter().filter(|&&token| !is_allowed(inside, token));
        leftovers.extend(outside.flat_map(|&token| [token, trie.node(exit.node).depth() as u32]));
        if leftovers.len() > 2 * MOST_LEFTOVERS {
            return None;
        }
    }
    exits.retain(is_large);
    // Most strings end in the same ways, whatever they hold, so their terms share this trie.
    (!leftovers.is_empty()).then(|| {
        lexicon.cache.leftovers(&leftovers, || {
            let bytes =
                |token| lexicon.vocabulary.token_bytes(TokenId::new(token)).unwrap_or_default();
            let mut entries: Vec<_> = leftovers
                .chunks(2)
                .map(|pair| (&bytes(pair[0])[pair[1] as usize..], pair[0]))
                .collect();
            entries.sort_unstable();
            Trie::new(entries)
        })
    })
}

/// About as much time as one step of other work.
const NODES_PER_STEP: usize = 8;

/// A head's number within one walk.
type Local = u32;
const DEAD: Local = 0;
const UNKNOWN: Local = Local::MAX;
/// Only this many heads get a row of transitions, which bounds the memory of a walk.
const MOST_ROWS: usize = 2048;

#[derive(Clone, Copy, Default)]
struct Step {
    head: Local,
    node: u32,
    /// Whether the exits from the root down to here have been noted.
    is_noted: bool,
}

struct Walk<'a> {
    lexicon: &'a Lexicon,
    heads: &'a mut Heads,
    locals: Vec<(Head, ByteSet)>,
    numbers: FxHashMap<Head, Local>,
    rows: Vec<[Local; 256]>,
    path: Vec<Step>,
    inside: Vec<i32>,
    exits: Vec<Place>,
}

impl<'a> Walk<'a> {
    const START: Local = 1;

    fn new(lexicon: &'a Lexicon, heads: &'a mut Heads, term: TermId) -> Result<Self, OutOfFuel> {
        let mut walk = Self {
            lexicon,
            heads,
            locals: Vec::new(),
            numbers: FxHashMap::default(),
            rows: Vec::with_capacity(16),
            path: vec![Step::default(); lexicon.longest + 1],
            inside: vec![0; lexicon.words],
            exits: Vec::new(),
        };
        walk.number(Head::DEAD)?;
        walk.number(Head::term(term))?;
        Ok(walk)
    }

    fn below(&mut self, place: Place) -> Result<(), OutOfFuel> {
        let trie = self.lexicon.trie_of(place);
        let below = trie.below(place.node);
        self.path[trie.node(place.node).depth()] =
            Step { head: Self::START, node: place.node, is_noted: true };
        // Tokens are in the order of their nodes, so those between two dead subtrees are a run.
        let (mut index, mut run_start) = (below.start, below.start);
        let mut visited = 0;
        while index < below.end {
            visited += 1;
            let node = trie.node(index);
            let from = self.path[node.depth() - 1].head;
            let mut to =
                self.rows.get(from as usize).map_or(UNKNOWN, |row| row[usize::from(node.byte())]);
            if to == UNKNOWN {
                to = self.transition(from, node.byte())?;
            }
            if to != DEAD {
                self.path[node.depth()] = Step { head: to, node: index, is_noted: false };
                index += 1;
                continue;
            }
            if run_start < index {
                allow(&mut self.inside, trie.tokens(run_start..index));
                self.note_exits(place, node.depth() - 1);
            }
            (index, run_start) = (node.end, node.end);
        }
        allow(&mut self.inside, trie.tokens(run_start..below.end));
        self.heads.terms.spend(visited / NODES_PER_STEP)
    }

    /// A token has died below this depth, so it may have left the term anywhere above.
    fn note_exits(&mut self, place: Place, depth: usize) {
        for step in self.path[..=depth].iter_mut().rev().take_while(|step| !step.is_noted) {
            step.is_noted = true;
            if self.heads.may_end(self.locals[step.head as usize].0) {
                self.exits.push(Place { node: step.node, ..place });
            }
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
        if self.rows.len() < MOST_ROWS {
            self.heads.next_bytes(head, &mut ByteSet::default(), &mut cuts)?;
            self.rows.push([UNKNOWN; 256]);
        }
        self.numbers.insert(head, self.locals.len() as Local);
        self.locals.push((head, cuts));
        Ok(self.locals.len() as Local - 1)
    }
}
