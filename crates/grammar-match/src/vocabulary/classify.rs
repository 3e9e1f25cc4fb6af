//! Works out a partial mask, by walking a trie with a term.
//!
//! Each node of the trie is one more byte for the term to read. A token that it reads to the end is
//! *inside*. A token *dies* at the first byte that the term cannot read. If the term could have ended
//! before that byte, the rest of the token is a leftover.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use grammar_convert::ir::CharSet;
use grammar_convert::terms::{OutOfFuel, Term};

use super::exits::{Death, End, gather_exits};
use super::lengths::{Counting, Length, split_head};
use super::{Lexicon, PartialMask, Place, TokenSetBuilder, Trie, successors};
use crate::parser::{ByteSet, Head, HeadKind, Heads};

/// Up to this many tokens, setting their bits is quicker than adding a layer.
const MAX_LISTED: usize = 256;
/// Visiting this many nodes is charged as one step of work.
const NODES_PER_STEP: usize = 8;
/// Only this many heads get a row of transitions, which bounds the memory of a walk.
const MAX_ROWS: usize = 2048;
/// A smaller subtree is quicker to walk than to ask whether the head takes it whole.
const LARGE_SUBTREE: u32 = 24;

pub(super) fn classify(
    lexicon: &Lexicon,
    heads: &mut Heads,
    head: Head,
    place: &Place,
) -> Result<PartialMask, OutOfFuel> {
    let (head, length) = split_head(&mut heads.terms, head);
    let mut walk = Walk::new(lexicon, heads, head, length)?;
    let start = place.trie.node(place.node);
    match head.kind() {
        HeadKind::Term(term) if Arc::ptr_eq(&place.trie, &lexicon.trie) && start.depth() <= 1 => {
            let prefix = (start.depth() == 1).then(|| start.byte());
            let is_string = matches!(walk.heads.terms.get(term), Term::Json { .. });
            for slice in lexicon.slices.iter().filter(|slice| !(is_string && slice.breaks_strings))
            {
                let node =
                    prefix.map_or(Some(Trie::ROOT), |byte| slice.trie.child(Trie::ROOT, byte));
                let Some(node) = node else { continue };
                match slice.fitting_length(walk.heads, term, prefix, length.max)? {
                    Some(chars) => slice.add_between(0, chars, &mut walk.inside),
                    None => walk.below(&slice.trie, node, slice.class())?,
                }
            }
        }
        _ => walk.below(&place.trie, place.node, None)?,
    }
    let Walk { inside, ends, deaths, .. } = walk;
    let (exits, trie_bytes) = gather_exits(lexicon, place, &ends, &deaths);
    let mask = PartialMask { inside: inside.finish(), exits, trie_bytes };
    heads.terms.spend(mask.inside.heap_bytes() / (4 * NODES_PER_STEP) + trie_bytes / 8)?;
    Ok(mask)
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
    /// In a string with a `maxLength`: how many characters have begun.
    chars: u32,
    /// Whether `end` has been worked out. That is put off until a token dies below this node.
    is_noted: bool,
    /// The nearest [`End`] at or above the node.
    end: Option<u32>,
}

/// What a walk knows of one of its heads.
#[derive(Clone, Copy)]
struct Known {
    head: Head,
    /// No other byte can come next.
    live: ByteSet,
    /// The bytes at which its transitions may change.
    cuts: ByteSet,
    counting: Counting,
    /// Whether every character of the current slice leads back to it, once that has been asked.
    loops: Option<bool>,
}

struct Walk<'a> {
    heads: &'a mut Heads,
    length: Length,
    /// By number.
    locals: Vec<Known>,
    numbers: HashMap<Head, Local>,
    rows: Vec<[Local; 256]>,
    path: Vec<Step>,
    inside: TokenSetBuilder<'a>,
    ends: Vec<End>,
    deaths: Vec<Death<'a>>,
}

impl<'a> Walk<'a> {
    fn new(
        lexicon: &'a Lexicon,
        heads: &'a mut Heads,
        head: Head,
        length: Length,
    ) -> Result<Self, OutOfFuel> {
        let mut walk = Self {
            heads,
            length,
            locals: Vec::with_capacity(8),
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

    /// In a slice's trie, `class` has all the characters of its tokens but the first.
    fn below(
        &mut self,
        trie: &'a Trie,
        start: u32,
        class: Option<&CharSet>,
    ) -> Result<(), OutOfFuel> {
        self.locals.iter_mut().for_each(|local| local.loops = None);
        let (below, is_counting) = (trie.below(start), self.length != Length::ANY);
        self.path[trie.node(start).depth()] =
            Step { head: START, node: start, chars: 0, is_noted: true, end: None };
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
            let chars = match to {
                DEAD => None,
                _ if is_counting => self.count(from, node.byte(), to),
                _ => Some(0),
            };
            if let Some(chars) = chars {
                self.path[node.depth()] =
                    Step { head: to, node: index, chars, is_noted: false, end: None };
                let is_large = node.end - index > LARGE_SUBTREE && !is_counting;
                index = if is_large && self.loops(to, class)? { node.end } else { index + 1 };
                continue;
            }
            if run_start < index {
                self.inside.add_tokens(trie.tokens(run_start..index));
            }
            let live = &self.locals[from.head as usize].live;
            let next = (!live.contains(node.byte()))
                .then(|| trie.next_child_in(from.node, node.byte(), live));
            let next = next.flatten().unwrap_or(node.end);
            if !from.is_noted || from.end.is_some() {
                self.note_death(trie, index..next, node.depth() - 1);
            }
            (index, run_start) = (next, next);
        }
        self.inside.add_tokens(trie.tokens(run_start..below.end));
        self.heads.terms.spend(visited / NODES_PER_STEP)
    }

    /// The characters that have begun after a byte, if the string can still keep to its length.
    #[inline]
    fn count(&self, from: Step, byte: u8, to: Local) -> Option<u32> {
        let is_between_chars = self.locals[from.head as usize].counting.is_between_chars;
        if is_between_chars && byte == b'"' {
            return (from.chars >= self.length.min).then_some(from.chars);
        }
        let chars = from.chars + u32::from(is_between_chars);
        (chars.saturating_add(self.locals[to as usize].counting.needed) <= self.length.max)
            .then_some(chars)
    }

    fn loops(&mut self, local: Local, class: Option<&CharSet>) -> Result<bool, OutOfFuel> {
        let known = &mut self.locals[local as usize];
        let (Some(class), HeadKind::Term(term)) = (class, known.head.kind()) else {
            return Ok(false);
        };
        if known.loops.is_none() {
            let mut targets = Vec::new();
            known.loops =
                Some(successors(self.heads, term, class, &mut targets)? && targets == [term]);
        }
        Ok(known.loops == Some(true))
    }

    /// Tokens have died just below this depth, so they may have left the term anywhere above.
    fn note_death(&mut self, trie: &'a Trie, nodes: Range<u32>, depth: usize) {
        let tokens = trie.tokens(nodes.clone());
        let unnoted = self.path[..=depth].iter().rev().take_while(|step| !step.is_noted).count();
        for depth in depth + 1 - unnoted..=depth {
            let (step, mut end) = (self.path[depth], self.path[depth - 1].end);
            if self.heads.may_end(self.locals[step.head as usize].head) {
                let above = end.replace(self.ends.len() as u32).map(|end| end as usize);
                self.ends.push(End {
                    depth,
                    above,
                    token: tokens[0],
                    leftovers: 0,
                    node: step.node,
                    tokens: trie.tokens(trie.below(step.node)).len(),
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
        let Known { head, cuts, .. } = self.locals[from as usize];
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
        let (mut live, mut cuts) = (ByteSet::default(), ByteSet::default());
        self.heads.next_bytes(head, &mut live, &mut cuts)?;
        if self.rows.len() < MAX_ROWS {
            self.rows.push([UNKNOWN; 256]);
        }
        let is_counting = self.length != Length::ANY;
        let counting =
            if is_counting { Counting::of(self.heads, head)? } else { Counting::default() };
        self.numbers.insert(head, self.locals.len() as Local);
        self.locals.push(Known { head, live, cuts, counting, loops: None });
        Ok(self.locals.len() as Local - 1)
    }
}
