//! A JSON vocabulary, read into one buffer with no allocation per token.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// Tokens as they are spelled, from `{"token": id}` or from Unigram's `[["token", score]]`.
#[derive(Default)]
pub(super) struct Pieces {
    text: String,
    /// Each token's id, and its end in `text`.
    ends: Vec<(u64, usize)>,
    pub is_scored_list: bool,
}

impl Pieces {
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.ends
            .iter()
            .scan(0, |start, &(id, end)| Some((&self.text[std::mem::replace(start, end)..end], id)))
    }
}

impl<'de> Deserialize<'de> for Pieces {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Pieces {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map from tokens to ids, or a list of tokens with scores")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while map.next_key_seed(AppendTo(&mut self.text))?.is_some() {
            self.ends.push((map.next_value()?, self.text.len()));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Scored<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>, IgnoredAny);

        self.is_scored_list = true;
        while let Some(Scored(token, _)) = list.next_element()? {
            self.text += &token;
            self.ends.push((self.ends.len() as u64, self.text.len()));
        }
        Ok(self)
    }
}

struct AppendTo<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for AppendTo<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for AppendTo<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a token")
    }

    fn visit_str<E>(self, token: &str) -> Result<(), E> {
        self.0.push_str(token);
        Ok(())
    }
}
