//! The formula of each keyword.

mod branches;
mod constants;
mod discriminator;
mod objects;
mod strings;
mod table;
mod types;
mod wrappers;

pub(super) use self::table::Keyword;
use grammar_core::ir::text_steps;

use self::table::{Known, keyword};
use self::wrappers::WRAPPERS;
use super::Schema;
use super::decimal::{Decimal, MAX_DIGITS};
use super::formula::{
    ARRAY, ArrayRule, Contains, Formula, Key, Node, ObjectRule, Orderings, STRING,
};
use super::resources::{Draft, Scope};
use crate::Error;
use crate::json::{Documents, LONE_SURROGATE, Value, ValueId};

/// `multipleOf` is enforced by tracking a remainder, which takes a state for each possible one.
const MAX_MODULUS: u32 = 200_000;

/// The constraints that no later draft has.
const DRAFT_3_KEYWORDS: [&str; 3] = ["extends", "disallow", "divisibleBy"];

/// The constraints that another keyword reads.
const DEPENDENT_KEYWORDS: [&str; 4] = ["then", "else", "minContains", "maxContains"];

/// A schema object that is being read.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub schema: ValueId,
    pub scope: Scope,
    pub draft: Draft,
}

impl Schema<'_> {
    pub(super) fn subschema(&mut self, value: ValueId, scope: Scope) -> Formula {
        match self.documents.get(value) {
            Value::Bool(true) => Formula::TRUE,
            Value::Bool(false) => Formula::FALSE,
            Value::Null if value != Documents::FIRST => {
                self.warn_of_null(value);
                Formula::TRUE
            }
            _ => self.formulas.add(Node::Schema(value, scope)),
        }
    }

    fn warn_of_null(&mut self, value: ValueId) {
        let message = format!("`{}` is `null`, and is read as absent", self.keyword_around(value));
        self.warn_of_mistake(value, message);
    }

    /// The value of a keyword beside the one that is being read.
    pub(super) fn sibling(&self, site: Site, name: &str) -> Option<ValueId> {
        self.documents
            .member(site.schema, name)
            .filter(|&value| self.documents.get(value) != Value::Null)
    }

    /// The key of a value, or of the nearest array or object around it that has one.
    fn keyword_around(&self, value: ValueId) -> &str {
        let mut keys = self.documents.ancestors(value).filter_map(|one| self.documents.key(one));
        keys.next().unwrap_or_default()
    }

    pub(super) fn malformed(&self, keyword: ValueId, expected: &str) -> Error {
        let name = self.keyword_around(keyword);
        self.place(Error::invalid(format!("`{name}` must be {expected}")), keyword)
    }

    fn unwritable_key(&self, at: ValueId) -> Error {
        let keyword = self.keyword_around(self.documents.parent(at).unwrap_or(at));
        self.place(Error::unsupported(format!("a key in `{keyword}` {LONE_SURROGATE}")), at)
    }

    pub(super) fn keywords(&mut self, schema: ValueId, scope: Scope) -> Result<Formula, Error> {
        let (site, keywords) = self.open(schema, scope)?;
        let mut parts = Vec::with_capacity(keywords.len());
        for (keyword, value) in keywords {
            let mut part = self.keyword(site, keyword, value)?;
            self.spend(0)?;
            self.formulas.set_origin(part, value);
            let spared = self.spared_types(site, keyword)?;
            if spared != 0 {
                let spared = self.formulas.add(Node::Types(spared));
                part = self.formulas.or([part, spared]);
                self.formulas.set_origin(part, value);
            }
            parts.push(part);
        }
        Ok(self.formulas.and(parts))
    }

    /// Lists the keywords of a schema object that apply, and warns of those that are ignored.
    pub(super) fn open(
        &mut self,
        schema: ValueId,
        scope: Scope,
    ) -> Result<(Site, Vec<(Keyword, ValueId)>), Error> {
        if self.documents.get(schema) != Value::Object {
            return Err(
                self.place(Error::invalid("a schema must be an object, `true` or `false`"), schema)
            );
        }
        let site = Site {
            schema,
            scope: self.enter_scope(schema, scope)?,
            draft: self.documents.draft(schema),
        };
        let only_ref = self.sibling(site, "$ref").filter(|_| site.draft <= Draft::Seven);
        let (mut keywords, mut ignored, mut nulls) = (Vec::new(), Vec::new(), Vec::new());
        for (name, value) in self.documents.members(schema) {
            let why = match keyword(name) {
                Some(Known { drafts, .. })
                    if site.draft != Draft::Undeclared && !drafts.contains(&site.draft) =>
                {
                    "is not a keyword of the declared draft"
                }
                None if DRAFT_3_KEYWORDS.contains(&name) && self.is_in_draft_3(schema) => {
                    let message = format!("draft 3's `{name}` is not supported");
                    return Err(self.place(Error::unsupported(message), value));
                }
                Some(_) if name == "x-guidance" && schema != Documents::FIRST => {
                    "has no effect below the root"
                }
                Some(_) if name == "discriminator" && self.discriminated(schema).is_none() => {
                    "needs a `propertyName`, and `oneOf` or `anyOf` beside it"
                }
                Some(Known { keyword: Keyword::Passive, .. }) => {
                    let is_null = self.documents.get(value) == Value::Null;
                    nulls.extend((is_null && DEPENDENT_KEYWORDS.contains(&name)).then_some(value));
                    continue;
                }
                Some(_) if only_ref.is_some_and(|reference| reference != value) => {
                    "has no effect beside `$ref` before draft 2019-09"
                }
                Some(Known { keyword, .. })
                    if keyword != Keyword::Const && self.documents.get(value) == Value::Null =>
                {
                    nulls.push(value);
                    continue;
                }
                Some(Known { keyword, .. }) => {
                    keywords.push((keyword, value));
                    continue;
                }
                None if schema == Documents::FIRST && WRAPPERS.contains(&name) => {
                    "is not a known keyword (if it holds the schema, give that alone)"
                }
                None => "is not a known keyword",
            };
            ignored
                .push((value, ["`", name, "` ", why, ", and is read as an annotation"].concat()));
        }
        self.spend(8 + keywords.len() + 4 * ignored.len())?;
        ignored.into_iter().for_each(|(value, message)| self.warn(value, message));
        nulls.into_iter().for_each(|value| self.warn_of_null(value));
        Ok((site, keywords))
    }

    fn is_in_draft_3(&self, schema: ValueId) -> bool {
        let documents = &self.documents;
        let mut uris =
            documents.ancestors(schema).filter_map(|one| documents.marked_string(one, "$schema"));
        uris.next().is_some_and(|uri| uri.contains("/draft-03/"))
    }

    fn keyword(&mut self, site: Site, keyword: Keyword, value: ValueId) -> Result<Formula, Error> {
        Ok(match keyword {
            Keyword::Ref => {
                let target = self.resolve(value, site.scope)?;
                self.subschema(target, site.scope)
            }
            Keyword::Type => self.types(site, value)?,
            Keyword::Enum => self.list(value).and_then(|values| self.constants(&values))?,
            Keyword::Const => self.constants(&[value])?,
            Keyword::AllOf => self.subschemas(site, value).map(|all| self.formulas.and(all))?,
            Keyword::AnyOf | Keyword::OneOf => {
                let branches = self.subschemas(site, value)?;
                let is_exclusive = keyword == Keyword::OneOf;
                if let Some(picked) = self.discriminator(site, value, &branches, is_exclusive)? {
                    return Ok(picked);
                }
                // Beside `properties`, the branches of an `anyOf` are parts of one record.
                let are_parts = !is_exclusive && self.sibling(site, "properties").is_some();
                let parts = if are_parts { self.list(value)? } else { Vec::new() };
                let invited = self.invite_declared(&parts)?;
                let union = match self.branch_values(&branches, is_exclusive)? {
                    Some(values) => self.formulas.one_of_values(values),
                    None => self.union(value, &branches, is_exclusive)?,
                };
                self.formulas.set_origin(union, value);
                self.formulas.both(union, invited)
            }
            Keyword::Not => {
                let inner = self.subschema(value, site.scope);
                self.formulas.not(inner)
            }
            Keyword::If => {
                match [self.sibling_schema(site, "then"), self.sibling_schema(site, "else")] {
                    [Formula::TRUE, Formula::TRUE] => Formula::TRUE,
                    [then, otherwise] => {
                        let condition = self.subschema(value, site.scope);
                        let cases = self.formulas.when(condition, then, otherwise);
                        self.formulas.set_origin(cases, value);
                        // Where the condition fails, its keys would not count as declared.
                        let invited = self.invite_declared(&[value])?;
                        self.formulas.both(cases, invited)
                    }
                }
            }
            Keyword::Bound { is_lower, is_exclusive } => {
                self.bound(site, value, is_lower, is_exclusive)?
            }
            Keyword::MultipleOf => self.multiple(value)?,
            Keyword::Count { of, is_lower } => {
                let (min, max) = self
                    .count(value)
                    .map(|count| if is_lower { (count, None) } else { (0, Some(count)) })?;
                // No output is long enough to reach a maximum of `u32::MAX - 1`, so drop it.
                match (min, max.filter(|&max| max < u32::MAX - 1), of) {
                    (0, None, _) => Formula::TRUE,
                    (_, max, STRING) => self.formulas.add(Node::Length(min, max)),
                    (_, max, ARRAY) => self.formulas.array(ArrayRule::Count(min, max)),
                    (_, max, _) => self.formulas.object(ObjectRule::Count(min, max)),
                }
            }
            Keyword::Pattern => {
                self.string(value).and_then(|pattern| self.pattern(&pattern, value))?
            }
            Keyword::Format => self.string(value).and_then(|name| self.format(&name, value))?,
            Keyword::PrefixItems | Keyword::Items | Keyword::AdditionalItems => {
                self.items(site, keyword, value)?
            }
            Keyword::Contains => self.contains(site, value)?,
            Keyword::UniqueItems => match self.documents.get(value) {
                Value::Bool(true) => self.formulas.array(ArrayRule::Unique(value)),
                Value::Bool(false) => Formula::TRUE,
                _ => return Err(self.malformed(value, "`true` or `false`")),
            },
            Keyword::Properties => self.properties(site, value)?,
            Keyword::PatternProperties => {
                let patterns = self.key_patterns(value)?;
                let mut rules = Vec::new();
                for (keys, value) in patterns {
                    rules.push(self.each(site, keys, value));
                    // With `closed_objects`, `each` invites no keys. Those of a pattern count as
                    // declared, so they are invited here.
                    if self.reader.options.closed_objects {
                        rules.push(self.formulas.object(ObjectRule::Invites(keys)));
                    }
                }
                self.formulas.and(rules)
            }
            Keyword::AdditionalProperties => {
                self.additional_keys(site).map(|keys| self.each(site, keys, value))?
            }
            Keyword::PropertyNames => {
                let names = self.subschema(value, site.scope);
                let others = self.formulas.not(names);
                let rules = [
                    self.formulas.object(ObjectRule::Each(others, Formula::FALSE)),
                    self.invite(names),
                ];
                self.formulas.and(rules)
            }
            Keyword::Required => self.required(value)?,
            Keyword::Dependencies => self.dependencies(site, value)?,
            Keyword::UnevaluatedItems | Keyword::UnevaluatedProperties => {
                self.unevaluated(site, keyword, value)?
            }
            Keyword::Passive => Formula::TRUE,
        })
    }

    fn string(&self, value: ValueId) -> Result<String, Error> {
        self.documents
            .string(value)
            .inspect(|text| self.documents.charge(text_steps(text)))
            .map(str::to_owned)
            .ok_or_else(|| self.malformed(value, "a string"))
    }

    fn number(&self, value: ValueId) -> Result<Decimal, Error> {
        let Value::Number(text) = self.documents.get(value) else {
            return Err(self.malformed(value, "a number"));
        };
        self.documents.charge(text_steps(text));
        Decimal::parse(text).ok_or_else(|| {
            self.place(
                Error::limit(format!("the number passes the limit of {MAX_DIGITS} digits")),
                value,
            )
        })
    }

    fn count(&self, value: ValueId) -> Result<u32, Error> {
        let count =
            self.number(value).ok().filter(|count| count.is_integer() && !count.is_negative);
        let count =
            count.ok_or_else(|| self.malformed(value, "an integer that is not negative"))?;
        Ok(count.truncated().min(i64::from(u32::MAX - 1)) as u32)
    }

    pub(super) fn list(&self, value: ValueId) -> Result<Vec<ValueId>, Error> {
        match self.documents.get(value) {
            Value::Array => {
                let items: Vec<ValueId> = self.documents.children(value).collect();
                self.documents.charge(items.len());
                Ok(items)
            }
            _ => Err(self.malformed(value, "an array")),
        }
    }

    /// The members of an object whose keys are property names, such as the value of `properties`.
    pub(super) fn named(&mut self, value: ValueId) -> Result<Vec<(Key, ValueId)>, Error> {
        let is_unwritable = |&member: &ValueId| self.documents.key_has_lone_surrogate(member);
        if let Some(member) = self.documents.children(value).find(is_unwritable) {
            return Err(self.unwritable_key(member));
        }
        match self.documents.get(value) {
            Value::Object => Ok(self
                .documents
                .members(value)
                .map(|(name, member)| (self.formulas.key(name), member))
                .collect()),
            _ => Err(self.malformed(value, "an object")),
        }
    }

    fn subschemas(&mut self, site: Site, value: ValueId) -> Result<Vec<Formula>, Error> {
        Ok(self.list(value)?.into_iter().map(|one| self.subschema(one, site.scope)).collect())
    }

    fn sibling_schema(&mut self, site: Site, name: &str) -> Formula {
        self.sibling(site, name).map_or(Formula::TRUE, |value| self.subschema(value, site.scope))
    }

    fn sibling_is_true(&self, site: Site, name: &str) -> bool {
        self.documents
            .member(site.schema, name)
            .is_some_and(|value| self.documents.get(value) == Value::Bool(true))
    }

    fn bound(
        &mut self,
        site: Site,
        value: ValueId,
        is_lower: bool,
        is_exclusive: bool,
    ) -> Result<Formula, Error> {
        // In draft 4 the exclusive keyword is a flag on the other.
        if is_exclusive && matches!(self.documents.get(value), Value::Bool(_)) {
            return Ok(Formula::TRUE);
        }
        let is_exclusive = is_exclusive
            || self.sibling_is_true(
                site,
                if is_lower { "exclusiveMinimum" } else { "exclusiveMaximum" },
            );
        let bound = self.number(value)?;
        let allowed = Orderings { less: !is_lower, equal: !is_exclusive, greater: is_lower };
        Ok(self.formulas.add(Node::Compare(allowed, bound)))
    }

    fn multiple(&mut self, value: ValueId) -> Result<Formula, Error> {
        let step = self.number(value)?;
        if step.is_zero() || step.is_negative {
            return Err(self.malformed(value, "greater than 0"));
        }
        let Some(modulus) = step.digits.parse().ok().filter(|&modulus| modulus <= MAX_MODULUS)
        else {
            let message = format!(
                "`multipleOf` cannot be enforced when its significant digits, read as an integer, exceed {MAX_MODULUS}"
            );
            return Err(self.place(Error::unsupported(message), value));
        };
        Ok(self.formulas.add(Node::Multiple { modulus, exponent: step.exponent() }))
    }

    /// If the keyword applies to all items from some index on, that index. For `items` beside two
    /// `prefixItems`, it is 2.
    pub(super) fn items_from(&self, site: Site, keyword: Keyword, value: ValueId) -> Option<u32> {
        let tuple = |name| {
            self.documents
                .member(site.schema, name)
                .filter(|&tuple| self.documents.get(tuple) == Value::Array)
        };
        let length = |tuple| self.list(tuple).map_or(0, |items| items.len() as u32);
        match keyword {
            Keyword::AdditionalItems => tuple("items").map(length),
            Keyword::Items if self.documents.get(value) != Value::Array => {
                Some(tuple("prefixItems").filter(|_| site.draft >= Draft::Of2020).map_or(0, length))
            }
            _ => None,
        }
    }

    fn items(&mut self, site: Site, keyword: Keyword, value: ValueId) -> Result<Formula, Error> {
        let rules = match self.items_from(site, keyword, value) {
            Some(from) => vec![ArrayRule::ItemsFrom(from, self.subschema(value, site.scope))],
            None if keyword == Keyword::AdditionalItems => Vec::new(),
            None => (0..)
                .zip(self.subschemas(site, value)?)
                .map(|(index, item)| ArrayRule::Item(index, item))
                .collect(),
        };
        let rules: Vec<Formula> = rules.into_iter().map(|rule| self.formulas.array(rule)).collect();
        Ok(self.formulas.and(rules))
    }

    fn contains(&mut self, site: Site, value: ValueId) -> Result<Formula, Error> {
        let count = |name| {
            self.sibling(site, name)
                .filter(|_| site.draft >= Draft::Of2019)
                .map(|count| self.count(count))
        };
        let (min, max) =
            (count("minContains").transpose()?.unwrap_or(1), count("maxContains").transpose()?);
        let items = self.subschema(value, site.scope);
        Ok(self.formulas.array(ArrayRule::Contains(Contains { from: 0, items, min, max })))
    }
}
