//! What is worked out about the tokens that a state allows.
//!
//! Masks and budgets explore the grammar in the same way, and differ only in what they collect. That is
//! a *tally*: for a mask the set of tokens, and for a budget the most bytes that are still needed after
//! any of them.

use grammar_core::OutOfFuel;
use grammar_core::bytes::Head;

use super::{SetId, Sets};
use crate::lexicon::Lexicon;
use crate::parser::{Frame, Parser, StackId};

/// What is still to be read after some tokens.
#[derive(Clone, Copy)]
pub(crate) enum Rest {
    Frame(Frame),
    Stack(StackId),
    /// The way from one rule of a left-recursive group, which has this rank, out to another.
    Group(u32),
}

/// What is collected while exploring, and how two results are joined.
pub(crate) trait Tally {
    /// The default stands for no token.
    type Value: Copy + Default + Ord;

    /// The value of tokens that end inside a head. There is at least one.
    fn inside(
        &mut self,
        parser: &mut Parser,
        head: Head,
        tokens: SetId,
    ) -> Result<Self::Value, OutOfFuel>;

    fn join(lexicon: &Lexicon, sets: &mut Sets, a: Self::Value, b: Self::Value) -> Self::Value;

    /// The value of the same tokens in a larger part of the grammar, which also has `rest`.
    fn before(
        &mut self,
        parser: &mut Parser,
        value: Self::Value,
        rest: Rest,
    ) -> Result<Self::Value, OutOfFuel>;

    /// The same value, in the form that is best for one that will be used many times.
    fn settle(_: &Lexicon, _: &mut Sets, value: Self::Value) -> Self::Value {
        value
    }
}
