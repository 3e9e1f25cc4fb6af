//! Reads an output that matches its format into reasoning, text and calls.

use grammar_convert::{Parameter, Reader, Style, Syntax};
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::Thinking;
use super::layouts::{Layout, NUMBER};
use super::request::Function;
use crate::Recognizer;

/// The most readings of one call's values that are tried against its schema.
const MAX_READINGS: usize = 1024;

/// What a model has written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reply {
    /// Its reasoning, without the whitespace at the ends. It is empty if there is none.
    pub reasoning: String,
    /// The text that is outside the reasoning and the calls, in the same way.
    pub text: String,
    /// The calls, in order.
    pub calls: Vec<Call>,
}

/// One call of a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// The function's name.
    pub name: String,
    /// A JSON object, whatever notation the model writes.
    pub arguments: String,
}

impl Reply {
    /// `{"reasoning": ..., "text": ..., "calls": [{"name": ..., "arguments": ...}]}`. As in OpenAI's
    /// API, the arguments are a string.
    pub fn to_json(&self) -> String {
        json!(self).to_string()
    }
}

pub(super) struct Parser<'a> {
    pub layout: &'a Layout,
    pub functions: &'a [Function],
    pub rest: &'a str,
    pub reply: Reply,
}

impl<'a> Parser<'a> {
    pub fn read(mut self, thinking: Thinking) -> Option<Reply> {
        if self.layout.messages.is_some() {
            self.messages(thinking)?;
        } else {
            self.reasoning(thinking);
            self.text_and_calls()?;
        }
        let Reply { reasoning, text, calls } = self.reply;
        Some(Reply { reasoning: reasoning.trim().into(), text: text.trim().into(), calls })
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn up_to(&mut self, end: &str) -> Option<&'a str> {
        let before;
        (before, self.rest) = self.rest.split_once(end)?;
        Some(before)
    }

    fn reasoning(&mut self, thinking: Thinking) {
        let Some([open, close]) = self.layout.reasoning else { return };
        let Some((before, after)) = self.rest.split_once(close) else { return };
        let thoughts = match (thinking, before.trim_start().strip_prefix(open)) {
            (Thinking::Off, _) => return,
            (_, Some(thoughts)) => thoughts,
            // The marker is in an argument.
            (Thinking::Auto, None) if before.contains(self.layout.trigger) => return,
            _ => before,
        };
        (self.reply.reasoning, self.rest) = (thoughts.to_owned(), after);
    }

    fn text_and_calls(&mut self) -> Option<()> {
        let Layout { trigger, section, separators, lead, .. } = self.layout;
        let [open, close] = section.unwrap_or_default();
        if let Some(rest) = lead.and_then(|lead| self.rest.trim_start().strip_prefix(lead)) {
            self.rest = rest;
        }
        while let Some(start) = self.rest.find(trigger) {
            self.reply.text += &self.rest[..start];
            self.rest = self.rest[start..].strip_prefix(open)?;
            self.call()?;
            while let Some(next) = separators.iter().find_map(|one| self.rest.strip_prefix(one))
                && self.layout.heads.iter().any(|[before, _]| next.starts_with(before))
            {
                self.rest = next;
                self.call()?;
            }
            self.rest = self.rest.strip_prefix(close)?;
        }
        self.reply.text += self.rest;
        Some(())
    }

    fn messages(&mut self, thinking: Thinking) -> Option<()> {
        let (messages, [open, close]) = (self.layout.messages.as_ref()?, self.layout.reasoning?);
        let mut is_open = thinking == Thinking::Open;
        loop {
            let (body, whole) = if std::mem::take(&mut is_open) || self.eat(open) {
                (self.up_to(close)?, &mut self.reply.reasoning)
            } else if self.eat(messages.remark) {
                (self.up_to(close)?, &mut self.reply.text)
            } else if self.eat(messages.answer) {
                let body = messages.answer_ends.iter().find_map(|end| self.rest.strip_suffix(end));
                self.reply.text += body?;
                return Some(());
            } else {
                return self.call();
            };
            whole.extend([body, "\n"]);
        }
    }

    fn call(&mut self) -> Option<()> {
        let start = self.rest;
        for [before, after] in self.layout.heads {
            // One name may start another, and then only one of them has arguments after it.
            for function in self.functions {
                self.rest = start;
                if self.eat(before)
                    && self.eat(&function.name)
                    && self.eat_numbered(after)
                    && let Some(arguments) = self.arguments(function)
                {
                    self.reply.calls.push(Call { name: function.name.clone(), arguments });
                    return Some(());
                }
            }
        }
        None
    }

    fn eat_numbered(&mut self, text: &str) -> bool {
        let Some((before, after)) = text.split_once(NUMBER) else { return self.eat(text) };
        self.eat(before) && {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
            self.eat(after)
        }
    }

    /// Reads up to the end of the call.
    fn arguments(&mut self, function: &Function) -> Option<String> {
        let (style, ends) = (self.layout.style, self.layout.ends);
        let json = match style {
            Style::Json => {
                let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
                let value: &RawValue = values.next()?.ok()?;
                self.rest = &self.rest[values.byte_offset()..];
                value.get().to_owned()
            }
            Style::Gemma => Style::take_gemma_object(&mut self.rest, quoted)?,
            _ => {
                let list =
                    Vec::from_iter(std::iter::from_fn(|| style.take_parameter(&mut self.rest)));
                let rest = self.rest.trim_start();
                self.rest = ends.iter().find_map(|end| rest.strip_prefix(end.trim_start()))?;
                return Some(typed(&list, function, style));
            }
        };
        ends.iter().any(|end| self.eat(end)).then_some(json)
    }
}

fn quoted(text: &str) -> String {
    json!(text).to_string()
}

/// The JSON that a parameter may stand for. A value that is not a string comes first, as in the servers.
fn readings(parameter: Parameter<'_>, style: Style) -> Vec<String> {
    let text = match parameter {
        Parameter::Text(text) => return vec![quoted(text)],
        Parameter::Json(json) => return vec![json.trim().to_owned()],
        Parameter::Either(text) => text,
    };
    let json = match text {
        "True" if style == Style::QwenXml => "true",
        "False" if style == Style::QwenXml => "false",
        "None" if style == Style::QwenXml => "null",
        _ => text.trim(),
    };
    let is_json = !json.starts_with('"') && serde_json::from_str::<&RawValue>(json).is_ok();
    is_json.then(|| json.to_owned()).into_iter().chain([quoted(text)]).collect()
}

/// The object of some parameters, in the first reading that the function's schema allows.
fn typed(parameters: &[(&str, Parameter<'_>)], function: &Function, style: Style) -> String {
    let all: Vec<Vec<String>> = parameters.iter().map(|&(_, one)| readings(one, style)).collect();
    let object = |chosen: &[usize]| {
        let members = parameters.iter().zip(&all).zip(chosen);
        let members =
            members.map(|(((key, _), all), &one)| format!("{}: {}", quoted(key), all[one]));
        format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
    };
    let has_next = |chosen: &[usize], index: usize| chosen[index] + 1 < all[index].len();
    let mut chosen = vec![0; all.len()];
    let first = object(&chosen);
    let Some(schema) = (0..all.len())
        .any(|index| has_next(&chosen, index))
        .then(|| {
            let reader = Reader::for_validation().syntax(Syntax::JsonSchema);
            Recognizer::new(&reader.read(&function.parameters).ok()?).ok()
        })
        .flatten()
    else {
        return first;
    };
    for _ in 0..MAX_READINGS {
        let text = object(&chosen);
        let Ok(Some(mismatch)) = schema.mismatch(&text) else { return text };
        // The last value that has another reading, up to the one at which the text went wrong.
        let wrong = (1..all.len())
            .take_while(|&count| object(&chosen[..count]).len() <= mismatch.offset())
            .count();
        let Some(index) = (0..=wrong).rfind(|&index| has_next(&chosen, index)) else { break };
        chosen[index] += 1;
        chosen[index + 1..].fill(0);
    }
    // Only the arguments of a function that is not strict can miss its schema.
    first
}
