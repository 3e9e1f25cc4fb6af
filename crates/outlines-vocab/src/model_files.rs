//! A model's folder: which file is the tokenizer, and what the config files add to it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::builder::token_id;
use crate::{Error, VocabularyBuilder, format};

/// The names that tokenizers go by, the most complete format first.
pub(crate) const TOKENIZER_FILES: [&str; 8] = [
    "tokenizer.json",
    "tekken.json",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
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

pub(crate) fn read(path: &Path) -> Result<VocabularyBuilder, Error> {
    let file = tokenizer_file(path)?;
    let content = fs::read(&file).map_err(|cause| Error::io(&file, cause))?;
    let mut builder = format::read(&content).map_err(|error| error.in_file(&file))?;
    Configs::beside(&file)?.apply(&mut builder)?;
    Ok(builder)
}

pub(crate) fn tokenizer_file(path: &Path) -> Result<PathBuf, Error> {
    if !path.is_dir() {
        return Ok(path.to_owned());
    }
    TOKENIZER_FILES.iter().map(|name| path.join(name)).find(|file| file.exists()).ok_or_else(|| {
        let names = TOKENIZER_FILES.join(", ");
        Error::NotATokenizer(format!("the folder has none of {names}")).in_file(path)
    })
}

/// The content of each of [`CONFIG_FILES`], null where it is absent.
struct Configs([Value; 5]);

impl Configs {
    fn beside(tokenizer: &Path) -> Result<Self, Error> {
        let mut configs = [const { Value::Null }; 5];
        for (config, name) in configs.iter_mut().zip(CONFIG_FILES) {
            let path = tokenizer.with_file_name(name);
            match fs::read(&path) {
                Ok(content) => {
                    *config = serde_json::from_slice(format::without_bom(&content))
                        .map_err(|error| Error::malformed("JSON", error).in_file(&path))?;
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(cause) => return Err(Error::io(&path, cause)),
            }
        }
        Ok(Self(configs))
    }

    fn apply(&self, builder: &mut VocabularyBuilder) -> Result<(), Error> {
        let [generation, model, tokenizer, special_map, _] = &self.0;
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
        Ok(())
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn token_name(token: &Value) -> Option<&str> {
    token.as_str().or(token["content"].as_str())
}
