//! A *head* is what is being read: a term, perhaps inside a character, or a set of tokens.

use foldhash::HashMap;

use super::ByteSet;
use crate::OutOfFuel;
use crate::terms::{Edge, TermId, Terms, UNBOUNDED};

/// A [`HeadKind`], packed. Those that read bytes sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Head(u32);

#[derive(Clone, Copy)]
pub enum HeadKind {
    Term(TermId),
    /// Inside a character: an index into `Heads::partials`.
    Partial(u32),
    Tokens(u32),
}

const TAG_SHIFT: u32 = 30;
const VALUE: u32 = (1 << TAG_SHIFT) - 1;

impl Head {
    pub const DEAD: Self = Self(0);
    /// Has been read to its end.
    pub const DONE: Self = Self(1);

    #[inline]
    pub fn new(kind: HeadKind) -> Self {
        Self(match kind {
            HeadKind::Term(term) => term.index() as u32,
            HeadKind::Partial(index) => 1 << TAG_SHIFT | index,
            HeadKind::Tokens(set) => 2 << TAG_SHIFT | set,
        })
    }

    #[inline]
    pub fn term(term: TermId) -> Self {
        Self::new(HeadKind::Term(term))
    }

    #[inline]
    pub fn kind(self) -> HeadKind {
        let value = self.0 & VALUE;
        match self.0 >> TAG_SHIFT {
            0 => HeadKind::Term(TermId::new(value as usize)),
            1 => HeadKind::Partial(value),
            _ => HeadKind::Tokens(value),
        }
    }
}

/// A character of which `left` continuation bytes are still to come.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Partial {
    pub left: u8,
    pub term: TermId,
    /// The characters that it may still become. `term` has then not read the character yet. `None`
    /// means that they all lead to the same term, and `term` is that one.
    pub range: Option<(u32, u32)>,
}

/// The lead bytes at which the shape of a UTF-8 sequence changes.
const LEAD_CUTS: [u8; 9] = [0xC2, 0xE0, 0xE1, 0xED, 0xEE, 0xF0, 0xF1, 0xF4, 0xF5];

fn lead_byte(c: u32) -> u8 {
    (match c {
        0..0x80 => c,
        0x80..0x800 => 0xC0 | c >> 6,
        0x800..0x1_0000 => 0xE0 | c >> 12,
        _ => 0xF0 | c >> 18,
    }) as u8
}

/// The characters whose UTF-8 starts with one lead byte.
struct Block {
    low: u32,
    high: u32,
    /// How many continuation bytes follow the lead.
    left: u8,
}

fn block(lead: u8) -> Option<Block> {
    let (bits, left, first, last) = match lead {
        0xC2..=0xDF => (lead & 0x1F, 1, 0x80, 0x7FF),
        0xED => (lead & 0xF, 2, 0x800, 0xD7FF),
        0xE0..=0xEF => (lead & 0xF, 2, 0x800, 0xFFFF),
        0xF0..=0xF4 => (lead & 0x7, 3, 0x1_0000, 0x10_FFFF),
        _ => return None,
    };
    let low = u32::from(bits) << (6 * left);
    Some(Block { low: low.max(first), high: (low + (1 << (6 * left)) - 1).min(last), left })
}

impl Block {
    /// Those of its characters that have this byte next, if there are any.
    fn after(self, byte: u8) -> Option<Self> {
        let left = self.left.checked_sub(1).filter(|_| byte & 0xC0 == 0x80)?;
        let free_bits = 6 * u32::from(left);
        let first = (self.low >> (free_bits + 6) << 6 | u32::from(byte & 0x3F)) << free_bits;
        let (low, high) = (self.low.max(first), self.high.min(first + (1 << free_bits) - 1));
        (low <= high).then_some(Self { low, high, left })
    }
}

/// The range of the characters beyond ASCII whose UTF-8 starts with these bytes, if there are any.
pub fn completions(bytes: &[u8]) -> Option<(u32, u32)> {
    let (&lead, rest) = bytes.split_first()?;
    let block = rest.iter().try_fold(block(lead)?, |block, &byte| block.after(byte))?;
    Some((block.low, block.high))
}

pub struct Heads {
    pub terms: Terms,
    partials: Vec<Partial>,
    partial_ids: HashMap<Partial, u32>,
}

impl Heads {
    pub fn new(terms: Terms) -> Self {
        Self { terms, partials: Vec::new(), partial_ids: HashMap::default() }
    }

    pub fn heap_bytes(&self) -> usize {
        self.terms.heap_bytes() + self.partials.capacity() * (2 * size_of::<Partial>() + 5)
    }

    /// Whether the head may end here.
    #[inline]
    pub fn may_end(&self, head: Head) -> bool {
        matches!(head.kind(), HeadKind::Term(term) if self.terms.facts(term).nullable)
    }

    /// Adds the bytes that might come next to `live`, and to `cuts` each byte that may be treated
    /// differently from the one before it.
    pub fn next_bytes(
        &mut self,
        head: Head,
        live: &mut ByteSet,
        cuts: &mut ByteSet,
    ) -> Result<(), OutOfFuel> {
        match head.kind() {
            HeadKind::Term(term) => {
                let edges = self.terms.edges(term)?;
                for edge in edges {
                    let (first, last) = (lead_byte(edge.low), lead_byte(edge.high));
                    cuts.insert(first);
                    cuts.insert(last + 1);
                    if last < 0x80 {
                        live.insert_range(first, last);
                        continue;
                    }
                    if first < 0x80 {
                        live.insert_range(first, 0x7F);
                    } else {
                        cuts.insert(first + 1);
                    }
                    live.insert_range(first.max(0xC2), last);
                    cuts.insert(last);
                }
                if edges.last().is_some_and(|edge| edge.high >= 0x80) {
                    LEAD_CUTS.into_iter().chain([0x80]).for_each(|cut| cuts.insert(cut));
                }
            }
            HeadKind::Partial(index) => {
                live.insert_range(0x80, 0xBF);
                cuts.insert(0xC0);
                let is_uniform = self.partials[index as usize].range.is_none();
                cuts.insert_range(0x80, if is_uniform { 0x80 } else { 0xBF });
            }
            HeadKind::Tokens(_) => {}
        }
        Ok(())
    }

    /// The head after a byte: `DEAD`, or one that can be read to an end.
    #[inline]
    pub fn step(&mut self, head: Head, byte: u8) -> Result<Head, OutOfFuel> {
        match head.kind() {
            HeadKind::Term(term) if byte < 0x80 => self.after_char(term, byte.into()),
            HeadKind::Term(term) => match block(byte) {
                Some(Block { low, high, left }) => self.inside_char(term, low, high, left),
                None => Ok(Head::DEAD),
            },
            HeadKind::Partial(index) if byte & 0xC0 == 0x80 => {
                self.continue_char(self.partials[index as usize], byte)
            }
            _ => Ok(Head::DEAD),
        }
    }

    /// The head after all of `bytes`, whose longest prefix in valid UTF-8 is `text`. Calls `may_end`
    /// with each count of bytes after which the head may end, short of them all.
    #[inline]
    pub fn read(
        &mut self,
        mut head: Head,
        bytes: &[u8],
        text: &str,
        mut may_end: impl FnMut(usize),
    ) -> Result<Head, OutOfFuel> {
        let mut read = 0;
        while read < bytes.len() && head != Head::DEAD {
            if read > 0 && self.may_end(head) {
                may_end(read);
            }
            match head.kind() {
                _ if head == Head::DONE => return Ok(Head::DEAD),
                HeadKind::Term(term) if read < text.len() => {
                    let (skipped, rest) = self.terms.skip(term, &text[read..])?;
                    head = if self.terms.is_live(rest)? { Head::term(rest) } else { Head::DEAD };
                    read += skipped;
                }
                _ => {
                    head = self.step(head, bytes[read])?;
                    read += 1;
                }
            }
        }
        Ok(head)
    }

    pub fn partial_at(&self, index: u32) -> Partial {
        self.partials[index as usize]
    }

    #[inline]
    pub fn after_char(&mut self, term: TermId, c: u32) -> Result<Head, OutOfFuel> {
        let next = self.terms.step(term, c)?;
        Ok(if self.terms.is_live(next)? { Head::term(next) } else { Head::DEAD })
    }

    fn continue_char(
        &mut self,
        Partial { left, term, range }: Partial,
        byte: u8,
    ) -> Result<Head, OutOfFuel> {
        let Some((low, high)) = range else {
            return Ok(match left {
                1 => Head::term(term),
                _ => self.partial(Partial { left: left - 1, term, range }),
            });
        };
        match (Block { low, high, left }).after(byte) {
            None => Ok(Head::DEAD),
            Some(Block { low, left: 0, .. }) => self.after_char(term, low),
            Some(Block { low, high, left }) => self.inside_char(term, low, high, left),
        }
    }

    fn inside_char(
        &mut self,
        term: TermId,
        low: u32,
        high: u32,
        left: u8,
    ) -> Result<Head, OutOfFuel> {
        let mut from = low;
        while let Some(edge) = self.first_edge(term, from, high)? {
            if self.terms.is_live(edge.target)? {
                let is_uniform =
                    edge.low <= low && high <= edge.high && high - low + 1 == 1 << (6 * left);
                let (term, range) =
                    if is_uniform { (edge.target, None) } else { (term, Some((low, high))) };
                return Ok(self.partial(Partial { left, term, range }));
            }
            from = edge.high + 1;
        }
        Ok(Head::DEAD)
    }

    /// The first edge that has a character of `low..=high`.
    pub fn first_edge(
        &mut self,
        term: TermId,
        low: u32,
        high: u32,
    ) -> Result<Option<Edge>, OutOfFuel> {
        let edges = self.terms.edges(term)?;
        let edge = edges.get(edges.partition_point(|edge| edge.high < low));
        Ok(edge.filter(|edge| low <= high && edge.low <= high).copied())
    }

    fn partial(&mut self, partial: Partial) -> Head {
        let index = *self.partial_ids.entry(partial).or_insert_with(|| {
            self.partials.push(partial);
            self.partials.len() as u32 - 1
        });
        Head::new(HeadKind::Partial(index))
    }

    /// The fewest bytes that end the head, a named token counting as one.
    pub fn distance(&mut self, head: Head) -> Result<u32, OutOfFuel> {
        Ok(match head.kind() {
            HeadKind::Term(term) => self.terms.distance(term)?,
            HeadKind::Tokens(_) => 1,
            HeadKind::Partial(index) => {
                let Partial { left, term, range } = self.partials[index as usize];
                let Some((mut from, high)) = range else {
                    return Ok(self.terms.distance(term)?.saturating_add(left.into()));
                };
                let mut after = UNBOUNDED;
                while let Some(edge) = self.first_edge(term, from, high)? {
                    after = after.min(self.terms.distance(edge.target)?);
                    from = edge.high + 1;
                }
                after.saturating_add(left.into())
            }
        })
    }

    /// Inside a character, the head that finishes it and then ends, if the term may end there.
    pub fn rest_of_char(&mut self, head: Head) -> Result<Option<Head>, OutOfFuel> {
        let HeadKind::Partial(index) = head.kind() else { return Ok(None) };
        let Partial { left, term, range } = self.partials[index as usize];
        let Some((low, high)) = range else {
            let may_end = self.terms.facts(term).nullable;
            return Ok(may_end.then(|| self.partial(Partial { left, term: TermId::EMPTY, range })));
        };
        let last_char = self.terms.and(&[term, TermId::ANY_CHAR]);
        Ok(Some(self.inside_char(last_char, low, high, left)?).filter(|&head| head != Head::DEAD))
    }

    /// Copies a head of `source`, as [`Terms::import`] copies a term.
    pub fn import(
        &mut self,
        source: &Self,
        head: Head,
        shared: usize,
        copied: &mut HashMap<TermId, TermId>,
    ) -> Head {
        let mut import = |term| self.terms.import(&source.terms, term, shared, copied);
        match head.kind() {
            HeadKind::Term(term) => Head::term(import(term)),
            HeadKind::Partial(index) => {
                let partial = source.partials[index as usize];
                let term = import(partial.term);
                self.partial(Partial { term, ..partial })
            }
            HeadKind::Tokens(_) => head,
        }
    }
}
