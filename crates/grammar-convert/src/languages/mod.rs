//! Languages that several syntaxes build in the same way.

pub(crate) mod free_text;
pub(crate) mod reachable;
pub(crate) mod rule_limits;
pub(crate) mod substrings;
