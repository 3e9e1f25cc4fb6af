//! The model runner against Python's transformers: prompt tokens, logits and greedy output.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::python;

pub fn compare(shell: &Shell) -> Result<()> {
    let python = python::environment(shell, "peers")?;
    let folder = shell.create_dir("target/transformers")?;
    cmd!(shell, "{python} xtask/python/transformers_cases.py {folder}").run()?;
    cmd!(shell, "cargo test -p tokenrail-cli --bins agrees_with_transformers")
        .args(["--", "--ignored", "--nocapture"])
        .env("TRANSFORMERS_CASES", folder.join("cases.json"))
        .run()?;
    Ok(())
}
