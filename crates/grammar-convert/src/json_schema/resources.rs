//! Drafts, and the identifiers that references point to.
//!
//! A *resource* is the specification's word for a document, or a subschema with its own `$id`.
//! Within one, `#` means that resource, and an anchor names one of its subschemas.

use foldhash::HashMap;
use grammar_core::ir::text_steps;

use crate::json::{Documents, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    Four,
    Six,
    Seven,
    Of2019,
    Of2020,
    /// No `$schema`: read as 2020-12, with the older spellings and OpenAPI's `nullable`.
    Undeclared,
}

/// The dynamic anchors that the schemas on the way here have bound, which decide where a
/// `$dynamicRef` leads. It is an index into `References::scopes`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Scope(pub u32);

impl Scope {
    pub const EMPTY: Self = Self(0);
}

#[derive(Default)]
pub(super) struct References {
    /// How many of the documents' marked objects are in the maps below.
    pub indexed: usize,
    /// By URI.
    pub resources: HashMap<String, ValueId>,
    /// By resource and name.
    pub anchors: HashMap<(ValueId, String), ValueId>,
    /// By resource. `$recursiveAnchor` is the one without a name.
    pub dynamic_anchors: HashMap<ValueId, Vec<(String, ValueId)>>,
    /// The schemas of every `$defs` by name, once they are needed. `None` if several have the name.
    pub definitions: Option<HashMap<String, Option<ValueId>>>,
    pub scopes: Vec<Vec<(String, ValueId)>>,
    /// The children of the values that pointers have passed through, by key or index.
    pub children: HashMap<ValueId, HashMap<String, ValueId>>,
}

impl Documents {
    pub(super) fn draft(&self, value: ValueId) -> Draft {
        let drafts = [
            ("/draft-04/", Draft::Four),
            ("/draft-05/", Draft::Four),
            ("/draft-06/", Draft::Six),
            ("/draft-07/", Draft::Seven),
            ("/draft/2019-09/", Draft::Of2019),
            ("/draft/2020-12/", Draft::Of2020),
        ];
        let mut declared =
            self.ancestors(value).filter_map(|schema| self.marked_string(schema, "$schema"));
        declared
            .find_map(|uri| drafts.into_iter().find(|(name, _)| uri.contains(name)))
            .map_or(Draft::Undeclared, |(_, draft)| draft)
    }

    pub(super) fn marked_string(&self, schema: ValueId, keyword: &str) -> Option<&str> {
        let text = self.is_marked(schema).then(|| {
            self.charge(1);
            self.string(self.member(schema, keyword)?)
        })??;
        self.charge(text_steps(text));
        Some(text)
    }

    /// The schema's `$id`. Up to draft 7, a `$ref` beside it hides it.
    pub(super) fn identifier(&self, schema: ValueId) -> Option<&str> {
        let draft = self.is_marked(schema).then(|| self.draft(schema))?;
        let is_hidden = draft <= Draft::Seven
            && self.parent(schema).is_some()
            && self.member(schema, "$ref").is_some();
        self.marked_string(schema, if draft == Draft::Four { "id" } else { "$id" })
            .filter(|_| !is_hidden)
    }

    /// The schema that `#` means within a value.
    pub(super) fn resource(&self, value: ValueId) -> ValueId {
        let is_resource = |&schema: &ValueId| {
            self.parent(schema).is_none()
                || self.identifier(schema).is_some_and(|id| !id.is_empty() && !id.starts_with('#'))
        };
        self.ancestors(value).find(is_resource).unwrap_or(value)
    }

    /// Whether a value is data, such as part of an `enum`, where `$id` means nothing.
    pub(super) fn is_data(&self, value: ValueId) -> bool {
        let path: Vec<ValueId> = self.ancestors(value).collect();
        self.charge(path.len() / 4);
        let mut keys = path.iter().rev().filter_map(|&step| self.key(step));
        while let Some(keyword) = keys.next() {
            match keyword {
                "const" | "enum" | "default" | "examples" => return true,
                "properties" | "patternProperties" | "definitions" | "$defs" | "dependencies"
                | "dependentSchemas" => _ = keys.next(),
                _ => {}
            }
        }
        false
    }
}
