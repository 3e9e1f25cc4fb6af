//! The options for reading a grammar.

use std::fmt;
use std::sync::Arc;

use crate::lark::Flavour;
use crate::work::Work;
use crate::{Error, Grammar, Style};

/// A way to write a grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Syntax {
    /// Python's lark, with special tokens and `%json`.
    Lark,
    /// llama.cpp's and xgrammar's `::=` notation.
    Gbnf,
    /// The `regex` crate's syntax, matched against the whole text.
    Regex,
    /// JSON Schema, drafts 4 to 2020-12.
    JsonSchema,
    /// xgrammar's structural tags, in which servers describe tool calls.
    StructuralTag,
    /// llguidance's Lark, which OpenAI's grammar tools use too. Its regexes are the `regex`
    /// crate's, and stand for all that they can match.
    Llguidance,
    /// The syntax of Python's `re`, matched against the whole text.
    PythonRegex,
}

/// The whitespace between the parts of a JSON document.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Whitespace {
    /// Up to 16 spaces or tabs, then optionally one or two line breaks and an indent of up to 128.
    #[default]
    Flexible,
    /// None.
    Compact,
    /// Exactly these separators, as in Python's `json.dumps`, and no other whitespace.
    Separators {
        /// Between items: a comma with any whitespace around it.
        item: String,
        /// After a key: a colon with any whitespace around it.
        key: String,
    },
    /// Up to this many spaces, tabs and line breaks, in any order.
    AtMost(u32),
    /// What this regex matches, such as `[ \n]?`, inside brackets and on both sides of each comma
    /// and colon. Its classes are narrowed to the whitespace of JSON.
    Pattern(String),
}

impl Whitespace {
    /// The longest run of whitespace in a structural tag or an XML style that sets no limit.
    pub(crate) const USUAL_RUN: u32 = 64;
}

/// Which objects take their keys in any order, instead of the schema's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum AnyOrder {
    Never,
    /// Those that may have undeclared keys.
    WhereOpen,
    Always,
}

type Resolver = Arc<dyn Fn(&str) -> Result<String, String> + Send + Sync>;

/// Reads grammars with options other than the defaults.
#[derive(Clone)]
#[must_use]
pub struct Reader {
    pub(crate) syntax: Option<Syntax>,
    pub(crate) resolver: Option<Resolver>,
    pub(crate) whitespace: Whitespace,
    pub(crate) any_order: AnyOrder,
    /// Whether flexible whitespace allows a little before the document.
    pub(crate) leading_space: bool,
    pub(crate) strict_objects: bool,
    pub(crate) closed_objects: bool,
    pub(crate) plain_integers: bool,
    pub(crate) exact: bool,
    pub(crate) ignored_formats: Vec<String>,
    pub(crate) style: Style,
    pub(crate) marker_tokens: Vec<String>,
    /// What no string or key of a schema may hold.
    pub(crate) excluded: Vec<String>,
    /// Whether the schema is inside a structural tag, where xgrammar's defaults apply: `properties`
    /// implies an object, a tuple has no further items, and undeclared keys come last.
    pub(crate) is_in_tag: bool,
    pub(crate) max_bytes: usize,
    pub(crate) max_nesting: usize,
    pub(crate) max_work: u64,
}

/// A [`Reader`] without its resolver, which can be compared and so be the key of a cache.
#[doc(hidden)]
#[derive(PartialEq, Eq, Hash)]
pub struct Options {
    syntax: Option<Syntax>,
    whitespace: Whitespace,
    style: Style,
    any_order: AnyOrder,
    leading_space: bool,
    strict_objects: bool,
    closed_objects: bool,
    plain_integers: bool,
    exact: bool,
    is_in_tag: bool,
    marker_tokens: Vec<String>,
    excluded: Vec<String>,
    ignored_formats: Vec<String>,
    max_bytes: usize,
    max_nesting: usize,
    max_work: u64,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            syntax: None,
            resolver: None,
            whitespace: Whitespace::default(),
            any_order: AnyOrder::Never,
            leading_space: false,
            strict_objects: false,
            closed_objects: false,
            plain_integers: false,
            exact: false,
            ignored_formats: Vec::new(),
            style: Style::Json,
            marker_tokens: Vec::new(),
            excluded: Vec::new(),
            is_in_tag: false,
            max_bytes: 16 << 20,
            max_nesting: 256,
            max_work: 10_000_000,
        }
    }
}

impl Reader {
    /// A reader with the default options, which detects the syntax.
    pub fn new() -> Self {
        Self::default()
    }

    /// A reader with the options for holding a model to a JSON Schema. Its methods change them.
    ///
    /// - Objects are [strict](Self::strict_objects) and integers are [plain](Self::plain_integers).
    /// - An object that may have undeclared keys takes its keys in any order. Otherwise a model that
    ///   goes back to a key it skipped would write a near miss, which passes as an undeclared key.
    /// - Whitespace is flexible, and up to two spaces or line breaks may come before the document.
    ///
    /// ```
    /// use grammar_convert::Reader;
    /// use grammar_match::Recognizer;
    ///
    /// let schema = r#"{"properties": {"a": {}, "b": {}}, "additionalProperties": true}"#;
    /// let recognizer = Recognizer::new(&Reader::for_generation().read(schema)?)?;
    /// assert!(recognizer.mismatch(r#" {"b": 1, "a": 2}"#)?.is_none());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn for_generation() -> Self {
        let reader = Self::new().strict_objects(true).plain_integers(true);
        Self { any_order: AnyOrder::WhereOpen, leading_space: true, ..reader }
    }

    /// The reader for a schema inside a larger grammar. It allows no leading whitespace, since the
    /// outer grammar says what comes before the schema.
    pub(crate) fn for_inner_schema(&self) -> Self {
        Self { leading_space: false, ..self.clone() }.syntax(Syntax::JsonSchema)
    }

    /// Reads this syntax instead of detecting it.
    pub fn syntax(mut self, syntax: Syntax) -> Self {
        self.syntax = Some(syntax);
        self
    }

    /// Supplies outside documents: given the URI of a JSON Schema or the relative path of a Lark
    /// file, returns its text or the reason why not. Without one, nothing outside is read.
    pub fn resolver(
        mut self,
        resolver: impl Fn(&str) -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        self.resolver = Some(Arc::new(resolver));
        self
    }

    /// JSON Schema: the whitespace between the parts of a document.
    pub fn whitespace(mut self, whitespace: Whitespace) -> Self {
        self.whitespace = whitespace;
        self
    }

    /// JSON Schema: allows an object's keys in any order instead of the schema's.
    pub fn any_order(mut self, yes: bool) -> Self {
        self.any_order = if yes { AnyOrder::Always } else { AnyOrder::Never };
        self
    }

    /// JSON Schema: an object that declares properties gets no others unless the schema asks for
    /// them, with `additionalProperties`, `patternProperties` or the like.
    pub fn strict_objects(mut self, yes: bool) -> Self {
        self.strict_objects = yes;
        self
    }

    /// JSON Schema: as [`strict_objects`](Self::strict_objects), even where `additionalProperties`
    /// or the like allows other keys. The keys of `patternProperties` still count as declared, and
    /// an object that declares no properties is still a map.
    pub fn closed_objects(mut self, yes: bool) -> Self {
        self.closed_objects = yes;
        self
    }

    /// JSON Schema: leaves out `1.0` and `-0`, which are valid integers that typed parsers refuse.
    pub fn plain_integers(mut self, yes: bool) -> Self {
        self.plain_integers = yes;
        self
    }

    /// JSON Schema: refuses a schema that would lose valid values, instead of giving a warning that
    /// [narrows](crate::Warning::narrows).
    ///
    /// ```
    /// use grammar_convert::Reader;
    ///
    /// let error = Reader::new().exact(true).read(r#"{"format": "email"}"#).unwrap_err();
    /// assert_eq!(error.pointer(), Some("#/format"));
    /// ```
    pub fn exact(mut self, yes: bool) -> Self {
        self.exact = yes;
        self
    }

    /// JSON Schema: reads these values of `format` as annotations, without a warning.
    pub fn ignored_formats(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignored_formats = names.into_iter().map(Into::into).collect();
        self
    }

    /// JSON Schema: writes values in a model's notation for tool calls instead of JSON.
    pub fn style(mut self, style: Style) -> Self {
        self.style = style;
        self
    }

    /// Applies [`Grammar::with_marker_tokens`] to each grammar that is read.
    pub fn marker_tokens(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.marker_tokens = names.into_iter().map(Into::into).collect();
        self
    }

    /// The size limit of a grammar or schema. The default is 16 MiB.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = bytes;
        self
    }

    /// The nesting limit. The default is 256; a much higher one needs a larger thread stack.
    pub fn max_nesting(mut self, depth: usize) -> Self {
        self.max_nesting = depth;
        self
    }

    /// The work limit, in steps of a few tens of nanoseconds. The default is 10 million.
    pub fn max_work(mut self, steps: u64) -> Self {
        self.max_work = steps;
        self
    }

    /// Reads a grammar.
    ///
    /// # Errors
    /// When the text is not a grammar, uses what cannot be enforced, or passes a limit.
    pub fn read(&self, text: &str) -> Result<Grammar, Error> {
        // Reading a large text once is not an explosion, so its size adds to the work allowed.
        let work = &mut Work::new(self.max_work.saturating_add(text.len() as u64));
        let grammar = self.read_within(text, work)?;
        Ok(match *self.marker_tokens {
            [] => grammar,
            _ => grammar.with_marker_tokens(&self.marker_tokens),
        })
    }

    /// Reads a grammar with an allowance of work, which it may share with the text around it.
    pub(crate) fn read_within(&self, text: &str, work: &mut Work) -> Result<Grammar, Error> {
        let text = self.admit(text)?;
        let syntax = self.syntax.unwrap_or_else(|| Syntax::detect(text));
        let grammar = match syntax {
            Syntax::Lark => crate::lark::read(self, text, Flavour::Python, work),
            Syntax::Llguidance => crate::lark::read(self, text, Flavour::Llguidance, work),
            Syntax::Gbnf => crate::gbnf::read(self, text, work),
            Syntax::PythonRegex => crate::regex::read_python(self, text, work),
            Syntax::Regex => crate::regex::read(self, text, work),
            Syntax::JsonSchema => crate::json_schema::read(self, text, work),
            Syntax::StructuralTag => crate::structural_tag::read(self, text, work),
        };
        grammar.map_err(|error| crate::syntax::hint_at_other(error, text, syntax))
    }

    /// All that decides how a text is read. `None` if there is a resolver, whose answers may
    /// change.
    #[doc(hidden)]
    pub fn options(&self) -> Option<Options> {
        let Self {
            syntax,
            resolver,
            whitespace,
            any_order,
            leading_space,
            strict_objects,
            closed_objects,
            plain_integers,
            exact,
            ignored_formats,
            style,
            marker_tokens,
            excluded,
            is_in_tag,
            max_bytes,
            max_nesting,
            max_work,
        } = self.clone();
        resolver.is_none().then_some(Options {
            syntax,
            whitespace,
            style,
            any_order,
            leading_space,
            strict_objects,
            closed_objects,
            plain_integers,
            exact,
            is_in_tag,
            marker_tokens,
            excluded,
            ignored_formats,
            max_bytes,
            max_nesting,
            max_work,
        })
    }

    /// Checks the size of a source text and drops its byte order mark.
    pub(crate) fn admit<'t>(&self, text: &'t str) -> Result<&'t str, Error> {
        if text.len() > self.max_bytes {
            let (size, limit) = (text.len(), self.max_bytes);
            return Err(Error::limit(format!(
                "the grammar has {size} bytes, over the size limit of {limit}"
            )));
        }
        Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
    }

    pub(crate) fn too_deep(&self) -> Error {
        Error::limit(format!("the grammar passes the nesting limit of {}", self.max_nesting))
    }

    pub(crate) fn too_much_work(&self) -> Error {
        Error::limit(format!(
            "reading the grammar passes the work limit of {} steps",
            self.max_work
        ))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("syntax", &self.syntax).finish_non_exhaustive()
    }
}
