//! Llama 3's tokenizer, which the benchmarks use. Meta ships it in the `llama-models` package.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::python;

/// `<|eot_id|>`.
pub const EOS: u32 = 128_009;
/// The model's number of logits: 128,000 tokens of text and 256 special ones.
pub const SIZE: usize = 128_256;

/// Fetches the tiktoken file into `target/`, unless it is there, and returns its path.
pub fn tokenizer_file(shell: &Shell) -> Result<PathBuf> {
    let package = package(shell, "llama-models==0.3.0")?;
    Ok(package.join("llama_models/llama3/tokenizer.model"))
}

/// Unpacks a Python package into `target/packages`, without its dependencies.
fn package(shell: &Shell, requirement: &str) -> Result<PathBuf> {
    let folder = shell.current_dir().join("target/packages").join(requirement);
    if !folder.exists() {
        let python = python::environment(shell, "oracles")?;
        cmd!(shell, "{python} -m pip install --quiet --no-deps --no-compile")
            .arg("--target")
            .arg(&folder)
            .arg(requirement)
            .run()
            .with_context(|| format!("cannot fetch {requirement}"))?;
    }
    Ok(folder)
}
