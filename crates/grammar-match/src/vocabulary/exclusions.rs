//! "Any key but these": a JSON string that may not be any of some literals.
//!
//! Every open object has its own such term. But a token can only notice an excluded key by spelling
//! the rest of it and the closing quote, and few tokens hold a quote at all. Without the keys that no
//! token can spell, the term is nearly always the plain string, whose partial mask is in the cache.

use std::sync::Arc;

use foldhash::HashMap;
use grammar_convert::terms::{Escape, OutOfFuel, Term, TermId, Terms};

use super::trie::PlaceKey;
use super::{Lexicon, LiteralWalk, Place, Trie};
use crate::parser::{ByteSet, Head, Heads};
use crate::storage::map_bytes;

/// A string whose value is in `others` but not in `excluded`.
struct Excluding {
    /// The opening quote, or the empty text once that has been read.
    opening: TermId,
    others: TermId,
    excluded: TermId,
}

impl Excluding {
    fn of(terms: &mut Terms, term: TermId) -> Option<Self> {
        let (opening, string) = match terms.get(term) {
            Term::Concat(quote, rest) if terms.get(quote) == Term::Literal("\"") => (quote, rest),
            _ => (TermId::EMPTY, term),
        };
        let Term::Json { content, at: Escape::Outside } = terms.get(string) else { return None };
        let operands = if let Term::And(list) = terms.get(content) { list } else { &[content] };
        let (exclusion, excluded) =
            operands.iter().find_map(|&operand| match terms.get(operand) {
                Term::Not(inner) if terms.facts(inner).literal => Some((operand, inner)),
                _ => None,
            })?;
        let others: Vec<TermId> =
            operands.iter().copied().filter(|&operand| operand != exclusion).collect();
        let others = if others.is_empty() { TermId::ANYTHING } else { terms.and(&others) };
        Some(Self { opening, others, excluded })
    }

    fn string(&self, terms: &mut Terms, content: TermId) -> TermId {
        let rest = terms.json(content, Escape::Outside);
        terms.concat(self.opening, rest)
    }
}

#[derive(Default)]
pub(super) struct Exclusions {
    /// By place, and by whether the opening quote is still to come.
    values: HashMap<(PlaceKey, bool), Arc<Trie>>,
    walk: LiteralWalk,
}

impl Exclusions {
    pub fn heap_bytes(&self) -> usize {
        map_bytes(&self.values)
    }

    /// The term without the exclusions that no token of the place can notice.
    pub fn drop_unspellable(
        &mut self,
        lexicon: &Lexicon,
        heads: &mut Heads,
        term: TermId,
        place: &Place,
    ) -> Result<TermId, OutOfFuel> {
        let Some(string) = Excluding::of(&mut heads.terms, term) else { return Ok(term) };
        if string.others != TermId::ANYTHING {
            let excluded = string.string(&mut heads.terms, string.excluded);
            if dies_before_closing(heads, term, excluded, place)? {
                return Ok(term);
            }
        }
        let is_unopened = string.opening != TermId::EMPTY;
        let values = self
            .values
            .entry((place.key(), is_unopened))
            .or_insert_with(|| closed_values(lexicon, place, is_unopened));
        let terms = &mut heads.terms;
        self.walk.run(terms, string.excluded, values, Trie::ROOT);
        terms.spend(self.walk.steps)?;
        let spelled = self.walk.ends.iter().filter(|&&end| !values.tokens_at(end).is_empty());
        let spelled: Vec<TermId> = spelled
            .map(|&end| terms.literal(&String::from_utf8_lossy(&values.path_to(end))))
            .collect();
        if spelled.is_empty() {
            return Ok(string.string(terms, string.others));
        }
        let spelled = terms.or(&spelled);
        let not_spelled = terms.not(spelled);
        let content = terms.and(&[string.others, not_spelled]);
        Ok(string.string(terms, content))
    }
}

/// A trie of the string values that some token of the place spells up to the closing quote.
fn closed_values(lexicon: &Lexicon, place: &Place, is_unopened: bool) -> Arc<Trie> {
    let key = lexicon.caches.keys.of((place.key(), is_unopened));
    if let Some(known) = lexicon.caches.tries.get(&key) {
        return known;
    }
    let start = if is_unopened { place.trie.child(place.node, b'"') } else { Some(place.node) };
    let mut values: Vec<String> = Vec::new();
    if let Some(start) = start {
        let (below, top) = (place.trie.below(start), place.trie.node(start).depth());
        let (mut spelling, mut index) = (vec![b'"'], below.start);
        while index < below.end {
            let node = place.trie.node(index);
            spelling.truncate(node.depth() - top);
            spelling.push(node.byte());
            let value = (node.byte() == b'"').then(|| serde_json::from_slice(&spelling).ok());
            index = if matches!(value, Some(Some(_))) { node.end } else { index + 1 };
            values.extend(value.flatten());
        }
    }
    values.sort_unstable();
    let trie = Trie::new(values.iter().map(|value| (value.as_bytes(), 0)));
    let bytes = trie.heap_bytes();
    lexicon.caches.tries.put(key, trie, bytes)
}

/// Whether some token spells the start of an excluded string after which `term` has no sentence.
/// That can happen when the other conditions leave only excluded values.
fn dies_before_closing(
    heads: &mut Heads,
    term: TermId,
    excluded: TermId,
    place: &Place,
) -> Result<bool, OutOfFuel> {
    let mut dies = false;
    let mut pending = vec![(place.node, Head::term(term), Head::term(excluded))];
    while !dies && let Some((node, head, guide)) = pending.pop() {
        let mut bytes = ByteSet::default();
        heads.next_bytes(guide, &mut bytes, &mut ByteSet::default())?;
        place.trie.children_in(node, &bytes, |byte, child| {
            heads.terms.spend(1)?;
            let guide = heads.step(guide, byte)?;
            if guide != Head::DEAD && guide != Head::DONE {
                let head = heads.step(head, byte)?;
                dies |= head == Head::DEAD;
                pending.push((child, head, guide));
            }
            Ok(())
        })?;
    }
    Ok(dies)
}
