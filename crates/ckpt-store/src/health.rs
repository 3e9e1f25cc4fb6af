//! Whether a checkpoint can be relied on, asked before another is given up for it.

use std::io::ErrorKind;

use crate::journal::Snapshot;
use crate::loaded::Opened;
use crate::{Damage, Error, Id, Result, Store};

/// How much of a checkpoint is read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// Finds files that are missing, cut short or from another save.
    Headers,
    Checksums,
}

impl Store {
    /// How far a save looks. In an object store, checksums would cost a download of each checkpoint.
    pub(crate) fn routine_depth(&self) -> Depth {
        match self.options.verify_on_load && !self.backend.is_remote() {
            true => Depth::Checksums,
            false => Depth::Headers,
        }
    }

    /// What keeps a checkpoint from loading. The writer's lock must be held.
    pub(crate) fn damage_of(
        &self,
        snapshot: &Snapshot<'_>,
        id: Id,
        depth: Depth,
    ) -> Result<Option<Damage>> {
        let checked = self.entry_file(snapshot, id).and_then(|file| {
            let opened = Opened::new(snapshot, &file, true)?;
            if depth == Depth::Checksums { opened.read(true).map(drop) } else { Ok(()) }
        });
        match checked {
            Ok(()) => Ok(None),
            Err(Error::Damaged(damage)) => Ok(Some(damage)),
            Err(Error::Unsupported { path, reason }) => Ok(Some(Damage { path, reason })),
            Err(Error::Io { path, source, .. }) if source.kind() == ErrorKind::PermissionDenied => {
                Ok(Some(Damage { path, reason: source.to_string() }))
            }
            Err(error) => Err(error),
        }
    }

    /// The first of these checkpoints whose every byte is right.
    pub(crate) fn first_intact(
        &self,
        snapshot: &Snapshot<'_>,
        ids: impl IntoIterator<Item = Id>,
    ) -> Result<Option<Id>> {
        for id in ids {
            if self.damage_of(snapshot, id, Depth::Checksums)?.is_none() {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }
}
