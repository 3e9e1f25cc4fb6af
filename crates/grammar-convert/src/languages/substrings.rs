//! llguidance's `%regex` and xgrammar's `Substring`: any run of neighbouring chunks of a text.

use std::collections::BTreeMap;

use grammar_core::ir::{Expr, Rule, text_steps};
use grammar_core::{Fuel, OutOfFuel};

use crate::automaton::Network;
use crate::json::{Documents, Value};
use crate::{Error, Reader};

/// The work of one chunk, which makes up to two states and three edges.
const CHUNK_WORK: usize = 60;

/// Reads the JSON object after `%regex`. An error's offset is within `json`.
pub(crate) fn read(
    json: &str,
    reader: &Reader,
    rules: &mut Vec<Rule>,
    fuel: &Fuel,
) -> Result<Expr, Error> {
    let mut documents = Documents::default();
    let root = documents.parse_outline(json, reader, "`%regex`", &|_| false)?;
    fuel.spend(json.len()).map_err(|_| reader.too_much_work())?;
    if documents.first_lone_surrogate().is_some() {
        return Err(Error::invalid("a surrogate is not a character"));
    }
    let mut fields =
        documents.members(root).filter(|&(_, value)| documents.get(value) != Value::Null);
    let only = fields.next().filter(|_| fields.next().is_none());
    let chunks: Option<Vec<&str>> =
        match only.map(|(name, value)| (name, documents.get(value), value)) {
            Some(("substring_chars", Value::String(text), _)) => {
                Some(text.split_inclusive(|_| true).collect())
            }
            Some(("substring_words", Value::String(text), _)) => Some(words(text)),
            Some(("substring_chunks", Value::Array, list)) => {
                documents.children(list).map(|chunk| documents.string(chunk)).collect()
            }
            _ => None,
        };
    let chunks = chunks.ok_or_else(|| {
        Error::invalid(
            "`%regex` takes one field: a string as `substring_words` or `substring_chars`, or a \
             list of strings as `substring_chunks`",
        )
    })?;
    runs_of(&chunks, rules, fuel).map_err(|_| reader.too_much_work())
}

pub(crate) fn runs_of(
    chunks: &[&str],
    rules: &mut Vec<Rule>,
    fuel: &Fuel,
) -> Result<Expr, OutOfFuel> {
    Ok(suffix_automaton(chunks, fuel)?.rules("substring", rules))
}

/// The runs of whitespace, of letters, digits and `_`, and of other characters.
fn words(mut text: &str) -> Vec<&str> {
    let kind = |c: char| (c.is_whitespace(), c.is_alphanumeric() || c == '_');
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let (word, rest) =
            text.split_at(text.find(|c| kind(c) != kind(first)).unwrap_or(text.len()));
        words.push(word);
        text = rest;
    }
    words
}

/// A state of a suffix automaton: all the runs of chunks that end at the same places in the text.
#[derive(Clone, Default)]
struct State<'t> {
    /// The number of chunks in the longest of those runs.
    longest: usize,
    /// The suffix link: the state of their longest suffix that also ends at other places.
    shorter: Option<usize>,
    edges: BTreeMap<&'t str, usize>,
}

/// The smallest automaton over chunks that can read each run, built a chunk at a time.
fn suffix_automaton(chunks: &[&str], fuel: &Fuel) -> Result<Network, OutOfFuel> {
    fuel.spend(CHUNK_WORK * chunks.len())?;
    let (mut states, mut whole) = (vec![State::default()], 0);
    for &chunk in chunks.iter().filter(|chunk| !chunk.is_empty()) {
        let mut ending = Some(whole);
        let longest = states[whole].longest + 1;
        whole = states.len();
        states.push(State { longest, shorter: Some(0), edges: BTreeMap::new() });
        while let Some(from) = ending.filter(|&from| !states[from].edges.contains_key(chunk)) {
            fuel.spend(1 + text_steps(chunk))?;
            states[from].edges.insert(chunk, whole);
            ending = states[from].shorter;
        }
        let Some(from) = ending else { continue };
        let (seen, longest) = (states[from].edges[chunk], states[from].longest + 1);
        if states[seen].longest == longest {
            states[whole].shorter = Some(seen);
            continue;
        }
        // Only the shorter runs of that state end here too, so they get one of their own.
        let split = states.len();
        fuel.spend(states[seen].edges.keys().map(|chunk| 1 + text_steps(chunk)).sum())?;
        states.push(State { longest, ..states[seen].clone() });
        while let Some(from) = ending.filter(|&from| states[from].edges[chunk] == seen) {
            fuel.spend(1 + text_steps(chunk))?;
            states[from].edges.insert(chunk, split);
            ending = states[from].shorter;
        }
        (states[seen].shorter, states[whole].shorter) = (Some(split), Some(split));
    }
    let mut network = Network::default();
    for state in states {
        let from = network.add_state(true);
        for (chunk, to) in state.edges {
            network.add_edge(from, Expr::literal(chunk), to);
        }
    }
    Ok(network)
}
