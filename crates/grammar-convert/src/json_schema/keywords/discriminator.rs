//! OpenAPI's `discriminator`: the value of one key picks the branch.
//!
//! A branch is picked by the keys of `mapping` that name it. If there are none, it is picked by the
//! last part of its `$ref`, and by the values that it lists for the key and that name no other branch.

use foldhash::{HashMap, HashSet};

use super::Site;
use super::branches::Tags;
use crate::Error;
use crate::json::{Value, ValueId};
use crate::json_schema::formula::{Formula, OBJECT, Scalar};
use crate::json_schema::sides::Side;
use crate::json_schema::{Schema, uri};

/// A branch that has objects.
struct Branch {
    formula: Formula,
    /// What it allows as the key's value.
    allowed: Formula,
    reference: Option<String>,
    is_mapped: bool,
}

impl Schema<'_> {
    /// A schema's `discriminator` and the `propertyName` in it, if it has branches to pick from.
    pub(super) fn discriminated(&self, schema: ValueId) -> Option<(ValueId, ValueId)> {
        let documents = &self.documents;
        let discriminator = documents.member(schema, "discriminator")?;
        let is_list = |key| {
            documents.member(schema, key).is_some_and(|list| documents.get(list) == Value::Array)
        };
        ["oneOf", "anyOf"].into_iter().find(|key| is_list(key))?;
        Some((discriminator, documents.member(discriminator, "propertyName")?))
    }

    /// The formula of the branches at `keyword`, if a discriminator picks from them.
    pub(super) fn discriminator(
        &mut self,
        site: Site,
        keyword: ValueId,
        formulas: &[Formula],
        is_exclusive: bool,
    ) -> Result<Option<Formula>, Error> {
        let Some((discriminator, name)) = self.discriminated(site.schema) else { return Ok(None) };
        if !is_exclusive && self.sibling(site, "oneOf").is_some() {
            return Ok(None);
        }
        if self.documents.string_has_lone_surrogate(name) {
            return Err(self.unwritable_key(name));
        }
        self.blamed = discriminator;
        let key = self.string(name).map(|name| self.formulas.key(&name))?;
        let mut branches = Vec::new();
        for (schema, &formula) in self.list(keyword)?.into_iter().zip(formulas) {
            if self.summary(formula)?.some & OBJECT != 0 {
                let reference = self.documents.member(schema, "$ref");
                let reference = reference.map(|value| self.string(value)).transpose()?;
                let allowed = self.value_of_key(formula, key)?;
                branches.push(Branch { formula, allowed, reference, is_mapped: false });
            }
        }
        let mut tags = self.mapped_tags(discriminator, &mut branches)?;
        self.add_implicit_tags(&branches, &mut tags)?;
        let picked: HashSet<Formula> = tags.values().flatten().copied().collect();
        if branches.iter().any(|branch| !picked.contains(&branch.formula)) {
            let message =
                "`discriminator` has no value for some branch, and is read as an annotation";
            self.warn(discriminator, message.to_owned());
            return Ok(None);
        }
        self.switch(keyword, key, tags, formulas, is_exclusive).map(Some)
    }

    fn mapped_tags(
        &mut self,
        discriminator: ValueId,
        branches: &mut [Branch],
    ) -> Result<Tags, Error> {
        let mut tags = Tags::new();
        let Some(mapping) = self
            .documents
            .member(discriminator, "mapping")
            .filter(|&all| self.documents.get(all) != Value::Null)
        else {
            return Ok(tags);
        };
        let mut index_of: HashMap<String, usize> = HashMap::default();
        for (index, branch) in branches.iter().enumerate() {
            if let Some(reference) = &branch.reference {
                index_of.insert(reference.clone(), index);
                index_of.entry(schema_name(reference)).or_insert(index);
            }
        }
        for (tag, target) in self.named(mapping)? {
            // For a nested union, Pydantic writes a whole schema here. Such a branch lists its own
            // tags, so it needs no mapping.
            let Value::String(target) = self.documents.get(target) else { continue };
            let index = index_of.get(target).or_else(|| index_of.get(&schema_name(target)));
            let Some(branch) = index.map(|&index| &mut branches[index]) else { continue };
            // The keys of `mapping` are strings even where the tags are numbers.
            let tag = Scalar::String(self.formulas.name(tag).clone());
            if self.holds(branch.allowed, &tag, false, Side::Outer)? {
                branch.is_mapped = true;
                tags.insert(tag, vec![branch.formula]);
            }
        }
        Ok(tags)
    }

    fn add_implicit_tags(&mut self, branches: &[Branch], tags: &mut Tags) -> Result<(), Error> {
        let unmapped = || branches.iter().filter(|branch| !branch.is_mapped);
        let (mut named, mut listed) = (Tags::new(), Tags::new());
        for branch in unmapped() {
            if let Some(reference) = &branch.reference {
                let name = Scalar::String(schema_name(reference).into());
                if self.holds(branch.allowed, &name, false, Side::Outer)? {
                    named.entry(name).or_default().push(branch.formula);
                }
            }
            for value in self.listed_scalars(branch.allowed)?.unwrap_or_default() {
                listed.entry(value).or_default().push(branch.formula);
            }
        }
        for (tag, picked) in named.into_iter().chain(listed) {
            tags.entry(tag).or_insert(picked);
        }
        Ok(())
    }
}

/// `Cat` for `#/components/schemas/Cat`.
fn schema_name(reference: &str) -> String {
    let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
    uri::decoded(last).replace("~1", "/").replace("~0", "~")
}
