//! Vocabularies.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use outlines_vocab::{Vocabulary, VocabularyBuilder};

use crate::arguments::{array, copy_out, copy_tokens_out, make, put, required, text, utf8};
use crate::error::{Failure, discard, guard, tokenrail_error, tokenrail_status};

/// The bytes that each token id stands for, and the ids that end a sequence. It never changes.
pub struct tokenrail_vocabulary(pub(crate) Vocabulary);

fn build(
    mut builder: VocabularyBuilder,
    eos: &[u32],
    size: usize,
) -> Result<tokenrail_vocabulary, Failure> {
    if !eos.is_empty() {
        builder = builder.eos(eos.iter().copied());
    }
    if size > 0 {
        builder = builder.size(size);
    }
    Ok(tokenrail_vocabulary(builder.build()?))
}

/// Reads a model's folder, or a tokenizer.json, SentencePiece, tiktoken, Tekken or GGUF file.
///
/// With no `eos`, those ids come from the file and the config files beside it. `size` is the
/// model's number of logits, or 0 for the tokenizer's number of tokens.
///
/// Ownership: the caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_vocabulary_from_file(
    path: *const c_char,
    eos: *const u32,
    eos_count: usize,
    size: usize,
    out: Option<&mut MaybeUninit<*mut tokenrail_vocabulary>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        make(out, || {
            // SAFETY: by the contract.
            let (path, eos) = unsafe { (text(path, "path")?, array(eos, eos_count, "eos")?) };
            build(VocabularyBuilder::from_file(path)?, eos, size)
        })
    })
}

/// Makes a vocabulary of `count` ids, in which id `i` is the `lengths[i]` bytes at `tokens[i]`.
///
/// An empty token is never allowed, and an EOS is never text. `is_special` is NULL, or says for each
/// id whether its bytes are the name of a special token, which is allowed only where a grammar
/// names it.
///
/// Ownership: copies the tokens. The caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_vocabulary_from_tokens(
    tokens: *const *const u8,
    lengths: *const usize,
    is_special: *const bool,
    count: usize,
    eos: *const u32,
    eos_count: usize,
    out: Option<&mut MaybeUninit<*mut tokenrail_vocabulary>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        make(out, || {
            let flags = if is_special.is_null() { 0 } else { count };
            // SAFETY: by the contract.
            let (tokens, lengths, is_special, eos) = unsafe {
                (
                    array(tokens, count, "tokens")?,
                    array(lengths, count, "lengths")?,
                    array(is_special, flags, "is_special")?,
                    array(eos, eos_count, "eos")?,
                )
            };
            let mut builder = VocabularyBuilder::default();
            for ((&start, &length), id) in tokens.iter().zip(lengths).zip(0..u32::MAX) {
                // The name is worth making only for a message.
                let name = if start.is_null() { &format!("tokens[{id}]") } else { "tokens" };
                // SAFETY: by the contract.
                let bytes = unsafe { array(start, length, name) }?;
                builder = if is_special.get(id as usize) == Some(&true) {
                    builder.special_token(utf8(bytes, &format!("tokens[{id}]"))?, id)
                } else {
                    builder.token(bytes, id)
                };
            }
            build(builder, eos, count)
        })
    })
}

/// Makes a vocabulary of the same tokens, for a decoder that does or does not drop the space that an
/// output's first token starts with. Those of SentencePiece and WordPiece do, unless they decode the
/// output together with its prompt.
///
/// Ownership: borrows `vocabulary`. The caller frees `*out`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_vocabulary_with_leading_space_dropped(
    vocabulary: Option<&tokenrail_vocabulary>,
    is_dropped: bool,
    out: Option<&mut MaybeUninit<*mut tokenrail_vocabulary>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        make(out, || {
            let tokenrail_vocabulary(vocabulary) = required(vocabulary, "vocabulary")?;
            Ok(tokenrail_vocabulary(vocabulary.with_leading_space_dropped(is_dropped)))
        })
    })
}

/// Gives the number of ids, which is the number of bits in a mask.
///
/// Ownership: borrows `vocabulary`. Threads: any.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_vocabulary_size(
    vocabulary: Option<&tokenrail_vocabulary>,
    size: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || put(size, "size", required(vocabulary, "vocabulary")?.0.size()))
}

/// Gives the ids that end a sequence, in ascending order.
///
/// Ownership: borrows `vocabulary`; `buffer` is the caller's. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_vocabulary_eos(
    vocabulary: Option<&tokenrail_vocabulary>,
    buffer: *mut u32,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        let eos = required(vocabulary, "vocabulary")?.0.eos_ids();
        // SAFETY: by the contract.
        unsafe { copy_tokens_out(eos, buffer, capacity, needed) }
    })
}

/// Gives the bytes of a text token, with no zero after them. Any other id has none.
///
/// Ownership: borrows `vocabulary`; `buffer` is the caller's. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_vocabulary_token_bytes(
    vocabulary: Option<&tokenrail_vocabulary>,
    token: u32,
    buffer: *mut u8,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        let bytes = required(vocabulary, "vocabulary")?.0.token_bytes(token.into());
        // SAFETY: by the contract.
        unsafe { copy_out(bytes.unwrap_or_default(), buffer, capacity, needed) }
    })
}

/// Gives the id of the special token with this name. It is an error if there is none.
///
/// Ownership: borrows `vocabulary`. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tokenrail_vocabulary_special_token(
    vocabulary: Option<&tokenrail_vocabulary>,
    name: *const c_char,
    token: Option<&mut MaybeUninit<u32>>,
    error: Option<&mut MaybeUninit<*mut tokenrail_error>>,
) -> tokenrail_status {
    guard(error, || {
        // SAFETY: by the contract.
        let name = unsafe { text(name, "name") }?;
        match required(vocabulary, "vocabulary")?.0.special_token(name) {
            Some(id) => put(token, "token", id.get()),
            None => Err(Failure::invalid(format!("no special token is called `{name}`"))),
        }
    })
}

/// Frees a vocabulary.
///
/// Ownership: takes `vocabulary`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn tokenrail_vocabulary_free(vocabulary: Option<Box<tokenrail_vocabulary>>) {
    discard(vocabulary);
}
