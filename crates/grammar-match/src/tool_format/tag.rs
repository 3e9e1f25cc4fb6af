//! A layout and a request, written as a structural tag.

use grammar_convert::ToolChoice;
use serde_json::json;

use super::layouts::{Layout, Messages, NUMBER};
use super::request::Function;
use super::{Thinking, ToolRequest};

fn fixed(text: &str) -> String {
    json!({"type": "const_string", "value": text}).to_string()
}

fn regex(pattern: &str) -> String {
    json!({"type": "regex", "pattern": pattern}).to_string()
}

fn text(excluded: &[&str]) -> String {
    json!({"type": "any_text", "excludes": excluded}).to_string()
}

fn list(kind: &str, elements: &[String]) -> String {
    format!(r#"{{"type": "{kind}", "elements": [{}]}}"#, elements.join(", "))
}

fn repeated(kind: &str, content: &str) -> String {
    format!(r#"{{"type": "{kind}", "content": {content}}}"#)
}

fn tag(begin: &str, content: &str, ends: &[&str]) -> String {
    let (begin, ends) = (json!(begin), json!(ends));
    format!(r#"{{"type": "tag", "begin": {begin}, "content": {content}, "end": {ends}}}"#)
}

fn line_breaks() -> String {
    regex(r"\n{0,2}")
}

pub(super) struct Writer<'a> {
    pub layout: &'a Layout,
    pub request: &'a ToolRequest,
    /// The functions that may be called.
    pub functions: &'a [Function],
}

impl Writer<'_> {
    pub fn structural_tag(&self) -> String {
        let format = match &self.layout.messages {
            Some(messages) => self.messages(messages),
            None => list("sequence", &[self.reasoning(), self.answer()]),
        };
        format!(r#"{{"type": "structural_tag", "format": {format}}}"#)
    }

    fn must_call(&self) -> bool {
        matches!(self.request.choice, ToolChoice::Required | ToolChoice::Named(_))
    }

    fn is_single(&self) -> bool {
        !self.request.is_parallel || matches!(self.request.choice, ToolChoice::Named(_))
    }

    /// A tag for each way to call each function.
    fn calls(&self) -> Vec<String> {
        let Layout { heads, style, ends, .. } = self.layout;
        let mut tags = Vec::new();
        for Function { name, parameters, is_strict } in self.functions {
            let schema = if *is_strict { parameters } else { ANY_ARGUMENTS };
            let arguments = format!(
                r#"{{"type": "json_schema", "style": "{style}", "json_schema": {schema}}}"#
            );
            tags.extend(heads.iter().map(|[before, after]| match after.split_once(NUMBER) {
                None => tag(&[before, name.as_str(), after].concat(), &arguments, ends),
                Some((colon, after)) => {
                    let content = [regex("[0-9]{1,9}"), fixed(after), arguments.clone()];
                    tag(&[before, name.as_str(), colon].concat(), &list("sequence", &content), ends)
                }
            }));
        }
        tags
    }

    fn reasoning(&self) -> String {
        let Some([open, close]) = self.layout.reasoning else { return fixed("") };
        let thoughts = |begin, excluded| tag(begin, &text(excluded), &[close]);
        let barred = [open, self.layout.trigger];
        match self.request.thinking {
            Thinking::Off => fixed(""),
            Thinking::Open => thoughts("", &[]),
            Thinking::Auto => {
                // Where a call is due, text that no marker opens could be an answer that never ends.
                let unopened = (!self.must_call()).then(|| thoughts("", &barred));
                let opened = list("sequence", &[line_breaks(), thoughts(open, &[])]);
                repeated(
                    "optional",
                    &list("or", &Vec::from_iter([opened].into_iter().chain(unopened))),
                )
            }
        }
    }

    fn answer(&self) -> String {
        let Layout { trigger, section, separators, lead, reasoning, .. } = self.layout;
        let mut excluded = Vec::from_iter(reasoning.iter().flatten().copied());
        if self.functions.is_empty() {
            excluded.push(trigger);
            return text(&excluded);
        }
        let (mut tags, mut is_single) = (self.calls().join(", "), self.is_single());
        let separated = separators.iter().map(|separator| format!(
            r#"{{"type": "tags_with_separator", "separator": {}, "at_least_one": true, "stop_after_first": {is_single}, "tags": [{tags}]}}"#,
            json!(separator)
        ));
        let separated = list("or", &Vec::from_iter(separated));
        let calls = match section {
            None => separated,
            Some([open, close]) => {
                (tags, is_single) = (tag(open, &separated, &[close]), true);
                tags.clone()
            }
        };
        let lead = repeated("optional", &fixed(lead.unwrap_or_default()));
        if self.must_call() {
            return list("sequence", &[line_breaks(), lead, calls]);
        }
        let (triggers, excluded) = (json!([trigger]), json!(excluded));
        let in_text = format!(
            r#"{{"type": "triggered_tags", "triggers": {triggers}, "excludes": {excluded}, "stop_after_first": {is_single}, "tags": [{tags}]}}"#
        );
        list("sequence", &[lead, in_text])
    }

    fn messages(&self, Messages { remark, answer, answer_ends }: &Messages) -> String {
        let [open, close] = self.layout.reasoning.unwrap_or_default();
        let body = text(&["<|channel|>", "<|constrain|>", "<|end|>", "<|message|>", "<|start|>"]);
        let message = |begin| tag(begin, &body, &[close]);
        let mut earlier = vec![message(remark)];
        earlier.extend((self.request.thinking != Thinking::Off).then(|| message(open)));
        let mut last = self.calls();
        last.extend((!self.must_call()).then(|| tag(answer, &body, answer_ends)));
        let first = if self.request.thinking == Thinking::Open { message("") } else { fixed("") };
        list("sequence", &[first, repeated("star", &list("or", &earlier)), list("or", &last)])
    }
}

/// The arguments of a function that is not strict.
const ANY_ARGUMENTS: &str = r#"{"type": "object", "additionalProperties": true}"#;
