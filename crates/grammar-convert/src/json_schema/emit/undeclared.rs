//! Undeclared keys, which must not repeat.
//!
//! Where a set of them is small, each becomes an entry of its own. Otherwise they are marked, and the
//! matcher compares them as it does the items of an array with `uniqueItems`.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use grammar_core::OutOfFuel;
use grammar_core::ir::{Comparison, Distinct, Expr};
use grammar_core::terms::{TermId, Terms};

use super::Emitter;
use super::object::{Entry, Keys};
use crate::Error;
use crate::json_schema::formula::{Formula, Key, ObjectRule, STRING, Scalar};
use crate::json_schema::shapes::ObjectShape;
use crate::json_schema::sides::Side;

/// A set of up to this many keys is written out.
pub(super) const FEW_KEYS: u64 = 64;
/// The same where the object can be forced to take one, and so must not run out of them.
pub(super) const FEW_FORCED_KEYS: u64 = 1024;
/// No output uses up this many keys.
const PLENTY: u64 = 1 << 20;
/// A budget keeps room for a witness whose key is not among this many of the shortest.
const WITNESS_RIVALS: u32 = 256;
/// A larger automaton is not searched.
const MAX_STATES: usize = 64;

/// How many keys a set has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Supply {
    /// Every key that has begun can go on in endlessly many ways.
    Endless,
    /// So many, where `PLENTY` stands for more too.
    Counted(u64),
}

impl Emitter<'_, '_> {
    fn term_of(&mut self, language: &Expr) -> TermId {
        self.schema.terms.from_expr(language, &|_| None).unwrap_or(TermId::ANYTHING)
    }

    fn supply(&mut self, keys: Formula) -> Result<Supply, Error> {
        if let Some(&known) = self.supplies.get(&keys) {
            return Ok(known);
        }
        let language = self.schema.string_language(keys, Side::Inner)?;
        // Leaving out a few keys, such as the declared ones, does not end the supply.
        let operands =
            if let Expr::And(all) = &language { &**all } else { std::slice::from_ref(&language) };
        let rest = Expr::and(operands.iter().filter(|one| !excludes_literals(one)).cloned());
        let rest = self.term_of(&rest);
        let supply = is_endless(&mut self.schema.terms, rest).and_then(|is_endless| {
            if is_endless {
                return Ok(Supply::Endless);
            }
            let term = self.term_of(&language);
            count(&mut self.schema.terms, term, 0, &mut HashMap::default()).map(Supply::Counted)
        });
        let supply = supply.map_err(|_| self.schema.out_of_fuel())?;
        self.supplies.insert(keys, supply);
        Ok(supply)
    }

    /// The keys of a set, if it has at most `most`.
    pub(super) fn few_keys(&mut self, keys: Formula, most: u64) -> Result<Option<Vec<Key>>, Error> {
        let mut names = Vec::new();
        if let Some(listed) = self.schema.values(keys, STRING, Side::Inner)? {
            if listed.len() as u64 > FEW_FORCED_KEYS {
                return Ok(None);
            }
            names.extend(listed.iter().filter_map(Scalar::as_text).map(str::to_owned));
        } else if matches!(self.supply(keys)?, Supply::Counted(count) if count <= most) {
            let language = self.schema.string_language(keys, Side::Inner)?;
            let term = self.term_of(&language);
            spell(&mut self.schema.terms, term, &mut String::new(), &mut names)
                .map_err(|_| self.schema.out_of_fuel())?;
        } else {
            return Ok(None);
        }
        Ok(Some(names.iter().map(|name| self.schema.formulas.key(name)).collect()))
    }

    /// The opener of an object with these entries. If it has undeclared keys, they are marked from
    /// now on.
    pub(super) fn open_object(
        &mut self,
        shape: &ObjectShape,
        entries: &[Entry],
    ) -> Result<Expr, Error> {
        self.distinct_keys = None;
        let comparison = match self.markup {
            Some(markup) => markup.comparison_of_keys(),
            None => Comparison::Keys(self.quoting()),
        };
        let sets = entries.iter().filter_map(|entry| match entry.keys {
            Keys::One(_) => None,
            Keys::Many(keys) => Some((keys, false)),
            Keys::Witness(keys) => Some((keys, true)),
        });
        let sets: Vec<(Formula, bool)> = sets.collect();
        if sets.is_empty() || shape.max.is_some_and(|max| max < 2) {
            return Ok(comparison.opener());
        }
        let count = self.schema.formulas.object(ObjectRule::Count(shape.min, None));
        let keyword = self.schema.formulas.origin(count).unwrap_or(self.schema.blamed);
        // The rule keeps the id from being given again.
        let id = self.rules.len() as u32;
        self.part("keys", Expr::empty());
        self.distinct_keys = Some(id);

        let named = entries.iter().filter(|entry| entry.is_required && entry.key().is_some());
        let counted = shape.min.saturating_sub(named.count() as u32);
        let (mut forced_items, mut values_needed) = (Vec::new(), Vec::new());
        // A printer puts a witness last, where no repeat of its key can replace its value.
        let is_printable =
            counted <= 1 && sets.iter().filter(|(_, is_witness)| *is_witness).count() <= 1;
        let mut is_endless = true;
        for (keys, is_witness) in sets {
            let supply = self.supply(keys)?;
            is_endless &= supply == Supply::Endless;
            if is_witness && matches!(supply, Supply::Counted(..PLENTY)) {
                let message = "a rule that some undeclared key must meet cannot be enforced: the keys can run out";
                return Err(self.schema.place(Error::unsupported(message), keyword));
            }
            // The first undeclared key is always new.
            if is_witness || counted > 1 {
                forced_items.push(self.undeclared_key(keys)?);
                values_needed.push(counted.max(if is_witness { WITNESS_RIVALS } else { 0 }));
            }
        }
        let pointer = self.schema.documents.pointer(keyword);
        let keys = Distinct {
            id,
            pointer,
            comparison,
            is_endless,
            is_printable,
            forced_items,
            values_needed,
        };
        Ok(Expr::DistinctStart(Arc::new(keys)))
    }

    /// One of a set of keys. In an XML style it has the markers on both its sides.
    pub(super) fn undeclared_key(&mut self, keys: Formula) -> Result<Expr, Error> {
        let key = match self.markup {
            Some(markup) => markup.delimited(self.parameter_names(markup, keys)?),
            None if self.is_gemma() => self.raw_keys(keys, &[], ":,{}[]< ")?,
            None => self.scalars(keys, STRING)?,
        };
        Ok(match self.distinct_keys {
            Some(owner) if !key.is_nothing() => Expr::DistinctItem { owner, value: key.into() },
            _ => key,
        })
    }
}

fn excludes_literals(expr: &Expr) -> bool {
    let is_literal = |expr: &Expr| matches!(expr, Expr::Literal(_));
    matches!(expr, Expr::Not(inner) if is_literal(inner)
        || matches!(&**inner, Expr::Choice(all) if all.iter().all(is_literal)))
}

/// Whether every text that the term can read can be read on.
fn is_endless(terms: &mut Terms, start: TermId) -> Result<bool, OutOfFuel> {
    let (mut seen, mut pending) = (HashSet::from_iter([start]), vec![start]);
    while let Some(term) = pending.pop() {
        let mut goes_on = false;
        for edge in terms.edges(term)?.to_vec() {
            if terms.is_live(edge.target)? {
                goes_on = true;
                pending.extend(seen.insert(edge.target).then_some(edge.target));
            }
        }
        if !goes_on || seen.len() > MAX_STATES {
            return Ok(false);
        }
    }
    Ok(true)
}

/// How many sentences a term has, up to `PLENTY`. One of over 256 characters counts as that many.
fn count(
    terms: &mut Terms,
    term: TermId,
    length: usize,
    known: &mut HashMap<TermId, u64>,
) -> Result<u64, OutOfFuel> {
    if !terms.is_live(term)? {
        return Ok(0);
    }
    // A term that leads back to itself has endlessly many.
    if let Some(earlier) = known.get(&term).copied().or((length > 256).then_some(PLENTY)) {
        return Ok(earlier);
    }
    known.insert(term, PLENTY);
    let mut total = u64::from(terms.facts(term).nullable);
    for edge in terms.edges(term)?.to_vec() {
        terms.fuel.spend(1)?;
        total +=
            u64::from(edge.high - edge.low + 1) * count(terms, edge.target, length + 1, known)?;
        if total >= PLENTY {
            return Ok(PLENTY);
        }
    }
    known.insert(term, total);
    Ok(total)
}

/// Adds the sentences of a term that has few, each after `start`.
fn spell(
    terms: &mut Terms,
    term: TermId,
    start: &mut String,
    out: &mut Vec<String>,
) -> Result<(), OutOfFuel> {
    out.extend(terms.facts(term).nullable.then(|| start.clone()));
    for edge in terms.edges(term)?.to_vec() {
        if terms.is_live(edge.target)? {
            for c in (edge.low..=edge.high).filter_map(char::from_u32) {
                terms.fuel.spend(1)?;
                start.push(c);
                spell(terms, edge.target, start, out)?;
                start.pop();
            }
        }
    }
    Ok(())
}
