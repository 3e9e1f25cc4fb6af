//! From a parser state to the set of tokens that may come next.
//!
//! A token is allowed if any item of the state allows it, so items are taken one by one. For an
//! item that reads a class or a loop, a [`Split`](split::Split) says which tokens stay inside its
//! term and what is left of those that leave it. That does not depend on the stack, so it is
//! cached per vocabulary. Only the leftovers and the literal items are walked with the parser.

mod assemble;
mod fingerprint;
mod lexicon;
mod mask;
mod slices;
mod split;
mod split_cache;
mod trie;

pub(crate) use assemble::Landings;
pub(crate) use lexicon::Lexicon;
pub(crate) use mask::Mask;
pub(crate) use split_cache::GrammarSplits;
pub(crate) use trie::Trie;
