//! The options of reading a grammar. They are set by name, so that new ones break no program.

use std::collections::HashMap;
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::str::FromStr;

use grammar_convert::{Reader, Whitespace};

use crate::arguments::{make, required, text};
use crate::error::{Failure, discard, guard, tokenrail_error, tokenrail_status};

/// How grammars are read. Wherever options are taken, NULL stands for the defaults.
#[derive(Clone)]
pub struct tokenrail_options {
    reader: Reader,
    // A reader takes each list whole, and C gives an item at a time.
    ignored_formats: Vec<String>,
    marker_tokens: Vec<String>,
    documents: HashMap<String, String>,
}

impl tokenrail_options {
    fn new() -> Self {
        let (ignored_formats, marker_tokens, documents) = Default::default();
        Self { reader: Reader::for_generation(), ignored_formats, marker_tokens, documents }
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Failure> {
        let reader = self.reader.clone();
        let flag = || parse::<bool>(name, value, "`true` or `false`");
        self.reader = match name {
            "strict_objects" => reader.strict_objects(flag()?),
            "closed_objects" => reader.closed_objects(flag()?),
            "any_order" => reader.any_order(flag()?),
            "plain_integers" => reader.plain_integers(flag()?),
            "exact" => reader.exact(flag()?),
            "whitespace" => reader.whitespace(whitespace(value)?),
            "whitespace_pattern" => reader.whitespace(Whitespace::Pattern(value.to_owned())),
            "style" => reader.style(value.parse().map_err(Failure::invalid)?),
            "max_bytes" => reader.max_bytes(parse(name, value, "a whole number")?),
            "max_work" => reader.max_work(parse(name, value, "a whole number")?),
            "ignored_formats" => {
                self.ignored_formats.push(value.to_owned());
                reader.ignored_formats(&self.ignored_formats)
            }
            "marker_tokens" => {
                self.marker_tokens.push(value.to_owned());
                reader.marker_tokens(&self.marker_tokens)
            }
            _ => return Err(Failure::invalid(format!("there is no option `{name}`"))),
        };
        Ok(())
    }
}

fn parse<T: FromStr>(name: &str, value: &str, expected: &str) -> Result<T, Failure> {
    value.parse().map_err(|_| Failure::invalid(format!("`{name}` is {expected}, not `{value}`")))
}

fn whitespace(value: &str) -> Result<Whitespace, Failure> {
    match (value, value.split_once('|')) {
        ("flexible", _) => Ok(Whitespace::Flexible),
        ("compact", _) => Ok(Whitespace::Compact),
        (_, Some((item, key))) => Ok(Whitespace::Separators { item: item.into(), key: key.into() }),
        _ => Err(Failure::invalid(format!(
            "`whitespace` is `flexible`, `compact` or two separators such as `, |: `, not `{value}`"
        ))),
    }
}

/// The reader for a call's `syntax` and `options`.
///
/// # Safety
/// `syntax` is null or a string.
pub(crate) unsafe fn reader(
    syntax: *const c_char,
    options: Option<&tokenrail_options>,
) -> Result<Reader, Failure> {
    let mut reader = options.map_or_else(Reader::for_generation, |options| options.reader.clone());
    // Only where there are any, since a resolver keeps a text out of the compiler's cache.
    if let Some(options) = options.filter(|options| !options.documents.is_empty()) {
        let documents = options.documents.clone();
        reader = reader.resolver(move |name| {
            documents.get(name).cloned().ok_or("it is not among the options' documents".to_owned())
        });
    }
    if !syntax.is_null() {
        // SAFETY: the caller vouches for it.
        let name = unsafe { text(syntax, "syntax") }?;
        reader = reader.syntax(name.parse().map_err(Failure::invalid)?);
    }
    Ok(reader)
}

/// Makes options with the defaults, which are those for holding a model to a schema.
///
/// Ownership: the caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_options_new(
    out: Option<&mut MaybeUninit<*mut tokenrail_options>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || make(out, || Ok(tokenrail_options::new())))
}

/// Sets an option. The names are those of the Python package. For JSON Schema:
///
/// - `strict_objects`: an object that declares properties gets no others, unless its schema asks
///   for them. `true` (the default) or `false`.
/// - `closed_objects`: the same, even where `additionalProperties` allows others. Default: `false`.
/// - `any_order`: keys in any order. By default, only in an object that may have undeclared keys.
/// - `plain_integers`: no `1.0` or `-0` for an integer. Default: `true`.
/// - `exact`: refuse a schema that would lose valid values, instead of warning. Default: `false`.
/// - `ignored_formats`: a `format` to read as an annotation. Each call adds one.
/// - `whitespace`: `flexible` (the default), `compact`, or the separators after an item and after
///   a key with a bar between them, such as `, |: `.
/// - `whitespace_pattern`: a regex in place of `whitespace`.
/// - `style`: a model's notation for arguments in place of JSON, such as `qwen_xml`.
///
/// For every syntax:
///
/// - `marker_tokens`: the name of a token that is never text. Each call adds one.
/// - `max_bytes`, `max_work`: the limits of size and of work. Defaults: 16 MiB, 10 million steps.
///
/// Ownership: copies the strings. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_options_set(
    options: Option<&mut tokenrail_options>,
    name: *const c_char,
    value: *const c_char,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        // SAFETY: by the contract.
        let (name, value) = unsafe { (text(name, "name")?, text(value, "value")?) };
        required(options, "options")?.set(name, value)
    })
}

/// Adds a document that a `$ref` or a Lark `%import` may name, by its URI or relative path.
/// Nothing else is ever read or fetched.
///
/// Ownership: copies the strings. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_options_add_document(
    options: Option<&mut tokenrail_options>,
    name: *const c_char,
    content: *const c_char,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        // SAFETY: by the contract.
        let (name, content) = unsafe { (text(name, "name")?, text(content, "content")?) };
        required(options, "options")?.documents.insert(name.to_owned(), content.to_owned());
        Ok(())
    })
}

/// Frees options.
///
/// Ownership: takes `options`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_options_free(options: Option<Box<tokenrail_options>>) {
    discard(options);
}
