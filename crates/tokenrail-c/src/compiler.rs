//! Compilers, their limits, and compiled grammars.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use grammar_match::{CompiledGrammar, Compiler, Limits};

use crate::arguments::{self, make, put, required};
use crate::error::{Failure, discard, guard, tokenrail_error, tokenrail_status};
use crate::grammar::tokenrail_grammar;
use crate::options::{reader, tokenrail_options};
use crate::vocabulary::tokenrail_vocabulary;

/// A compiler's budgets of memory and work.
pub struct tokenrail_limits(Limits);

/// Compiles grammars for one vocabulary, and keeps what they share. Make one for each model.
pub struct tokenrail_compiler(Compiler);

/// A grammar that is ready to run. Its matchers share its masks, across threads too.
pub struct tokenrail_compiled(pub(crate) CompiledGrammar);

/// Makes limits with the defaults.
///
/// Ownership: the caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_limits_new(
    out: Option<&mut MaybeUninit<*mut tokenrail_limits>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || make(out, || Ok(tokenrail_limits(Limits::default()))))
}

/// Sets a limit. A step of work is a few tens of nanoseconds.
///
/// - `table_bytes`: one grammar's tables and masks. Default: 64 MiB.
/// - `vocabulary_cache_bytes`: the partial masks that all grammars share. Default: 64 MiB.
/// - `grammar_cache_bytes`: the compiled grammars that are kept. Default: 512 MiB.
/// - `compile_work`: compiling one grammar. Default: 10 million steps.
/// - `step_work`: one mask or one token. Default: 10 million steps.
/// - `warm_work`: `tokenrail_compiled_warm`. Default: 2 million steps.
///
/// Ownership: borrows `limits`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_limits_set(
    limits: Option<&mut tokenrail_limits>,
    name: *const c_char,
    value: u64,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        let tokenrail_limits(limits) = required(limits, "limits")?;
        let bytes = usize::try_from(value).unwrap_or(usize::MAX);
        // SAFETY: by the contract.
        *limits = match unsafe { arguments::text(name, "name") }? {
            "table_bytes" => limits.table_bytes(bytes),
            "vocabulary_cache_bytes" => limits.vocabulary_cache_bytes(bytes),
            "grammar_cache_bytes" => limits.grammar_cache_bytes(bytes),
            "compile_work" => limits.compile_work(value),
            "step_work" => limits.step_work(value),
            "warm_work" => limits.warm_work(value),
            other => return Err(Failure::invalid(format!("there is no limit `{other}`"))),
        };
        Ok(())
    })
}

/// Sets how many compiled grammars a compiler keeps, and their memory. By default only the memory is
/// limited.
///
/// Ownership: borrows `limits`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_limits_set_grammar_cache(
    limits: Option<&mut tokenrail_limits>,
    entries: usize,
    bytes: usize,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        let tokenrail_limits(limits) = required(limits, "limits")?;
        *limits = limits.grammar_cache(entries, bytes);
        Ok(())
    })
}

/// Frees limits.
///
/// Ownership: takes `limits`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_limits_free(limits: Option<Box<tokenrail_limits>>) {
    discard(limits);
}

/// Makes a compiler.
///
/// Ownership: borrows `vocabulary`, and `limits`, which may be NULL. The caller frees `*out`.
/// Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compiler_new(
    vocabulary: Option<&tokenrail_vocabulary>,
    limits: Option<&tokenrail_limits>,
    out: Option<&mut MaybeUninit<*mut tokenrail_compiler>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        make(out, || {
            let vocabulary = required(vocabulary, "vocabulary")?.0.clone();
            let limits = limits.map(|limits| limits.0).unwrap_or_default();
            Ok(tokenrail_compiler(Compiler::with_limits(vocabulary, limits)))
        })
    })
}

/// Compiles a grammar, or finds an equal one in the cache with all the masks it has by now.
///
/// Ownership: borrows `compiler` and `grammar`. The caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compile(
    compiler: Option<&tokenrail_compiler>,
    grammar: Option<&tokenrail_grammar>,
    out: Option<&mut MaybeUninit<*mut tokenrail_compiled>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        make(out, || {
            let grammar = &required(grammar, "grammar")?.0;
            Ok(tokenrail_compiled(required(compiler, "compiler")?.0.compile(grammar)?))
        })
    })
}

/// `tokenrail_grammar_from_text` and `tokenrail_compile` in one. A known text is not parsed again.
///
/// Ownership: borrows `compiler`, and `options`, which may be NULL. The caller frees `*out`.
/// Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_compile_text(
    compiler: Option<&tokenrail_compiler>,
    syntax: *const c_char,
    text: *const c_char,
    options: Option<&tokenrail_options>,
    out: Option<&mut MaybeUninit<*mut tokenrail_compiled>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        make(out, || {
            // SAFETY: by the contract.
            let (reader, text) =
                unsafe { (reader(syntax, options)?, arguments::text(text, "text")?) };
            Ok(tokenrail_compiled(required(compiler, "compiler")?.0.compile_text(&reader, text)?))
        })
    })
}

/// Gives the memory of what is kept for the vocabulary, compiled grammars apart.
///
/// Ownership: borrows `compiler`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compiler_memory_bytes(
    compiler: Option<&tokenrail_compiler>,
    bytes: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || put(bytes, "bytes", required(compiler, "compiler")?.0.memory_bytes()))
}

/// Frees a compiler. Its compiled grammars go on working.
///
/// Ownership: takes `compiler`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compiler_free(compiler: Option<Box<tokenrail_compiler>>) {
    discard(compiler);
}

/// Works out ahead what later steps are likely to need, so that few of them are slow. Call it on a
/// thread that would be idle. It changes no mask, and gives way to every matcher.
///
/// Ownership: borrows `compiled`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compiled_warm(
    compiled: Option<&tokenrail_compiled>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || required(compiled, "compiled").map(|compiled| compiled.0.warm()))
}

/// Gives the number of words in one mask.
///
/// Ownership: borrows `compiled`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compiled_mask_words(
    compiled: Option<&tokenrail_compiled>,
    words: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || put(words, "words", required(compiled, "compiled")?.0.mask_words()))
}

/// Gives the memory of its tables and masks.
///
/// Ownership: borrows `compiled`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compiled_memory_bytes(
    compiled: Option<&tokenrail_compiled>,
    bytes: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || put(bytes, "bytes", required(compiled, "compiled")?.0.memory_bytes()))
}

/// Frees a compiled grammar. Its matchers go on working.
///
/// Ownership: takes `compiled`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_compiled_free(compiled: Option<Box<tokenrail_compiled>>) {
    discard(compiled);
}
