//! Grammars around other grammars: tool calls in free text, and reasoning before an answer.

use crate::ir::{Expr, Rule, RuleId};
use crate::{Error, Grammar, Warning};

/// Something that a model writes to open or close a part of its output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    spelling: String,
    is_token: bool,
}

impl Marker {
    /// A text, however it is split into tokens.
    pub fn text(text: impl Into<String>) -> Self {
        Self { spelling: text.into(), is_token: false }
    }

    /// The one token of this name, usually a special one.
    pub fn token(name: impl Into<String>) -> Self {
        Self { spelling: name.into(), is_token: true }
    }

    fn expr(&self) -> Expr {
        if self.is_token {
            Expr::token_named(&self.spelling)
        } else {
            Expr::literal(&self.spelling)
        }
    }

    fn checked(&self, role: &str) -> Result<&Self, Error> {
        if self.spelling.is_empty() {
            Err(Error::invalid(format!("{role} is empty")))
        } else {
            Ok(self)
        }
    }
}

impl From<&str> for Marker {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

/// The texts that hold none of the markers. A token's name is excluded too: spelled out, it would
/// pass for the token once the output is decoded.
fn free_text(markers: &[&Marker]) -> Expr {
    Expr::seq([
        Expr::anything(),
        Expr::choice(markers.iter().map(|marker| Expr::literal(&marker.spelling))),
        Expr::anything(),
    ])
    .complement()
}

/// Free text and then `marker`, at the first place where any of the markers ends.
fn until(marker: &Marker, markers: &[&Marker], free: &Expr) -> Expr {
    if marker.is_token {
        return Expr::seq([free.clone(), marker.expr()]);
    }
    let last = Expr::Class(crate::ir::CharSet::any());
    Expr::and([Expr::seq([Expr::anything(), marker.expr()]), Expr::seq([free_text(markers), last])])
}

/// Rules gathered from several grammars; the first is the start.
struct Assembly {
    rules: Vec<Rule>,
    warnings: Vec<Warning>,
}

impl Assembly {
    fn new() -> Self {
        Self { rules: vec![Rule::new("root", Expr::nothing())], warnings: Vec::new() }
    }

    fn add(&mut self, name: &str, body: Expr) -> Expr {
        self.rules.push(Rule::new(name, body));
        Expr::Rule(RuleId::new(self.rules.len() - 1))
    }

    fn include(&mut self, grammar: &Grammar) -> Expr {
        let offset = self.rules.len();
        let mut moved = |rule: RuleId| Expr::Rule(RuleId::new(offset + rule.index()));
        let rules = grammar.rules().iter().map(|rule| Rule {
            name: rule.name.clone(),
            body: rule.body.map_rules(&mut moved),
            ..*rule
        });
        self.rules.extend(rules);
        self.warnings.extend_from_slice(grammar.warnings());
        moved(grammar.start())
    }

    fn finish(mut self, start: Expr) -> Grammar {
        self.rules[0].body = start;
        Grammar::with_warnings(self.rules, RuleId::new(0), self.warnings)
    }
}

/// How many tool calls an output has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallCount {
    /// Any number, with free text before, between and after them.
    #[default]
    Any,
    /// The same, but the output cannot end before the first.
    AtLeastOne,
    /// Free text, one call, and the end.
    ExactlyOne,
}

/// One way to call a tool: a trigger, a text that names the tool, its arguments, and an end tag.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tool {
    trigger: Marker,
    opening: String,
    arguments: Grammar,
    closing: Vec<Marker>,
}

impl Tool {
    /// Several tools may share a trigger; `opening` is the text after it that tells them apart.
    pub fn new(trigger: impl Into<Marker>, opening: impl Into<String>, arguments: Grammar) -> Self {
        Self { trigger: trigger.into(), opening: opening.into(), arguments, closing: Vec::new() }
    }

    /// Adds to the end tag, which may be a text and then a token.
    pub fn then(mut self, closing: impl Into<Marker>) -> Self {
        self.closing.push(closing.into());
        self
    }
}

impl Grammar {
    /// Free text in which each trigger starts a call of one of its tools.
    ///
    /// ```
    /// use grammar_convert::{CallCount, Grammar, Tool};
    ///
    /// let arguments = Grammar::from_json_schema(r#"{"properties": {"city": {"type": "string"}}}"#)?;
    /// let weather = Tool::new("<function=", "weather>", arguments).then("</function>");
    /// let grammar = Grammar::from_tools(&[weather], CallCount::Any)?;
    /// # Ok::<(), grammar_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// When there is no tool, or a trigger is empty or would end inside another.
    pub fn from_tools(tools: &[Tool], count: CallCount) -> Result<Self, Error> {
        let mut triggers: Vec<&Marker> = Vec::new();
        for tool in tools {
            if !triggers.contains(&tool.trigger.checked("a tool's trigger")?) {
                triggers.push(&tool.trigger);
            }
        }
        if tools.is_empty() {
            return Err(Error::invalid("the list of tools is empty"));
        }
        let mut assembly = Assembly::new();
        let free = assembly.add("text", free_text(&triggers));
        let mut calls = Vec::new();
        for &trigger in &triggers {
            let start = &trigger.spelling
                [..trigger.spelling.floor_char_boundary(trigger.spelling.len() - 1)];
            if let Some(inner) =
                triggers.iter().find(|inner| !trigger.is_token && start.contains(&inner.spelling))
            {
                let (inner, outer) = (&inner.spelling, &trigger.spelling);
                return Err(Error::invalid(format!(
                    "the trigger `{outer}` can never be written, since `{inner}` ends inside it"
                )));
            }
            let own = tools.iter().filter(|tool| tool.trigger == *trigger).map(|tool| {
                let parts = [Expr::literal(&tool.opening), assembly.include(&tool.arguments)];
                Expr::seq(parts.into_iter().chain(tool.closing.iter().map(Marker::expr)))
            });
            calls.push(Expr::seq([until(trigger, &triggers, &free), Expr::choice(own)]));
        }
        let call = assembly.add("call", Expr::choice(calls));
        Ok(assembly.finish(match count {
            CallCount::Any => Expr::seq([call.star(), free]),
            CallCount::AtLeastOne => Expr::seq([call.plus(), free]),
            CallCount::ExactlyOne => call,
        }))
    }

    /// Free text up to `end`, up to two line breaks, and then this grammar. Once `max_tokens` have
    /// been accepted, only the end marker can come.
    ///
    /// ```
    /// use grammar_convert::{Grammar, Marker};
    ///
    /// let answer = Grammar::from_choices(["yes", "no"])?;
    /// let grammar = answer.after_reasoning(Marker::token("</think>"), Some(512))?;
    /// # Ok::<(), grammar_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// When the marker is empty.
    pub fn after_reasoning(
        &self,
        end: impl Into<Marker>,
        max_tokens: Option<u32>,
    ) -> Result<Self, Error> {
        let end = end.into();
        let markers = [end.checked("the end marker")?];
        let mut assembly = Assembly::new();
        let free = assembly.add("text", free_text(&markers));
        let reasoning = match max_tokens {
            None => until(&end, &markers, &free),
            Some(0) => end.expr(),
            Some(limit) => {
                // The limit may fall inside the marker, and then only its rest has to come.
                let cuts = end
                    .spelling
                    .char_indices()
                    .skip(1)
                    .filter(|_| !end.is_token)
                    .map(|(cut, _)| end.spelling.split_at(cut));
                let cut_short = cuts.map(|(head, tail)| {
                    Expr::seq([Expr::literal(head), Expr::TokenLimit(limit), Expr::literal(tail)])
                });
                let endings = Expr::choice(
                    cut_short.chain([Expr::seq([Expr::TokenLimit(limit), end.expr()])]),
                );
                Expr::choice([until(&end, &markers, &free), Expr::seq([free, endings])])
            }
        };
        let answer = assembly.include(self);
        Ok(assembly.finish(Expr::seq([reasoning, Expr::literal("\n").repeat(0, Some(2)), answer])))
    }
}
