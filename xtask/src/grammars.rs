//! Printed grammars in the engines that they are for: xgrammar and llama.cpp.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::{c_library, python};

pub fn compare(shell: &Shell) -> Result<()> {
    let python = python::environment(shell, "peers")?;
    let library = match shell.var_os("LLAMA_LIBRARY") {
        Some(library) => library.into(),
        None => c_library::install_llama_cpp(shell)
            .context("LLAMA_LIBRARY does not name llama.cpp's shared library")?
            .join(format!("lib/{DLL_PREFIX}llama{DLL_SUFFIX}")),
    };
    cmd!(shell, "cargo test -p grammar-convert --test convert consumers -- --ignored --nocapture")
        .env("PEERS_PYTHON", python)
        .env("LLAMA_LIBRARY", library)
        .run()?;
    Ok(())
}
