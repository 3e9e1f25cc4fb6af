//! JSON documents as a flat tree, for schemas, structural tags and Lark's directives.
//!
//! A schema needs its keys in order, its numbers digit for digit and the place of each value.
//! `serde_json` gives the first two only through features that would change it for the whole
//! program that uses this crate.

mod parse;

use std::cell::Cell;
use std::fmt::Write;
use std::ops::Range;

use foldhash::HashMap;
use grammar_core::ir::text_steps;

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

/// The start and end of a part of `Documents::strings`.
type Span = (u32, u32);

struct Node {
    kind: Kind,
    /// Whether it is an object that `$ref` may need to know of: one with `$id`, `id`, `$schema` or
    /// an anchor keyword.
    is_marked: bool,
    /// Whether a later member of its object has the same key. The last counts, as in most parsers.
    is_replaced: bool,
    /// Whether it is in `Documents::sorted_members`.
    is_wide: bool,
    /// The text of a string or number. For an array or object that was skipped, its bytes in the
    /// source.
    text: Span,
    key: Span,
    parent: Option<ValueId>,
    /// The first node after its subtree.
    end: u32,
    /// Where it starts in its source, or its key if it has one.
    offset: u32,
}

/// One or more parsed documents: a schema, and the files that it refers to.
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
    /// The nodes that have `is_marked`.
    pub marked: Vec<ValueId>,
    /// The nodes that have `is_replaced`.
    pub replaced: Vec<ValueId>,
    sorted_members: HashMap<ValueId, Vec<ValueId>>,
    /// The work of lookups that has not been charged yet.
    pub uncharged: Cell<usize>,
}

impl Documents {
    pub const FIRST: ValueId = ValueId(0);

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

    /// All the values of the first document.
    pub fn in_first(&self) -> impl Iterator<Item = ValueId> {
        (0..self.nodes[0].end).map(ValueId)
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

    /// Notes work where there is no way to fail. The schema's reader charges it at its next check.
    pub fn charge(&self, steps: usize) {
        self.uncharged.set(self.uncharged.get() + steps);
    }

    /// The value's byte offset in the source, if it is in the first document.
    pub fn offset_in_first(&self, id: ValueId) -> Option<usize> {
        (id.0 < self.nodes[0].end).then(|| self.node(id).offset as usize)
    }

    /// The value's JSON pointer, such as `#/properties/a`, after the URI of an outside document.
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
