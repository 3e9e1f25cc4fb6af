//! The Python package inside transformers, vLLM and SGLang, and beside its peers. No GPU is needed.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::wheel::{self, PACKAGE, Profile};
use crate::{llama3, python};

/// These go in without their requirements, most of which are kernels for a GPU. Of SGLang's, those
/// that its scheduler's classes import and vLLM does not bring are listed here.
const ENGINES: &[&str] = &["vllm==0.35.0", "sglang==1.0.1", "gguf", "meteorjson"];

/// vLLM's wheel lists the requirements of every platform first, and from torch on those for CUDA.
const PRINT_COMMON_REQUIREMENTS: &str = "
from importlib.metadata import requires
from itertools import takewhile
print(*takewhile(lambda line: not line.startswith('torch=='), requires('vllm')), sep='\\n')
print(*(line for line in requires('vllm') if line.startswith(('torch==', 'torchvision=='))), sep='\\n')
";

/// `target/engines`, with the engines and this checkout's wheel.
pub fn environment(shell: &Shell) -> Result<PathBuf> {
    let python = python::environment(shell, "engines")?;
    let stamp = "target/engines/engines.txt";
    if shell.read_file(stamp).ok() != Some(ENGINES.join(" ")) {
        let install = || cmd!(shell, "{python} -m uv pip install --quiet --python {python}");
        install().arg("--no-deps").args(ENGINES).run()?;
        let common = cmd!(shell, "{python} -c {PRINT_COMMON_REQUIREMENTS}").read()?;
        install().args(["--requirements", "-"]).stdin(common).run()?;
        shell.write_file(stamp, ENGINES.join(" "))?;
    }
    // From a copy, since setuptools leaves files beside the sources.
    let copy = shell.create_temp_dir()?;
    for file in shell.read_dir("xtask/python/vllm_cpu")?.iter().filter(|path| path.is_file()) {
        shell.copy_file(file, copy.path())?;
    }
    cmd!(shell, "{python} -m pip install --quiet --no-deps").arg(copy.path()).run()?;
    wheel::install(shell, &python, Profile::Release)?;
    Ok(python)
}

fn pytest(shell: &Shell, names: &[&str]) -> Result<PathBuf> {
    let python = environment(shell)?;
    for name in names {
        cmd!(shell, "{python} -m pytest -q {PACKAGE}/tests/engines/test_{name}.py").run()?;
    }
    Ok(python)
}

pub fn test_transformers(shell: &Shell) -> Result<()> {
    wheel::run_examples(shell, &pytest(shell, &["transformers"])?, true)
}

pub fn test_vllm(shell: &Shell) -> Result<()> {
    pytest(shell, &["vllm_manager", "vllm_server"]).map(drop)
}

pub fn test_sglang(shell: &Shell) -> Result<()> {
    pytest(shell, &["sglang"]).map(drop)
}

/// How often each engine's mask changes what a real model writes when it copies a valid value.
pub fn compare_copying(shell: &Shell) -> Result<()> {
    let Some(cases) = maskbench_cases(shell) else { return Ok(()) };
    let python = environment(shell)?;
    Ok(cmd!(shell, "{python} xtask/python/copying.py {cases} target/python/copies.json").run()?)
}

fn maskbench_cases(shell: &Shell) -> Option<&'static str> {
    let cases = "../shared/data/maskbench";
    if !shell.path_exists(cases) {
        eprintln!("skipped: {cases} is absent");
        return None;
    }
    Some(cases)
}

/// A step from Python beside GLRMask's, and vLLM's bitmask step under each backend.
pub fn compare_speed(shell: &Shell) -> Result<()> {
    let Some(cases) = maskbench_cases(shell) else { return Ok(()) };
    let (python, ranks) = (environment(shell)?, llama3::tokenizer_file(shell)?);
    let tokenizer = shell.create_dir("target/python/llama3")?.join("tokenizer.json");
    let (size, eos) = (llama3::SIZE.to_string(), llama3::EOS.to_string());
    cmd!(shell, "{python} xtask/python/tiktoken_to_json.py {ranks} {size} {tokenizer}").run()?;
    for script in ["python_steps", "vllm_steps"] {
        cmd!(shell, "{python} xtask/python/{script}.py {cases} {tokenizer} {eos}").run()?;
    }
    Ok(())
}
