//! Replaces a JSON string's term with one that no token can tell from it, and that other grammars have
//! too, so that its partial mask is in the cache.
//!
//! Many strings can go on with any text, and differ only in where they may close: "any key but these",
//! or a pattern without anchors. A token notices that only if it holds the closing quote, and few do.
//! So all that matters is which of the values that those tokens spell, such as the `.` of `."`, are
//! allowed.

use std::sync::Arc;

use foldhash::HashMap;
use grammar_core::OutOfFuel;
use grammar_core::bytes::{ByteSet, Head, Heads};
use grammar_core::terms::{Escape, Term, TermId, Terms, UNBOUNDED};
use outlines_vocab::Trie;

use super::lengths::{kept_from_markers, without_distant_length};
use super::place::PlaceKey;
use super::{Lexicon, LiteralWalk, Place};
use crate::storage::map_bytes;

#[derive(Default)]
pub(super) struct Strings {
    /// By place, and by whether the opening quote is still to come.
    values: HashMap<(PlaceKey, bool), Arc<Trie>>,
    walk: LiteralWalk,
}

impl Strings {
    pub fn heap_bytes(&self) -> usize {
        map_bytes(&self.values)
    }

    /// The simpler term for a JSON string. Any other term is returned as it is.
    pub fn simplify(
        &mut self,
        lexicon: &Lexicon,
        heads: &mut Heads,
        term: TermId,
        place: &Place,
    ) -> Result<TermId, OutOfFuel> {
        let terms = &mut heads.terms;
        if let Some((string, unmarked)) = kept_from_markers(terms, term) {
            let simpler = self.simplify(lexicon, heads, string, place)?;
            return Ok(heads.terms.and(&[simpler, unmarked]));
        }
        let (opening, rest) = match terms.get(term) {
            Term::Concat(quote, rest) if terms.get(quote) == Term::Literal("\"") => (quote, rest),
            _ => (TermId::EMPTY, term),
        };
        let Term::Json { content: original, at: Escape::Outside } = terms.get(rest) else {
            return Ok(term);
        };
        let string = |terms: &mut Terms, content| {
            let rest = terms.json(content, Escape::Outside);
            terms.concat(opening, rest)
        };
        let is_unopened = opening != TermId::EMPTY;
        let key = (place.key(), is_unopened);
        let values = self.values.entry(key);
        let values = || {
            &**values
                .or_insert_with(|| lexicon.caches.trie(key, || closed_values(place, is_unopened)))
        };

        let mut content = without_distant_length(terms, original, lexicon.longest);
        if let Some(Exclusion { excluded, others }) = exclusion(terms, content) {
            if others != TermId::ANYTHING {
                let guide = string(terms, excluded);
                if dies_before_closing(heads, term, guide, place)? {
                    return Ok(term);
                }
            }
            let (terms, values) = (&mut heads.terms, values());
            self.walk.ends.clear();
            if values.max_depth() > 0 || !values.tokens_at(Trie::ROOT).is_empty() {
                self.walk.run(terms, excluded, values, Trie::ROOT);
                terms.fuel.spend(self.walk.steps)?;
            }
            self.walk.ends.retain(|&end| !values.tokens_at(end).is_empty());
            let spelled = literals(terms, values, &self.walk.ends);
            let not_spelled = terms.not(spelled);
            content = if others == TermId::ANYTHING {
                not_spelled
            } else {
                terms.and(&[others, not_spelled])
            };
        } else if content != TermId::ANYTHING && goes_on_with_anything(terms, content) {
            content = closing_alike(heads, content, values(), lexicon.longest)?;
        }
        Ok(if content == original { term } else { string(&mut heads.terms, content) })
    }
}

/// A string's content that may not be any of some literals, as an undeclared key may not be a declared one.
struct Exclusion {
    excluded: TermId,
    /// The content's other conditions.
    others: TermId,
}

fn exclusion(terms: &mut Terms, content: TermId) -> Option<Exclusion> {
    let operands = if let Term::And(list) = terms.get(content) { list } else { &[content] };
    let (exclusion, excluded) = operands.iter().find_map(|&operand| match terms.get(operand) {
        Term::Not(inner) if terms.facts(inner).literal => Some((operand, inner)),
        _ => None,
    })?;
    let others: Vec<TermId> = operands.iter().copied().filter(|&one| one != exclusion).collect();
    let others = if others.is_empty() { TermId::ANYTHING } else { terms.and(&others) };
    Some(Exclusion { excluded, others })
}

/// The term of the values at some nodes.
fn literals(terms: &mut Terms, values: &Trie, nodes: &[usize]) -> TermId {
    let literal = |&node: &usize| terms.literal(&String::from_utf8_lossy(&path_to(values, node)));
    let all: Vec<TermId> = nodes.iter().map(literal).collect();
    terms.or(&all)
}

/// The bytes from the root to a node.
fn path_to(trie: &Trie, node: usize) -> Vec<u8> {
    let towards = |above: usize| {
        trie.children(above).find(|&(_, child)| (child..trie.below(child).end).contains(&node))
    };
    std::iter::successors(towards(Trie::ROOT), |step| towards(step.1)).map(|step| step.0).collect()
}

/// Whether it is plain that the term has a sentence after every text.
fn goes_on_with_anything(terms: &Terms, term: TermId) -> bool {
    let is_unanchored = |&one: &TermId| matches!(terms.get(one), Term::Concat(TermId::ANYTHING, rest) if terms.facts(rest).plain);
    if let Term::Or(list) = terms.get(term) {
        list.iter().any(is_unanchored)
    } else {
        is_unanchored(&term)
    }
}

/// The simplest content that goes on with anything, and allows the same of the values as `content`.
fn closing_alike(
    heads: &mut Heads,
    content: TermId,
    values: &Trie,
    longest: usize,
) -> Result<TermId, OutOfFuel> {
    let (mut allowed, mut refused, mut path) = (Vec::new(), Vec::new(), vec![Head::term(content)]);
    for node in [Trie::ROOT].into_iter().chain(values.below(Trie::ROOT)) {
        if let depth @ 1.. = values.node(node).depth() {
            path.truncate(depth);
            path.push(heads.step(path[depth - 1], values.node(node).byte())?);
        }
        if !values.tokens_at(node).is_empty() {
            let is_allowed = path.last().is_some_and(|&head| heads.may_end(head));
            if is_allowed { allowed.push(node) } else { refused.push(node) }
        }
    }
    let terms = &mut heads.terms;
    terms.fuel.spend(values.below(Trie::ROOT).len())?;
    if refused.len() <= allowed.len() {
        let refused = literals(terms, values, &refused);
        return Ok(terms.not(refused));
    }
    let too_long_to_spell = terms.repeat(TermId::ANY_CHAR, longest as u32 + 1, UNBOUNDED);
    let allowed = literals(terms, values, &allowed);
    Ok(terms.or(&[allowed, too_long_to_spell]))
}

/// A trie of the string values that some token of the place spells up to the closing quote.
fn closed_values(place: &Place, is_unopened: bool) -> Trie {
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
            index =
                if matches!(value, Some(Some(_))) { index + node.subtree_len() } else { index + 1 };
            values.extend(value.flatten());
        }
    }
    Trie::new(values.iter().map(|value| (value.as_bytes(), 0.into())))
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
        for (byte, child) in place.trie.children(node).filter(|child| bytes.contains(child.0)) {
            heads.terms.fuel.spend(1)?;
            let guide = heads.step(guide, byte)?;
            if guide != Head::DEAD && guide != Head::DONE {
                let head = heads.step(head, byte)?;
                dies |= head == Head::DEAD;
                pending.push((child, head, guide));
            }
        }
    }
    Ok(dies)
}
