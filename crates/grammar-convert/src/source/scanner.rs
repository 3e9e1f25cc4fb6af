//! A place in a source text, for the hand-written parsers.

use std::borrow::Cow;

use crate::Error;

/// The text with each Windows or classic Mac line ending as `\n`.
pub(crate) fn unix_lines(text: &str) -> Cow<'_, str> {
    match (text.contains('\r'), text.contains('\n')) {
        (false, _) => text.into(),
        (true, true) => text.replace("\r\n", "\n").into(),
        (true, false) if text.ends_with('\r') => text.replace('\r', "\n").into(),
        (true, false) => text.into(),
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'s> {
    pub source: &'s str,
    pub offset: usize,
}

impl<'s> Scanner<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { source, offset: 0 }
    }

    pub fn rest(&self) -> &'s str {
        &self.source[self.offset..]
    }

    /// The text that has been read since the offset `start`.
    pub fn since(&self, start: usize) -> &'s str {
        &self.source[start..self.offset]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    /// Reads one character.
    pub fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.offset += c.len_utf8())
    }

    /// Whether `prefix` is next. Nothing is read.
    pub fn sees(&self, prefix: &str) -> bool {
        self.rest().starts_with(prefix)
    }

    /// Reads `prefix` if it is next.
    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.sees(prefix);
        self.offset += if found { prefix.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'s str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !keep(c)).unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    /// Skips whitespace within the line.
    pub fn skip_spaces(&mut self) {
        self.take_while(|c| c != '\n' && c.is_whitespace());
    }

    pub fn skip_line(&mut self) {
        self.take_while(|c| c != '\n');
    }

    /// A decimal number, if one is next.
    pub fn number(&mut self) -> Result<Option<u32>, Error> {
        let start = self.offset;
        match self.take_while(|c| c.is_ascii_digit()) {
            "" => Ok(None),
            digits => match digits.parse() {
                Ok(number) if number < u32::MAX => Ok(Some(number)),
                _ => Err(Error::limit(format!("this number passes the limit of {}", u32::MAX - 1))
                    .at(self.source, start)),
            },
        }
    }

    /// The code point that the next `count` hex digits spell.
    pub fn hex(&mut self, count: usize) -> Option<u32> {
        let digits = self.rest().get(..count)?;
        let value = digits.chars().try_fold(0, |value, c| Some(value << 4 | c.to_digit(16)?))?;
        self.offset += count;
        (value <= char::MAX.into()).then_some(value)
    }

    /// The bounds of `*`, `+`, `?` or braces, if one of them is next.
    pub fn repeat_operator(&mut self) -> Result<Option<(u32, Option<u32>)>, Error> {
        let bounds = match self.peek() {
            Some('*') => (0, None),
            Some('+') => (1, None),
            Some('?') => (0, Some(1)),
            Some('{') => return self.braced_bounds().map(Some),
            _ => return Ok(None),
        };
        self.bump();
        Ok(Some(bounds))
    }

    /// The bounds in `{n}`, `{m,}`, `{,n}` or `{m,n}`, with the opening brace next.
    pub fn braced_bounds(&mut self) -> Result<(u32, Option<u32>), Error> {
        let start = self.offset;
        let blank = char::is_whitespace;
        self.bump();
        self.take_while(blank);
        let min = self.number()?;
        self.take_while(blank);
        let mut max = min;
        if self.eat(",") {
            self.take_while(blank);
            // xgrammar prints a missing bound as -1.
            max = if self.eat("-1") { None } else { self.number()? };
            self.take_while(blank);
        } else if min.is_none() {
            return Err(self.expected("a number"));
        }
        if !self.eat("}") {
            return Err(self.expected("`}`"));
        }
        self.ordered_bounds(min.unwrap_or(0), max, start)
    }

    pub fn ordered_bounds(
        &self,
        min: u32,
        max: Option<u32>,
        start: usize,
    ) -> Result<(u32, Option<u32>), Error> {
        if max.is_some_and(|max| max < min) {
            return Err(self.invalid("this repeat's minimum is above its maximum", start));
        }
        Ok((min, max))
    }

    pub fn invalid(&self, message: impl Into<String>, offset: usize) -> Error {
        Error::invalid(message).at(self.source, offset)
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            None => "the end of the grammar".to_owned(),
            Some('\n') => "the end of the line".to_owned(),
            Some(c) if c.is_control() => format!("`{}`", c.escape_debug()),
            Some(c) => format!("`{c}`"),
        };
        let error = self.invalid(format!("expected {what}, found {found}"), self.offset);
        match self.peek() {
            Some('“' | '”' | '‘' | '’') => error.with_hint("use straight quotes"),
            _ => error,
        }
    }
}
