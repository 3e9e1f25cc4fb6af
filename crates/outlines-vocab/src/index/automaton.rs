//! A regex as a small table of transitions, in which every state can reach a match.

use rustc_hash::FxHashMap;

use super::IndexOptions;
use super::lazy_dfa::LazyDfa;
use super::work::Work;
use crate::Error;

pub(super) const DEAD: u32 = 0;
pub(super) const START: u32 = 1;

/// The text so far is a match.
pub(super) const FINAL: u8 = 1;
/// A token may end here.
pub(super) const TOKEN_END: u8 = 2;

pub(super) struct Automaton {
    pub classes: [u8; 256],
    /// A row has an entry for each class of bytes.
    pub row_len: usize,
    pub transitions: Vec<u32>,
    pub flags: Vec<u8>,
}

impl Automaton {
    pub fn new(regex: &str, options: IndexOptions, work: &mut Work) -> Result<Self, Error> {
        let mut dfa = LazyDfa::new(regex, options, work)?;
        let (start, byte_classes) = (dfa.start()?, dfa.byte_classes());
        let classes: [u8; 256] = std::array::from_fn(|byte| byte_classes.get(byte as u8));
        let row_len = usize::from(classes[255]) + 1;
        let examples = byte_classes.representatives(..).filter_map(|unit| unit.as_u8());
        let examples: Vec<u8> = examples.collect();

        let (mut transitions, mut flags) = (vec![DEAD; row_len], vec![0]);
        let mut numbers = FxHashMap::from_iter([(start, START)]);
        let mut found = vec![start];
        while let Some(&state) = found.get(flags.len() - 1) {
            for &byte in &examples {
                let next = dfa.next(state, Some(byte))?;
                let number = || {
                    found.push(next);
                    found.len() as u32
                };
                transitions.push(if next.is_dead() {
                    DEAD
                } else {
                    *numbers.entry(next).or_insert_with(number)
                });
            }
            // The DFA reports a match one byte late: `is_match` is about the byte before.
            flags.push(if dfa.next(state, None)?.is_match() {
                FINAL | TOKEN_END
            } else if options.every_match || !state.is_match() {
                TOKEN_END
            } else {
                0
            });
        }
        Self { classes, row_len, transitions, flags }.without_dead_ends()
    }

    fn without_dead_ends(mut self) -> Result<Self, Error> {
        let mut sources = vec![Vec::new(); self.len()];
        for (row, state) in self.transitions.chunks(self.row_len).zip(0_u32..) {
            for &next in row.iter().filter(|&&next| next != DEAD) {
                if sources[next as usize].last() != Some(&state) {
                    sources[next as usize].push(state);
                }
            }
        }
        let mut is_live = vec![false; self.len()];
        let mut pending: Vec<u32> = (0..self.len() as u32).filter(|&s| self.is_final(s)).collect();
        while let Some(state) = pending.pop() {
            is_live[state as usize] = true;
            pending.append(&mut sources[state as usize]);
        }
        for next in self.transitions.iter_mut().filter(|next| !is_live[**next as usize]) {
            *next = DEAD;
        }
        self.transitions.shrink_to_fit();
        self.flags.shrink_to_fit();
        if is_live[START as usize] { Ok(self) } else { Err(Error::NoMatch) }
    }

    pub fn len(&self) -> usize {
        self.flags.len()
    }

    #[inline]
    pub fn next(&self, state: u32, byte: u8) -> u32 {
        let row = state as usize * self.row_len;
        self.transitions[row + usize::from(self.classes[usize::from(byte)])]
    }

    pub fn is_final(&self, state: u32) -> bool {
        self.flags.get(state as usize).is_some_and(|flags| flags & FINAL != 0)
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.transitions[..]) + self.flags.len()
    }
}
