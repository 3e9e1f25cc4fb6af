//! Saving and loading the source and target vocabularies.

use serde::de::DeserializeOwned;

use crate::layout::check_name;
use crate::transaction::Transaction;
use crate::{Error, Result, Store, Vocabularies};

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
