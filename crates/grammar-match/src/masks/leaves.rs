//! What one head does with the tokens of a place, under small ids of this grammar's own.

use std::sync::Arc;

use foldhash::HashMap;
use grammar_convert::terms::OutOfFuel;

use super::places::{PlaceId, PlaceSet, Places};
use super::{SetId, Sets};
use crate::parser::{Head, HeadKind, Heads};
use crate::storage::map_bytes;
use crate::vocabulary::{Lexicon, LiteralWalk, PartialMask, TermMasks};

/// A [`PartialMask`], in this grammar's ids.
#[derive(Clone, Copy, Default)]
pub(super) struct Leaf {
    pub inside: SetId,
    pub exits: PlaceSet,
}

pub(super) struct Leaves {
    pub sets: Sets,
    pub places: Places,
    known: HashMap<(Head, PlaceId), Leaf>,
    /// By the address of the partial mask, which is kept so that no other can take the address.
    adopted: HashMap<usize, (Arc<PartialMask>, Leaf)>,
    adopted_bytes: usize,
    exits: Vec<PlaceId>,
    term_masks: TermMasks,
    walk: LiteralWalk,
}

impl Leaves {
    pub fn new(lexicon: &Lexicon) -> Self {
        Self {
            sets: Sets::new(),
            places: Places::new(&lexicon.trie),
            known: HashMap::with_capacity_and_hasher(448, Default::default()),
            adopted: HashMap::with_capacity_and_hasher(112, Default::default()),
            adopted_bytes: 0,
            exits: Vec::new(),
            term_masks: TermMasks::default(),
            walk: LiteralWalk::default(),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.sets.heap_bytes()
            + self.places.heap_bytes()
            + map_bytes(&self.known)
            + map_bytes(&self.adopted)
            + self.adopted_bytes
            + self.term_masks.heap_bytes()
    }

    #[inline]
    pub fn get(
        &mut self,
        lexicon: &Lexicon,
        heads: &mut Heads,
        head: Head,
        place: PlaceId,
    ) -> Result<Leaf, OutOfFuel> {
        match self.known.get(&(head, place)) {
            Some(&known) => Ok(known),
            None => self.add(lexicon, heads, head, place),
        }
    }

    fn add(
        &mut self,
        lexicon: &Lexicon,
        heads: &mut Heads,
        head: Head,
        id: PlaceId,
    ) -> Result<Leaf, OutOfFuel> {
        let place = self.places.get(id);
        let leaf = match head.kind() {
            HeadKind::Term(term) if heads.terms.facts(term).literal => {
                self.walk.run(&heads.terms, term, &place.trie, place.node);
                heads.terms.spend(self.walk.steps)?;
                self.leaf_of_walk(id)
            }
            _ => match self.term_masks.simplify(lexicon, heads, head, place)? {
                simpler if simpler != head && self.known.contains_key(&(simpler, id)) => {
                    self.known[&(simpler, id)]
                }
                simpler => {
                    let mask = self.term_masks.get(lexicon, heads, simpler, place)?;
                    heads.terms.spend(8 + mask.exits.len())?;
                    let leaf = self.adopt(mask);
                    if simpler != head {
                        self.known.insert((simpler, id), leaf);
                    }
                    leaf
                }
            },
        };
        self.known.insert((head, id), leaf);
        Ok(leaf)
    }

    fn leaf_of_walk(&mut self, id: PlaceId) -> Leaf {
        let start = self.places.get(id);
        self.walk.ends.retain(|&end| end != start.node && !start.trie.below(end).is_empty());
        if !self.walk.ends.is_empty() {
            let trie = start.trie.clone();
            self.exits.extend(self.walk.ends.iter().map(|&end| self.places.id(&trie, end)));
        }
        self.walk.tokens.sort_unstable();
        self.walk.tokens.dedup();
        let inside = match &*self.walk.tokens {
            [] => SetId::EMPTY,
            tokens => self.sets.listed(tokens),
        };
        Leaf { inside, exits: self.places.set_of(&mut self.exits) }
    }

    fn adopt(&mut self, mask: Arc<PartialMask>) -> Leaf {
        let adopted = self.adopted.entry(Arc::as_ptr(&mask).addr()).or_insert_with(|| {
            self.adopted_bytes += mask.heap_bytes();
            self.exits.extend(mask.exits.iter().map(|exit| self.places.id(&exit.trie, exit.node)));
            let exits = self.places.set_of(&mut self.exits);
            let inside = self.sets.inside(&mask);
            (mask, Leaf { inside, exits })
        });
        adopted.1
    }
}
