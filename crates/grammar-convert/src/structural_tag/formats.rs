//! The combinators that each type of format stands for.

use grammar_core::Fuel;

use super::fields::{Fields, Source};
use super::nested::{NO_SENTENCE, Nested};
use super::place::Place;
use super::triggers::{self, Calls, Start};
use crate::json::{Value, ValueId};
use crate::style::enclosing;
use crate::{Error, Format, Marker, Reader, Style, Syntax, Warning, Whitespace};

pub(super) const TYPES: [&str; 21] = [
    "any_text",
    "any_tokens",
    "const_string",
    "dispatch",
    "exclude_token",
    "grammar",
    "json_schema",
    "optional",
    "or",
    "plus",
    "qwen_xml_parameter",
    "regex",
    "repeat",
    "sequence",
    "star",
    "tag",
    "tags_with_separator",
    "token",
    "token_dispatch",
    "token_triggered_tags",
    "triggered_tags",
];

/// The type of a format that gives none, by the first of these fields that it has.
const TYPE_BY_FIELD: [(&str, &str); 9] = [
    ("begin", "tag"),
    ("value", "const_string"),
    ("json_schema", "json_schema"),
    ("triggers", "triggered_tags"),
    ("rules", "dispatch"),
    ("excludes", "any_text"),
    ("elements", "sequence"),
    ("separator", "tags_with_separator"),
    ("content", "optional"),
];

pub(super) struct Translator<'a> {
    reader: &'a Reader,
    source: &'a Source<'a>,
    fuel: &'a Fuel,
    place: Place<'a>,
}

impl<'a> Translator<'a> {
    pub fn new(reader: &'a Reader, source: &'a Source<'a>, fuel: &'a Fuel) -> Self {
        Self { reader, source, fuel, place: Place::default() }
    }

    pub fn root(&mut self, mut fields: Fields<'a>) -> Result<Format, Error> {
        let kind = fields.optional("type");
        let is_wrapper = match kind {
            Some(kind) => self.source.string(kind)? == "structural_tag",
            None => fields.has("format") || fields.has("structures"),
        };
        if !is_wrapper {
            return self.format(fields.object);
        }
        let format = match fields.optional("format") {
            Some(format) => self.format(format)?,
            None if fields.has("structures") || fields.has("tags") => {
                self.older_form(&mut fields)?
            }
            None => {
                return Err(self.source.invalid("the field `format` is missing", fields.object));
            }
        };
        fields.finish();
        Ok(format)
    }

    fn older_form(&mut self, fields: &mut Fields<'a>) -> Result<Format, Error> {
        let key = if fields.has("structures") { "structures" } else { "tags" };
        let tags = self.satisfiable(fields.items(key)?, |this, structure| {
            let mut fields = Fields::open(this.source, structure)?;
            let (begin, end) = (fields.string("begin")?, fields.string("end")?);
            let content = this.within_tag(Some(begin), &[end], |this| {
                let reader = this.place.reader(this.reader, this.reader.options.style, None);
                match fields.optional("schema") {
                    Some(schema) => this.nested(reader, schema),
                    None => Ok(reader.read_within("true", this.fuel)?.into()),
                }
            })?;
            fields.finish();
            Ok(Start::new(structure, begin.into(), Format::tag(begin, content, end)))
        })?;
        let triggers = fields.texts("triggers")?;
        let calls = Calls::read(fields)?;
        triggers::text_with_tags(self.source, triggers, tags, Vec::new(), calls)
    }

    /// Reads the content of a tag or of a dispatch's rule.
    fn within_tag(
        &mut self,
        begin: Option<&'a str>,
        ends: &[&'a str],
        read: impl FnOnce(&mut Self) -> Result<Format, Error>,
    ) -> Result<Format, Error> {
        let outer = std::mem::replace(&mut self.place.opening, Vec::from_iter(begin));
        let known = self.place.markers.len();
        self.place.markers.extend(begin.into_iter().flat_map(enclosing::markers_in));
        self.place.markers.extend(ends.iter().flat_map(|end| enclosing::markers_in_end(end)));
        self.place.tags += 1;
        let content = read(self);
        self.place.tags -= 1;
        self.place.markers.truncate(known);
        self.place.opening = outer;
        content
    }

    /// Reads alternatives. A tool that cannot be called is left out, unless nothing else is left.
    fn satisfiable<T>(
        &mut self,
        objects: Vec<ValueId>,
        mut read: impl FnMut(&mut Self, ValueId) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let (mut kept, mut left_out) = (Vec::new(), Vec::new());
        for object in objects {
            let is_tag = self.source.documents.member(object, "begin").is_some();
            match read(self, object) {
                Err(error) if is_tag && error.message().ends_with(NO_SENTENCE) => {
                    left_out.push(error)
                }
                read => kept.push(read?),
            }
        }
        for error in left_out {
            if kept.is_empty() {
                return Err(error);
            }
            let warning = Warning::of_left_out(error.pointer().unwrap_or("#"));
            let subject = error.message().strip_suffix(NO_SENTENCE).unwrap_or_default();
            self.source.warn(warning.about(subject.trim_end_matches([':', ' '])));
        }
        Ok(kept)
    }

    fn format(&mut self, object: ValueId) -> Result<Format, Error> {
        let mut fields = Fields::open(self.source, object)?;
        let kind = match fields.optional("type") {
            Some(kind) => self.source.string(kind)?,
            None => {
                let implied = TYPE_BY_FIELD.iter().find(|(field, _)| fields.has(field));
                implied.ok_or_else(|| self.source.invalid("the field `type` is missing", object))?.1
            }
        };
        self.place.is_inner |= !matches!(kind, "json_schema" | "qwen_xml_parameter");
        let format = match kind {
            "const_string" => {
                let text = fields.string("value")?;
                self.place.opening.push(text);
                text.into()
            }
            "json_schema" | "qwen_xml_parameter" => self.schema(&mut fields, kind)?,
            "grammar" | "regex" => self.grammar(&mut fields, kind)?,
            "any_text" => any_text(&mut fields, &self.place)?,
            "token" => self.source.token(fields.required("token")?)?.into(),
            "exclude_token" => Format::other_token(fields.tokens("exclude_tokens")?),
            "any_tokens" => Format::other_token(fields.tokens("exclude_tokens")?)
                .repeat(0, fields.count("max_tokens")?),
            "sequence" => self.sequence(fields.some_items("elements")?)?,
            "or" => self.alternatives(fields.some_items("elements")?)?,
            "optional" => self.format(fields.required("content")?)?.optional(),
            "star" => self.format(fields.required("content")?)?.repeat(0, None),
            "plus" => self.format(fields.required("content")?)?.repeat(1, None),
            "repeat" => self.repeat(&mut fields)?,
            "tag" => self.tag(&mut fields)?.format,
            "tags_with_separator" => self.separated_tags(&mut fields)?,
            "triggered_tags" | "token_triggered_tags" => self.triggered_tags(&mut fields, kind)?,
            "dispatch" | "token_dispatch" => self.dispatch(&mut fields, kind)?,
            _ => return Err(self.unknown_type(kind, object)),
        };
        fields.finish();
        Ok(format)
    }

    fn unknown_type(&self, kind: &str, object: ValueId) -> Error {
        let error = self.source.invalid(format!("`{kind}` is not a type of format"), object);
        error.with_hint(format!("the types are {}", TYPES.join(", ")))
    }

    fn sequence(&mut self, elements: Vec<ValueId>) -> Result<Format, Error> {
        let (documents, known) = (&self.source.documents, self.place.markers.len());
        let texts =
            elements.iter().filter_map(|&one| documents.string(documents.member(one, "value")?));
        self.place.markers.extend(texts.flat_map(enclosing::markers_in));
        let parts: Result<Vec<_>, _> = elements.into_iter().map(|one| self.format(one)).collect();
        self.place.markers.truncate(known);
        parts.map(Format::sequence)
    }

    fn alternatives(&mut self, elements: Vec<ValueId>) -> Result<Format, Error> {
        let before = self.place.opening.len();
        let read = |this: &mut Self, element| {
            let format = this.format(element);
            this.place.opening.truncate(before);
            format
        };
        self.satisfiable(elements, read).map(Format::choice)
    }

    fn repeat(&mut self, fields: &mut Fields<'a>) -> Result<Format, Error> {
        let (min, max) = (self.source.count(fields.required("min")?)?, fields.required("max")?);
        let max = match self.source.integer(max) {
            Some(count) if count == -1 || count > i32::MAX.into() => None,
            Some(count) if count >= min.into() => Some(count as u32),
            _ => return Err(self.source.expected("-1 or a whole number no less than `min`", max)),
        };
        Ok(self.format(fields.required("content")?)?.repeat(min, max))
    }

    /// A tag's `begin` or `end`: a string, or a format of the type `token`.
    fn marker(&self, value: ValueId) -> Result<Marker, Error> {
        match self.source.documents.get(value) {
            Value::String(text) => Ok(text.into()),
            Value::Object => {
                self.source.token(Fields::open(self.source, value)?.required("token")?)
            }
            _ => Err(self.source.expected("a string or a token", value)),
        }
    }

    fn tag(&mut self, fields: &mut Fields<'a>) -> Result<Start, Error> {
        let (begin, end) = (fields.required("begin")?, fields.required("end")?);
        let ends = match self.source.documents.get(end) {
            Value::Array => self.source.items(end)?,
            _ => vec![end],
        };
        if ends.is_empty() {
            return Err(self.source.expected("an array that is not empty", end));
        }
        let documents = &self.source.documents;
        let end_texts: Vec<&str> = ends.iter().filter_map(|&end| documents.string(end)).collect();
        let ends = ends.into_iter().map(|end| self.marker(end)).collect::<Result<_, _>>()?;
        let (opening, begin) = (documents.string(begin), self.marker(begin)?);
        let content = fields.required("content")?;
        let content = self.within_tag(opening, &end_texts, |this| this.format(content))?;
        // With no arguments between them, a template writes one line break and not both.
        let is_on_new_line = opening.is_some_and(|text| text.ends_with('\n'));
        let short_ends = end_texts.iter().filter_map(|end| end.strip_prefix('\n'));
        let short_ends: Vec<Format> = short_ends.map(Format::from).collect();
        let format =
            if is_on_new_line && !short_ends.is_empty() && content.is_grammar_of_empty_text() {
                let rest = Format::tag_with_ends("".into(), content, ends);
                let rest = Format::choice(short_ends.into_iter().chain([rest]));
                Format::sequence([begin.clone().into(), rest])
            } else {
                Format::tag_with_ends(begin.clone().into(), content, ends)
            };
        Ok(Start::new(fields.object, begin, format))
    }

    fn tags(&mut self, fields: &mut Fields<'a>) -> Result<Vec<Start>, Error> {
        self.satisfiable(fields.some_items("tags")?, |this, object| {
            let mut fields = Fields::open(this.source, object)?;
            if let Some(kind) = fields.optional("type")
                && this.source.string(kind)? != "tag"
            {
                return Err(this.source.expected("`tag` here", kind));
            }
            let tag = this.tag(&mut fields)?;
            fields.finish();
            Ok(tag)
        })
    }

    fn separated_tags(&mut self, fields: &mut Fields<'a>) -> Result<Format, Error> {
        let tag = Format::choice(self.tags(fields)?.into_iter().map(|tag| tag.format));
        let Calls { at_least_one, at_most_one } = Calls::read(fields)?;
        let separator = fields.string("separator")?;
        Ok(tag.separated_by(separator, at_least_one.into(), at_most_one.then_some(1)))
    }

    fn triggered_tags(&mut self, fields: &mut Fields<'a>, kind: &str) -> Result<Format, Error> {
        let (tags, calls) = (self.tags(fields)?, Calls::read(fields)?);
        if kind == "triggered_tags" {
            let (triggers, excluded) = (fields.texts("triggers")?, fields.texts("excludes")?);
            triggers::text_with_tags(self.source, triggers, tags, excluded, calls)
        } else {
            let (triggers, excluded) =
                (fields.tokens("trigger_tokens")?, fields.tokens("exclude_tokens")?);
            triggers::tokens_with_tags(self.source, triggers, tags, excluded, calls)
        }
    }

    fn dispatch(&mut self, fields: &mut Fields<'a>, kind: &str) -> Result<Format, Error> {
        let is_text = kind == "dispatch";
        let mut rules = Vec::new();
        for rule in fields.some_items("rules")? {
            let [trigger, content] = *self.source.items(rule)? else {
                return Err(self.source.expected("a trigger and a format", rule));
            };
            let opening = self.source.documents.string(trigger);
            let trigger = if is_text {
                self.source.text_marker(trigger)?
            } else {
                self.source.token(trigger)?
            };
            let content = self.within_tag(opening, &[], |this| this.format(content))?;
            rules.push((trigger.clone(), Format::sequence([trigger.into(), content])));
        }
        let calls = Calls { at_least_one: false, at_most_one: !fields.flag("loop", true)? };
        Ok(if is_text {
            triggers::text_with_rules(rules, fields.texts("excludes")?, calls)
        } else {
            triggers::tokens_with_rules(rules, fields.tokens("exclude_tokens")?, calls)
        })
    }

    fn schema(&mut self, fields: &mut Fields<'a>, kind: &str) -> Result<Format, Error> {
        let style = match fields.optional("style") {
            _ if kind == "qwen_xml_parameter" => Style::QwenXml,
            Some(name) => {
                self.source.string(name)?.parse().map_err(|error| self.source.place(error, name))?
            }
            None => Style::Json,
        };
        // xgrammar's classes write out every field, so beside all the others `false` is only a default.
        let is_dumped = ["style", "max_whitespace_cnt"].iter().all(|key| fields.has(key));
        let any_order = fields.optional_flag("any_order")?.filter(|&is_free| is_free || !is_dumped);
        let mut reader = self.place.reader(self.reader, style, any_order);
        if let Some(count) = fields.count("max_whitespace_cnt")? {
            reader.options.whitespace = Whitespace::AtMost(count);
        }
        reader.options.excluded = fields.texts("excludes")?.iter().map(Marker::to_string).collect();
        // SGLang sends `null` for a tool without parameters.
        let is_given = fields.has("json_schema");
        let schema = match fields.required("json_schema") {
            Err(_) if is_given => return Ok(reader.read_within("true", self.fuel)?.into()),
            schema => schema?,
        };
        if self.source.documents.string(schema).is_some() {
            return Err(self.source.expected("an object, `true` or `false`", schema));
        }
        self.nested(reader, schema)
    }

    fn grammar(&mut self, fields: &mut Fields<'a>, kind: &str) -> Result<Format, Error> {
        let (syntax, text) = if kind == "regex" {
            (Syntax::PythonRegex, fields.required("pattern")?)
        } else {
            let syntax = match fields.optional("syntax") {
                None => Syntax::Gbnf,
                Some(name) => match self.source.string(name)? {
                    "ebnf" => Syntax::Gbnf,
                    "lark" => Syntax::Llguidance,
                    _ => return Err(self.source.expected("`ebnf` or `lark`", name)),
                },
            };
            (syntax, fields.required("grammar")?)
        };
        self.source.string(text)?;
        self.nested(self.reader.clone().syntax(syntax), text)
    }

    fn nested(&mut self, reader: Reader, value: ValueId) -> Result<Format, Error> {
        Nested { source: self.source, value, opening: &self.place.opening }.read(reader, self.fuel)
    }
}

fn any_text(fields: &mut Fields<'_>, place: &Place<'_>) -> Result<Format, Error> {
    let mut excluded = fields.texts("excludes")?;
    excluded.extend(place.markers_barred_from_text().map(Marker::from));
    let mut text = Format::text().without(excluded);
    if let Some(tokens) = fields.count("max_tokens")? {
        text = text.max_tokens(tokens);
    }
    if let Some(chars) = fields.count("max_chars")? {
        text = text.max_chars(chars);
    }
    Ok(text)
}
