//! Schemas as Boolean formulas of simple constraints.
//!
//! `{"type": "string", "not": {"maxLength": 3}}` is "a string, and not of length 0 to 3".

use std::cmp::Ordering;
use std::rc::Rc;

use foldhash::HashMap;
use grammar_core::Fuel;
use grammar_core::ir::text_steps;

use super::decimal::Decimal;
use super::resources::Scope;
use crate::json::ValueId;

/// A set of JSON values. Equal nodes have one id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Formula(u32);

impl Formula {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);
}

/// A set of JSON types, with a bit for each.
pub(super) type Types = u8;
pub(super) const NULL: Types = 1;
pub(super) const BOOLEAN: Types = 2;
pub(super) const NUMBER: Types = 4;
pub(super) const STRING: Types = 8;
pub(super) const ARRAY: Types = 16;
pub(super) const OBJECT: Types = 32;
pub(super) const ALL: Types = 63;

pub(super) fn each_type(types: Types) -> impl Iterator<Item = Types> {
    debug_assert_eq!(types & !ALL, 0);
    [OBJECT, ARRAY, STRING, NUMBER, BOOLEAN, NULL].into_iter().filter(move |one| types & one != 0)
}

/// A property name; ids are in order of first mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Key(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Scalar {
    Null,
    Bool(bool),
    Number(Decimal),
    String(Rc<str>),
}

impl Scalar {
    /// The work of hashing or comparing it.
    pub fn steps(&self) -> usize {
        1 + match self {
            Self::Null | Self::Bool(_) => 0,
            Self::Number(number) => text_steps(&number.digits),
            Self::String(text) => text_steps(text),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn json_type(&self) -> Types {
        match self {
            Self::Null => NULL,
            Self::Bool(_) => BOOLEAN,
            Self::Number(_) => NUMBER,
            Self::String(_) => STRING,
        }
    }
}

/// How a number may compare with a bound. `minimum` allows `equal` and `greater`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Orderings {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

impl Orderings {
    pub const LESS: Self = Self { less: true, equal: false, greater: false };
    pub const EQUAL: Self = Self { less: false, equal: true, greater: false };
    pub const GREATER: Self = Self { less: false, equal: false, greater: true };

    pub fn allows(self, ordering: Ordering) -> bool {
        match ordering {
            Ordering::Less => self.less,
            Ordering::Equal => self.equal,
            Ordering::Greater => self.greater,
        }
    }

    /// These orderings if the comparison is to hold, and otherwise the others.
    pub fn or_negated(self, holds: bool) -> Self {
        if holds {
            self
        } else {
            Self { less: !self.less, equal: !self.equal, greater: !self.greater }
        }
    }

    /// The same comparison once both sides have changed sign: `x < 5` is `-x > -5`.
    pub fn mirrored(self) -> Self {
        Self { less: self.greater, greater: self.less, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    And(Rc<[Formula]>),
    Or(Rc<[Formula]>),
    Not(Formula),
    /// A subschema, whose keywords are read when they are first needed. Their formula is its
    /// *body*.
    Schema(ValueId, Scope),
    Types(Types),
    /// Sorted and distinct.
    Enum(Rc<[Scalar]>),

    // Each of the rest constrains one type, and holds for every value of another: a string passes
    // `minimum`.
    Compare(Orderings, Decimal),
    /// The range of a format such as `uint8`. No number is invalid by it, but the grammar writes
    /// only those in the range.
    Preferred(Decimal, Decimal),
    /// In draft 4, `1.0` is not an integer.
    Integer {
        may_have_point: bool,
    },
    /// A multiple of `modulus × 10^exponent`.
    Multiple {
        modulus: u32,
        exponent: i32,
    },
    /// The least and the most characters of a string.
    Length(u32, Option<u32>),
    /// A pattern or a format, by its number in `StringSets`.
    Text(u32),
    Array(ArrayRule),
    Object(ObjectRule),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ArrayRule {
    /// The item at this index, if there is one, is in the formula.
    Item(u32, Formula),
    /// Every item from this index on is in the formula.
    ItemsFrom(u32, Formula),
    Count(u32, Option<u32>),
    Contains(Contains),
    /// `uniqueItems`, with the keyword's place for messages.
    Unique(ValueId),
    NotUnique(ValueId),
}

/// Between `min` and `max` of the items from index `from` on are in `items`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Contains {
    pub from: u32,
    pub items: Formula,
    pub min: u32,
    pub max: Option<u32>,
}

/// Sets of keys are formulas over strings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ObjectRule {
    /// Declared properties, in their order.
    Properties(Rc<[(Key, Formula)]>),
    /// The value of one key, if it is present. Unlike `Properties`, it does not declare the key or
    /// give it a place in the order.
    Property(Key, Formula),
    Required(Rc<[Key]>),
    /// With the first key, the others are required.
    Needs(Key, Rc<[Key]>),
    /// Every key in the first formula has a value in the second.
    Each(Formula, Formula),
    /// Some key in the first formula has a value in the second.
    Some(Formula, Formula),
    Count(u32, Option<u32>),
    /// Always holds. It lets a strict object, which otherwise gets only declared keys, have these
    /// keys too. `"additionalProperties": true` *invites* all other keys.
    Invites(Formula),
}

/// What is known of a formula type by type, which settles many questions without a search.
///
/// `{"minLength": 2}` has `some` values of every type, and `all` values of every type but strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TypeSummary {
    /// The types of which some value may be in the formula.
    pub some: Types,
    /// The types of which every value is surely in the formula.
    pub all: Types,
}

pub(super) struct Entry {
    node: Node,
    pub summary: Option<TypeSummary>,
    /// For a subschema, the formula of its keywords.
    pub body: Option<Formula>,
    /// Set when reading its keywords begins. To need them again before they are done is a loop.
    pub is_being_read: bool,
    /// The first keyword that it came from.
    origin: Option<ValueId>,
}

pub(super) struct Formulas {
    entries: Vec<Entry>,
    ids: HashMap<Node, Formula>,
    keys: Vec<Rc<str>>,
    key_ids: HashMap<Rc<str>, Key>,
    requirements: HashMap<Key, ValueId>,
    pub fuel: Fuel,
}

impl Formulas {
    pub fn new(fuel: &Fuel) -> Self {
        let mut formulas = Self {
            entries: Vec::with_capacity(64),
            ids: HashMap::with_capacity_and_hasher(64, Default::default()),
            keys: Vec::new(),
            key_ids: HashMap::default(),
            requirements: HashMap::default(),
            fuel: fuel.clone(),
        };
        formulas.add(Node::Types(ALL));
        formulas.add(Node::Types(0));
        formulas
    }

    pub fn entry(&mut self, formula: Formula) -> &mut Entry {
        &mut self.entries[formula.0 as usize]
    }

    pub fn get(&self, formula: Formula) -> &Node {
        &self.entries[formula.0 as usize].node
    }

    pub fn origin(&self, formula: Formula) -> Option<ValueId> {
        self.entries[formula.0 as usize].origin
    }

    /// The first `required` that names a key.
    pub fn requirement_of(&self, key: Key) -> Option<ValueId> {
        self.requirements.get(&key).copied()
    }

    pub fn set_requirement(&mut self, key: Key, name: ValueId) {
        self.requirements.entry(key).or_insert(name);
    }

    pub fn set_origin(&mut self, formula: Formula, keyword: ValueId) {
        self.entry(formula).origin.get_or_insert(keyword);
    }

    pub fn add(&mut self, node: Node) -> Formula {
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.fuel.charge(4);
            self.entries.push(Entry {
                node: node.clone(),
                summary: None,
                body: None,
                is_being_read: false,
                origin: None,
            });
            Formula(self.entries.len() as u32 - 1)
        })
    }

    pub fn array(&mut self, rule: ArrayRule) -> Formula {
        self.add(Node::Array(rule))
    }

    pub fn object(&mut self, rule: ObjectRule) -> Formula {
        self.add(Node::Object(rule))
    }

    pub fn key(&mut self, name: &str) -> Key {
        self.fuel.charge(1 + text_steps(name));
        self.key_ids.get(name).copied().unwrap_or_else(|| {
            let (name, key) = (Rc::<str>::from(name), Key(self.keys.len() as u32));
            self.keys.push(name.clone());
            self.key_ids.insert(name, key);
            key
        })
    }

    pub fn name(&self, key: Key) -> &Rc<str> {
        &self.keys[key.0 as usize]
    }

    pub fn one_of_values(&mut self, mut values: Vec<Scalar>) -> Formula {
        self.fuel.charge(2 * values.iter().map(Scalar::steps).sum::<usize>());
        if self.is_overdrawn() {
            return Formula::FALSE;
        }
        values.sort_unstable();
        values.dedup();
        if values.is_empty() { Formula::FALSE } else { self.add(Node::Enum(values.into())) }
    }

    /// The strings that are none of these keys.
    pub fn other_keys(&mut self, keys: impl IntoIterator<Item = Key>) -> Formula {
        let names = keys.into_iter().map(|key| Scalar::String(self.name(key).clone())).collect();
        let names = self.one_of_values(names);
        self.not(names)
    }

    pub fn not(&mut self, formula: Formula) -> Formula {
        match *self.get(formula) {
            Node::Not(inner) => inner,
            Node::Types(types) => self.add(Node::Types(ALL & !types)),
            _ => self.add(Node::Not(formula)),
        }
    }

    pub fn both(&mut self, a: Formula, b: Formula) -> Formula {
        match (a, b) {
            (Formula::TRUE, only) | (only, Formula::TRUE) => only,
            _ => self.and([a, b]),
        }
    }

    pub fn and(&mut self, operands: impl IntoIterator<Item = Formula>) -> Formula {
        self.connect(operands, Formula::TRUE, Formula::FALSE)
    }

    pub fn or(&mut self, operands: impl IntoIterator<Item = Formula>) -> Formula {
        self.connect(operands, Formula::FALSE, Formula::TRUE)
    }

    /// Whether the schema is sure to be refused at the next check, so that any answer will do.
    fn is_overdrawn(&self) -> bool {
        self.fuel.spend(0).is_err()
    }

    /// Makes an `And` or an `Or`. `unit` is the operand that changes nothing, and `zero` the one
    /// that decides the result.
    fn connect(
        &mut self,
        operands: impl IntoIterator<Item = Formula>,
        unit: Formula,
        zero: Formula,
    ) -> Formula {
        let mut list = Vec::new();
        for operand in operands.into_iter().filter(|&operand| operand != unit) {
            match (&self.entries[operand.0 as usize].node, unit) {
                _ if operand == zero || self.is_overdrawn() => return zero,
                (Node::And(inner), Formula::TRUE) | (Node::Or(inner), Formula::FALSE) => {
                    self.fuel.charge(inner.len() / 4);
                    list.extend_from_slice(inner)
                }
                _ => list.push(operand),
            }
        }
        list.sort_unstable();
        list.dedup();
        let has_opposite = |&operand: &Formula| matches!(self.get(operand), Node::Not(inner) if list.binary_search(inner).is_ok());
        match *list {
            [] => unit,
            [only] => only,
            _ if list.iter().any(has_opposite) => zero,
            _ if unit == Formula::TRUE => self.add(Node::And(list.into())),
            _ => self.add(Node::Or(list.into())),
        }
    }

    /// `then` where `condition` holds, and `otherwise` elsewhere.
    pub fn when(&mut self, condition: Formula, then: Formula, otherwise: Formula) -> Formula {
        let fails = self.not(condition);
        let cases = [self.both(condition, then), self.both(fails, otherwise)];
        self.or(cases)
    }
}
