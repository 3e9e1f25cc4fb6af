#![doc = include_str!("../README.md")]

mod batch;
mod budget;
mod compiler;
mod cursor;
mod error;
mod forced;
mod limits;
mod masks;
mod matcher;
mod mismatch;
mod parser;
mod program;
mod recognizer;

pub use batch::fill_batch;
pub use compiler::{CompiledGrammar, Compiler};
pub use error::Error;
pub use grammar_convert::Grammar;
pub use limits::Limits;
pub use logits_mask::TokenMask;
pub use matcher::Matcher;
pub use mismatch::Mismatch;
pub use outlines_vocab::{TokenId, Vocabulary};
pub use recognizer::Recognizer;
