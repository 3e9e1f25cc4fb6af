//! Structural tags beside xgrammar and llguidance, through the Python package.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{engines, llama3};

/// Texts sampled from either engine's masks must match in the other.
pub fn compare(shell: &Shell) -> Result<()> {
    let python = engines::environment(shell)?;
    Ok(cmd!(shell, "{python} xtask/python/tool_tags_agree.py").run()?)
}

pub fn compare_speed(shell: &Shell) -> Result<()> {
    let (python, ranks) = (engines::environment(shell)?, llama3::tokenizer_file(shell)?);
    Ok(cmd!(shell, "{python} xtask/python/tool_tags_speed.py {ranks}").run()?)
}
