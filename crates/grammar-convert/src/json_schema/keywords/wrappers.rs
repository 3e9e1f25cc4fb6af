//! What model APIs wrap a schema in. Read as a schema, a wrapper would allow any JSON.

use super::table::{Keyword, keyword};
use crate::Error;
use crate::json::{Value, ValueId};
use crate::json_schema::Schema;

/// The keys that lead to the schema.
pub(super) const WRAPPERS: [&str; 10] = [
    "function",
    "parameters",
    "parametersJsonSchema",
    "input_schema",
    "inputSchema",
    "toolSpec",
    "tools",
    "response_format",
    "json_schema",
    "schema",
];
/// The first so many of [`WRAPPERS`] belong to tool definitions, and the rest to `response_format`.
const TOOL_WRAPPERS: usize = 7;

impl Schema<'_> {
    /// Refuses a tool's definition or a `response_format`, and points to the schema in it.
    pub(in crate::json_schema) fn refuse_wrapper(&self, root: ValueId) -> Result<(), Error> {
        let documents = &self.documents;
        let is_grammar = |key| documents.member(root, key).filter(|_| !self.constrains(root));
        if let Some(inner) = ["grammars", "lark_grammar"].into_iter().find_map(is_grammar) {
            let error =
                Error::unsupported("this is llguidance's serialised grammar, not a JSON Schema");
            let hint = "give the value of its `json_schema` or `lark_grammar` alone";
            return Err(self.place(error, inner).with_hint(hint));
        }
        let is_tool = match documents.member(root, "type").and_then(|name| documents.string(name)) {
            Some("function") => true,
            Some("json_schema" | "json_object") => false,
            _ => match self.wrapped(root).and_then(|inner| documents.key(inner)) {
                Some(key) => WRAPPERS[..TOOL_WRAPPERS].contains(&key),
                None => return Ok(()),
            },
        };
        let what = if is_tool { "a tool definition" } else { "a `response_format`" };
        let error = Error::invalid(format!("this is {what}, not a JSON Schema"));
        let inner = std::iter::successors(self.wrapped(root), |&outer| self.wrapped(outer)).last();
        let hint = match inner.and_then(|inner| documents.key(inner)) {
            Some("tools") => "give the schema of one tool's arguments".to_owned(),
            Some("function" | "response_format") | None => {
                r#"it holds no schema; that of any object is `{"type": "object"}`"#.to_owned()
            }
            Some(key) => format!("give the value of `{key}` alone"),
        };
        Err(self.place(error, inner.unwrap_or(root)).with_hint(hint))
    }

    /// What a value wraps, unless it has keywords and so is a schema itself.
    fn wrapped(&self, outer: ValueId) -> Option<ValueId> {
        let documents = &self.documents;
        let (_, inner) = documents.members(outer).find(|&(key, value)| {
            let kind = if key == "tools" { Value::Array } else { Value::Object };
            documents.get(value) == kind && WRAPPERS.contains(&key)
        })?;
        (!self.constrains(outer)).then_some(inner)
    }

    fn constrains(&self, outer: ValueId) -> bool {
        let documents = &self.documents;
        let constrains =
            |(key, value)| match (keyword(key).map(|known| known.keyword), documents.string(value))
            {
                (Some(Keyword::Type), Some("function" | "json_schema" | "custom")) => false,
                (Some(Keyword::Passive), _) => key == "$schema",
                (known, _) => known.is_some(),
            };
        documents.members(outer).any(constrains)
    }
}
