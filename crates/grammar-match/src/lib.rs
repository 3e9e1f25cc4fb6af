#![doc = include_str!("../README.md")]

// The layers, each of which imports only from those above it.
mod storage;

mod program;

mod parser;

mod vocabulary;

mod masks;

mod budget;

mod item_table;

mod tables;

mod distinct;

mod generations;

mod cursor;
mod diagnosis;
mod opening;

// What callers use.
mod batch;
mod batch_masks;
mod cache;
mod clocks;
mod compiled;
mod compiler;
mod error;
mod forced;
mod healing;
mod limits;
mod matcher;
mod mismatch;
mod overrides;
mod recognizer;
mod request;
mod reused_rows;
mod seats;
mod stats;
mod stops;
mod tool_format;

#[cfg(test)]
mod lock_tests;

pub use batch::{Batch, OnFailure, Threads, fill_batch};
pub use batch_masks::BatchMasks;
pub use compiled::CompiledGrammar;
pub use compiler::Compiler;
pub use error::Error;
pub use grammar_convert::Grammar;
pub use healing::Healed;
pub use limits::Limits;
pub use logits_mask::{LayeredMask, TokenMask};
pub use masks::{MaskId, MaskView};
pub use matcher::Matcher;
pub use mismatch::Mismatch;
pub use outlines_vocab::{TokenId, Vocabulary};
pub use overrides::Override;
pub use recognizer::Recognizer;
pub use reused_rows::ReusedRows;
pub use stats::Stats;
pub use tool_format::{Call, Reply, Thinking, ToolFormat, ToolRequest};
pub use vocabulary::{Layer, LayerId};
