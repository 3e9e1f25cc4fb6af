//! Works out masks before any request needs them.
//!
//! There are far too many states to visit, but a mask is put together from parts that states share. So
//! each [`Way`] is taken once, from the first state that has it. The tour goes deep first, by the shortest
//! text of each term and with an object's keys in the schema's order, and so meets the very states that
//! most answers pass through. Any other byte is a *detour*, and those with fewer detours go first.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use grammar_core::bytes::{Head, HeadKind};
use grammar_core::terms::{Contents, Term, TermId};

use super::{Fault, Tables};
use crate::lexicon::Lexicon;
use crate::parser::{StateId, Way};

/// The most work for one state, which bounds how long a request can wait for the lock.
const STATE_WORK: u64 = 500_000;
/// What a state costs beside the work that it counts.
const STATE_OVERHEAD: u64 = 48;
/// How many detours a text may have, and how many inside a term that another place has toured.
const MAX_DETOURS: u32 = 40;
const MAX_KNOWN_DETOURS: u32 = 1;
/// The most that a tour adds to the tables, unless a quarter of their limit is less.
const MAX_BYTES: usize = 8 << 20;

enum Stop {
    State(StateId),
    Way(StateId, Way),
    Byte(StateId, u8),
}

struct Tour<'a> {
    tables: &'a Tables,
    lexicon: &'a Lexicon,
    /// Each with its count of detours.
    stops: VecDeque<(Stop, u32)>,
    states: HashSet<StateId>,
    ways: HashSet<Way>,
    /// How often each has been read from.
    heads: HashMap<Head, u32>,
}

impl Tables {
    /// Tours the grammar with about so much work, unless these tables have been toured.
    pub fn warm(&self, lexicon: &Lexicon, mut work: u64) {
        if self.is_warm.swap(true, Relaxed) {
            return;
        }
        let most_bytes = self.ledger.load(Relaxed) + MAX_BYTES.min(self.limits.table_bytes / 4);
        let (states, ways, heads) = Default::default();
        let stops = VecDeque::from([(Stop::State(self.start), 0)]);
        let mut tour = Tour { tables: self, lexicon, stops, states, ways, heads };
        while work > 0
            && self.ledger.load(Relaxed) < most_bytes
            && !self.is_spent()
            && let Some((stop, detours)) = tour.stops.pop_front()
        {
            while self.waiting.load(Relaxed) > 0 {
                std::thread::yield_now();
            }
            let (allowed, states) = (STATE_WORK.min(self.limits.step_work), tour.states.len());
            self.fuel.refill(allowed);
            // What takes too long here is left to the request that needs it.
            tour.visit(stop, detours).ok();
            let overhead = STATE_OVERHEAD * (tour.states.len() - states) as u64;
            work = work.saturating_sub(1 + allowed - self.fuel.left() + overhead);
        }
    }
}

impl Tour<'_> {
    fn visit(&mut self, stop: Stop, detours: u32) -> Result<(), Fault> {
        match stop {
            Stop::State(state) => self.enter(state, detours),
            Stop::Byte(state, byte) => {
                self.enter(self.tables.after_bytes(state, &[byte])?, detours)
            }
            Stop::Way(state, way) if self.ways.insert(way) => self.take(state, way.head, detours),
            Stop::Way(..) => Ok(()),
        }
    }

    fn enter(&mut self, state: StateId, detours: u32) -> Result<(), Fault> {
        if state == StateId::DEAD || !self.states.insert(state) {
            return Ok(());
        }
        self.tables.parse(|parser| {
            let new = parser.ways(state).rev().filter(|way| !self.ways.contains(way));
            new.for_each(|way| self.stops.push_front((Stop::Way(state, way), detours)));
            Ok(())
        })?;
        self.tables.mask(self.lexicon, state, None).map(drop)
    }

    fn take(&mut self, state: StateId, head: Head, detours: u32) -> Result<(), Fault> {
        let term = match head.kind() {
            HeadKind::Term(term) => term,
            HeadKind::Partial(_) => return Ok(()),
            HeadKind::Tokens(set) => {
                let token = self.tables.program.token_sets[set as usize].ids().first();
                let next = token.map(|&token| self.tables.after_token(state, token, None));
                return next.map_or(Ok(()), |next| self.enter(next?, detours));
            }
        };
        let (turns, facts, is_free_string) = self.tables.parse(|parser| {
            let terms = &parser.heads.terms;
            let is_free = matches!(terms.get(term), Term::Json { content, .. } if content == TermId::ANYTHING);
            let facts = terms.facts(term);
            Ok((parser.turns(head)?, facts, is_free))
        })?;
        let earlier = self.heads.entry(head).or_default();
        let most = if *earlier == 0 { MAX_DETOURS } else { MAX_KNOWN_DETOURS };
        // An escape has many states, and most tokens hold a whole one.
        let has_escapes = is_free_string && *earlier == 0 || !facts.contents.has(Contents::JSON);
        *earlier += 1;
        let mut turns = turns.iter().filter(|turn| has_escapes || turn.byte != b'\\').peekable();
        if let Some(straight) = turns.next_if(|turn| turn.still_needed < facts.min_chars) {
            self.stops.push_front((Stop::Byte(state, straight.byte), detours));
        }
        let others = turns.filter(|_| detours < most);
        self.stops.extend(others.map(|turn| (Stop::Byte(state, turn.byte), detours + 1)));
        Ok(())
    }
}
