//! Sets of tokens as interned unions of each other.
//!
//! Joining two sets costs one lookup, whatever their size. States whose tokens come from the same
//! sets arrive at the same id, and so share one mask.

use std::sync::Arc;

use foldhash::HashMap;

use super::{MAX_LISTED, Mask};
use crate::storage::{ListId, Lists, map_bytes, vec_bytes};
use crate::vocabulary::{Lexicon, PartialMask};

/// A union of more sets than this is gathered into one, so that no mask is slow to gather.
const MAX_WEIGHT: u32 = 512;

/// The default is the empty set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SetId(u32);

impl SetId {
    pub const EMPTY: Self = Self(0);
}

enum Set {
    Listed(ListId),
    Inside(Arc<PartialMask>),
    Union(SetId, SetId),
}

struct Entry {
    set: Set,
    /// How many sets it is made of, counting each as often as it comes.
    weight: u32,
    visit: u32,
    mask: Option<Arc<Mask>>,
}

pub(crate) struct Sets {
    entries: Vec<Entry>,
    lists: Lists<u32>,
    /// By list.
    listed: Vec<SetId>,
    unions: HashMap<(SetId, SetId), SetId>,
    visit: u32,
    mask_bytes: usize,
    /// Work lists, kept for their capacity.
    pending: Vec<SetId>,
    parts: Vec<SetId>,
}

impl Sets {
    pub fn new() -> Self {
        let mut sets = Self {
            entries: Vec::with_capacity(224),
            lists: Lists::with_capacity(112),
            listed: Vec::with_capacity(112),
            unions: HashMap::with_capacity_and_hasher(112, Default::default()),
            visit: 0,
            mask_bytes: 0,
            pending: Vec::new(),
            parts: Vec::new(),
        };
        sets.listed(&[]);
        sets
    }

    pub fn heap_bytes(&self) -> usize {
        vec_bytes(&self.entries)
            + self.lists.heap_bytes()
            + vec_bytes(&self.listed)
            + map_bytes(&self.unions)
            + self.mask_bytes
    }

    fn push(&mut self, set: Set, weight: u32) -> SetId {
        self.entries.push(Entry { set, weight, visit: 0, mask: None });
        SetId(self.entries.len() as u32 - 1)
    }

    fn entry(&self, set: SetId) -> &Entry {
        &self.entries[set.0 as usize]
    }

    pub fn listed(&mut self, tokens: &[u32]) -> SetId {
        let list = self.lists.intern(tokens);
        if list.0 as usize == self.listed.len() {
            let set = self.push(Set::Listed(list), 1);
            self.listed.push(set);
        }
        self.listed[list.0 as usize]
    }

    pub fn inside(&mut self, mask: &Arc<PartialMask>) -> SetId {
        if mask.inside.is_empty() { SetId::EMPTY } else { self.push(Set::Inside(mask.clone()), 1) }
    }

    #[inline]
    pub fn join(&mut self, lexicon: &Lexicon, a: SetId, b: SetId) -> SetId {
        let (older, newer) = (a.min(b), a.max(b));
        if older == SetId::EMPTY || older == newer {
            newer
        } else {
            self.union(lexicon, older, newer)
        }
    }

    fn union(&mut self, lexicon: &Lexicon, older: SetId, newer: SetId) -> SetId {
        if matches!(self.entry(newer).set, Set::Union(a, b) if a == older || b == older) {
            return newer;
        }
        if let Some(&known) = self.unions.get(&(older, newer)) {
            return known;
        }
        let weight = self.entry(older).weight + self.entry(newer).weight;
        let union = self.push(Set::Union(older, newer), weight);
        self.unions.insert((older, newer), union);
        if weight > MAX_WEIGHT {
            self.mask(lexicon, union);
        }
        union
    }

    pub fn mask(&mut self, lexicon: &Lexicon, set: SetId) -> &Arc<Mask> {
        let known = self.entries[set.0 as usize].mask.take();
        let mask = known.unwrap_or_else(|| Arc::new(self.gather(lexicon, set)));
        let entry = &mut self.entries[set.0 as usize];
        if entry.weight > MAX_WEIGHT {
            entry.weight = 1;
        }
        entry.mask.insert(mask)
    }

    fn gather(&mut self, lexicon: &Lexicon, set: SetId) -> Mask {
        self.visit += 1;
        self.pending.push(set);
        let mut listed = 0;
        while let Some(set) = self.pending.pop() {
            let entry = &mut self.entries[set.0 as usize];
            if std::mem::replace(&mut entry.visit, self.visit) == self.visit {
                continue;
            }
            listed += match (&entry.set, &entry.mask) {
                (Set::Union(..), Some(mask)) if entry.weight == 1 => mask.tokens.listed.len(),
                (&Set::Union(a, b), _) => {
                    self.pending.extend([a, b]);
                    continue;
                }
                (&Set::Listed(list), _) => self.lists.get(list).len(),
                (Set::Inside(mask), _) => mask.inside.listed.len(),
            };
            self.parts.push(set);
        }
        let mut tokens = lexicon.token_set(MAX_LISTED);
        tokens.reserve(listed);
        for set in self.parts.drain(..) {
            let entry = &self.entries[set.0 as usize];
            match &entry.set {
                &Set::Listed(list) => tokens.add_tokens(self.lists.get(list)),
                Set::Inside(mask) => tokens.add_set(&mask.inside),
                Set::Union(..) => entry.mask.iter().for_each(|mask| tokens.add_set(&mask.tokens)),
            }
        }
        let mask = Mask::new(tokens.finish(), lexicon.words());
        self.mask_bytes += mask.heap_bytes();
        mask
    }
}
