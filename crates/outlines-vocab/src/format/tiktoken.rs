//! tiktoken's rank files: on each line, a token in base64 and its id.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::builder::token_id;
use crate::{Error, Kind, VocabularyBuilder};

pub(super) fn recognises(start: &[u8]) -> bool {
    let first_line = start.split(|&byte| byte == b'\n').next();
    first_line.and_then(fields).is_some_and(|(token, _)| BASE64_STANDARD.decode(token).is_ok())
}

pub(super) fn read(content: &[u8]) -> Result<VocabularyBuilder, Error> {
    let mut builder = VocabularyBuilder::of_kind(Kind::Tiktoken);
    let mut bytes = Vec::new();
    let mut previous_id = None;
    let mut lines = content.split(|&byte| byte == b'\n').zip(1_u64..).peekable();
    while let Some((line, number)) = lines.next() {
        if line.trim_ascii().is_empty() {
            continue;
        }
        let fault = |what| Error::malformed("tiktoken file", format!("line {number} {what}"));
        let (token, id) =
            fields(line).ok_or_else(|| fault("is not a base64 token and an id (cut short?)"))?;
        let is_unterminated = lines.peek().is_none();
        if is_unterminated && previous_id.is_some_and(|previous| id * 10 <= previous + 1) {
            return Err(fault("is cut short in its id"));
        }
        previous_id = Some(id);
        bytes.clear();
        // Whisper's file writes the empty token as bare padding.
        if token != b"=" && BASE64_STANDARD.decode_vec(token, &mut bytes).is_err() {
            return Err(Error::Unconvertible {
                token: String::from_utf8_lossy(token).into(),
                id: token_id(id)?,
                reason: format!("line {number} is not base64"),
            });
        }
        builder.push(&bytes, token_id(id)?);
    }
    Ok(builder)
}

fn fields(line: &[u8]) -> Option<(&[u8], u64)> {
    let mut fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
    let (token, id) = (fields.next()?, fields.next()?);
    let id = str::from_utf8(id).ok().filter(|digits| digits.len() < 19)?.parse().ok()?;
    fields.next().is_none().then_some((token, id))
}
