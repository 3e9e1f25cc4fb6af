//! The tokens of a GGUF file that end a reply, as llama.cpp finds them.
//!
//! Converters often record only `<|end_of_text|>`, while a chat model stops with `<|eot_id|>`. So
//! llama.cpp also goes by name, and a model that it runs stops at any of these.

use std::collections::{BTreeSet, HashMap};

use crate::TokenId;

/// Each of these ends a reply.
const ENDS: [&str; 24] = [
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|im_end|>",
    "<|ifm|im_end|>",
    "<|end|>",
    "<|return|>",
    "<|call|>",
    "<|calls|>",
    "<|flush|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<turn|>",
    "<|tool_response>",
    "<eos>",
    "</s>",
    "<EOT>",
    "_<EOT>",
    "[EOT]",
    "[EOS]",
    "[e~[",
    "<｜end▁of▁sentence｜>",
];

/// The keys of `tokenizer.ggml` whose token ends a reply, with the names that stand in for one
/// that is absent.
const ROLES: [(&str, &[&str]); 6] = [
    ("eos_token_id", &[]),
    ("eot_token_id", &[]),
    ("eom_token_id", &[]),
    ("fim_pad_token_id", &["<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"]),
    ("fim_rep_token_id", &["<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"]),
    ("fim_sep_token_id", &["<|file_sep|>", "<|plamo:file_separator|>"]),
];

/// With any of these in the vocabulary, `</s>` is HTML.
const SIGNS_OF_PLAIN_S: [&str; 3] = ["<|tool_response>", "<|plamo:eos|>", "<rfl:parameter name=\""];

/// The tokens of a vocabulary whose names may matter here.
#[derive(Default)]
pub(super) struct EndTokens<'a>(HashMap<&'a str, TokenId>);

impl<'a> EndTokens<'a> {
    pub fn note(&mut self, name: &'a str, id: TokenId) {
        if name.starts_with(['<', '[']) || name.starts_with("_<") {
            self.0.insert(name, id);
        }
    }

    /// Each id with its name, if it was noted. `recorded` gives the id under a key.
    pub fn find(
        &self,
        recorded: impl Fn(&str) -> Option<TokenId>,
        pre_tokenizer: &[u8],
    ) -> Vec<(TokenId, Option<&'a str>)> {
        let id = |name: &str| self.0.get(name).copied();
        let has = |name: &str| self.0.contains_key(name);
        let mut names = Vec::from(ENDS);
        if pre_tokenizer == b"flint" {
            names.extend(["<|user|>", "<|observation|>"]);
        }
        // In gpt-oss and Solar, `<|end|>` ends a message and the reply goes on.
        if (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>")) {
            names.retain(|&name| name != "<|end|>");
        }
        if SIGNS_OF_PLAIN_S.into_iter().any(has) {
            names.retain(|&name| name != "</s>");
        }
        let by_role = ROLES.into_iter().filter_map(|(key, names)| {
            recorded(key).or_else(|| names.iter().find_map(|name| id(name)))
        });
        let ids: BTreeSet<TokenId> = names.into_iter().filter_map(id).chain(by_role).collect();
        let name = |end| self.0.iter().find_map(|(&name, &id)| (id == end).then_some(name));
        ids.into_iter().map(|end| (end, name(end))).collect()
    }
}
