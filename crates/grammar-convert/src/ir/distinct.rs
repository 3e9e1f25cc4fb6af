//! Arrays whose items must all differ, which no context-free rule can say.

use super::Expr;

/// What the matcher must know of a JSON array with `uniqueItems`, beyond its plain grammar.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DistinctArray {
    /// Links the array to its `Expr::DistinctItem`s.
    pub id: u32,
    /// The JSON pointer of its `uniqueItems`.
    pub pointer: String,
    /// The kinds of item that `minItems` or `contains` can force the array to take. Empty without
    /// those keywords.
    pub forced_items: Vec<Expr>,
    /// For each of `forced_items`, how many different values it must have so that an unused one is
    /// always left. With `"minItems": 5` and one kind of item, that is 5.
    pub values_needed: Vec<u32>,
}
