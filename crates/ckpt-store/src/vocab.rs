//! The source and target vocabularies.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::layout::check_name;
use crate::transaction::Transaction;
use crate::{Error, Result, Store};

/// A source and a target vocabulary, ready to be saved as `vocab<ext>.json`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Vocabularies {
    /// Each extension with its JSON.
    sides: [(String, Vec<u8>); 2],
    force: bool,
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

impl Store {
    /// Saves both in one step, unless both exist and they are not [forced](Vocabularies::force).
    /// Says whether they were written.
    pub fn save_vocabularies(&self, vocabularies: &Vocabularies) -> Result<bool> {
        let mut transaction = self.begin()?;
        let is_written = self.stage_vocabularies(&mut transaction, vocabularies)?;
        transaction.commit()?;
        Ok(is_written)
    }

    /// Loads the vocabularies with these extensions; `None` if either is absent.
    pub fn load_vocabularies<S: DeserializeOwned, T: DeserializeOwned>(
        &self,
        source: &str,
        target: &str,
    ) -> Result<Option<(S, T)>> {
        let (source, target) = (self.vocabulary_file(source)?, self.vocabulary_file(target)?);
        self.read(|snapshot| {
            if snapshot.open(&source)?.is_none() || snapshot.open(&target)?.is_none() {
                return Ok(None);
            }
            Ok(snapshot.read_json(&source)?.zip(snapshot.read_json(&target)?))
        })
    }

    pub(crate) fn stage_vocabularies(
        &self,
        transaction: &mut Transaction<'_>,
        vocabularies: &Vocabularies,
    ) -> Result<bool> {
        let [(source, source_json), (target, target_json)] = &vocabularies.sides;
        let (source, target) = (self.vocabulary_file(source)?, self.vocabulary_file(target)?);
        let before = &transaction.before;
        if !vocabularies.force && before.open(&source)?.is_some() && before.open(&target)?.is_some()
        {
            return Ok(false);
        }
        if target != source {
            transaction.put_bytes(target, target_json)?;
        }
        transaction.put_bytes(source, source_json)?;
        Ok(true)
    }

    fn vocabulary_file(&self, extension: &str) -> Result<String> {
        let layout = self.layout();
        let name = format!("{}{extension}.json", layout.vocab_prefix);
        check_name(&name)?;
        if layout.parse(&name).is_some() || name == layout.score_file || name == layout.serve_file {
            return Err(Error::Invalid(format!(
                "`{name}` is the name of another of the store's files"
            )));
        }
        Ok(name)
    }
}
