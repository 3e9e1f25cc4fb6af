//! The tool calls of the main families of models, by name.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use grammar_match::{ToolFormat, ToolRequest};

use crate::arguments::{self, array, copy_out, make, required, utf8};
use crate::error::{discard, guard, tokenrail_error, tokenrail_status};
use crate::grammar::tokenrail_grammar;

/// How one family of models answers a request with tools. It never changes.
pub struct tokenrail_tool_format(ToolFormat);

/// Makes the format of a family, such as `hermes`. `tools` is OpenAI's JSON array. `tool_choice` is
/// `auto`, `required`, `none` or the JSON of an object that names a function. `thinking` is `auto`,
/// `off`, or `open` if the prompt has opened the reasoning. For those two, NULL is `auto`.
///
/// Ownership: copies the texts. The caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_tool_format_new(
    name: *const c_char,
    tools: *const c_char,
    tool_choice: *const c_char,
    parallel: bool,
    thinking: *const c_char,
    out: Option<&mut MaybeUninit<*mut tokenrail_tool_format>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        make(out, || {
            // SAFETY: by the contract.
            let text = |pointer, name| unsafe { arguments::text(pointer, name) };
            let or_auto = |pointer: *const c_char, name| match pointer.is_null() {
                true => Ok("auto"),
                false => text(pointer, name),
            };
            let request =
                ToolRequest::new(text(tools, "tools")?, or_auto(tool_choice, "tool_choice")?)?;
            let request =
                request.parallel(parallel).thinking(or_auto(thinking, "thinking")?.parse()?);
            Ok(tokenrail_tool_format(ToolFormat::new(text(name, "name")?, request)?))
        })
    })
}

/// Gives the grammar of the whole output.
///
/// Ownership: borrows `format`. The caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_tool_format_grammar(
    format: Option<&tokenrail_tool_format>,
    out: Option<&mut MaybeUninit<*mut tokenrail_grammar>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        make(out, || Ok(tokenrail_grammar(required(format, "format")?.0.grammar().clone())))
    })
}

/// Reads a finished output, with its special tokens but not the one that stopped it. It writes
/// `{"reasoning": ..., "text": ..., "calls": [{"name": ..., "arguments": ...}]}`, where the arguments
/// are a string of JSON, and a zero, which `*needed` counts. If the grammar does not match the output,
/// the status is `TOKENRAIL_ERROR_REFUSED`.
///
/// Ownership: borrows `format`; `buffer` is the caller's. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_tool_format_parse(
    format: Option<&tokenrail_tool_format>,
    output: *const u8,
    length: usize,
    buffer: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        // SAFETY: by the contract.
        let output = utf8(unsafe { array(output, length, "output") }?, "output")?;
        let json = required(format, "format")?.0.parse(output)?.to_json() + "\0";
        // SAFETY: by the contract.
        unsafe { copy_out(json.as_bytes(), buffer.cast(), capacity, needed) }
    })
}

/// Frees a format.
///
/// Ownership: takes `format`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_tool_format_free(format: Option<Box<tokenrail_tool_format>>) {
    discard(format);
}
