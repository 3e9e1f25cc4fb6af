//! Tool calls.

use std::sync::Arc;

use super::{Format, Marker};
use crate::style::enclosing;
use crate::{Error, Grammar, Reader, Warning};

/// How many tool calls an output has. [`ToolCalls`] has more options.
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
    name: Option<String>,
    trigger: Marker,
    opening: String,
    arguments: Grammar,
    closing: Vec<Marker>,
    /// The schema and its reader, to read it again if the end brings other markers.
    source: Option<(Arc<str>, Reader)>,
}

impl Tool {
    /// Several tools may share a trigger; `opening` is the text after it that tells them apart.
    pub fn new(trigger: impl Into<Marker>, opening: impl Into<String>, arguments: Grammar) -> Self {
        let (trigger, opening) = (trigger.into(), opening.into());
        Self { name: None, trigger, opening, arguments, closing: Vec::new(), source: None }
    }

    /// A named tool whose arguments are a JSON Schema, read with the reader's
    /// [style](Reader::style) and other options. Its strings cannot spell the markers around them.
    ///
    /// # Errors
    /// Those of [`Reader::read`], with the tool's name.
    pub fn from_schema(
        name: &str,
        trigger: impl Into<Marker>,
        opening: impl Into<String>,
        schema: &str,
        reader: &Reader,
    ) -> Result<Self, Error> {
        let (trigger, opening) = (trigger.into(), opening.into());
        let start = format!("{trigger}{opening}");
        // Most ends close what the start has opened, and then the schema is read only once.
        let closers = enclosing::markers_in(&start).filter_map(|marker| {
            let name = marker.strip_prefix('<')?.split([' ', '=', '>']).next()?;
            name.starts_with(char::is_alphabetic).then(|| format!("</{name}>"))
        });
        let reader = reader.for_inner_schema().tool_arguments(true);
        let reader = reader.enclosed_by(closers).enclosed_by([&start]);
        let arguments = reader.read(schema).map_err(|error| error.about(&subject(name)))?;
        let source = Some((schema.into(), reader));
        Ok(Self { source, ..Self::new(trigger, opening, arguments).named(name) })
    }

    /// Gives the name that warnings and [`ToolChoice::Named`] know the tool by.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds to the end tag, which may be a text and then a token.
    pub fn then(mut self, closing: impl Into<Marker>) -> Self {
        self.closing.push(closing.into());
        self
    }

    fn subject(&self) -> String {
        subject(&self.name.clone().unwrap_or_else(|| format!("{}{}", self.trigger, self.opening)))
    }

    fn arguments(&self) -> Result<Grammar, Error> {
        let Some((schema, known)) = &self.source else { return Ok(self.arguments.clone()) };
        let mut reader = known.clone();
        let ends = self.closing.iter().filter_map(Marker::spelling);
        reader.options.add_markers(ends.flat_map(|end| enclosing::markers_in_end(end)));
        if reader.options == known.options {
            Ok(self.arguments.clone())
        } else {
            reader.read(schema)
        }
    }

    fn call(&self) -> Format {
        let arguments = match self.arguments() {
            Ok(arguments) => arguments,
            Err(error) => return Format::refused(error.about(&self.subject())),
        };
        let left_out = arguments.matches_nothing().then(|| Warning::of_left_out("#"));
        let warnings = arguments.warnings().iter().cloned().chain(left_out);
        let warnings = warnings.map(|warning| warning.about(&self.subject())).collect();
        let arguments = Format::grammar_with_warnings(arguments, warnings);
        // As one marker, since a special token may reach from the trigger into the opening.
        let start = match self.trigger.as_text() {
            Some(trigger) => vec![Marker::text([trigger, &self.opening].concat())],
            None => vec![self.trigger.clone(), Marker::text(&self.opening)],
        };
        let closing = self.closing.iter().cloned().map(Format::from);
        Format::sequence(start.into_iter().map(Format::from).chain([arguments]).chain(closing))
    }
}

fn subject(name: &str) -> String {
    format!("in the tool `{}`", name.replace('\n', "\\n"))
}

/// OpenAI's `tool_choice`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model may call tools or answer in text.
    #[default]
    Auto,
    /// It must call a tool.
    Required,
    /// It must call the tool of this name, once.
    Named(String),
    /// It must answer in text, which holds no trigger.
    None,
}

/// An output that may call tools. It converts into a [`Format`].
///
/// ```
/// use grammar_convert::{Grammar, Reader, Tool, ToolCalls, ToolChoice};
///
/// let schema = r#"{"type": "object", "properties": {"city": {"type": "string"}}}"#;
/// let weather = Tool::from_schema("weather", "<function=", "weather>", schema, &Reader::new())?;
/// let calls = ToolCalls::new([weather.then("</function>")]).choice(ToolChoice::Required);
/// let grammar = Grammar::from_format(&calls.separator("\n").into())?;
/// # Ok::<(), grammar_convert::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolCalls {
    tools: Vec<Tool>,
    choice: ToolChoice,
    is_parallel: bool,
    separator: Option<Marker>,
    has_text_before: Option<bool>,
}

impl ToolCalls {
    /// Free text in which each trigger starts a call of one of its tools.
    pub fn new(tools: impl IntoIterator<Item = Tool>) -> Self {
        Self {
            tools: tools.into_iter().collect(),
            choice: ToolChoice::Auto,
            is_parallel: true,
            separator: None,
            has_text_before: None,
        }
    }

    /// Says whether a tool must be called, and which.
    pub fn choice(mut self, choice: ToolChoice) -> Self {
        self.choice = choice;
        self
    }

    /// OpenAI's `parallel_tool_calls`, on by default. Without it, the output ends with its first call.
    pub fn parallel(mut self, yes: bool) -> Self {
        self.is_parallel = yes;
        self
    }

    /// Puts this between calls instead of free text, and ends the output with the last call.
    pub fn separator(mut self, separator: impl Into<Marker>) -> Self {
        self.separator = Some(separator.into());
        self
    }

    /// Whether free text may come before the first call. By default it may only under
    /// [`ToolChoice::Auto`].
    pub fn text_before(mut self, yes: bool) -> Self {
        self.has_text_before = Some(yes);
        self
    }

    /// The distinct triggers, or why they cannot be used.
    fn triggers(&self) -> Result<Vec<Marker>, String> {
        let mut triggers: Vec<Marker> =
            self.tools.iter().map(|tool| tool.trigger.clone()).collect();
        triggers.sort_unstable();
        triggers.dedup();
        if triggers.is_empty() {
            return Err("the list of tools is empty".to_owned());
        }
        if triggers.iter().any(Marker::is_empty) {
            return Err("a tool's trigger is empty".to_owned());
        }
        for outer in triggers.iter().filter_map(Marker::as_text) {
            let start = &outer[..outer.floor_char_boundary(outer.len() - 1)];
            let mut spellings = triggers.iter().filter_map(Marker::spelling);
            if let Some(inner) = spellings.find(|inner| start.contains(&***inner)) {
                return Err(format!(
                    "the trigger `{outer}` can never be written, since `{inner}` ends inside it"
                ));
            }
        }
        Ok(triggers)
    }

    fn format(&self) -> Result<Format, String> {
        let triggers = self.triggers()?.into();
        let mut chosen: Vec<&Tool> = self.tools.iter().collect();
        if let ToolChoice::Named(name) = &self.choice {
            chosen.retain(|tool| tool.name.as_ref() == Some(name));
            if chosen.is_empty() {
                return Err(format!("the tool choice names `{name}`, but no tool has that name"));
            }
        }
        if self.choice != ToolChoice::None
            && chosen.iter().all(|tool| tool.arguments.matches_nothing())
        {
            return Err(format!("{}: no arguments can match", chosen[0].subject()));
        }
        chosen.sort_by_key(|tool| &tool.trigger);
        let (mut calls, mut calls_after_text) = (Vec::new(), Vec::new());
        for tools in chosen.chunk_by(|a, b| a.trigger == b.trigger) {
            let call = Format::choice(tools.iter().map(|tool| tool.call()));
            let text = Format::text_before(Some(&tools[0].trigger), &triggers, false);
            calls_after_text.push(Format::sequence([text, call.clone()]));
            calls.push(call);
        }
        let (call, call_after_text) = (Format::choice(calls), Format::choice(calls_after_text));
        let text = Format::text_before(None, &triggers, false);

        let has_text_before = self.has_text_before.unwrap_or(self.choice == ToolChoice::Auto);
        let first = if has_text_before { &call_after_text } else { &call }.clone();
        let is_single = !self.is_parallel || matches!(self.choice, ToolChoice::Named(_));
        let some_calls = match &self.separator {
            _ if is_single => first,
            Some(separator) => {
                let more = Format::sequence([separator.clone().into(), call]);
                Format::sequence([first, more.repeat(0, None)])
            }
            None => Format::sequence([first, call_after_text.repeat(0, None), text.clone()]),
        };
        Ok(match self.choice {
            ToolChoice::Auto => Format::choice([text, some_calls]),
            ToolChoice::Required | ToolChoice::Named(_) => some_calls,
            ToolChoice::None => text,
        })
    }
}

impl From<ToolCalls> for Format {
    fn from(calls: ToolCalls) -> Self {
        calls.format().unwrap_or_else(Self::invalid)
    }
}

impl Grammar {
    /// Free text in which each trigger starts a call of one of its tools.
    ///
    /// ```
    /// use grammar_convert::{CallCount, Grammar, Tool};
    ///
    /// let schema = r#"{"type": "object", "properties": {"city": {"type": "string"}}}"#;
    /// let weather = Tool::new("<function=", "weather>", Grammar::from_json_schema(schema)?);
    /// let grammar = Grammar::from_tools(&[weather.then("</function>")], CallCount::Any)?;
    /// # Ok::<(), grammar_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// When there is no tool, or a trigger is empty or would end inside another.
    pub fn from_tools(tools: &[Tool], count: CallCount) -> Result<Self, Error> {
        let choice = if count == CallCount::Any { ToolChoice::Auto } else { ToolChoice::Required };
        let calls = ToolCalls::new(tools.iter().cloned()).choice(choice).text_before(true);
        Self::from_format(&calls.parallel(count != CallCount::ExactlyOne).into())
    }
}
