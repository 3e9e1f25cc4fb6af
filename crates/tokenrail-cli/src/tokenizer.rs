//! The vocabulary that an `ID|PATH` argument and `--eos` name.

use std::path::Path;

use anyhow::{Result, bail};
use tokenrail::outlines_vocab::{Cache, Error, TokenId, Vocabulary};

use crate::source::Source;

/// With no `eos`, the model's files name it.
pub fn load(name: &Path, eos: &[u32]) -> Result<Vocabulary> {
    let path = Source::new(name)?.tokenizer()?;
    let eos: Vec<_> = eos.iter().copied().map(TokenId::new).collect();
    let cache = Cache::builder().on_warning(|warning| eprintln!("warning: {warning}")).build();
    match cache.vocabulary(path, &eos) {
        Err(Error::MissingEos) => {
            bail!("{} names no end-of-sequence token: give its id with --eos ID", name.display())
        }
        other => Ok(other?),
    }
}
