//! OpenAI's `tools` and `tool_choice`.

use std::collections::HashSet;

use grammar_convert::ToolChoice;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Error;

/// What a function without `parameters` takes.
const NO_PARAMETERS: &str = r#"{"type": "object", "properties": {}}"#;

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub name: String,
    /// The schema, as it was written: the order of its keys and the digits of its numbers matter.
    pub parameters: String,
    pub is_strict: bool,
}

/// Chat Completions nests a function in its tool, and the Responses API does not.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    function: Option<Box<Entry>>,
    name: Option<String>,
    #[serde(alias = "input_schema", alias = "inputSchema")]
    parameters: Option<Box<RawValue>>,
    strict: Option<bool>,
}

impl Entry {
    fn function(self) -> Result<Function, String> {
        if let Some(kind) = self.kind.filter(|kind| kind != "function") {
            return Err(format!("has the type `{kind}`, and only `function` can be enforced"));
        }
        if let Some(inner) = self.function {
            return inner.function();
        }
        let name = self.name.ok_or("has no `name`")?;
        // A name is written between markers, without escapes.
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || "\"\\<>[]{}".contains(c);
        if name.is_empty() || name.contains(is_odd) {
            return Err(format!(
                "has the name {name:?}: it is empty, or holds whitespace, a quote or a bracket"
            ));
        }
        let parameters = self.parameters.as_deref().map_or(NO_PARAMETERS, RawValue::get).into();
        Ok(Function { name, parameters, is_strict: self.strict != Some(false) })
    }
}

fn entries<T: for<'a> Deserialize<'a>>(field: &str, json: &str) -> Result<T, Error> {
    serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::Tools(format!("`{field}` cannot be read: {error}")))
}

pub(super) fn functions(json: &str) -> Result<Vec<Function>, Error> {
    let (mut functions, mut names) = (Vec::new(), HashSet::new());
    for (index, entry) in entries::<Vec<Entry>>("tools", json)?.into_iter().enumerate() {
        let wrong = |why| Error::Tools(format!("`tools[{index}]` {why}"));
        let function = entry.function().map_err(wrong)?;
        if !names.insert(function.name.clone()) {
            return Err(wrong(format!("repeats the name `{}`", function.name)));
        }
        functions.push(function);
    }
    Ok(functions)
}

pub(super) fn choice(text: &str) -> Result<ToolChoice, Error> {
    let wrong = |why| Error::Tools(format!("`tool_choice` {why}"));
    if text.trim_start().starts_with('{') {
        let function = entries::<Entry>("tool_choice", text)?.function().map_err(wrong)?;
        return Ok(ToolChoice::Named(function.name));
    }
    match text.trim().trim_matches('"') {
        "auto" | "null" => Ok(ToolChoice::Auto),
        "required" => Ok(ToolChoice::Required),
        "none" => Ok(ToolChoice::None),
        other => Err(wrong(format!(
            "is `auto`, `required`, `none` or an object that names a function, not `{other}`"
        ))),
    }
}
