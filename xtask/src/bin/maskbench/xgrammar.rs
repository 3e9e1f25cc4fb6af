//! xgrammar, through its Python package.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use outlines_vocab::TokenId;
use serde_json::json;

use crate::Outcome;
use crate::replay::Run;
use crate::tokenizer::Tokenizer;

pub fn replay(python: &Path, tokenizer: &Tokenizer, cases: &[&Outcome]) -> Result<Vec<Run>> {
    let vocabulary = &tokenizer.vocabulary;
    let tokens: Vec<&[u8]> = (0..vocabulary.size() as u32)
        .map(|id| vocabulary.token_bytes(TokenId::new(id)).unwrap_or_default())
        .collect();
    let cases: Vec<_> = cases
        .iter()
        .map(|case| json!({ "schema": case.schema, "instances": case.instances }))
        .collect();
    let script = test_oracles::workspace_root().join("xtask/python/xgrammar_maskbench.py");
    let mut child =
        Command::new(python).arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = BufWriter::new(child.stdin.take().context("no pipe to Python")?);
    serde_json::to_writer(
        &mut input,
        &json!({ "tokens": tokens, "eos": tokenizer.environment.eos_token(), "cases": cases }),
    )?;
    input.flush()?;
    drop(input);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "xgrammar's script failed: {}", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}
