//! Parses JSON text into [`Documents`].

use std::fmt::Write;

use super::{Documents, Kind, Node, Span, ValueId};
use crate::{Error, Reader};

/// An object with more members than this is searched by a sorted list of them.
const WIDE_OBJECT: usize = 32;

impl Documents {
    pub fn parse(&mut self, source: &str, reader: &Reader) -> Result<ValueId, Error> {
        self.strings.reserve(source.len());
        self.nodes.reserve(source.len().min(1 << 20) / 24);
        self.parse_outline(source, reader, "schema", &|_| false)
    }

    /// Like [`parse`](Self::parse), but an array or object whose key `is_skipped` is only stepped
    /// over. Errors call the document `subject`.
    pub fn parse_outline(
        &mut self,
        source: &str,
        reader: &Reader,
        subject: &str,
        is_skipped: &dyn Fn(&str) -> bool,
    ) -> Result<ValueId, Error> {
        let root = ValueId(self.nodes.len() as u32);
        let members = Vec::new();
        let mut parser =
            Parser { documents: self, source, at: 0, reader, subject, is_skipped, members };
        parser.value(None, (0, 0), None, 0)?;
        parser.documents.charge(3 * (parser.documents.nodes.len() - root.0 as usize));
        match parser.peek() {
            None => Ok(root),
            Some(_) => Err(parser.expected("the end of the text")),
        }
    }

    /// Finds an object's repeated keys, and indexes the object if it is wide.
    fn mark_replaced(&mut self, object: ValueId, members: &mut Vec<ValueId>) {
        members.clear();
        members.extend(self.children(object));
        members.sort_unstable_by_key(|&member| (self.text(self.node(member).key), member));
        for pair in members.windows(2) {
            if self.key(pair[0]) == self.key(pair[1])
                && self.key_has_lone_surrogate(pair[0]) == self.key_has_lone_surrogate(pair[1])
            {
                self.nodes[pair[0].0 as usize].is_replaced = true;
                self.replaced.push(pair[0]);
            }
        }
        if members.len() > WIDE_OBJECT {
            members.retain(|&member| !self.node(member).is_replaced);
            self.sorted_members.insert(object, members.clone());
            self.nodes[object.0 as usize].is_wide = true;
        }
    }
}

struct Parser<'a> {
    documents: &'a mut Documents,
    source: &'a str,
    at: usize,
    reader: &'a Reader,
    subject: &'a str,
    is_skipped: &'a dyn Fn(&str) -> bool,
    /// Room to sort an object's members in.
    members: Vec<ValueId>,
}

impl Parser<'_> {
    fn rest(&self) -> &[u8] {
        &self.source.as_bytes()[self.at..]
    }

    /// The next byte that is not whitespace.
    fn peek(&mut self) -> Option<u8> {
        self.at += self
            .rest()
            .iter()
            .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'))
            .count();
        self.rest().first().copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn expected(&self, what: &str) -> Error {
        let error =
            Error::invalid(format!("the {} is not valid JSON: expected {what}", self.subject))
                .at(self.source, self.at);
        let follows_comma =
            self.source[..self.source.floor_char_boundary(self.at)].trim_end().ends_with(',');
        match self.rest().first() {
            Some(b'}' | b']') if follows_comma => {
                error.with_hint("JSON allows no comma after the last item")
            }
            Some(b'\'') => error.with_hint("JSON strings take double quotes"),
            Some(b'/' | b'#') => error.with_hint("JSON has no comments"),
            _ => error,
        }
    }

    fn value(
        &mut self,
        parent: Option<ValueId>,
        key: Span,
        key_offset: Option<usize>,
        depth: usize,
    ) -> Result<Kind, Error> {
        let first = self.peek();
        if depth > self.reader.options.max_nesting {
            return Err(self.reader.too_deep().at(self.source, self.at));
        }
        let (index, offset) = (self.documents.nodes.len(), key_offset.unwrap_or(self.at) as u32);
        let (kind, text) = match first {
            Some(b'{') => (Kind::Object, self.skip_container(key_offset.map(|_| key))),
            Some(b'[') => (Kind::Array, self.skip_container(key_offset.map(|_| key))),
            Some(b'"') => (Kind::String, self.string()?),
            Some(b'-' | b'0'..=b'9') => (Kind::Number, self.number()?),
            _ => {
                let words = [
                    ("null", Kind::Null),
                    ("true", Kind::Bool(true)),
                    ("false", Kind::Bool(false)),
                ];
                let word =
                    words.into_iter().find(|(word, _)| self.rest().starts_with(word.as_bytes()));
                let (word, kind) = word.ok_or_else(|| self.expected("a value"))?;
                self.at += word.len();
                (kind, (0, 0))
            }
        };
        self.documents.nodes.push(Node {
            kind,
            is_marked: false,
            is_replaced: false,
            is_wide: false,
            text,
            key,
            parent,
            end: 0,
            offset,
        });
        match kind {
            _ if text != (0, 0) => {}
            Kind::Object => self.container(ValueId(index as u32), b'}', depth + 1)?,
            Kind::Array => self.container(ValueId(index as u32), b']', depth + 1)?,
            _ => {}
        }
        self.documents.nodes[index].end = self.documents.nodes.len() as u32;
        if matches!(kind, Kind::Object) {
            self.documents.mark_replaced(ValueId(index as u32), &mut self.members);
        }
        Ok(kind)
    }

    /// Steps over the array or object that starts here if its key is to be skipped, and returns its
    /// bytes. One that does not end is left to the parser, which says what is wrong.
    fn skip_container(&mut self, key: Option<Span>) -> Span {
        let is_skipped = key.is_some_and(|key| (self.is_skipped)(self.documents.text(key)));
        let Some(length) = is_skipped.then(|| container_length(self.rest())).flatten() else {
            return (0, 0);
        };
        self.at += length;
        ((self.at - length) as u32, self.at as u32)
    }

    fn container(&mut self, id: ValueId, close: u8, depth: usize) -> Result<(), Error> {
        self.at += 1;
        if self.take(close) {
            return Ok(());
        }
        loop {
            if close == b']' {
                self.value(Some(id), (0, 0), None, depth)?;
            } else {
                self.member(id, depth)?;
            }
            if self.take(close) {
                return Ok(());
            }
            if !self.take(b',') {
                return Err(self.expected(&format!("`,` or `{}`", close as char)));
            }
        }
    }

    fn member(&mut self, object: ValueId, depth: usize) -> Result<(), Error> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key"));
        }
        let (offset, key) = (self.at, self.string()?);
        if !self.take(b':') {
            return Err(self.expected("`:`"));
        }
        let kind = self.value(Some(object), key, Some(offset), depth)?;
        let marks = matches!(
            (kind, self.documents.text(key)),
            (Kind::String, "$id" | "id" | "$schema" | "$anchor" | "$dynamicAnchor")
                | (Kind::Bool(true), "$recursiveAnchor")
        );
        if marks && !std::mem::replace(&mut self.documents.nodes[object.0 as usize].is_marked, true)
        {
            self.documents.marked.push(object);
        }
        Ok(())
    }

    fn copy(&mut self, bytes: usize) {
        self.documents.strings.push_str(&self.source[self.at..self.at + bytes]);
        self.at += bytes;
    }

    fn copy_one_of(&mut self, bytes: &[u8]) -> bool {
        let is_next = self.rest().first().is_some_and(|byte| bytes.contains(byte));
        self.copy(is_next.into());
        is_next
    }

    fn digits(&mut self) -> Result<(), Error> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.copy(count);
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn number(&mut self) -> Result<Span, Error> {
        let start = self.documents.strings.len() as u32;
        self.copy_one_of(b"-");
        if !self.copy_one_of(b"0") {
            self.digits()?;
        }
        if self.copy_one_of(b".") {
            self.digits()?;
        }
        if self.copy_one_of(b"eE") {
            self.copy_one_of(b"+-");
            self.digits()?;
        }
        Ok((start, self.documents.strings.len() as u32))
    }

    fn string(&mut self) -> Result<Span, Error> {
        let start = self.documents.strings.len() as u32;
        self.at += 1;
        loop {
            self.copy(
                self.rest()
                    .iter()
                    .take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\')
                    .count(),
            );
            match self.rest() {
                [b'"', ..] => break,
                [b'\\', b'u', ..] => self.unicode_escape(start)?,
                [b'\\', letter, ..] => {
                    let position = b"\"\\/bfnrt".iter().position(|known| known == letter);
                    let position = position.ok_or_else(|| {
                        self.expected("an escape").with_hint("a backslash is written `\\\\`")
                    })?;
                    self.documents.strings.push(b"\"\\/\x08\x0c\n\r\t"[position].into());
                    self.at += 2;
                }
                _ => return Err(self.expected("the end of the string")),
            }
        }
        self.at += 1;
        Ok((start, self.documents.strings.len() as u32))
    }

    /// Reads a `\u` escape, or a pair of them, in the string that begins at `start` of the strings.
    fn unicode_escape(&mut self, start: u32) -> Result<(), Error> {
        let unit = |at: usize| {
            let digits = self.source.get(at..at + 6)?.strip_prefix("\\u")?;
            digits.chars().try_fold(0u16, |unit, c| Some(unit << 4 | c.to_digit(16)? as u16))
        };
        let first = unit(self.at).ok_or_else(|| self.expected("four hex digits"))?;
        let c = char::decode_utf16([first].into_iter().chain(unit(self.at + 6)))
            .next()
            .and_then(Result::ok);
        self.at += 6 * c.map_or(1, char::len_utf16);
        let Documents { strings, lone_surrogates, .. } = &mut *self.documents;
        if let Some(c) = c {
            strings.push(c);
            return Ok(());
        }
        lone_surrogates.push(strings.len() as u32);
        // A pattern may have escaped the surrogate already.
        let backslashes = strings[start as usize..].bytes().rev().take_while(|&byte| byte == b'\\');
        if backslashes.count() % 2 == 0 {
            strings.push('\\');
        }
        let _ = write!(strings, "u{{{first:X}}}");
        Ok(())
    }
}

/// The length of the array or object that `json` starts with, going by its brackets alone.
fn container_length(json: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    loop {
        match json.get(at)? {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            b'"' => loop {
                at +=
                    1 + json.get(at + 1..)?.iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
                if json[at] == b'"' {
                    break;
                }
                at += 1;
            },
            _ => {}
        }
        at += 1;
    }
}
