//! `unevaluatedProperties` and `unevaluatedItems`.
//!
//! Which keys count as evaluated depends on which subschemas hold. Beside `"anyOf": [A, B]`, the
//! keys of `A` are evaluated only in an object that fits `A`. So the keyword becomes a choice of
//! *cases*, each with a condition and what is evaluated under it.
//!
//! The cases may overlap. An object that fits both `A` and `B` can pass by the case of `A` alone,
//! because evaluating fewer keys only makes the keyword stricter.

use super::Schema;
use super::formula::{ArrayRule, Formula};
use super::keywords::{Keyword, Site};
use super::resources::{Draft, Scope};
use crate::Error;
use crate::json::{Value, ValueId};

const MAX_CASES: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Case {
    condition: Formula,
    /// The evaluated keys; or, for arrays, the values that `contains` evaluates.
    evaluated: Formula,
    /// The count of leading items that are evaluated.
    prefix: u32,
}

const NOTHING: Case = Case { condition: Formula::TRUE, evaluated: Formula::FALSE, prefix: 0 };
const EVERYTHING: Case = Case { evaluated: Formula::TRUE, ..NOTHING };

/// Which of the two keywords is being read, and where.
#[derive(Clone, Copy)]
struct Target {
    keyword: Keyword,
    value: ValueId,
}

impl Schema<'_> {
    pub(super) fn unevaluated(
        &mut self,
        site: Site,
        keyword: Keyword,
        value: ValueId,
    ) -> Result<Formula, Error> {
        self.blamed = value;
        let mut alternatives = Vec::new();
        for case in
            self.cases(site.schema, site.scope, Target { keyword, value }, &mut Vec::new())?
        {
            let rule = if case.evaluated == Formula::TRUE {
                Formula::TRUE
            } else if keyword == Keyword::UnevaluatedProperties {
                let keys = self.formulas.not(case.evaluated);
                self.each(site, keys, value)
            } else {
                let items = self.subschema(value, site.scope);
                let items = self.formulas.or([items, case.evaluated]);
                self.formulas.array(ArrayRule::ItemsFrom(case.prefix, items))
            };
            alternatives.push(self.formulas.both(case.condition, rule));
        }
        Ok(self.formulas.or(alternatives))
    }

    /// What a schema evaluates, given that it holds. `path` has the schemas that lead to it.
    fn cases(
        &mut self,
        schema: ValueId,
        scope: Scope,
        target: Target,
        path: &mut Vec<ValueId>,
    ) -> Result<Vec<Case>, Error> {
        let mut cases = vec![NOTHING];
        if let Value::Bool(_) = self.documents.get(schema) {
            return Ok(cases);
        }
        if path.contains(&schema) {
            return Err(self.reference_loop(schema));
        }
        path.push(schema);
        let (site, keywords) = self.open(schema, scope)?;
        for (keyword, value) in keywords {
            for factor in
                self.nested(value, |this| this.factors(site, keyword, value, target, path))?
            {
                cases = self.product(&cases, &factor)?;
            }
        }
        path.pop();
        Ok(cases)
    }

    /// The lists of cases that a keyword adds. The lists are independent: a value picks one case
    /// from each.
    fn factors(
        &mut self,
        site: Site,
        keyword: Keyword,
        value: ValueId,
        target: Target,
        path: &mut Vec<ValueId>,
    ) -> Result<Vec<Vec<Case>>, Error> {
        let mut below = |this: &mut Self, schema, condition: Option<Formula>| {
            let cases = this.cases(schema, site.scope, target, path)?;
            let condition = condition.unwrap_or_else(|| this.subschema(schema, site.scope));
            this.product(&cases, &[Case { condition, ..NOTHING }])
        };
        let optional = |cases: Vec<Case>| [cases, vec![NOTHING]].concat();
        let mut factors = Vec::new();
        match keyword {
            Keyword::Ref => {
                let schema = self.resolve(value, site.scope)?;
                factors.push(below(self, schema, Some(Formula::TRUE))?);
            }
            Keyword::AllOf | Keyword::AnyOf | Keyword::OneOf => {
                for branch in self.list(value)? {
                    let cases =
                        below(self, branch, (keyword == Keyword::AllOf).then_some(Formula::TRUE))?;
                    factors.push(if keyword == Keyword::AnyOf { optional(cases) } else { cases });
                }
                if keyword == Keyword::OneOf {
                    factors = vec![factors.concat()];
                }
            }
            Keyword::If => {
                let holds = self.subschema(value, site.scope);
                let fails = self.formulas.not(holds);
                let mut branch = |this: &mut Self, name, condition| match this.sibling(site, name) {
                    Some(schema) => below(this, schema, Some(condition)),
                    None => Ok(vec![Case { condition, ..NOTHING }]),
                };
                let (own, then) = (branch(self, "if", holds)?, branch(self, "then", holds)?);
                factors.push([self.product(&own, &then)?, branch(self, "else", fails)?].concat());
            }
            Keyword::Dependencies => {
                for (key, schema) in self.named(value)? {
                    if self.documents.get(schema) != Value::Array {
                        let present = self.has_key(key);
                        factors.push(optional(below(self, schema, Some(present))?));
                    }
                }
            }
            _ if keyword == target.keyword && value != target.value => {
                factors.push(vec![EVERYTHING])
            }
            _ if target.keyword == Keyword::UnevaluatedProperties => {
                factors.push(vec![self.evaluated_keys(keyword, value)?])
            }
            _ => factors.push(vec![self.evaluated_items(site, keyword, value)]),
        }
        Ok(factors)
    }

    fn evaluated_keys(&mut self, keyword: Keyword, value: ValueId) -> Result<Case, Error> {
        let evaluated = match keyword {
            Keyword::AdditionalProperties => Formula::TRUE,
            Keyword::Properties => {
                let keys = self.named(value)?.into_iter().map(|(key, _)| key);
                let others = self.formulas.other_keys(keys);
                self.formulas.not(others)
            }
            Keyword::PatternProperties => self
                .key_patterns(value)
                .map(|all| self.formulas.or(all.into_iter().map(|(keys, _)| keys)))?,
            _ => Formula::FALSE,
        };
        Ok(Case { evaluated, ..NOTHING })
    }

    fn evaluated_items(&mut self, site: Site, keyword: Keyword, value: ValueId) -> Case {
        match keyword {
            _ if self.items_from(site, keyword, value).is_some() => EVERYTHING,
            Keyword::PrefixItems | Keyword::Items => {
                Case { prefix: self.documents.children(value).count() as u32, ..NOTHING }
            }
            Keyword::Contains if site.draft >= Draft::Of2020 => {
                Case { evaluated: self.subschema(value, site.scope), ..NOTHING }
            }
            _ => NOTHING,
        }
    }

    /// Each case of `left` combined with each of `right`.
    fn product(&mut self, left: &[Case], right: &[Case]) -> Result<Vec<Case>, Error> {
        self.spend(8 * left.len() * right.len())?;
        let mut cases = Vec::new();
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let (condition, evaluated) = (
                self.formulas.both(a.condition, b.condition),
                self.formulas.or([a.evaluated, b.evaluated]),
            );
            cases.push(Case { condition, evaluated, prefix: a.prefix.max(b.prefix) });
        }
        // Drop a case if one without a condition evaluates the same.
        cases.sort_unstable_by_key(|case| (case.evaluated, case.prefix, case.condition));
        cases.dedup_by(|next, kept| {
            *next == *kept || Case { condition: Formula::TRUE, ..*next } == *kept
        });
        if cases.len() > MAX_CASES {
            return Err(self.too_complex(&format!("more than {MAX_CASES} cases")));
        }
        Ok(cases)
    }
}
