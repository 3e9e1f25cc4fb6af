//! Checks and measures outlines-vocab beside its peers, on the `tokenizer.json` that it is given.

mod agreement;
#[cfg(feature = "vocab-peers-memory")]
mod memory;
mod timing;

use std::path::PathBuf;

use anyhow::{Context, Result};
use outlines_core::json_schema::{DATE, EMAIL, URI, regex_from_str};
use outlines_vocab::Vocabulary;

const SCHEMA: &str = r#"{"type": "object", "required": ["name", "age", "tags"], "properties": {
    "name": {"type": "string"}, "age": {"type": "integer"}, "active": {"type": "boolean"},
    "tags": {"type": "array", "items": {"type": "string"}}}}"#;

/// One vocabulary in both libraries, and the patterns to index with it.
struct Contest {
    path: PathBuf,
    ours: Vocabulary,
    theirs: outlines_core::vocabulary::Vocabulary,
    patterns: [(&'static str, String); 4],
}

fn for_outlines(vocabulary: &Vocabulary) -> Result<outlines_core::vocabulary::Vocabulary> {
    let mut theirs = outlines_core::vocabulary::Vocabulary::new(vocabulary.eos_ids()[0].get());
    vocabulary.tokens().try_for_each(|(id, bytes)| theirs.try_insert(bytes, id.get()))?;
    Ok(theirs)
}

fn main() -> Result<()> {
    let path = PathBuf::from(std::env::args_os().nth(1).context("name a tokenizer.json")?);
    let ours = Vocabulary::from_file(&path)?;
    let patterns = [
        ("e-mail", EMAIL.into()),
        ("date", DATE.into()),
        ("URL", URI.into()),
        ("JSON object", regex_from_str(SCHEMA, None, None)?),
    ];
    let contest = Contest { path, theirs: for_outlines(&ours)?, ours, patterns };
    if cfg!(feature = "vocab-peers-memory") {
        #[cfg(feature = "vocab-peers-memory")]
        memory::measure(&contest)?;
        return Ok(());
    }
    agreement::check(&contest)?;
    timing::measure(&contest)
}
