//! xgrammar's structural tags, the form in which vLLM and SGLang hand tool calls to a backend.
//!
//! `fields` reads the JSON, `formats` and `triggers` make a [`Format`](crate::Format) of it, and
//! `nested` reads the schemas and grammars in it. `place` says with which options.

mod fields;
mod formats;
mod nested;
mod place;
mod triggers;

use grammar_core::Fuel;

use self::fields::{Fields, Source};
use self::formats::Translator;
use crate::json::{Documents, LONE_SURROGATE, Value};
use crate::{Error, Grammar, Reader, Syntax};

impl Grammar {
    /// Reads a structural tag: `{"type": "structural_tag", "format": ...}`, a bare format, or the
    /// older `{"structures": ..., "triggers": ...}`.
    ///
    /// ```
    /// use grammar_convert::Grammar;
    ///
    /// let grammar = Grammar::from_structural_tag(r#"{
    ///     "type": "structural_tag",
    ///     "format": {"type": "tag", "begin": "<a>", "content": {"type": "any_text"}, "end": "</a>"}
    /// }"#)?;
    /// # Ok::<(), grammar_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// When the text is not a structural tag, a schema or grammar in it is refused, or it passes a
    /// limit of [`Reader`].
    pub fn from_structural_tag(tag: &str) -> Result<Self, Error> {
        Reader::new().syntax(Syntax::StructuralTag).read(tag)
    }
}

/// `text` has been through [`Reader::admit`].
pub(crate) fn read(reader: &Reader, text: &str, fuel: &Fuel) -> Result<Grammar, Error> {
    let mut documents = Documents::default();
    let is_schema = |key: &str| matches!(key, "json_schema" | "schema");
    let root = documents.parse_outline(text, reader, "structural tag", &is_schema)?;
    let lone_surrogate = documents.first_lone_surrogate();
    let source = Source::new(text, documents);
    if let Some(value) = lone_surrogate {
        return Err(source.place(Error::invalid(format!("a string {LONE_SURROGATE}")), value));
    }
    let format = Translator::new(reader, &source, fuel).root(Fields::open(&source, root)?)?;
    format.lower(reader, fuel, source.take_warnings())
}

/// Whether a JSON object is a structural tag rather than a schema.
pub(crate) fn is_tag(text: &str) -> bool {
    let mut documents = Documents::default();
    let Ok(root) = documents.parse_outline(text, &Reader::new(), "text", &|_| true) else {
        return text.contains("\"structural_tag\"");
    };
    let field = |key| documents.member(root, key).map(|value| documents.get(value));
    match field("type") {
        // A `response_format` of OpenAI's Responses API.
        Some(Value::String("json_schema")) if field("schema").is_some() => false,
        Some(Value::String(name)) => name == "structural_tag" || formats::TYPES.contains(&name),
        Some(_) => false,
        None => {
            field("format") == Some(Value::Object)
                || ["structures", "tags"].iter().any(|key| field(key) == Some(Value::Array))
                    && field("triggers") == Some(Value::Array)
        }
    }
}
