//! Sets of tokens as interned unions of each other.
//!
//! Joining two sets costs one lookup, whatever their size. States whose tokens come from the same
//! sets arrive at the same id, and so share one mask.

use std::sync::Arc;

use foldhash::HashMap;

use super::{MAX_LISTED, Mask};
use crate::lexicon::{LayerId, Lexicon, PartialMask, TokenSet, TokenSetBuilder};
use crate::storage::{ListId, Lists, map_bytes, vec_bytes};

/// *Gathering* writes a union out as one list or layer. A union that will be used many times is
/// gathered if it has more sets than this.
const MAX_SETTLED_WEIGHT: u32 = 64;
/// A union of more sets than this is gathered into one at once, so that no mask is slow to gather.
const MAX_WEIGHT: u32 = 16_384;
/// A gathered set of more tokens than this is kept as a layer.
const MAX_GATHERED_LIST: usize = 512;

/// The default is the empty set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SetId(u32);

impl SetId {
    pub const EMPTY: Self = Self(0);
}

enum Set {
    Listed(ListId),
    Inside(Arc<PartialMask>),
    Layer(Box<TokenSet>),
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
    layers: HashMap<LayerId, SetId>,
    /// From a union to the same set, gathered.
    gathered: HashMap<SetId, SetId>,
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
            layers: HashMap::default(),
            gathered: HashMap::default(),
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
            + map_bytes(&self.gathered)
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
        let union = if weight > MAX_WEIGHT { self.settle(lexicon, union) } else { union };
        self.unions.insert((older, newer), union);
        union
    }

    /// The same set, as one list or one layer if it is made of many. Equal sets then have one id.
    #[inline]
    pub fn settle(&mut self, lexicon: &Lexicon, set: SetId) -> SetId {
        if self.entry(set).weight <= MAX_SETTLED_WEIGHT { set } else { self.flatten(lexicon, set) }
    }

    fn flatten(&mut self, lexicon: &Lexicon, set: SetId) -> SetId {
        if let Some(&known) = self.gathered.get(&set) {
            return known;
        }
        let tokens = self.gather(Self::builder(lexicon), set);
        let flat = self.built(tokens);
        self.gathered.insert(set, flat);
        flat
    }

    pub fn builder(lexicon: &Lexicon) -> TokenSetBuilder<'_> {
        lexicon.token_set(MAX_GATHERED_LIST)
    }

    /// The set of what was added to a [`Self::builder`].
    pub fn built(&mut self, tokens: TokenSetBuilder<'_>) -> SetId {
        let tokens = tokens.finish_flat();
        match tokens.layers.first().map(|layer| layer.id()) {
            None => self.listed(&tokens.listed),
            Some(layer) if self.layers.contains_key(&layer) => self.layers[&layer],
            Some(layer) => {
                self.mask_bytes += tokens.heap_bytes();
                let flat = self.push(Set::Layer(Box::new(tokens)), 1);
                *self.layers.entry(layer).or_insert(flat)
            }
        }
    }

    pub fn mask(&mut self, lexicon: &Lexicon, set: SetId) -> &Arc<Mask> {
        let set = self.settle(lexicon, set);
        let known = self.entries[set.0 as usize].mask.take();
        let mask = known.unwrap_or_else(|| {
            let tokens = self.gather(lexicon.token_set(MAX_LISTED), set).finish();
            let mask = Mask::new(tokens, lexicon.words());
            self.mask_bytes += mask.heap_bytes();
            Arc::new(mask)
        });
        self.entries[set.0 as usize].mask.insert(mask)
    }

    fn gather<'a>(&mut self, mut tokens: TokenSetBuilder<'a>, set: SetId) -> TokenSetBuilder<'a> {
        self.visit += 1;
        self.pending.push(set);
        let mut listed = 0;
        while let Some(set) = self.pending.pop() {
            let entry = &mut self.entries[set.0 as usize];
            if std::mem::replace(&mut entry.visit, self.visit) == self.visit {
                continue;
            }
            listed += match &entry.set {
                &Set::Union(a, b) => {
                    self.pending.extend([a, b]);
                    continue;
                }
                &Set::Listed(list) => self.lists.get(list).len(),
                Set::Inside(mask) => mask.inside.listed.len(),
                Set::Layer(_) => 0,
            };
            self.parts.push(set);
        }
        tokens.reserve(listed);
        for set in self.parts.drain(..) {
            match &self.entries[set.0 as usize].set {
                &Set::Listed(list) => tokens.add_tokens(self.lists.get(list)),
                Set::Inside(mask) => tokens.add_set(&mask.inside),
                Set::Layer(layer) => tokens.add_set(layer),
                Set::Union(..) => {}
            }
        }
        tokens
    }
}
