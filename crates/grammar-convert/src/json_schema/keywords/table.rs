//! The keywords, and the drafts that have them.

use std::ops::RangeInclusive;

use crate::json_schema::formula::{ARRAY, OBJECT, STRING, Types};
use crate::json_schema::resources::Draft;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::json_schema) enum Keyword {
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
        of: Types,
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

impl Keyword {
    /// Whether it is about arrays or about objects.
    pub fn container(self) -> Option<Types> {
        match self {
            Self::Count { of, .. } => Some(of).filter(|&of| of != STRING),
            Self::PrefixItems
            | Self::Items
            | Self::AdditionalItems
            | Self::Contains
            | Self::UniqueItems
            | Self::UnevaluatedItems => Some(ARRAY),
            Self::Properties
            | Self::PatternProperties
            | Self::AdditionalProperties
            | Self::PropertyNames
            | Self::Required
            | Self::Dependencies
            | Self::UnevaluatedProperties => Some(OBJECT),
            _ => None,
        }
    }
}

/// A row of the table.
pub(super) struct Known {
    pub keyword: Keyword,
    /// The drafts that have it.
    pub drafts: RangeInclusive<Draft>,
}

pub(super) fn keyword(name: &str) -> Option<Known> {
    use Draft::{Four, Of2019, Of2020, Seven, Six, Undeclared};
    let since = |draft, keyword| Some(Known { keyword, drafts: draft..=Undeclared });
    let bound = |is_lower, is_exclusive| since(Four, Keyword::Bound { is_lower, is_exclusive });
    let count = |of, is_lower| since(Four, Keyword::Count { of, is_lower });
    match name {
        "$ref" => since(Four, Keyword::Ref),
        "$recursiveRef" => Some(Known { keyword: Keyword::Ref, drafts: Of2019..=Of2019 }),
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
        | "contentEncoding" | "contentMediaType" | "contentSchema" | "discriminator"
        | "components" | "externalDocs" | "xml" => since(Four, Keyword::Passive),
        _ if name.starts_with("x-") => since(Four, Keyword::Passive),
        _ => None,
    }
}
