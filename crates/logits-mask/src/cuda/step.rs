//! What one step sends to the device. Nothing here calls the driver.
//!
//! A step is written as `rows | transient words | words for the pool`. The first two parts are
//! copied to a buffer that serves this step alone, and the last to the end of the pool.

use foldhash::HashMap;

use super::arrays::DeviceBitmask;
use super::pool::{Key, Pool};
use crate::{BatchPlan, Bitmask, LayeredMask};

/// The size of `Row` in `mask.cu`.
const ROW_WORDS: usize = 14;
/// Shorter lists are sent each time. That also bounds the number of the pool's entries.
const MIN_POOLED_TOKENS: usize = 16;

/// Where the kernel will find some words. Offsets are in words.
#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Nowhere,
    Address(u64),
    Pool(usize),
    Transient(usize),
}

/// The addresses that offsets count from.
#[derive(Clone, Copy)]
struct Bases {
    pool: u64,
    transient: u64,
}

impl Place {
    fn address(self, bases: Bases) -> u64 {
        match self {
            Self::Nowhere => 0,
            Self::Address(address) => address,
            Self::Pool(offset) => address_of_word(bases.pool, offset),
            Self::Transient(offset) => address_of_word(bases.transient, offset),
        }
    }
}

pub(super) fn address_of_word(base: u64, offset: usize) -> u64 {
    base + (offset * size_of::<u32>()) as u64
}

#[derive(Default)]
struct Row {
    layers: [Place; LayeredMask::MAX_LAYERS],
    lists: Place,
    logits_row: usize,
    layer_words: usize,
    holes: usize,
    listed: usize,
}

impl Row {
    fn plain(logits_row: usize, words: Place, layer_words: usize) -> Self {
        let mut row = Self { logits_row, layer_words, ..Self::default() };
        row.layers[0] = words;
        row
    }

    fn encode(&self, bases: Bases, to: &mut [u32; ROW_WORDS]) {
        let (addresses, counts) = to.split_at_mut(ROW_WORDS - 4);
        let places = self.layers.iter().chain([&self.lists]);
        for (halves, place) in addresses.as_chunks_mut().0.iter_mut().zip(places) {
            let address = place.address(bases);
            *halves = [address as u32, (address >> 32) as u32];
        }
        let values = [self.logits_row, self.layer_words, self.holes, self.listed];
        counts.copy_from_slice(&values.map(|value| value as u32));
    }
}

/// Words of the caller's that are to be sent.
#[derive(Clone, Copy)]
enum Piece<'a> {
    Layer(&'a [i32]),
    Lists { holes: &'a [u32], listed: &'a [u32] },
}

impl Piece<'_> {
    fn words(self) -> usize {
        match self {
            Self::Layer(words) => words.len(),
            Self::Lists { holes, listed } => holes.len() + listed.len(),
        }
    }
}

/// Pieces that will lie one after another.
#[derive(Default)]
struct Pieces<'a> {
    pieces: Vec<Piece<'a>>,
    words: usize,
}

impl<'a> Pieces<'a> {
    /// Returns its offset.
    fn push(&mut self, piece: Piece<'a>) -> usize {
        let offset = self.words;
        self.pieces.push(piece);
        self.words += piece.words();
        offset
    }

    fn write(&self, mut rest: &mut [u32]) {
        for &piece in &self.pieces {
            let to;
            (to, rest) = rest.split_at_mut(piece.words());
            match piece {
                Piece::Layer(words) => {
                    to.iter_mut().zip(words).for_each(|(to, word)| *to = word.cast_unsigned());
                }
                Piece::Lists { holes, listed } => {
                    to[..holes.len()].copy_from_slice(holes);
                    to[holes.len()..].copy_from_slice(listed);
                }
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Step<'a> {
    rows: Vec<Row>,
    transient: Pieces<'a>,
    for_pool: Pieces<'a>,
    /// Where in the pool `for_pool` goes.
    pub pool_offset: usize,
    /// What the pool had no room for, with its offset among the transient words.
    overflow: HashMap<Key, usize>,
}

impl<'a> Step<'a> {
    /// Only the rows that the plan uses are sent.
    pub fn of_bitmask(plan: &BatchPlan, bitmask: Bitmask<'a>) -> Self {
        let mut step = Self::default();
        for pair in plan.pairs() {
            let offset = step.transient.push(Piece::Layer(bitmask.row(pair.mask)));
            step.rows.push(Row::plain(pair.logits, Place::Transient(offset), bitmask.shape.width));
        }
        step
    }

    pub fn of_device_bitmask(plan: &BatchPlan, bitmask: DeviceBitmask) -> Self {
        let rows = plan.pairs().iter().map(|pair| {
            let words = Place::Address(bitmask.row_address(pair.mask));
            Row::plain(pair.logits, words, bitmask.shape.width)
        });
        Self { rows: rows.collect(), ..Self::default() }
    }

    /// Records in the pool what the step will add, so the caller must clear the pool if the step is
    /// not sent.
    pub fn of_layered(masks: &[(usize, LayeredMask<'a>)], pool: &mut Pool) -> Self {
        let step = Self::placed(masks, pool);
        if step.overflow.is_empty() || step.pool_offset == 0 {
            return step;
        }
        pool.clear();
        Self::placed(masks, pool)
    }

    fn placed(masks: &[(usize, LayeredMask<'a>)], pool: &mut Pool) -> Self {
        let rows = Vec::with_capacity(masks.len());
        let mut step = Self { rows, pool_offset: pool.used(), ..Self::default() };
        for &(logits_row, ref mask) in masks {
            let LayeredMask { holes, listed, id, .. } = *mask;
            let mut row =
                Row { logits_row, holes: holes.len(), listed: listed.len(), ..Row::default() };
            for (place, &(id, layer)) in row.layers.iter_mut().zip(mask.layers()) {
                let words = layer.len();
                row.layer_words = words;
                *place = step.keep(Key::Layer { id, words }, Piece::Layer(layer), pool);
            }
            let lists = Piece::Lists { holes, listed };
            let words = lists.words();
            row.lists = match id.filter(|_| words >= MIN_POOLED_TOKENS) {
                Some(id) => step.keep(Key::Lists { id, words }, lists, pool),
                None => Place::Transient(step.transient.push(lists)),
            };
            step.rows.push(row);
        }
        step
    }

    fn keep(&mut self, key: Key, piece: Piece<'a>, pool: &mut Pool) -> Place {
        if piece.words() == 0 {
            Place::Nowhere
        } else if let Some(offset) = pool.find(key) {
            Place::Pool(offset)
        } else if let Some(offset) = pool.add(key) {
            self.for_pool.push(piece);
            Place::Pool(offset)
        } else {
            Place::Transient(
                *self.overflow.entry(key).or_insert_with(|| self.transient.push(piece)),
            )
        }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The length of all three parts.
    pub fn words(&self) -> usize {
        self.rows.len() * ROW_WORDS + self.transient.words + self.for_pool.words
    }

    /// Writes the step, and returns the words for the buffer at `buffer` and for the pool at `pool`.
    pub fn write<'b>(&self, to: &'b mut [u32], buffer: u64, pool: u64) -> (&'b [u32], &'b [u32]) {
        let own_words = self.words() - self.for_pool.words;
        let (own, for_pool) = to[..self.words()].split_at_mut(own_words);
        let (rows, transient) = own.split_at_mut(self.rows.len() * ROW_WORDS);
        let bases = Bases { pool, transient: address_of_word(buffer, rows.len()) };
        self.rows.iter().zip(rows.as_chunks_mut().0).for_each(|(row, to)| row.encode(bases, to));
        self.transient.write(transient);
        self.for_pool.write(for_pool);
        (own, for_pool)
    }
}
