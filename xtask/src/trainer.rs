//! `tokenrail ckpt` and `tokenrail tb` behind transformers' real `Trainer`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::python;

pub fn check(shell: &Shell) -> Result<()> {
    let python = python::environment(shell, "trainer")?;
    cmd!(shell, "cargo build -p tokenrail-cli --no-default-features --features pytorch,s3")
        .run()?;
    let program = shell.current_dir().join("target/debug/tokenrail");
    Ok(cmd!(shell, "{python} xtask/python/trainer_resume.py {program}").run()?)
}
