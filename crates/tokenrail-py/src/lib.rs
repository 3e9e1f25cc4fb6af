//! `tokenrail._native`, the module under the Python package in `python/tokenrail`.
//!
//! Only what runs at every step, `matcher`, `batch` and `drafter`, is public as it stands here. The rest is
//! wrapped in Python, which gives it its signatures, its docstrings and its pickles.

mod batch;
mod compiler;
#[allow(unsafe_code)]
mod cuda;
mod drafter;
mod errors;
mod format;
mod gil;
mod grammar;
mod logits;
mod matcher;
mod overrides;
#[allow(unsafe_code)]
mod rows;
mod token;
mod tool_format;
mod vocabulary;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::batch::{BatchMasks, ReusedRows, fill_batch};
    #[pymodule_export]
    use crate::compiler::{CompiledGrammar, Compiler};
    #[pymodule_export]
    use crate::cuda::CudaMasker;
    #[pymodule_export]
    use crate::drafter::{Drafter, PromptLookup};
    #[pymodule_export]
    use crate::errors::{GrammarError, MatcherError};
    #[pymodule_export]
    use crate::format::Format;
    #[pymodule_export]
    use crate::grammar::{Grammar, Reader, detect_syntax, is_likely_lark};
    #[pymodule_export]
    use crate::logits::mask_logits;
    #[pymodule_export]
    use crate::matcher::Matcher;
    #[pymodule_export]
    use crate::overrides::Override;
    #[pymodule_export]
    use crate::tool_format::ToolFormat;
    #[pymodule_export]
    use crate::vocabulary::Vocabulary;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        crate::errors::set_default_place(module.py())?;
        crate::gil::register_fork_hooks(module)
    }
}
