//! A regex's automaton, built a transition at a time so that each can be charged.

use std::error::Error as _;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, NFA, State, WhichCaptures};
use regex_automata::util::alphabet::ByteClasses;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::{ast, hir};
use rustc_hash::FxHashMap;

use super::IndexOptions;
use super::work::Work;
use crate::Error;

/// The work of a transition, and of each state of the NFA that it starts from or reaches.
const TRANSITION_STEPS: u64 = 16;
const MEMBER_STEPS: u64 = 4;
/// What the cache keeps for a state, besides its row and its members.
const STATE_BYTES: usize = 40;

pub(super) struct LazyDfa<'w> {
    dfa: DFA,
    cache: Cache,
    options: IndexOptions,
    work: &'w mut Work,
    /// About how many states of the NFA each state holds. The cache takes a byte or two for each.
    members: FxHashMap<LazyStateID, u64>,
    /// The branches that repeat another, as in `(|||)`. They take time, and leave no member.
    repeated_branches: u64,
}

impl<'w> LazyDfa<'w> {
    pub fn new(regex: &str, options: IndexOptions, work: &'w mut Work) -> Result<Self, Error> {
        let nfa = compile(regex, options, work)?;
        let repeated_branches = nfa.states().iter().map(repeated_branches).sum();
        let config = DFA::config()
            .match_kind(if options.every_match { MatchKind::All } else { MatchKind::LeftmostFirst })
            .cache_capacity(options.max_bytes.saturating_add(options.max_bytes / 4))
            .skip_cache_capacity_check(true)
            .minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa);
        let dfa = dfa.map_err(|error| Error::Regex(error.to_string()))?;
        let (cache, members) = (dfa.create_cache(), FxHashMap::default());
        Ok(Self { dfa, cache, options, work, members, repeated_branches })
    }

    pub fn byte_classes(&self) -> ByteClasses {
        *self.dfa.byte_classes()
    }

    pub fn start(&mut self) -> Result<LazyStateID, Error> {
        let before = self.cache.memory_usage();
        let start =
            self.dfa.start_state(&mut self.cache, &start::Config::new().anchored(Anchored::Yes));
        self.charge(start.ok(), before, 0)
    }

    /// The state after a byte, or after the end of the text.
    pub fn next(&mut self, state: LazyStateID, byte: Option<u8>) -> Result<LazyStateID, Error> {
        let before = self.cache.memory_usage();
        let next = match byte {
            Some(byte) => self.dfa.next_state(&mut self.cache, state, byte),
            None => self.dfa.next_eoi_state(&mut self.cache, state),
        };
        self.charge(next.ok(), before, self.members[&state])
    }

    /// `reached` is `None` if the cache is full.
    fn charge(
        &mut self,
        reached: Option<LazyStateID>,
        bytes_before: usize,
        source_members: u64,
    ) -> Result<LazyStateID, Error> {
        let reached = reached.ok_or_else(|| self.options.too_large())?;
        let members = *self.members.entry(reached).or_insert_with(|| {
            let row = size_of::<LazyStateID>() << self.dfa.byte_classes().stride2();
            self.cache.memory_usage().saturating_sub(bytes_before + row + STATE_BYTES) as u64
        });
        let visited = source_members + members + self.repeated_branches;
        self.work.spend(TRANSITION_STEPS + MEMBER_STEPS * visited).map(|()| reached)
    }
}

fn compile(regex: &str, options: IndexOptions, work: &mut Work) -> Result<NFA, Error> {
    // Parsing takes about a hundred bytes for each of the pattern's.
    if regex.len() > options.max_bytes / 128 {
        return Err(options.too_large());
    }
    let tree = ast::parse::Parser::new().parse(regex);
    let tree = tree.map_err(|error| Error::Regex(error.to_string()))?;
    work.spend_on_classes(&tree)?;
    let translated = hir::translate::Translator::new().translate(regex, &tree);
    let translated = translated.map_err(|error| Error::Regex(error.to_string()))?;
    let config = thompson::Config::new()
        .nfa_size_limit(Some(options.max_bytes / 4))
        .which_captures(WhichCaptures::None);
    NFA::compiler().configure(config).build_from_hir(&translated).map_err(|error| {
        match error.size_limit() {
            Some(_) => options.too_large(),
            None => Error::Regex(error.source().unwrap_or(&error).to_string()),
        }
    })
}

fn repeated_branches(state: &State) -> u64 {
    let State::Union { alternates } = state else { return 0 };
    let mut distinct = alternates.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    (alternates.len() - distinct.len()) as u64
}
