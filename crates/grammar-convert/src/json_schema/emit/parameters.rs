//! The XML styles, in which an object is a list of tagged parameters.
//!
//! Which keys and items may come is worked out as for JSON. Only the punctuation differs: the
//! marker that opens a parameter takes the place of the comma, and of the opening bracket.

use grammar_core::ir::{CharSet, Expr};

use super::{Emitter, number, raw};
use crate::json_schema::formula::{
    ARRAY, BOOLEAN, Formula, NULL, NUMBER, Node, OBJECT, STRING, Types, each_type,
};
use crate::style::enclosing;
use crate::style::markup::{Close, Heads, LineBreaks, Markup};
use crate::{Error, Style};

impl Emitter<'_, '_> {
    /// The whole text: the parameters of an object or, if the schema allows none, a bare value.
    pub(super) fn parameter_list(
        &mut self,
        markup: &'static Markup,
        formula: Formula,
    ) -> Result<Expr, Error> {
        let types = self.types(formula)?;
        if types & OBJECT != 0 {
            return self.of_type(formula, OBJECT);
        }
        let mut alternatives = Vec::new();
        for json_type in each_type(types) {
            alternatives.push(match json_type {
                STRING => self.raw_strings(formula)?,
                ARRAY if markup.nests => self.of_type(formula, ARRAY)?,
                _ => self.as_json(formula, json_type)?,
            });
        }
        Ok(Expr::choice(alternatives))
    }

    pub(super) fn parameter_name(&mut self, markup: &Markup, name: &str) -> Expr {
        // A key ends at a quote or a `>`, but GLM's only at its whole closing tag.
        let ends = if markup.after_key.starts_with('<') { "" } else { &markup.after_key[..1] };
        self.raw_key(&raw::escaped_text(name, markup.entities), ends)
    }

    pub(super) fn parameter_names(
        &mut self,
        markup: &Markup,
        keys: Formula,
    ) -> Result<Expr, Error> {
        if let Close::Same(_) = markup.close {
            return self.raw_keys(keys, markup.entities, markup.key_ends);
        }
        let style = self.schema.reader.options.style;
        let message = format!(
            "the style `{style}` is narrowed: a closing tag repeats its key, so only declared keys can be written"
        );
        self.schema.warn_of_narrowing(self.schema.blamed, message);
        Ok(Expr::nothing())
    }

    /// A formula's values, each after the head of its type.
    pub(super) fn tagged_value(
        &mut self,
        markup: &'static Markup,
        formula: Formula,
    ) -> Result<Expr, Error> {
        let mut types = self.types(formula)?;
        let all = self.schema.summary(formula)?.all;
        let is_typed = matches!(markup.heads, Heads::Typed { .. });
        // If the head names no type, a parser reads `12` as a number where the schema has numbers.
        let may_be_misread = !is_typed && types & !all & NUMBER != 0;
        let takes_any_string = all & types & STRING != 0 && !may_be_misread;
        if takes_any_string && !is_typed {
            // Their texts are valid strings too, so the types of JSON need no alternatives of their own.
            types &= STRING | if markup.nests { ARRAY | OBJECT } else { 0 };
        }
        // Cohere's models write a listed array or object as JSON.
        let nests = markup.nests
            && !(self.schema.reader.options.style == Style::CohereXml
                && !self.is_compared
                && self.is_listed(formula)?);
        let mut alternatives = Vec::new();
        for json_type in each_type(types) {
            let is_json = json_type != STRING && !(nests && json_type & (ARRAY | OBJECT) != 0);
            let value = match json_type {
                STRING if takes_any_string => self.forbidden.free.clone(),
                STRING => {
                    let mut strings = self.raw_strings(formula)?;
                    if may_be_misread {
                        let numbers = like_numbers(self.schema.has_only_integers(formula)?);
                        strings = Expr::and([strings, numbers.complement()]);
                    }
                    self.wrapped(markup, strings)
                }
                // These are compared as texts, so whitespace would make strings of them.
                BOOLEAN | NULL if !is_typed => {
                    let words = self.as_json(formula, json_type)?;
                    self.wrapped(markup, self.with_pythons_words(words))
                }
                _ if is_json => {
                    let json = self.as_json(formula, json_type)?;
                    self.padded(json, markup.is_spaced)
                }
                _ => self.of_type(formula, json_type)?,
            };
            let named_as = if markup.nests && is_json { NUMBER } else { json_type };
            alternatives.push(Expr::seq([self.head(markup, named_as), value]));
        }
        // Kimi's models name an integer's type `number`, unless the schema leaves the type open.
        if self.schema.reader.options.style == Style::KimiK3Xml
            && types & NUMBER != 0
            && types != NUMBER
        {
            let integers = self.schema.formulas.add(Node::Integer { may_have_point: false });
            let integers = self.schema.formulas.both(formula, integers);
            let integers = self.as_json(integers, NUMBER)?;
            let head = Expr::marker(" type=\"integer\"<|sep|>");
            alternatives.push(Expr::seq([head, self.padded(integers, true)]));
        }
        Ok(Expr::choice(alternatives))
    }

    fn head(&self, markup: &Markup, json_type: Types) -> Expr {
        match &markup.heads {
            Heads::None => Expr::empty(),
            Heads::Spaced(head) => Expr::seq([self.padding(), Expr::marker(head)]),
            Heads::Typed { before, names, after } => {
                let name = match json_type {
                    STRING => names.string,
                    NUMBER => names.number,
                    BOOLEAN => names.boolean,
                    ARRAY => names.array,
                    OBJECT => names.object,
                    _ => names.null,
                };
                Expr::marker(&[before, name, after].concat())
            }
        }
    }

    /// Items that are compared as texts have one spelling each.
    fn padding(&self) -> Expr {
        if self.is_compared { Expr::empty() } else { self.padding.clone() }
    }

    fn padded(&self, value: Expr, is_padded: bool) -> Expr {
        if is_padded { Expr::seq([self.padding(), value, self.padding()]) } else { value }
    }

    /// The texts that the style's parser reads as these.
    fn wrapped(&self, markup: &Markup, texts: Expr) -> Expr {
        match self.schema.reader.options.line_breaks.unwrap_or(markup.line_breaks) {
            LineBreaks::Kept => texts,
            LineBreaks::OneStripped => self.within_line_breaks(texts),
            LineBreaks::AllStripped => raw::within_any_line_breaks(texts),
        }
    }

    /// Qwen's template writes an argument that is not a container with Python's `str`.
    fn with_pythons_words(&self, words: Expr) -> Expr {
        let options = &self.schema.reader.options;
        if options.style != Style::QwenXml {
            return words;
        }
        words.map_leaves(&mut |word| {
            let pythons = match word {
                Expr::Literal(text) if &**text == "true" => Expr::literal("True"),
                Expr::Literal(text) if &**text == "false" => Expr::literal("False"),
                Expr::Literal(_) if options.python_null => Expr::literal("None"),
                _ => Expr::nothing(),
            };
            Expr::choice([word.clone(), pythons])
        })
    }

    fn as_json(&mut self, formula: Formula, json_type: Types) -> Result<Expr, Error> {
        let is_compared_as_text = self.is_compared_as_text();
        let markup = self.markup.take();
        let json = self.of_type(formula, json_type);
        self.markup = markup;
        Ok(match json_type {
            NUMBER if is_compared_as_text => Expr::and([json?, number::canonical()]),
            _ => json?,
        })
    }

    /// Whether `const` or `enum` lists the formula's values.
    fn is_listed(&mut self, formula: Formula) -> Result<bool, Error> {
        let body = self.schema.body(formula)?;
        let (formulas, documents) = (&self.schema.formulas, &self.schema.documents);
        let lists = |&part: &Formula| {
            let keyword = formulas.origin(part).and_then(|keyword| documents.key(keyword));
            matches!(keyword, Some("const" | "enum"))
        };
        Ok(lists(&body)
            || matches!(formulas.get(body), Node::And(parts) if parts.iter().any(lists)))
    }

    /// What comes between two parameters or items, with the marker that opens the second.
    pub(super) fn tagged_separator(&self, markup: &Markup, container: Types) -> Expr {
        let is_tight = container == ARRAY && self.schema.reader.options.style == Style::CohereXml;
        let padding = if is_tight { Expr::empty() } else { self.padding() };
        Expr::seq([padding, Expr::marker(markup.open)])
    }

    /// A list that is not empty with its first `open`, or nothing if it `may_be_empty`.
    pub(super) fn tagged_list(
        &self,
        markup: &Markup,
        open: Expr,
        list: Expr,
        may_be_empty: bool,
    ) -> Expr {
        let list = Expr::seq([open, list, self.padding()]);
        let count = u32::from(!may_be_empty);
        if !markup.is_spaced {
            Expr::seq([self.padding(), list]).repeat(count, Some(1))
        } else {
            Expr::seq([self.padding(), list.repeat(count, Some(1))])
        }
    }
}

/// What Python's `int`, or else its `float`, reads as a finite number.
fn like_numbers(are_integers: bool) -> Expr {
    let (digit, sign) = (Expr::range('0', '9'), Expr::Class(CharSet::of("+-")).optional());
    let more = Expr::seq([Expr::literal("_").optional(), digit.clone()]).star();
    let (digits, point) = (Expr::seq([digit, more]), Expr::literal("."));
    let exponent = Expr::seq([Expr::Class(CharSet::of("eE")), sign.clone(), digits.clone()]);
    let fraction = Expr::seq([point.clone(), digits.clone().optional()]).optional();
    let decimal =
        Expr::choice([Expr::seq([digits.clone(), fraction]), Expr::seq([point, digits.clone()])]);
    let number = if are_integers { digits } else { Expr::seq([decimal, exponent.optional()]) };
    let blanks = Expr::Class(enclosing::whitespace()).star();
    Expr::seq([blanks.clone(), sign, number, blanks])
}
