//! The schemas, grammars and regexes inside a tag.

use grammar_core::Fuel;
use grammar_core::ir::{Expr, Rule};

use super::fields::Source;
use crate::json::{Value, ValueId};
use crate::{Error, ErrorKind, Format, Grammar, Reader, Syntax};

/// The most characters of a tag's opening that a message quotes.
const QUOTED_CHARS: usize = 200;

/// The end of the message for a schema or a grammar that matches nothing.
pub(super) const NO_SENTENCE: &str = "no text can match it";

pub(super) struct Nested<'a> {
    pub source: &'a Source<'a>,
    /// The schema, or a string that holds the grammar.
    pub value: ValueId,
    /// The fixed text before it in its tag, which names the tool.
    pub opening: &'a [&'a str],
}

impl Nested<'_> {
    /// Reads it with what is left of the whole tag's work.
    pub fn read(&self, mut reader: Reader, fuel: &Fuel) -> Result<Format, Error> {
        let documents = &self.source.documents;
        let text = match (documents.get(self.value), documents.unparsed(self.value)) {
            (Value::String(text), _) => text,
            (Value::Bool(true), _) => "true",
            (Value::Bool(false), _) => "false",
            (Value::Object, Some(range)) => &self.source.text[range],
            _ => return Err(self.source.expected("an object, `true` or `false`", self.value)),
        };
        reader.options.marker_tokens.clear();
        let mut grammar = read_or_find(&reader, text, fuel);
        let is_regex = reader.options.syntax == Some(Syntax::PythonRegex);
        if is_regex && grammar.as_ref().is_err_and(|error| error.kind() == ErrorKind::Invalid) {
            // xgrammar also takes a few forms that Python lacks, such as `\u{e9}` and `(?<name>`.
            grammar = read_or_find(&reader.clone().syntax(Syntax::Regex), text, fuel).or(grammar);
        }
        let mut grammar = grammar.and_then(has_sentence).map_err(|error| self.placed(error))?;
        if is_regex || reader.options.syntax == Some(Syntax::Gbnf) {
            grammar = with_markers(&grammar);
        }
        let mut warnings = grammar.warnings().to_vec();
        if !warnings.is_empty() {
            let (subject, pointer) = (self.subject(), documents.pointer(self.value));
            fuel.spend(warnings.len() * (pointer.len() + QUOTED_CHARS) / 8)
                .map_err(|_| self.placed(reader.too_much_work()))?;
            for warning in &mut warnings {
                warning.pointer = within(&pointer, &warning.pointer);
                if let Some(subject) = &subject {
                    *warning = warning.clone().about(subject);
                }
            }
        }
        Ok(Format::grammar_with_warnings(grammar, warnings))
    }

    fn subject(&self) -> Option<String> {
        let chars = self.opening.iter().take(QUOTED_CHARS).flat_map(|text| text.chars());
        let opening: String = chars.take(QUOTED_CHARS).collect();
        (!opening.is_empty()).then(|| format!("in the tag `{}`", opening.replace('\n', "\\n")))
    }

    /// Moves an error's place from the nested text to the tag's.
    fn placed(&self, error: Error) -> Error {
        let documents = &self.source.documents;
        let pointer = within(&documents.pointer(self.value), error.pointer().unwrap_or("#"));
        let error = match (documents.unparsed(self.value), error.offset()) {
            (Some(range), Some(offset)) => error.at(self.source.text, range.start + offset),
            // A grammar is escaped in the tag, so its own line shows the place better.
            (None, Some(_)) => error,
            (_, None) => self.source.place(error, self.value),
        };
        match self.subject() {
            Some(subject) => error.with_pointer(pointer).about(&subject),
            None => error.with_pointer(pointer),
        }
    }
}

fn read_or_find(reader: &Reader, text: &str, fuel: &Fuel) -> Result<Grammar, Error> {
    let read = || reader.read_within(text, fuel);
    match reader.cache.as_ref().zip(reader.cache_key()) {
        Some((cache, options)) => cache.get_or_read(options, text, fuel, read),
        None => read(),
    }
}

/// Lets the fixed texts of a regex or a grammar be markers. vLLM writes Kimi's `<|sep|>` in a regex.
fn with_markers(grammar: &Grammar) -> Grammar {
    let may_name_token = |text: &str| text.contains(|c| matches!(c, '<' | '[') || !c.is_ascii());
    let mut marked = |leaf: &Expr| match leaf {
        Expr::Literal(text) if may_name_token(text) => Expr::Marker(text.clone()),
        _ => leaf.clone(),
    };
    let rules = grammar
        .rules()
        .iter()
        .map(|rule| Rule { body: rule.body.map_leaves(&mut marked), ..rule.clone() });
    Grammar::with_warnings(rules.collect(), grammar.start(), grammar.warnings().to_vec())
}

/// Refuses a grammar that matches nothing.
fn has_sentence(grammar: Grammar) -> Result<Grammar, Error> {
    if !grammar.matches_nothing() {
        return Ok(grammar);
    }
    let error = Error::invalid(NO_SENTENCE);
    Err(match grammar.warnings().last() {
        Some(warning) => error.with_hint(warning.to_string()),
        None => error,
    })
}

/// A pointer into a nested document, from the root of the tag. One into another file stays.
fn within(outer: &str, inner: &str) -> String {
    inner.strip_prefix('#').map_or_else(|| inner.to_owned(), |path| [outer, path].concat())
}
