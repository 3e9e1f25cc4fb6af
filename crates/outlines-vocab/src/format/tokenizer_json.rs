//! Hugging Face's `tokenizer.json`. Its decoder says what the tokens' spellings mean.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::pieces::Pieces;
use crate::builder::token_id;
use crate::spelling::{FirstSpace, METASPACE, Spelling};
use crate::{Error, Kind, VocabularyBuilder};

/// What the WordPiece decoder's `cleanup` does to each token.
const WORD_PIECE_CLEANUP: [(&str, &str); 11] = [
    (" .", "."),
    (" ?", "?"),
    (" !", "!"),
    (" ,", ","),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    (" 's", "'s"),
    (" 've", "'ve"),
    (" 're", "'re"),
];

#[derive(Deserialize)]
pub(super) struct Tokenizer {
    model: Model,
    added_tokens: Option<Vec<AddedToken>>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    decoder: Value,
}

#[derive(Deserialize)]
struct Model {
    /// Older files leave it out.
    #[serde(rename = "type")]
    name: Option<String>,
    vocab: Pieces,
    unk_token: Option<String>,
    unk_id: Option<u64>,
    byte_fallback: Option<bool>,
    /// Version 2 of the format has this in place of the `ByteLevel` pre-tokenizer.
    byte_level: Option<bool>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    max_input_chars_per_word: Option<u64>,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u64,
    content: String,
    #[serde(default)]
    special: bool,
}

pub(super) fn read(tokenizer: &Tokenizer) -> Result<VocabularyBuilder, Error> {
    let kind = tokenizer.model.kind()?;
    let mut spelling = tokenizer.spelling(kind)?;
    let is_byte_level_bpe = kind == Kind::Bpe && spelling.byte_level;
    let mut builder =
        VocabularyBuilder::of_kind(if is_byte_level_bpe { Kind::ByteLevelBpe } else { kind });

    let mut added = BTreeMap::new();
    for token in tokenizer.added_tokens.iter().flatten() {
        let id = token_id(token.id)?;
        added.insert(id, token.content.as_str());
        if token.special {
            builder.special.insert(id, token.content.clone());
        } else {
            builder.added.insert(id, spelling.convert_added(&token.content, id)?);
        }
    }

    let model = &tokenizer.model;
    let mut bytes = Vec::new();
    for (token, number) in model.vocab.iter() {
        let id = token_id(number)?;
        if model.unk_id == Some(number) || model.unk_token.as_deref() == Some(token) {
            builder.special.entry(id).or_insert_with(|| token.into());
            continue;
        }
        match (spelling.convert(token, id, &mut bytes), added.get(&id)) {
            (Ok(()), None) => builder.push(&bytes, id),
            (Err(error), None) => return Err(error),
            // The model's own merges produce it, so it is spelled in the model's alphabet.
            (Ok(()), Some(&content)) if content == token => {
                builder.added.insert(id, bytes.clone());
            }
            (_, Some(_)) => {}
        }
    }
    builder.start_as(&spelling);
    builder.spelling = Some(spelling);
    Ok(builder)
}

impl Model {
    fn kind(&self) -> Result<Kind, Error> {
        match self.name.as_deref() {
            Some("BPE") => Ok(Kind::Bpe),
            Some("Unigram") => Ok(Kind::Unigram),
            Some("WordPiece") => Ok(Kind::WordPiece),
            Some("WordLevel") => Ok(Kind::WordLevel),
            Some(other) => Err(Error::Unsupported(format!("the model type `{other}`"))),
            None if self.vocab.is_scored_list => Ok(Kind::Unigram),
            None if self.max_input_chars_per_word.is_some() => Ok(Kind::WordPiece),
            None => Ok(Kind::Bpe),
        }
    }
}

impl Tokenizer {
    fn spelling(&self, kind: Kind) -> Result<Spelling, Error> {
        let mut spelling = match self.decoder {
            Value::Null => self.spelling_without_decoder(kind),
            _ => decoder_spelling(&self.decoder)?,
        };
        spelling.byte_fallback |= self.model.byte_fallback == Some(true);
        if let Some(suffix) = &self.model.end_of_word_suffix {
            spelling.replace(suffix, " ");
        }
        Ok(spelling)
    }

    /// Undoes what the encoding side does.
    fn spelling_without_decoder(&self, kind: Kind) -> Spelling {
        let mut spelling = Spelling::default();
        let encoding = [steps(&self.normalizer), steps(&self.pre_tokenizer)].concat();
        let step = |name: &str| encoding.iter().find(|step| step["type"] == name);
        let prefix = self.model.continuing_subword_prefix.clone().filter(|text| !text.is_empty());
        if step("ByteLevel").is_some() || self.model.byte_level == Some(true) {
            spelling.byte_level = true;
        } else if let Some(metaspace) = step("Metaspace").or(step("MetaspaceNormalizer")) {
            spelling.replace(metaspace["replacement"].as_str().unwrap_or(METASPACE), " ");
            spelling.first_space = first_space(metaspace, FirstSpace::FirstMark);
        } else if kind == Kind::WordPiece || prefix.is_some() {
            spelling.continue_after(prefix.as_deref().unwrap_or("##"));
        } else {
            spelling.replace(METASPACE, " ");
            if step("Prepend").is_some_and(|step| step["prepend"] == METASPACE) {
                spelling.first_space = FirstSpace::FirstMark;
            }
        }
        spelling
    }
}

fn decoder_spelling(decoder: &Value) -> Result<Spelling, Error> {
    let mut spelling = Spelling::default();
    let mut is_joined = false;
    for step in steps(decoder) {
        let text = |field: &str, default| step[field].as_str().unwrap_or(default);
        match text("type", "") {
            "ByteLevel" => (spelling.byte_level, is_joined) = (true, true),
            "ByteFallback" => spelling.byte_fallback = true,
            "Metaspace" => {
                spelling.replace(text("replacement", METASPACE), " ");
                spelling.first_space = first_space(step, FirstSpace::EveryMark);
            }
            "BPEDecoder" => spelling.replace(text("suffix", "</w>"), " "),
            "WordPiece" => {
                spelling.continue_after(text("prefix", "##"));
                if step["cleanup"] != false {
                    WORD_PIECE_CLEANUP.iter().for_each(|(from, to)| spelling.replace(from, to));
                }
            }
            "Replace" if step["pattern"]["String"].is_string() => {
                spelling.replace(
                    step["pattern"]["String"].as_str().unwrap_or_default(),
                    text("content", ""),
                );
            }
            "Fuse" => is_joined = true,
            // This trims the whole text, not each token.
            "Strip" if is_joined => {
                if step["content"] == " " && step["start"].as_u64().is_some_and(|count| count > 0) {
                    spelling.first_space = FirstSpace::Stripped;
                }
            }
            _ => return Err(Error::Unsupported(format!("the decoder step {step}"))),
        }
    }
    Ok(spelling)
}

/// What becomes of the first space under a `Metaspace` step, which may be told to add none.
fn first_space(metaspace: &Value, dropped: FirstSpace) -> FirstSpace {
    let adds_none =
        metaspace["prepend_scheme"] == "never" || metaspace["add_prefix_space"] == false;
    if adds_none { FirstSpace::Kept } else { dropped }
}

/// The steps of a normalizer, pre-tokenizer or decoder, with sequences flattened.
fn steps(stage: &Value) -> Vec<&Value> {
    let lists = ["normalizers", "pretokenizers", "decoders"];
    match lists.into_iter().find_map(|name| stage[name].as_array()) {
        Some(sequence) => sequence.iter().flat_map(steps).collect(),
        None => vec![stage],
    }
}
