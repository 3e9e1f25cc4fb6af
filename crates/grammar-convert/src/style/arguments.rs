//! Reads a tool's arguments back from the notation that a model wrote them in.

use grammar_core::ir::GEMMA_QUOTE;

use super::Style;
use super::markup::{Close, Heads, LineBreaks, Markup};

/// The value of one parameter of an XML style.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter<'t> {
    /// Its tag says that it is a string.
    Text(&'t str),
    /// Its tag says that it is JSON.
    Json(&'t str),
    /// Only the schema can tell which.
    Either(&'t str),
}

impl Style {
    /// Takes one parameter, with its key, from the start of a text. Styles that nest have none.
    #[doc(hidden)]
    pub fn take_parameter<'t>(self, text: &mut &'t str) -> Option<(&'t str, Parameter<'t>)> {
        let markup = Markup::of(self).filter(|one| !one.nests && one.entities.is_empty())?;
        let Close::Same(close) = markup.close else { return None };
        let rest = text.trim_start().strip_prefix(markup.open)?.strip_prefix(markup.before_key)?;
        let (key, rest) = rest.split_once(markup.after_key)?;
        let (whole, rest) = rest.split_once(close)?;
        let value = match &markup.heads {
            Heads::None if markup.line_breaks == LineBreaks::OneStripped => {
                let value = whole.strip_prefix('\n').unwrap_or(whole);
                Parameter::Either(value.strip_suffix('\n').unwrap_or(value))
            }
            Heads::None => Parameter::Either(whole),
            Heads::Spaced(head) => Parameter::Either(whole.trim_start().strip_prefix(head)?),
            Heads::Typed { before, names, after } => {
                let (name, value) = whole.strip_prefix(before)?.split_once(after)?;
                if name == names.string { Parameter::Text(value) } else { Parameter::Json(value) }
            }
        };
        *text = rest;
        Some((key, value))
    }

    /// Takes an object in Gemma's style from the start of a text, and gives its JSON. `quote` writes a
    /// JSON string.
    #[doc(hidden)]
    pub fn take_gemma_object(text: &mut &str, quote: impl Fn(&str) -> String) -> Option<String> {
        let (mut rest, mut json, mut open) = (*text, String::new(), Vec::new());
        text.starts_with('{').then_some(())?;
        loop {
            if let Some(string) = rest.strip_prefix(GEMMA_QUOTE) {
                let (string, after) = string.split_once(GEMMA_QUOTE)?;
                json += &quote(string);
                rest = after;
                continue;
            }
            let c = rest.chars().next()?;
            json.push(c);
            rest = &rest[c.len_utf8()..];
            match c {
                '{' | '[' => open.push(c),
                '}' | ']' if open.pop().is_some() && open.is_empty() => break,
                _ => {}
            }
            if matches!(c, '{' | ',')
                && open.last() == Some(&'{')
                && !rest.trim_start().starts_with('}')
            {
                let (key, after) = rest.split_once(':')?;
                json += &(quote(key.trim()) + ":");
                rest = after;
            }
        }
        *text = rest;
        Some(json)
    }
}
