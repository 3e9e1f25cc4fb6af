//! Puts a [`Mismatch`] into words: what the text has, and what the parser could have read there.

use std::collections::BTreeSet;

use grammar_core::OutOfFuel;
use grammar_core::bytes::HeadKind;
use grammar_core::ir::CharSet;
use grammar_core::terms::{TermId, Terms};

use crate::Mismatch;
use crate::parser::{Parser, StateId};

const MAX_WORDS: usize = 8;
const LONGEST_WORD: usize = 40;
const MAX_RANGES: usize = 12;

/// The mismatch at `offset`, up to which the parser has read the text and come to `state`.
pub(crate) fn diagnose(
    parser: &mut Parser,
    state: StateId,
    text: &[u8],
    offset: usize,
) -> Result<Mismatch, OutOfFuel> {
    let next = text[offset..text.len().min(offset + 4)].utf8_chunks().next();
    let found = match next.map(|chunk| chunk.valid().chars().next()) {
        None => "the end of the text".to_owned(),
        Some(Some(c)) => quoted(c.encode_utf8(&mut [0; 4])),
        Some(None) => format!("the byte 0x{:02X}, which is not UTF-8,", text[offset]),
    };
    Ok(Mismatch::new(offset, found, expected(parser, state)?))
}

fn expected(parser: &mut Parser, state: StateId) -> Result<String, OutOfFuel> {
    let (mut words, mut ranges, mut others) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
    for item in [parser.items(state), parser.following_items(state)].concat() {
        let terms = &mut parser.heads.terms;
        match item.head.kind() {
            HeadKind::Term(TermId::EMPTY) => {}
            HeadKind::Term(term) if terms.facts(term).literal => {
                spell(terms, term, &mut String::new(), &mut words)?
            }
            HeadKind::Term(term) => {
                for edge in terms.edges(term)?.to_vec() {
                    ranges.extend(terms.is_live(edge.target)?.then_some((edge.low, edge.high)));
                }
            }
            HeadKind::Partial(_) => _ = others.insert("the rest of a character"),
            HeadKind::Tokens(_) => _ = others.insert("a token that the grammar names"),
        }
    }
    let mut parts: Vec<String> = words.iter().take(MAX_WORDS).map(|word| quoted(word)).collect();
    parts.extend((words.len() > MAX_WORDS).then(|| "others like them".to_owned()));
    parts.extend(describe(&CharSet::new(ranges)));
    parts.extend(others.into_iter().map(str::to_owned));
    parts.extend(parser.is_accepting(state).then(|| "the end of the text".to_owned()));
    let last = parts.pop().unwrap_or_else(|| "nothing (no text matches)".to_owned());
    Ok(if parts.is_empty() { last } else { format!("{} or {last}", parts.join(", ")) })
}

/// Adds the sentences of a term of literals, until there are more than can be shown.
fn spell(
    terms: &mut Terms,
    term: TermId,
    word: &mut String,
    words: &mut BTreeSet<String>,
) -> Result<(), OutOfFuel> {
    if word.len() >= LONGEST_WORD {
        words.insert(format!("{word}…"));
        return Ok(());
    }
    if terms.facts(term).nullable && !word.is_empty() {
        words.insert(word.clone());
    }
    for edge in terms.edges(term)?.to_vec() {
        for c in (edge.low..=edge.high).filter_map(char::from_u32) {
            if words.len() > MAX_WORDS {
                return Ok(());
            }
            terms.fuel.spend(1)?;
            word.push(c);
            spell(terms, edge.target, word, words)?;
            word.pop();
        }
    }
    Ok(())
}

fn describe(class: &CharSet) -> Option<String> {
    let is_mostly_all = class.contains(char::MAX);
    let shown = if is_mostly_all { class.complement() } else { class.clone() };
    let show = |c: u32| visible(char::from_u32(c).unwrap_or_default());
    let range = |&(low, high): &(u32, u32)| match high - low {
        0 => show(low),
        1 => show(low) + &show(high),
        _ => format!("{}-{}", show(low), show(high)),
    };
    let mut list: String = shown.ranges().iter().take(MAX_RANGES).map(range).collect();
    list.extend((shown.ranges().len() > MAX_RANGES).then_some('…'));
    match (is_mostly_all, shown.ranges()) {
        (true, []) => Some("any character".to_owned()),
        (true, _) => Some(format!("any character but [{list}]")),
        (false, []) => None,
        (false, [(low, high)]) if low == high => Some(format!("`{list}`")),
        (false, _) => Some(format!("one of [{list}]")),
    }
}

pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", text.chars().map(visible).collect::<String>())
}

fn visible(c: char) -> String {
    if matches!(c, '"' | '\'' | '\\') { c.into() } else { c.escape_debug().collect() }
}
