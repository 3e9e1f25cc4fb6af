//! SentencePiece's `.model`: a protobuf, of which we declare only what we read.

use prost::Message;

use crate::builder::token_id;
use crate::spelling::{FirstSpace, Spelling, fallback_byte};
use crate::{Error, Kind, TokenId, VocabularyBuilder};

// The types of piece. GGUF uses the same numbers.
pub(super) const NORMAL: i32 = 1;
pub(super) const UNKNOWN: i32 = 2;
pub(super) const CONTROL: i32 = 3;
pub(super) const USER_DEFINED: i32 = 4;
pub(super) const UNUSED: i32 = 5;
pub(super) const BYTE: i32 = 6;

#[derive(Message)]
struct Model {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    trainer_spec: Option<TrainerSpec>,
    #[prost(message, optional, tag = "3")]
    normalizer_spec: Option<NormalizerSpec>,
}

#[derive(Message)]
struct Piece {
    #[prost(bytes, tag = "1")]
    text: Vec<u8>,
    #[prost(int32, optional, tag = "3")]
    kind: Option<i32>,
}

#[derive(Message)]
struct TrainerSpec {
    #[prost(string, optional, tag = "47")]
    eos_piece: Option<String>,
}

/// Both are on unless the file says otherwise.
#[derive(Message)]
struct NormalizerSpec {
    #[prost(bool, optional, tag = "3")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4")]
    remove_extra_whitespaces: Option<bool>,
}

/// The file starts with its first piece: a text, then a score, a type or nothing.
pub(super) fn recognises(content: &[u8]) -> bool {
    let [0x0a, piece_len, 0x0a, text_len, rest @ ..] = content else { return false };
    let after_text = rest.get(usize::from(*text_len));
    matches!(after_text, Some(0x15 | 0x18))
        || *text_len < b'\t' && piece_len.checked_sub(2) == Some(*text_len)
}

pub(super) fn read(content: &[u8]) -> Result<VocabularyBuilder, Error> {
    let fault =
        |why| Error::malformed("SentencePiece model", format!("cut short or damaged: {why}"));
    let model = Model::decode(content).map_err(|error| fault(error.to_string()))?;
    // It follows the pieces, so it shows that they are all there.
    let spec = model.trainer_spec.ok_or_else(|| fault("it has no trainer spec".into()))?;

    let mut spelling = Spelling::metaspace(false);
    let normalizer = model.normalizer_spec.unwrap_or_default();
    if [normalizer.add_dummy_prefix, normalizer.remove_extra_whitespaces] != [Some(false); 2] {
        spelling.first_space = FirstSpace::FirstMark;
    }
    let mut builder = VocabularyBuilder::of_kind(Kind::SentencePiece);
    let mut bytes = Vec::new();
    for (piece, id) in model.pieces.iter().zip(0..) {
        let id = token_id(id)?;
        let text = piece_text(&piece.text, id)?;
        match piece.kind.unwrap_or(NORMAL) {
            UNKNOWN | CONTROL => builder = builder.special_token(text, id),
            BYTE => {
                let byte = piece_byte(text, id)?;
                spelling.note_byte_token(byte, id);
                builder.push(&[byte], id);
            }
            _ => {
                spelling.convert(text, id, &mut bytes)?;
                builder.push(&bytes, id);
            }
        }
    }
    builder.start_as(&spelling);
    let eos = builder.find(spec.eos_piece.as_deref().unwrap_or("</s>"));
    builder.eos.extend(eos.filter(|id| builder.special.contains_key(id)));
    Ok(builder)
}

pub(super) fn piece_text(piece: &[u8], id: TokenId) -> Result<&str, Error> {
    str::from_utf8(piece).map_err(|_| {
        let token = piece.escape_ascii().to_string();
        Error::Unconvertible { token, id, reason: "it is not UTF-8".into() }
    })
}

pub(super) fn piece_byte(text: &str, id: TokenId) -> Result<u8, Error> {
    let reason = || "a byte token has the form <0xE2>".into();
    fallback_byte(text).ok_or_else(|| Error::Unconvertible {
        token: text.into(),
        id,
        reason: reason(),
    })
}
