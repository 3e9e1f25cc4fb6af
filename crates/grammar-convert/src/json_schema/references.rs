//! Finds the schema that a `$ref`, `$dynamicRef` or `$recursiveRef` points to.

use foldhash::HashMap;
use grammar_core::ir::text_steps;

use super::Schema;
use super::resources::{Draft, Scope};
use super::uri::{decoded, join, split_fragment};
use crate::Error;
use crate::json::{Documents, LONE_SURROGATE, Value, ValueId};

/// A resolver could go on supplying new documents for ever.
const MAX_DOCUMENTS: usize = 1000;

impl Schema<'_> {
    fn base_uri(&mut self, value: ValueId) -> Result<String, Error> {
        let path: Vec<ValueId> = self.documents.ancestors(value).collect();
        let document = self.documents.outside.iter().find(|(root, _)| Some(root) == path.last());
        let mut base = document.map(|(_, uri)| uri.clone()).unwrap_or_default();
        self.spend(text_steps(&base) + (path.len() + self.documents.outside.len()) / 8)?;
        for &schema in path.iter().rev() {
            if let Some(id) = self.documents.identifier(schema).map(str::to_owned) {
                base = self.join(&base, split_fragment(&id).0)?;
            }
        }
        Ok(base)
    }

    fn join(&mut self, base: &str, reference: &str) -> Result<String, Error> {
        self.spend(8 + (base.len() + reference.len()) / 2).map(|()| join(base, reference))
    }

    /// The schema that the reference at `keyword` points to.
    pub(super) fn resolve(&mut self, keyword: ValueId, scope: Scope) -> Result<ValueId, Error> {
        let reference = self
            .documents
            .string(keyword)
            .ok_or_else(|| self.malformed(keyword, "a string"))?
            .to_owned();
        if self.documents.string_has_lone_surrogate(keyword) {
            return Err(
                self.place(Error::invalid(format!("a reference {LONE_SURROGATE}")), keyword)
            );
        }
        self.spend(reference.len() / 4)?;
        let (uri, fragment) = split_fragment(&reference);
        let fragment = decoded(fragment);
        let resource = if uri.is_empty() {
            self.documents.resource(keyword)
        } else {
            self.resource_at(keyword, uri)?
        };
        // Many generators give every subschema an `id`, and still point from the document's root.
        let root = self.documents.ancestors(resource).last().filter(|_| uri.is_empty());
        let target = self.fragment(resource, &fragment).or_else(|| self.fragment(root?, &fragment));
        let target = target
            .or_else(|| self.nested_definition(keyword, &fragment).filter(|_| uri.is_empty()));
        let target = target.ok_or_else(|| {
            self.place(
                Error::invalid(format!("the reference `{reference}` points to nothing")),
                keyword,
            )
        })?;
        if self.documents.key(keyword) == Some("$ref") {
            return Ok(target);
        }
        self.index()?;
        let anchors = self.references.dynamic_anchors.get(&self.documents.resource(target));
        let compared = anchors.map_or(0, Vec::len) + self.bindings(scope).len();
        self.documents.charge(compared * (1 + text_steps(&fragment)));
        let is_dynamic =
            anchors.is_some_and(|anchors| anchors.contains(&(fragment.clone(), target)));
        let bound = self.bindings(scope).iter().find(|(name, _)| is_dynamic && *name == fragment);
        Ok(bound.map_or(target, |&(_, schema)| schema))
    }

    /// What a schema's `$ref` points to, if that is a plain pointer into the same resource.
    pub(super) fn local_target(&mut self, schema: ValueId) -> Option<ValueId> {
        let keyword = self.documents.member(schema, "$ref")?;
        let reference = self.documents.string(keyword).filter(|text| text.starts_with("#/"))?;
        self.documents.charge(1 + reference.len() / 4);
        let pointer = decoded(&reference[1..]);
        self.fragment(self.documents.resource(keyword), &pointer)
    }

    /// Where `#/$defs/X` leads if the only definition of `X` is nested, or else if a schema around the
    /// reference has one. That happens when a model's schema is pasted into a tool's.
    fn nested_definition(&mut self, keyword: ValueId, fragment: &str) -> Option<ValueId> {
        let path = fragment.strip_prefix("/$defs/").or(fragment.strip_prefix("/definitions/"))?;
        let (name, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        let documents = &self.documents;
        let definitions = self.references.definitions.get_or_insert_with(|| {
            let mut by_name = HashMap::<String, Option<ValueId>>::default();
            let is_table = |&one: &ValueId| {
                matches!(documents.key(one), Some("$defs" | "definitions"))
                    && !documents.is_data(one)
            };
            for (name, schema) in
                documents.in_first().filter(is_table).flat_map(|one| documents.members(one))
            {
                by_name
                    .entry(name.to_owned())
                    .and_modify(|only| *only = None)
                    .or_insert(Some(schema));
            }
            by_name
        });
        let only = *definitions.get(&name.replace("~1", "/").replace("~0", "~"))?;
        let only = only.or_else(|| {
            let around: Vec<ValueId> = self.documents.ancestors(keyword).collect();
            self.documents.charge(around.len());
            let pointer = &fragment[..fragment.len() - rest.len()];
            around.into_iter().find_map(|schema| self.fragment(schema, pointer))
        })?;
        let message = format!(
            "the reference `#{fragment}` points to nothing, and is read as {}",
            self.documents.pointer(only)
        );
        self.warn_of_mistake(keyword, message);
        self.fragment(only, rest)
    }

    fn bindings(&self, scope: Scope) -> &[(String, ValueId)] {
        scope.0.checked_sub(1).map_or(&[], |index| &self.references.scopes[index as usize])
    }

    /// The scope after entering `schema`. Its resource's dynamic anchors are added, except for the
    /// names that an outer resource has already bound.
    pub(super) fn enter_scope(&mut self, schema: ValueId, scope: Scope) -> Result<Scope, Error> {
        self.index()?;
        if self.references.dynamic_anchors.is_empty() {
            return Ok(scope);
        }
        let mut bindings = self.bindings(scope).to_vec();
        let anchors = self.references.dynamic_anchors.get(&self.documents.resource(schema));
        let anchors = anchors.cloned().unwrap_or_default();
        let names: usize =
            bindings.iter().chain(&anchors).map(|(name, _)| 1 + text_steps(name)).sum();
        self.spend(names * (1 + anchors.len() / 4 + self.references.scopes.len()))?;
        for anchor in anchors {
            if bindings.iter().all(|(name, _)| *name != anchor.0) {
                bindings.push(anchor);
            }
        }
        let scopes = &mut self.references.scopes;
        let index = scopes.iter().position(|known| *known == bindings).unwrap_or_else(|| {
            scopes.push(bindings);
            scopes.len() - 1
        });
        Ok(Scope(index as u32 + 1))
    }

    fn fragment(&mut self, resource: ValueId, fragment: &str) -> Option<ValueId> {
        let Some(pointer) = fragment.strip_prefix('/') else {
            let anchor = || self.references.anchors.get(&(resource, fragment.to_owned())).copied();
            return if fragment.is_empty() { Some(resource) } else { anchor() };
        };
        pointer.split('/').try_fold(resource, |parent, step| {
            let documents = &self.documents;
            let name = |(index, child)| {
                (documents.key(child).map_or_else(|| format!("{index}"), str::to_owned), child)
            };
            let children = self
                .references
                .children
                .entry(parent)
                .or_insert_with(|| documents.children(parent).enumerate().map(name).collect());
            if step.contains('~') {
                children.get(&step.replace("~1", "/").replace("~0", "~"))
            } else {
                children.get(step)
            }
            .copied()
        })
    }

    fn resource_at(&mut self, keyword: ValueId, reference: &str) -> Result<ValueId, Error> {
        let uri = self.base_uri(keyword).and_then(|base| self.join(&base, reference))?;
        if self.references.resources.is_empty() {
            self.index_identifiers(0)?;
        }
        if let Some(&known) = self.references.resources.get(&uri) {
            return Ok(known);
        }
        let text = match &self.reader.resolver {
            _ if self.documents.outside.len() >= MAX_DOCUMENTS => {
                Err(format!("the limit is {MAX_DOCUMENTS} outside documents"))
            }
            Some(resolver) => resolver(&uri),
            None => Err("nothing is fetched, and no resolver was given".to_owned()),
        };
        let refused = |schema: &Self, why: &dyn std::fmt::Display| {
            schema.place(
                Error::unsupported(format!("`$ref` needs the outside document `{uri}`: {why}")),
                keyword,
            )
        };
        let text = text.map_err(|why| refused(self, &why))?;
        self.spend(text.len() / 2)?;
        let first_new = self.documents.marked.len();
        let root =
            self.reader.admit(&text).and_then(|text| self.documents.parse(text, self.reader));
        let root = root.map_err(|error| refused(self, &error))?;
        self.documents.outside.push((root, uri.clone()));
        self.references.resources.insert(uri, root);
        self.index_identifiers(first_new)?;
        self.index()?;
        Ok(root)
    }

    fn index_identifiers(&mut self, first: usize) -> Result<(), Error> {
        self.references.resources.entry(String::new()).or_insert(Documents::FIRST);
        for index in first..self.documents.marked.len() {
            let (documents, schema) = (&self.documents, self.documents.marked[index]);
            if documents.is_data(schema) {
                continue;
            }
            let old_spelling = documents
                .marked_string(schema, "id")
                .filter(|_| documents.draft(schema) == Draft::Undeclared)
                .map(str::to_owned);
            let base = self.base_uri(schema)?;
            let uri = old_spelling.map(|id| self.join(&base, split_fragment(&id).0)).transpose()?;
            let is_resource = self.documents.resource(schema) == schema;
            for uri in is_resource.then_some(base).into_iter().chain(uri) {
                self.references.resources.entry(uri).or_insert(schema);
            }
        }
        Ok(())
    }

    /// Notes the anchors of the documents read so far.
    fn index(&mut self) -> Result<(), Error> {
        while let Some(&schema) = self.documents.marked.get(self.references.indexed) {
            self.references.indexed += 1;
            self.spend(1)?;
            let documents = &self.documents;
            for (keyword, value) in documents.members(schema) {
                let (name, is_dynamic) = match (keyword, documents.get(value)) {
                    ("$anchor", Value::String(name)) => (name, false),
                    ("$dynamicAnchor", Value::String(name)) => (name, true),
                    ("$recursiveAnchor", Value::Bool(true)) => ("", true),
                    ("$id" | "id", Value::String(id)) if !id.contains("#/") && id.contains('#') => {
                        (split_fragment(id).1, false)
                    }
                    _ => continue,
                };
                if !documents.is_data(schema) {
                    let resource = documents.resource(schema);
                    self.references.anchors.entry((resource, name.to_owned())).or_insert(schema);
                    if is_dynamic {
                        self.references
                            .dynamic_anchors
                            .entry(resource)
                            .or_default()
                            .push((name.to_owned(), schema));
                    }
                }
            }
        }
        Ok(())
    }
}
