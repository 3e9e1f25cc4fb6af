//! Arrays whose items must all differ, which no context-free rule can say.

use super::Expr;

/// What the matcher must know of a JSON array with `uniqueItems`, beyond its plain grammar.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DistinctArray {
    /// Links the array to its `Expr::DistinctItem`s.
    pub id: u32,
    /// The JSON pointer of its `uniqueItems`.
    pub pointer: String,
    /// The kinds of item that the array can be forced to take after its first. There are none
    /// unless it has `minItems` or `contains`.
    pub forced_items: Vec<Expr>,
    /// For each of those, how many values it must have for one to be left whenever it is forced.
    pub values_needed: Vec<u32>,
}
