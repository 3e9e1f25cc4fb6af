//! A model's folder: which file is the tokenizer, and what the config files add to it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::builder::token_id;
use crate::spelling::Spelling;
use crate::{Error, Kind, VocabularyBuilder, format};

/// The names that tokenizers go by, the most complete format first.
pub(crate) const TOKENIZER_FILES: [&str; 6] = [
    "tokenizer.json",
    "tekken.json",
    "tokenizer.model",
    "spiece.model",
    "tiktoken.model",
    "vocab.json",
];

pub(crate) const CONFIG_FILES: [&str; 5] = [
    "generation_config.json",
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
];

const MAX_READ: usize = 512 << 20;

/// Everything on disk that a vocabulary depends on.
pub(crate) struct ModelFiles {
    path: PathBuf,
    tokenizer: Vec<u8>,
    /// The content of each of [`CONFIG_FILES`], empty where it is absent.
    configs: [Vec<u8>; 5],
}

impl ModelFiles {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let path = if path.is_dir() { tokenizer_in(path)? } else { path.to_owned() };
        let tokenizer = read_needed_part(&path).map_err(|cause| Error::io(&path, cause))?;
        let mut configs = [const { Vec::new() }; 5];
        // A GGUF file is a whole model, and its neighbours may belong to another.
        if !tokenizer.starts_with(b"GGUF") {
            for (config, name) in configs.iter_mut().zip(CONFIG_FILES) {
                let path = path.with_file_name(name);
                match fs::read(&path) {
                    Ok(content) => *config = content,
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(cause) => return Err(Error::io(&path, cause)),
                }
            }
        }
        Ok(Self { path, tokenizer, configs })
    }

    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        [&self.tokenizer].into_iter().chain(&self.configs).map(Vec::as_slice)
    }

    pub fn parse(&self) -> Result<VocabularyBuilder, Error> {
        let mut builder =
            format::read(&self.tokenizer).map_err(|error| error.in_file(&self.path))?;
        let mut configs = [const { Value::Null }; 5];
        for ((config, content), name) in configs.iter_mut().zip(&self.configs).zip(CONFIG_FILES) {
            if !content.is_empty() {
                *config = parse_config(content)
                    .map_err(|error| error.in_file(&self.path.with_file_name(name)))?;
            }
        }
        let [generation, model, tokenizer, special_map, added] = &configs;
        if let Some(spelling) = builder.spelling.take() {
            add_missing_tokens(&mut builder, spelling, tokenizer)?;
        } else if matches!(builder.kind, Kind::VocabJson | Kind::SentencePiece | Kind::Tiktoken) {
            add_tokens(&mut builder, tokenizer, special_map, added)?;
        }

        let listed = [generation, model, &model["text_config"]]
            .into_iter()
            .map(|config| &config["eos_token_id"])
            .find(|ids| !ids.is_null());
        let listed = listed.map_or(&[][..], one_or_many).iter().filter_map(Value::as_u64);
        let mut eos = listed.map(token_id).collect::<Result<Vec<_>, _>>()?;
        let named = [tokenizer, special_map].into_iter().find_map(|c| token_name(&c["eos_token"]));
        eos.extend(named.and_then(|name| builder.find(name)));
        if !eos.is_empty() {
            builder.eos = eos;
        }
        Ok(builder)
    }
}

fn tokenizer_in(folder: &Path) -> Result<PathBuf, Error> {
    if let Some(file) = TOKENIZER_FILES.iter().map(|name| folder.join(name)).find(|f| f.exists()) {
        return Ok(file);
    }
    let entries = fs::read_dir(folder).map_err(|cause| Error::io(folder, cause))?;
    let is_candidate = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.ends_with(".gguf")
            || name.ends_with(".tiktoken")
            || name.starts_with("tokenizer.model.")
    };
    let candidates: Vec<_> = entries.flatten().map(|e| e.path()).filter(is_candidate).collect();
    let reason = match <[_; 1]>::try_from(candidates) {
        Ok([only]) => return Ok(only),
        Err(none) if none.is_empty() => {
            format!("the folder has none of {}, *.tiktoken, *.gguf", TOKENIZER_FILES.join(", "))
        }
        Err(several) => format!("the folder has {} files that may be it: name one", several.len()),
    };
    Err(Error::NotATokenizer(reason).in_file(folder))
}

/// Stops early at a GGUF file's tensors, and in a file of no known format.
fn read_needed_part(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut content = Vec::new();
    for wanted in [64 << 10, 16 << 20, 64 << 20, MAX_READ] {
        let more = (wanted - content.len()) as u64;
        content.reserve(file.metadata()?.len().min(more) as usize);
        (&mut file).take(more).read_to_end(&mut content)?;
        if content.len() < wanted || !format::needs_more(&content) {
            return Ok(content);
        }
    }
    Err(io::Error::other(format!("the tokenizer passes the limit of {} MiB", MAX_READ >> 20)))
}

fn parse_config(content: &[u8]) -> Result<Value, Error> {
    let text = format::as_utf8(content);
    serde_json::from_slice(&text).or_else(|error| {
        // Python writes these into real configs. No field that we read holds one.
        let finite = String::from_utf8_lossy(&text).replace("Infinity", "0").replace("NaN", "0");
        serde_json::from_str(&finite).map_err(|_| Error::malformed("JSON", error))
    })
}

/// Adds the tokens that transformers keeps beside a tokenizer whose format has no place for them.
fn add_tokens(
    builder: &mut VocabularyBuilder,
    tokenizer: &Value,
    special_map: &Value,
    added: &Value,
) -> Result<(), Error> {
    let plain = entries(added).filter_map(|(text, id)| Some((id.as_u64()?, text.as_str())));
    let plain = plain.map(|(id, text)| AddedToken { id, text, is_special: false });
    for AddedToken { id, text, is_special } in plain.chain(added_tokens(tokenizer)) {
        let id = token_id(id)?;
        if is_special {
            builder.special.insert(id, text.into());
        } else if builder.kind == Kind::SentencePiece {
            builder.added.insert(id, text.replace('▁', " ").into());
        } else {
            builder.added.insert(id, text.into());
        }
    }

    let roles = [tokenizer, special_map].into_iter().flat_map(entries);
    let roles =
        roles.filter(|(key, _)| key.ends_with("_token") || key.ends_with("_special_tokens"));
    let names = roles.flat_map(|(_, tokens)| one_or_many(tokens)).filter_map(token_name);
    // Some models pad with a character such as `!`, which is still text.
    for (name, id) in builder.find_all(names.filter(|name| name.chars().count() > 1)) {
        builder.special.insert(id, name.into());
    }
    Ok(())
}

/// Adds the tokens that `tokenizer_config.json` has and `tokenizer.json` lacks, as transformers does.
fn add_missing_tokens(
    builder: &mut VocabularyBuilder,
    mut spelling: Spelling,
    tokenizer: &Value,
) -> Result<(), Error> {
    let ids = added_tokens(tokenizer).map(|token| token_id(token.id)).collect::<Result<_, _>>()?;
    let known = builder.spellings_of(ids);
    for AddedToken { id, text, is_special } in added_tokens(tokenizer) {
        let (id, is_named) = (token_id(id)?, |bytes: &[u8]| bytes == text.as_bytes());
        let bytes = spelling.convert_added(text, id)?;
        match known.get(&id) {
            // An id that `tokenizer.json` gives to another token stays that token's.
            Some(other) if !is_named(other) && *other != bytes => {}
            _ if is_special => drop(builder.special.insert(id, text.into())),
            Some(_) => {}
            None => drop(builder.added.insert(id, bytes)),
        }
    }
    Ok(())
}

struct AddedToken<'a> {
    id: u64,
    text: &'a str,
    is_special: bool,
}

fn added_tokens(tokenizer_config: &Value) -> impl Iterator<Item = AddedToken<'_>> {
    entries(&tokenizer_config["added_tokens_decoder"]).filter_map(|(id, token)| {
        let is_special = token["special"] == true;
        Some(AddedToken { id: id.parse().ok()?, text: token_name(token)?, is_special })
    })
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn token_name(token: &Value) -> Option<&str> {
    token.as_str().or(token["content"].as_str())
}
