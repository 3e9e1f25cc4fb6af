//! Printed grammars in the engines that they are for: xgrammar and llama.cpp.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::python;

pub fn compare(shell: &Shell) -> Result<()> {
    let python = python::environment(shell, "peers")?;
    let prefix = shell.current_dir().join("target/llama.cpp");
    let library = match shell.var_os("LLAMA_LIBRARY") {
        Some(library) => library.into(),
        None => prefix.join(format!("lib/{DLL_PREFIX}llama{DLL_SUFFIX}")),
    };
    if !shell.path_exists(&library) {
        cmd!(shell, "micromamba create --yes --prefix {prefix} --channel conda-forge llama.cpp")
            .run()
            .context("install micromamba, or set LLAMA_LIBRARY to llama.cpp's shared library")?;
    }
    cmd!(shell, "cargo test -p grammar-convert --test convert consumers -- --ignored --nocapture")
        .env("PEERS_PYTHON", python)
        .env("LLAMA_LIBRARY", library)
        .run()?;
    Ok(())
}
