//! JSON documents as a flat tree.
//!
//! A schema needs its keys in order, its numbers digit for digit and the place of each value.
//! `serde_json` gives the first two only through features that would change it for the whole
//! program that uses this crate.

use std::cell::Cell;
use std::fmt::Write;
use std::ops::Range;

use foldhash::HashMap;

use crate::work::text_steps;
use crate::{Error, Reader};

/// An object with more members than this is searched by a sorted list of them.
const WIDE_OBJECT: usize = 32;

pub(crate) const LONE_SURROGATE: &str = "has half of a surrogate pair, which is not a character";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ValueId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(&'a str),
    Array,
    Object,
}

#[derive(Clone, Copy)]
enum Kind {
    Null,
    Bool(bool),
    Number,
    String,
    Array,
    Object,
}

/// Part of `Documents::strings`.
type Span = (u32, u32);

struct Node {
    kind: Kind,
    /// Whether it is an object with a string under `$id`, `id`, `$schema` or an anchor keyword.
    is_marked: bool,
    /// Whether its key comes again. The last counts, as in most parsers.
    is_replaced: bool,
    /// Whether it is in `Documents::sorted_members`.
    is_wide: bool,
    /// For an array or object that was not parsed, its bytes in the source.
    text: Span,
    key: Span,
    parent: Option<ValueId>,
    /// The first node after its subtree.
    end: u32,
    /// Where it starts in its source, or its key if it has one.
    offset: u32,
}

#[derive(Default)]
pub(crate) struct Documents {
    /// In pre-order.
    nodes: Vec<Node>,
    strings: String,
    /// Where `strings` has a lone surrogate, in order. It is spelled there as a pattern's escape,
    /// such as `\u{D800}`, so only a pattern may be read from such a string.
    lone_surrogates: Vec<u32>,
    /// The root and the URI of each document after the first.
    pub outside: Vec<(ValueId, String)>,
    pub marked: Vec<ValueId>,
    pub replaced: Vec<ValueId>,
    sorted_members: HashMap<ValueId, Vec<ValueId>>,
    /// The work of lookups that has not been charged yet.
    pub uncharged: Cell<usize>,
}

impl Documents {
    pub const FIRST: ValueId = ValueId(0);

    pub fn parse(&mut self, source: &str, reader: &Reader) -> Result<ValueId, Error> {
        self.strings.reserve(source.len());
        self.nodes.reserve(source.len().min(1 << 20) / 24);
        self.parse_outline(source, reader, "schema", &|_| false)
    }

    /// Parses a document but for the arrays and objects under some keys, which it only finds the
    /// ends of. Errors call the document `subject`.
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

    fn node(&self, id: ValueId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    fn text(&self, (start, end): Span) -> &str {
        &self.strings[start as usize..end as usize]
    }

    pub fn get(&self, id: ValueId) -> Value<'_> {
        let node = self.node(id);
        match node.kind {
            Kind::Null => Value::Null,
            Kind::Bool(value) => Value::Bool(value),
            Kind::Number => Value::Number(self.text(node.text)),
            Kind::String => Value::String(self.text(node.text)),
            Kind::Array => Value::Array,
            Kind::Object => Value::Object,
        }
    }

    pub fn string(&self, id: ValueId) -> Option<&str> {
        if let Value::String(text) = self.get(id) { Some(text) } else { None }
    }

    fn has_lone_surrogate(&self, (start, end): Span) -> bool {
        let first = self.lone_surrogates.partition_point(|&at| at < start);
        self.lone_surrogates.get(first).is_some_and(|&at| at < end)
    }

    pub fn string_has_lone_surrogate(&self, id: ValueId) -> bool {
        matches!(self.node(id).kind, Kind::String) && self.has_lone_surrogate(self.node(id).text)
    }

    pub fn key_has_lone_surrogate(&self, id: ValueId) -> bool {
        self.has_lone_surrogate(self.node(id).key)
    }

    pub fn first_lone_surrogate(&self) -> Option<ValueId> {
        self.lone_surrogates.first()?;
        let mut all = (0..self.nodes.len() as u32).map(ValueId);
        all.find(|&id| self.key_has_lone_surrogate(id) || self.string_has_lone_surrogate(id))
    }

    /// The bytes of the source that hold an array or object that was skipped.
    pub fn unparsed(&self, id: ValueId) -> Option<Range<usize>> {
        let Node { kind, text: (start, end), .. } = *self.node(id);
        (matches!(kind, Kind::Array | Kind::Object) && start < end)
            .then_some(start as usize..end as usize)
    }

    pub fn is_marked(&self, id: ValueId) -> bool {
        self.node(id).is_marked
    }

    pub fn parent(&self, id: ValueId) -> Option<ValueId> {
        self.node(id).parent
    }

    /// The value itself, then its parent, and so on up to its document's root.
    pub fn ancestors(&self, id: ValueId) -> impl Iterator<Item = ValueId> {
        std::iter::successors(Some(id), |&id| self.parent(id))
    }

    /// Its key, if it is a member of an object.
    pub fn key(&self, id: ValueId) -> Option<&str> {
        matches!(self.node(self.parent(id)?).kind, Kind::Object)
            .then(|| self.text(self.node(id).key))
    }

    pub fn children(&self, id: ValueId) -> impl Iterator<Item = ValueId> {
        let end = self.node(id).end;
        let within = move |index: u32| (index < end).then_some(ValueId(index));
        std::iter::successors(within(id.0 + 1), move |&child| within(self.node(child).end))
            .filter(|&child| !self.node(child).is_replaced)
    }

    pub fn members(&self, id: ValueId) -> impl Iterator<Item = (&str, ValueId)> {
        self.children(id).map(|child| (self.text(self.node(child).key), child))
    }

    pub fn member(&self, id: ValueId, key: &str) -> Option<ValueId> {
        if self.node(id).is_wide {
            let sorted = &self.sorted_members[&id];
            let found =
                sorted.binary_search_by_key(&key, |&member| self.text(self.node(member).key));
            return found.ok().map(|index| sorted[index]);
        }
        if !matches!(self.node(id).kind, Kind::Object) {
            return None;
        }
        self.members(id).find(|&(other, _)| other == key).map(|(_, child)| child)
    }

    /// Notes work, which is charged at the reader's next check.
    pub fn charge(&self, steps: usize) {
        self.uncharged.set(self.uncharged.get() + steps);
    }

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

    pub fn offset_in_first(&self, id: ValueId) -> Option<usize> {
        (id.0 < self.nodes[0].end).then(|| self.node(id).offset as usize)
    }

    pub fn pointer(&self, id: ValueId) -> String {
        let path: Vec<ValueId> = self.ancestors(id).collect();
        let document = self.outside.iter().find(|(root, _)| Some(root) == path.last());
        let mut pointer = format!("{}#", document.map_or("", |(_, uri)| uri));
        for step in path.windows(2).rev() {
            let is_item = self.key(step[0]).is_none();
            self.charge(if is_item { (step[0].0 - step[1].0) as usize / 64 } else { 1 });
            let _ = match self.key(step[0]) {
                Some(key) => write!(pointer, "/{}", key.replace('~', "~0").replace('/', "~1")),
                None => write!(
                    pointer,
                    "/{}",
                    self.children(step[1]).take_while(|&child| child != step[0]).count()
                ),
            };
        }
        self.charge(2 * text_steps(&pointer));
        pointer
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
        if depth > self.reader.max_nesting {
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
