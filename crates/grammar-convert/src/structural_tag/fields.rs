//! The fields of a tag's JSON objects, with errors that point at them.

use std::cell::RefCell;

use crate::json::{Documents, Value, ValueId};
use crate::{Error, Marker, Warning};

/// Past this many, unknown fields are no longer reported.
const MAX_WARNINGS: usize = 200;

/// A tag's text and its parsed JSON.
pub(super) struct Source<'a> {
    pub text: &'a str,
    pub documents: Documents,
    warnings: RefCell<Vec<Warning>>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, documents: Documents) -> Self {
        Self { text, documents, warnings: RefCell::default() }
    }

    pub fn take_warnings(&self) -> Vec<Warning> {
        self.warnings.take()
    }

    pub fn warn(&self, warning: Warning) {
        self.warnings.borrow_mut().push(warning);
    }

    pub fn place(&self, error: Error, value: ValueId) -> Error {
        let offset = self.documents.offset_in_first(value).unwrap_or(0);
        error.with_pointer(self.documents.pointer(value)).at(self.text, offset)
    }

    pub fn invalid(&self, message: impl Into<String>, value: ValueId) -> Error {
        self.place(Error::invalid(message), value)
    }

    pub fn expected(&self, what: &str, value: ValueId) -> Error {
        let key = self.documents.ancestors(value).find_map(|value| self.documents.key(value));
        let subject = match (self.documents.key(value), key) {
            (Some(key), _) => format!("`{key}`"),
            (None, Some(key)) => format!("an item of `{key}`"),
            (None, None) => "a structural tag".to_owned(),
        };
        self.invalid(format!("{subject} must be {what}"), value)
    }

    pub fn string(&self, value: ValueId) -> Result<&str, Error> {
        self.documents.string(value).ok_or_else(|| self.expected("a string", value))
    }

    pub fn items(&self, value: ValueId) -> Result<Vec<ValueId>, Error> {
        match self.documents.get(value) {
            Value::Array => Ok(self.documents.children(value).collect()),
            _ => Err(self.expected("an array", value)),
        }
    }

    /// A whole number, however it is written.
    pub fn integer(&self, value: ValueId) -> Option<i64> {
        let Value::Number(digits) = self.documents.get(value) else { return None };
        digits.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|whole| whole as i64)
    }

    pub fn count(&self, value: ValueId) -> Result<u32, Error> {
        let count = self.integer(value).and_then(|count| i32::try_from(count).ok());
        let count = count.and_then(|count| u32::try_from(count).ok());
        count.ok_or_else(|| self.expected("a whole number from 0 to 2147483647", value))
    }

    /// A text that free text is searched for.
    pub fn text_marker(&self, value: ValueId) -> Result<Marker, Error> {
        match self.string(value)? {
            "" => Err(self.expected("a string that is not empty", value)),
            text => Ok(text.into()),
        }
    }

    pub fn token(&self, value: ValueId) -> Result<Marker, Error> {
        match self.documents.get(value) {
            Value::String(name) if !name.is_empty() => Ok(Marker::token(name)),
            Value::Number(_) => self.count(value).map(Marker::token_id),
            _ => Err(self.expected("a token's id or name", value)),
        }
    }
}

/// An object that is being read. It knows which of its fields have been asked for.
pub(super) struct Fields<'a> {
    source: &'a Source<'a>,
    pub object: ValueId,
    unread: Vec<(&'a str, ValueId)>,
}

impl<'a> Fields<'a> {
    pub fn open(source: &'a Source<'a>, object: ValueId) -> Result<Self, Error> {
        if source.documents.get(object) != Value::Object {
            return Err(source.expected("an object", object));
        }
        Ok(Self { source, object, unread: source.documents.members(object).collect() })
    }

    pub fn has(&self, key: &str) -> bool {
        self.unread.iter().any(|&(other, _)| other == key)
    }

    /// A field that is `null` counts as absent.
    pub fn optional(&mut self, key: &str) -> Option<ValueId> {
        let (_, value) = self.unread.remove(self.unread.iter().position(|field| field.0 == key)?);
        (self.source.documents.get(value) != Value::Null).then_some(value)
    }

    pub fn required(&mut self, key: &str) -> Result<ValueId, Error> {
        self.optional(key).ok_or_else(|| {
            self.source.invalid(format!("the field `{key}` is missing"), self.object)
        })
    }

    pub fn string(&mut self, key: &str) -> Result<&'a str, Error> {
        self.source.string(self.required(key)?)
    }

    pub fn optional_flag(&mut self, key: &str) -> Result<Option<bool>, Error> {
        self.optional(key).map_or(Ok(None), |value| match self.source.documents.get(value) {
            Value::Bool(flag) => Ok(Some(flag)),
            _ => Err(self.source.expected("`true` or `false`", value)),
        })
    }

    pub fn flag(&mut self, key: &str, default: bool) -> Result<bool, Error> {
        Ok(self.optional_flag(key)?.unwrap_or(default))
    }

    pub fn count(&mut self, key: &str) -> Result<Option<u32>, Error> {
        self.optional(key).map(|value| self.source.count(value)).transpose()
    }

    /// The items of an array that must have some.
    pub fn some_items(&mut self, key: &str) -> Result<Vec<ValueId>, Error> {
        let array = self.required(key)?;
        let items = self.source.items(array)?;
        if items.is_empty() {
            return Err(self.source.expected("an array that is not empty", array));
        }
        Ok(items)
    }

    /// The items of an array that may be absent.
    pub fn items(&mut self, key: &str) -> Result<Vec<ValueId>, Error> {
        self.optional(key).map_or(Ok(Vec::new()), |array| self.source.items(array))
    }

    pub fn texts(&mut self, key: &str) -> Result<Vec<Marker>, Error> {
        self.items(key)?.into_iter().map(|item| self.source.text_marker(item)).collect()
    }

    pub fn tokens(&mut self, key: &str) -> Result<Vec<Marker>, Error> {
        self.items(key)?.into_iter().map(|item| self.source.token(item)).collect()
    }

    /// Warns of the fields that nothing has asked for, such as a misspelt limit.
    pub fn finish(self) {
        let mut warnings = self.source.warnings.borrow_mut();
        let room = MAX_WARNINGS.saturating_sub(warnings.len());
        warnings.extend(self.unread.into_iter().take(room).map(|(key, value)| Warning {
            pointer: self.source.documents.pointer(value),
            message: format!("`{key}` is not a field of this format, and is ignored"),
            narrows: false,
        }));
    }
}
