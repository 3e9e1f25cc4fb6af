//! Sets of values that are known only approximately.
//!
//! The format `email` has no exact pattern. So it is kept as two languages: an *inner* one with
//! only valid addresses, and an *outer* one with all of them and more. The grammar is written from
//! the inner one. Under `not`, it is written from the complement of the outer one. Either way, no
//! invalid value gets in.

use foldhash::HashMap;
use grammar_core::ir::Expr;
use grammar_core::terms::TermId;

use super::formula::Formula;

/// Where a set is known only roughly, which side of it to take. Negation swaps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    /// Only values that are in it.
    Inner,
    /// All values that may be in it.
    Outer,
}

impl Side {
    pub fn opposite(self) -> Self {
        if self == Self::Inner { Self::Outer } else { Self::Inner }
    }
}

/// One side of the strings that a pattern or a format allows.
pub(super) struct StringSet {
    pub language: Expr,
    /// The language as a term, made when a string is first tested against it.
    pub term: Option<TermId>,
}

/// The patterns and formats that have been read.
#[derive(Default)]
pub(super) struct StringSets {
    /// Indexed by `Node::Text`'s number, and then by [`Side`].
    sets: Vec<[StringSet; 2]>,
    pub patterns: HashMap<String, Formula>,
    pub formats: HashMap<String, Formula>,
}

impl StringSets {
    /// Returns the number of the new set.
    pub fn add(&mut self, inner: Expr, outer: Expr) -> u32 {
        self.sets.push([inner, outer].map(|language| StringSet { language, term: None }));
        self.sets.len() as u32 - 1
    }

    pub fn language(&self, number: u32, side: Side) -> &Expr {
        &self.sets[number as usize][side as usize].language
    }

    pub fn get_mut(&mut self, number: u32, side: Side) -> &mut StringSet {
        &mut self.sets[number as usize][side as usize]
    }
}
