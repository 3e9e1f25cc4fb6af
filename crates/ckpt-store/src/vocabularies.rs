//! The source and target vocabularies, as JSON.

use serde::Serialize;

use crate::{Error, Result};

/// A source and a target vocabulary, ready to be saved as `vocab<ext>.json`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Vocabularies {
    /// Each extension with its JSON.
    pub(crate) sides: [(String, Vec<u8>); 2],
    pub(crate) force: bool,
}

impl Vocabularies {
    /// Serialises the two, each given with its extension, such as `".en"`. They may share an
    /// extension only if they serialise to the same JSON.
    pub fn new(source: (&str, &impl Serialize), target: (&str, &impl Serialize)) -> Result<Self> {
        let sides = [serialize(source)?, serialize(target)?];
        let value = |side: usize| serde_json::from_slice::<serde_json::Value>(&sides[side].1).ok();
        if source.0 == target.0 && value(0) != value(1) {
            return Err(Error::Invalid(format!(
                "two different vocabularies have the extension `{}`",
                source.0
            )));
        }
        Ok(Self { sides, force: false })
    }

    /// Whether to replace a pair that is already there; by default it is left alone.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }
}

fn serialize((extension, vocabulary): (&str, &impl Serialize)) -> Result<(String, Vec<u8>)> {
    let json = serde_json::to_vec(vocabulary).map_err(|error| {
        Error::Invalid(format!("the `{extension}` vocabulary cannot be JSON: {error}"))
    })?;
    Ok((extension.to_owned(), json))
}
