//! The formula of each keyword.

use super::Schema;
use super::decimal::{Decimal, MOST_DIGITS};
use super::document::{Documents, Value, ValueId};
use super::formula::{
    ALL, ARRAY, ArrayRule, BOOLEAN, Contains, Formula, Key, NULL, NUMBER, Node, OBJECT, ObjectRule,
    STRING, Scalar,
};
use super::references::{Draft, Scope};
use crate::Error;

/// `multipleOf` is run as a remainder, with a state for each.
const LARGEST_MODULUS: u32 = 200_000;
/// The keys under which model APIs wrap a schema.
const WRAPPERS: [&str; 5] = ["schema", "json_schema", "input_schema", "parameters", "function"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    Ref,
    Type,
    Enum,
    Const,
    AllOf,
    AnyOf,
    OneOf,
    Not,
    If,
    Bound {
        is_lower: bool,
        is_exclusive: bool,
    },
    MultipleOf,
    Count {
        of: u8,
        is_lower: bool,
    },
    Pattern,
    Format,
    PrefixItems,
    Items,
    AdditionalItems,
    Contains,
    UniqueItems,
    UnevaluatedItems,
    Properties,
    PatternProperties,
    AdditionalProperties,
    PropertyNames,
    Required,
    Dependencies,
    UnevaluatedProperties,
    /// An annotation, or a keyword that another one reads.
    Passive,
}

/// A keyword, and the first and last drafts that have it.
fn keyword(name: &str) -> Option<(Keyword, Draft, Draft)> {
    use Draft::{Four, Of2019, Of2020, Seven, Six, Undeclared};
    let since = |draft, keyword| Some((keyword, draft, Undeclared));
    let bound = |is_lower, is_exclusive| since(Four, Keyword::Bound { is_lower, is_exclusive });
    let count = |of, is_lower| since(Four, Keyword::Count { of, is_lower });
    match name {
        "$ref" => since(Four, Keyword::Ref),
        "$recursiveRef" => Some((Keyword::Ref, Of2019, Of2019)),
        "$dynamicRef" => since(Of2020, Keyword::Ref),
        "type" => since(Four, Keyword::Type),
        "enum" => since(Four, Keyword::Enum),
        "const" => since(Six, Keyword::Const),
        "allOf" => since(Four, Keyword::AllOf),
        "anyOf" => since(Four, Keyword::AnyOf),
        "oneOf" => since(Four, Keyword::OneOf),
        "not" => since(Four, Keyword::Not),
        "if" => since(Seven, Keyword::If),
        "minimum" => bound(true, false),
        "maximum" => bound(false, false),
        "exclusiveMinimum" => bound(true, true),
        "exclusiveMaximum" => bound(false, true),
        "multipleOf" => since(Four, Keyword::MultipleOf),
        "minLength" => count(STRING, true),
        "maxLength" => count(STRING, false),
        "minItems" => count(ARRAY, true),
        "maxItems" => count(ARRAY, false),
        "minProperties" => count(OBJECT, true),
        "maxProperties" => count(OBJECT, false),
        "pattern" => since(Four, Keyword::Pattern),
        "format" => since(Four, Keyword::Format),
        "prefixItems" => since(Of2020, Keyword::PrefixItems),
        "items" => since(Four, Keyword::Items),
        "additionalItems" => since(Four, Keyword::AdditionalItems),
        "contains" => since(Six, Keyword::Contains),
        "uniqueItems" => since(Four, Keyword::UniqueItems),
        "unevaluatedItems" => since(Of2019, Keyword::UnevaluatedItems),
        "properties" => since(Four, Keyword::Properties),
        "patternProperties" => since(Four, Keyword::PatternProperties),
        "additionalProperties" => since(Four, Keyword::AdditionalProperties),
        "propertyNames" => since(Six, Keyword::PropertyNames),
        "required" => since(Four, Keyword::Required),
        "dependencies" => since(Four, Keyword::Dependencies),
        "dependentRequired" | "dependentSchemas" => since(Of2019, Keyword::Dependencies),
        "unevaluatedProperties" => since(Of2019, Keyword::UnevaluatedProperties),
        "then" | "else" => since(Seven, Keyword::Passive),
        "minContains" | "maxContains" => since(Of2019, Keyword::Passive),
        "nullable" => since(Undeclared, Keyword::Passive),
        "$schema" | "$id" | "id" | "$anchor" | "$dynamicAnchor" | "$recursiveAnchor"
        | "$vocabulary" | "$comment" | "$defs" | "definitions" | "title" | "description"
        | "default" | "examples" | "example" | "deprecated" | "readOnly" | "writeOnly"
        | "contentEncoding" | "contentMediaType" | "contentSchema" | "discriminator" => {
            since(Four, Keyword::Passive)
        }
        _ => None,
    }
}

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
            _ => self.formulas.add(Node::Schema(value, scope)),
        }
    }

    pub(super) fn malformed(&self, keyword: ValueId, expected: &str) -> Error {
        let name = self
            .documents
            .ancestors(keyword)
            .find_map(|value| self.documents.key(value))
            .unwrap_or_default();
        self.place(Error::invalid(format!("`{name}` must be {expected}")), keyword)
    }

    pub(super) fn keywords(&mut self, schema: ValueId, scope: Scope) -> Result<Formula, Error> {
        let (site, keywords) = self.open(schema, scope)?;
        let mut parts = Vec::with_capacity(keywords.len());
        for (keyword, value) in keywords {
            let part = self.keyword(site, keyword, value)?;
            self.formulas.set_origin(part, value);
            parts.push(part);
        }
        Ok(self.formulas.and(parts))
    }

    /// The keywords of a schema object that are in force.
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
        let only_ref = self.documents.member(schema, "$ref").filter(|_| site.draft <= Draft::Seven);
        let (mut keywords, mut ignored) = (Vec::new(), Vec::new());
        for (name, value) in self.documents.members(schema) {
            let why = match keyword(name) {
                Some((_, first, last))
                    if site.draft != Draft::Undeclared && !(first..=last).contains(&site.draft) =>
                {
                    "is not a keyword of the declared draft"
                }
                Some((Keyword::Passive, ..))
                    if name == "$schema"
                        && self
                            .documents
                            .string(value)
                            .is_some_and(|uri| uri.contains("/draft-03/")) =>
                {
                    return Err(self.place(
                        Error::unsupported(
                            "`$schema` declares draft 3; drafts 4 to 2020-12 are supported",
                        ),
                        value,
                    ));
                }
                Some((Keyword::Passive, ..)) => continue,
                Some(_) if only_ref.is_some_and(|reference| reference != value) => {
                    "has no effect beside `$ref` before draft 2019-09"
                }
                Some((keyword, ..)) => {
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
        self.spend(8 + keywords.len() + ignored.len())?;
        ignored.into_iter().for_each(|(value, message)| self.warn(value, false, message));
        Ok((site, keywords))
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
                match self.branch_values(&branches, keyword == Keyword::OneOf)? {
                    Some(values) => self.formulas.one_of_values(values),
                    None if keyword == Keyword::AnyOf => self.formulas.or(branches),
                    None => self.exactly_one(value, &branches)?,
                }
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
                        self.formulas.when(condition, then, otherwise)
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
                // No text that a model writes reaches the largest count.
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
            Keyword::Properties => {
                let properties = self
                    .named(value)?
                    .into_iter()
                    .map(|(key, value)| (key, self.subschema(value, site.scope)))
                    .collect();
                self.formulas.object(ObjectRule::Properties(properties))
            }
            Keyword::PatternProperties => {
                let patterns = self.key_patterns(value)?;
                let rules: Vec<Formula> = patterns
                    .into_iter()
                    .map(|(keys, value)| self.each(site, keys, value))
                    .collect();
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
            .map(str::to_owned)
            .ok_or_else(|| self.malformed(value, "a string"))
    }

    fn number(&self, value: ValueId) -> Result<Decimal, Error> {
        let Value::Number(text) = self.documents.get(value) else {
            return Err(self.malformed(value, "a number"));
        };
        Decimal::parse(text).ok_or_else(|| {
            self.place(
                Error::limit(format!("the number passes the limit of {MOST_DIGITS} digits")),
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
            Value::Array => Ok(self.documents.children(value).collect()),
            _ => Err(self.malformed(value, "an array")),
        }
    }

    pub(super) fn named(&mut self, value: ValueId) -> Result<Vec<(Key, ValueId)>, Error> {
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
        self.documents
            .member(site.schema, name)
            .map_or(Formula::TRUE, |value| self.subschema(value, site.scope))
    }

    fn sibling_is_true(&self, site: Site, name: &str) -> bool {
        self.documents
            .member(site.schema, name)
            .is_some_and(|value| self.documents.get(value) == Value::Bool(true))
    }

    fn types(&mut self, site: Site, value: ValueId) -> Result<Formula, Error> {
        const INTEGER: u8 = ALL + 1;
        let of = |name: ValueId| match self.documents.string(name) {
            Some("null") => Ok(NULL),
            Some("boolean") => Ok(BOOLEAN),
            Some("number") => Ok(NUMBER),
            Some("integer") => Ok(INTEGER),
            Some("string") => Ok(STRING),
            Some("array") => Ok(ARRAY),
            Some("object") => Ok(OBJECT),
            _ => {
                Err(self.malformed(name, "null, boolean, number, integer, string, array or object"))
            }
        };
        let mut types = match self.documents.get(value) {
            Value::Array => self
                .documents
                .children(value)
                .try_fold(0, |types, name| of(name).map(|one| types | one))?,
            _ => of(value)?,
        };
        if site.draft == Draft::Undeclared && self.sibling_is_true(site, "nullable") {
            types |= NULL;
        }
        if types & (INTEGER | NUMBER) != INTEGER {
            return Ok(self.formulas.add(Node::Types(types & ALL)));
        }
        let may_have_point = site.draft != Draft::Four && !self.reader.plain_integers;
        let parts = [Node::Types(types & ALL | NUMBER), Node::Integer { may_have_point }]
            .map(|node| self.formulas.add(node));
        Ok(self.formulas.and(parts))
    }

    fn constants(&mut self, values: &[ValueId]) -> Result<Formula, Error> {
        let (mut scalars, mut alternatives) = (Vec::new(), Vec::new());
        for &value in values {
            match self.documents.get(value) {
                Value::Null => scalars.push(Scalar::Null),
                Value::Bool(value) => scalars.push(Scalar::Bool(value)),
                Value::Number(_) => scalars.push(Scalar::Number(self.number(value)?)),
                Value::String(text) => scalars.push(Scalar::String(text.into())),
                Value::Array => alternatives.push(self.constant_array(value)?),
                Value::Object => alternatives.push(self.constant_object(value)?),
            }
        }
        alternatives.push(self.formulas.one_of_values(scalars));
        Ok(self.formulas.or(alternatives))
    }

    fn constant_array(&mut self, value: ValueId) -> Result<Formula, Error> {
        let items = self.list(value)?;
        let length = items.len() as u32;
        let mut parts = vec![
            self.formulas.add(Node::Types(ARRAY)),
            self.formulas.array(ArrayRule::Count(length, Some(length))),
        ];
        for (index, item) in (0..).zip(items) {
            parts.push(
                self.constants(&[item])
                    .map(|item| self.formulas.array(ArrayRule::Item(index, item)))?,
            );
        }
        Ok(self.formulas.and(parts))
    }

    fn constant_object(&mut self, value: ValueId) -> Result<Formula, Error> {
        let (keys, values): (Vec<Key>, Vec<ValueId>) = self.named(value)?.into_iter().unzip();
        let properties = keys
            .iter()
            .zip(values)
            .map(|(&key, value)| Ok((key, self.constants(&[value])?)))
            .collect::<Result<_, Error>>()?;
        let others = self.formulas.other_keys(keys.iter().copied());
        let rules = [
            ObjectRule::Properties(properties),
            ObjectRule::Required(keys.into()),
            ObjectRule::Each(others, Formula::FALSE),
        ];
        let parts: Vec<Formula> = rules
            .map(Node::Object)
            .into_iter()
            .chain([Node::Types(OBJECT)])
            .map(|node| self.formulas.add(node))
            .collect();
        Ok(self.formulas.and(parts))
    }

    /// Halving the list keeps the formula near its size, where negating all the other branches in
    /// each branch would square it.
    fn exactly_one(&mut self, keyword: ValueId, branches: &[Formula]) -> Result<Formula, Error> {
        if let [] | [_] = branches {
            return Ok(branches.first().copied().unwrap_or(Formula::FALSE));
        }
        let (left, right) = branches.split_at(branches.len() / 2);
        let mut cases = [Formula::FALSE; 2];
        for (case, (chosen, others)) in cases.iter_mut().zip([(left, right), (right, left)]) {
            let (one, any_other) =
                (self.exactly_one(keyword, chosen)?, self.formulas.or(others.iter().copied()));
            let no_other = self.formulas.not(any_other);
            *case = self.formulas.both(one, no_other);
        }
        self.spend(branches.len())?;
        let formula = self.formulas.or(cases);
        self.formulas.set_origin(formula, keyword);
        Ok(formula)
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
        Ok(self.formulas.add(Node::Compare([!is_lower, !is_exclusive, is_lower], bound)))
    }

    fn multiple(&mut self, value: ValueId) -> Result<Formula, Error> {
        let step = self.number(value)?;
        if step.is_zero() || step.is_negative {
            return Err(self.malformed(value, "greater than 0"));
        }
        let Some(modulus) = step.digits.parse().ok().filter(|&modulus| modulus <= LARGEST_MODULUS)
        else {
            let message = format!(
                "`multipleOf` cannot be enforced when its significant digits, read as an integer, exceed {LARGEST_MODULUS}"
            );
            return Err(self.place(Error::unsupported(message), value));
        };
        Ok(self.formulas.add(Node::Multiple { modulus, exponent: step.exponent() }))
    }

    /// The index from which an items keyword applies to every item, if it is one that does.
    pub(super) fn items_from(&self, site: Site, keyword: Keyword, value: ValueId) -> Option<u32> {
        let tuple = |name| {
            self.documents
                .member(site.schema, name)
                .filter(|&tuple| self.documents.get(tuple) == Value::Array)
        };
        let length = |tuple| self.documents.children(tuple).count() as u32;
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
            self.documents
                .member(site.schema, name)
                .filter(|_| site.draft >= Draft::Of2019)
                .map(|count| self.count(count))
        };
        let (min, max) =
            (count("minContains").transpose()?.unwrap_or(1), count("maxContains").transpose()?);
        let items = self.subschema(value, site.scope);
        Ok(self.formulas.array(ArrayRule::Contains(Contains { from: 0, items, min, max })))
    }

    /// The keys of each of `patternProperties`, with its subschema.
    pub(super) fn key_patterns(
        &mut self,
        value: ValueId,
    ) -> Result<Vec<(Formula, ValueId)>, Error> {
        let patterns = self.named(value)?.into_iter();
        patterns
            .map(|(key, value)| Ok((self.pattern(&self.formulas.name(key).clone(), value)?, value)))
            .collect()
    }

    fn additional_keys(&mut self, site: Site) -> Result<Formula, Error> {
        let declared = self
            .documents
            .member(site.schema, "properties")
            .map_or(Ok(Vec::new()), |value| self.named(value))?;
        let mut parts = vec![self.formulas.other_keys(declared.into_iter().map(|(key, _)| key))];
        if let Some(patterns) = self.documents.member(site.schema, "patternProperties") {
            parts.extend(
                self.key_patterns(patterns)?.into_iter().map(|(keys, _)| self.formulas.not(keys)),
            );
        }
        Ok(self.formulas.and(parts))
    }

    /// The values of these keys are in a subschema, which thereby asks for them.
    pub(super) fn each(&mut self, site: Site, keys: Formula, subschema: ValueId) -> Formula {
        match self.subschema(subschema, site.scope) {
            Formula::TRUE => self.invite(keys),
            Formula::FALSE => self.formulas.object(ObjectRule::Each(keys, Formula::FALSE)),
            values => {
                let rules =
                    [self.formulas.object(ObjectRule::Each(keys, values)), self.invite(keys)];
                self.formulas.and(rules)
            }
        }
    }

    fn invite(&mut self, keys: Formula) -> Formula {
        if self.reader.strict_objects {
            self.formulas.object(ObjectRule::Invites(keys))
        } else {
            Formula::TRUE
        }
    }

    fn required_keys(&mut self, value: ValueId) -> Result<Vec<Key>, Error> {
        let mut keys = Vec::new();
        for name in self.list(value)? {
            let Some(name) = self.documents.string(name) else {
                return Err(self.malformed(name, "an array of strings"));
            };
            let key = self.formulas.key(name);
            self.formulas.set_requirement(key, value);
            keys.push(key);
        }
        Ok(keys)
    }

    fn required(&mut self, value: ValueId) -> Result<Formula, Error> {
        let keys = self.required_keys(value)?;
        Ok(if keys.is_empty() {
            Formula::TRUE
        } else {
            self.formulas.object(ObjectRule::Required(keys.into()))
        })
    }

    /// The objects that have a key.
    pub(super) fn has_key(&mut self, key: Key) -> Formula {
        let parts = [
            self.formulas.add(Node::Types(OBJECT)),
            self.formulas.object(ObjectRule::Required([key].into())),
        ];
        self.formulas.and(parts)
    }

    /// The values that are in `then` if they have a key.
    pub(super) fn with_key(&mut self, key: Key, then: Formula) -> Formula {
        let present = self.has_key(key);
        self.formulas.when(present, then, Formula::TRUE)
    }

    fn dependencies(&mut self, site: Site, value: ValueId) -> Result<Formula, Error> {
        let mut parts = Vec::new();
        for (key, dependency) in self.named(value)? {
            let part = if self.documents.get(dependency) == Value::Array {
                let keys = self.required_keys(dependency)?;
                self.formulas.object(ObjectRule::Needs(key, keys.into()))
            } else {
                let then = self.subschema(dependency, site.scope);
                self.with_key(key, then)
            };
            self.formulas.set_origin(part, value);
            parts.push(part);
        }
        Ok(self.formulas.and(parts))
    }
}
