//! The long form of the test of `tokenrail generate`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::python;

pub fn validate(shell: &Shell) -> Result<()> {
    let python = python::environment(shell, "oracles")?;
    cmd!(shell, "cargo build --release -p tokenrail-cli").run()?;
    let script = "crates/tokenrail-cli/tests/cli/validate_generate.py";
    Ok(cmd!(shell, "{python} {script} target/release/tokenrail 20 50").run()?)
}
