//! Any `Serialize` value as a tree.
//!
//! JSON values would not do: they lose NaN, widen `0.1f32` to 0.10000000149, and refuse many keys.

use std::fmt;

use serde::de::value::Error;
use serde::ser::{self, Error as _, Serialize};

const DEEPEST_NESTING: usize = 256;

pub(super) enum Tree {
    None,
    Bool(bool),
    /// As it is written, which keeps every digit of any width.
    Number(String),
    Text(String),
    List(Vec<Tree>),
    Map(Vec<(String, Tree)>),
}

impl Tree {
    pub fn new(value: &(impl Serialize + ?Sized)) -> Result<Self, Error> {
        value.serialize(Builder { depth: 0 })
    }

    /// The leaves, under their keys joined with `/`.
    pub fn flatten(self) -> Vec<(String, Self)> {
        let mut leaves = Vec::new();
        match self {
            Self::None => {}
            Self::Map(entries) => {
                entries.into_iter().for_each(|(key, tree)| tree.collect(key, &mut leaves))
            }
            other => leaves.push(("value".to_owned(), other)),
        }
        leaves
    }

    fn collect(self, key: String, leaves: &mut Vec<(String, Self)>) {
        match self {
            Self::Map(entries) if !entries.is_empty() => {
                entries
                    .into_iter()
                    .for_each(|(inner, tree)| tree.collect(format!("{key}/{inner}"), leaves));
            }
            leaf => leaves.push((key, leaf)),
        }
    }

    pub fn to_text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            other => format!("{other:?}"),
        }
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(digits) => f.write_str(digits),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => items.fmt(f),
            Self::Map(entries) => {
                f.debug_map().entries(entries.iter().map(|(key, tree)| (key, tree))).finish()
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Builder {
    depth: usize,
}

impl Builder {
    fn child(self, value: &(impl Serialize + ?Sized)) -> Result<Tree, Error> {
        if self.depth == DEEPEST_NESTING {
            return Err(Error::custom(format!("they are nested more than {DEEPEST_NESTING} deep")));
        }
        value.serialize(Self { depth: self.depth + 1 })
    }

    fn open(self, tree: Tree, variant: Option<&'static str>) -> Result<Compound, Error> {
        Ok(Compound { builder: self, tree, variant, key: String::new() })
    }
}

macro_rules! numbers {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, number: $type) -> Result<Tree, Error> {
            Ok(Tree::Number(format!("{number:?}")))
        }
    )*};
}

impl ser::Serializer for Builder {
    type Ok = Tree;
    type Error = Error;
    type SerializeSeq = Compound;
    type SerializeTuple = Compound;
    type SerializeTupleStruct = Compound;
    type SerializeTupleVariant = Compound;
    type SerializeMap = Compound;
    type SerializeStruct = Compound;
    type SerializeStructVariant = Compound;

    numbers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    numbers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);
    numbers!(serialize_i128: i128, serialize_u128: u128, serialize_f32: f32, serialize_f64: f64);

    fn serialize_bool(self, flag: bool) -> Result<Tree, Error> {
        Ok(Tree::Bool(flag))
    }

    fn serialize_char(self, c: char) -> Result<Tree, Error> {
        Ok(Tree::Text(c.into()))
    }

    fn serialize_str(self, text: &str) -> Result<Tree, Error> {
        Ok(Tree::Text(text.to_owned()))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Tree, Error> {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Result<Tree, Error> {
        Ok(Tree::None)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Tree, Error> {
        self.child(value)
    }

    fn serialize_unit(self) -> Result<Tree, Error> {
        Ok(Tree::None)
    }

    fn serialize_unit_struct(self, name: &str) -> Result<Tree, Error> {
        self.serialize_str(name)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Tree, Error> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<Tree, Error> {
        self.child(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<Tree, Error> {
        self.collect_map([(variant, value)])
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Compound, Error> {
        self.open(Tree::List(Vec::new()), None)
    }

    fn serialize_tuple(self, _: usize) -> Result<Compound, Error> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Compound, Error> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Compound, Error> {
        self.open(Tree::List(Vec::new()), Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Compound, Error> {
        self.open(Tree::Map(Vec::new()), None)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound, Error> {
        self.serialize_map(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Compound, Error> {
        self.open(Tree::Map(Vec::new()), Some(variant))
    }
}

/// A list or a map that is being filled.
struct Compound {
    builder: Builder,
    tree: Tree,
    variant: Option<&'static str>,
    /// The key of a map's next value.
    key: String,
}

impl Compound {
    fn push(&mut self, key: Option<&str>, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        let child = self.builder.child(value)?;
        match &mut self.tree {
            Tree::List(items) => items.push(child),
            Tree::Map(entries) => entries.push((key.unwrap_or(&self.key).to_owned(), child)),
            _ => unreachable!("only lists and maps are opened"),
        }
        Ok(())
    }

    fn close(self) -> Tree {
        match self.variant {
            Some(variant) => Tree::Map(vec![(variant.to_owned(), self.tree)]),
            None => self.tree,
        }
    }
}

macro_rules! compound {
    ($trait:ident::$method:ident $(, $key:ident)?) => {
        impl ser::$trait for Compound {
            type Ok = Tree;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<(), Error> {
                self.push(None$(.or(Some($key)))?, value)
            }

            fn end(self) -> Result<Tree, Error> {
                Ok(self.close())
            }
        }
    };
}

compound!(SerializeSeq::serialize_element);
compound!(SerializeTuple::serialize_element);
compound!(SerializeTupleStruct::serialize_field);
compound!(SerializeTupleVariant::serialize_field);
compound!(SerializeStruct::serialize_field, key);
compound!(SerializeStructVariant::serialize_field, key);

impl ser::SerializeMap for Compound {
    type Ok = Tree;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.key = self.builder.child(key)?.to_text();
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.push(None, value)
    }

    fn end(self) -> Result<Tree, Error> {
        Ok(self.close())
    }
}
