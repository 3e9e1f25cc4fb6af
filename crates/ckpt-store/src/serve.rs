//! Which model is being served.

use crate::journal::Snapshot;
use crate::layout::{Layout, check_name, is_entry, without_bom};
use crate::transaction::Transaction;
use crate::{Error, Id, Loaded, Result, Store};

const REMEDY: &str = "write the served checkpoint's name there, or delete it to serve none";

/// What the serve file says.
pub(crate) struct Served {
    name: String,
    /// What the name leads to, if it is a link such as `prod.safetensors`.
    target: Option<String>,
}

impl Served {
    fn new(name: &str, snapshot: &Snapshot<'_>) -> Self {
        let target = snapshot.names.get(name).and_then(|name| snapshot.backend.link_target(name));
        Self { name: name.to_owned(), target }
    }

    /// The checkpoint that is meant, and what follows its stem: `model_3` means `model_3.safetensors`.
    fn checkpoint(&self, layout: &Layout) -> Option<(Id, &str)> {
        // Someone may have written a path. Taking it for a file of this folder errs towards keeping.
        let names = self.name.rsplit(['/', '\\']).take(1).chain(self.target.as_deref());
        names
            .flat_map(|name| layout.split(name))
            .find(|(_, suffix)| suffix.is_empty() || is_entry(suffix))
    }

    pub fn suffix_of(&self, layout: &Layout, id: Id) -> Option<&str> {
        self.checkpoint(layout).filter(|(served, _)| *served == id).map(|(_, suffix)| suffix)
    }

    /// Whether it means this file, which is not one of the store's.
    pub fn is_file(&self, name: &str) -> bool {
        self.name == name || self.target.as_deref() == Some(name)
    }

    fn file(&self, layout: &Layout, snapshot: &Snapshot<'_>) -> Option<String> {
        match self.checkpoint(layout) {
            Some((id, _)) => layout.entry(&snapshot.names, id),
            None => snapshot.names.get(&self.name).cloned(),
        }
    }
}

impl Store {
    /// Chooses the model to serve, by the name of a file in the folder. A checkpoint's name may
    /// lack its extension, and a symbolic link to a checkpoint stands for that checkpoint.
    ///
    /// Retention keeps that checkpoint. When its rank changes, the name follows it; when it loses
    /// its rank, it becomes [`Id::Demoted`].
    pub fn set_served(&self, name: &str) -> Result<()> {
        check_name(name)?;
        let mut transaction = self.begin()?;
        let (layout, served) = (self.layout(), Served::new(name, &transaction.before));
        if served.file(layout, &transaction.before).is_none() {
            return Err(Error::NotFound(self.backend.locate(name)));
        }
        if served.suffix_of(layout, Id::Demoted).is_none() {
            self.discard(&mut transaction, Id::Demoted);
        }
        transaction.put_bytes(layout.serve_file.clone(), name.as_bytes())?;
        transaction.commit()
    }

    /// The name of the model to serve, if one was chosen.
    pub fn served(&self) -> Result<Option<String>> {
        self.read(|snapshot| Ok(self.read_served(snapshot)?.map(|served| served.name)))
    }

    /// Loads the model to serve. Unlike getting its name and then loading that, this is one step,
    /// which a change of ranks cannot come between.
    pub fn load_served(&self) -> Result<Option<Loaded>> {
        self.read(|snapshot| {
            let file = self.served_file(snapshot)?;
            file.map(|file| Self::load_entry(snapshot, &file, self.options.verify_on_load))
                .transpose()
        })
    }

    /// If `id` is being served, has the serve file follow it to its new stem.
    pub(crate) fn keep_serving(
        &self,
        transaction: &mut Transaction<'_>,
        id: Id,
        stem: &str,
    ) -> Result<()> {
        let (layout, before) = (self.layout(), &transaction.before);
        let served =
            self.read_served(before)?.filter(|served| served.suffix_of(layout, id).is_some());
        match served.and_then(|_| layout.entry(&before.names, id)) {
            Some(file) => transaction.put_bytes(
                layout.serve_file.clone(),
                file.replacen(&layout.stem(id), stem, 1).as_bytes(),
            ),
            None => Ok(()),
        }
    }

    pub(crate) fn read_served(&self, snapshot: &Snapshot<'_>) -> Result<Option<Served>> {
        let file = &self.layout().serve_file;
        let bytes = snapshot.read(file)?.unwrap_or_default();
        let name = str::from_utf8(without_bom(&bytes)).map(str::trim).ok();
        match name.filter(|name| !name.contains(char::is_control)) {
            Some(name) => Ok((!name.is_empty()).then(|| Served::new(name, snapshot))),
            None => Err(Error::damaged(
                self.backend.locate(file),
                format!("it is not one line of UTF-8; {REMEDY}"),
            )),
        }
    }

    pub(crate) fn served_file(&self, snapshot: &Snapshot<'_>) -> Result<Option<String>> {
        let Some(served) = self.read_served(snapshot)? else { return Ok(None) };
        served.file(self.layout(), snapshot).map(Some).ok_or_else(|| {
            let reason = format!("it names {}, which is not in the folder; {REMEDY}", served.name);
            Error::damaged(self.backend.locate(&self.layout().serve_file), reason)
        })
    }
}
