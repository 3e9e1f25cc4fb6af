//! xgrammar and GLRMask, through their Python packages.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use outlines_vocab::TokenId;
use serde_json::json;

use crate::Outcome;
use crate::replay::Run;
use crate::tokenizer::Tokenizer;

/// A package with one of its settings.
pub struct Peer {
    /// In the tables, and as a field of the JSON.
    pub name: &'static str,
    pub package: &'static str,
    /// Whether it puts work off from compiling to the steps.
    is_lazy: bool,
}

pub const PEERS: [Peer; 4] = [
    Peer { name: "xgrammar", package: "xgrammar", is_lazy: false },
    Peer { name: "xgrammar_dynamic", package: "xgrammar", is_lazy: true },
    Peer { name: "glrmask", package: "glrmask", is_lazy: false },
    Peer { name: "glrmask_fast_compile", package: "glrmask", is_lazy: true },
];

pub fn replay(
    python: &Path,
    peer: &Peer,
    tokenizer: &Tokenizer,
    cases: &[&Outcome],
) -> Result<Vec<Run>> {
    let vocabulary = &tokenizer.vocabulary;
    let tokens: Vec<&[u8]> = (0..vocabulary.size() as u32)
        .map(|id| vocabulary.token_bytes(TokenId::new(id)).unwrap_or_default())
        .collect();
    let cases: Vec<_> = cases
        .iter()
        .map(|case| json!({ "schema": case.schema, "instances": case.instances }))
        .collect();
    let script = test_oracles::workspace_root().join("xtask/python/maskbench_peers.py");
    let mut child =
        Command::new(python).arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = BufWriter::new(child.stdin.take().context("no pipe to Python")?);
    serde_json::to_writer(
        &mut input,
        &json!({
            "package": peer.package,
            "is_lazy": peer.is_lazy,
            "tokens": tokens,
            "eos": tokenizer.environment.eos_token(),
            "cases": cases,
        }),
    )?;
    input.flush()?;
    drop(input);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the script failed for {}: {}", peer.name, output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}
