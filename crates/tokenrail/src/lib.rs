//! The tokenrail crates under one name, a feature each.
