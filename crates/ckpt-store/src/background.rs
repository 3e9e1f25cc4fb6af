//! Saving while training goes on.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::thread;

use safetensors::{Dtype, View};

use crate::checkpoint::{Files, boxed};
use crate::saved::BackgroundSave;
use crate::tensor_file::NamedTensor;
use crate::{Checkpoint, Error, Result, Saved, Store};

impl Store {
    /// Copies the tensors, and returns while another thread does what [`save`](Self::save) does.
    ///
    /// One save runs at a time, so memory holds one copy: every write first waits for the save in
    /// progress. If that failed, the write returns [`Error::Background`] and does nothing. Call
    /// [`wait`](Self::wait) after the last save; an error that nobody took makes dropping the store
    /// panic.
    pub fn save_in_background(&self, index: u64, checkpoint: Checkpoint<'_>) -> Result<()> {
        let mut slot = self.background.lock().unwrap_or_else(PoisonError::into_inner);
        slot.take().map(BackgroundSave::join).transpose()?;

        let Checkpoint { weights, optimizer, files, info, score, vocabularies } = checkpoint;
        let (weights, optimizer) = (copy(weights), optimizer.map(copy));
        let files = files.map(|files| (files.weights_file, copy(files.contents)));
        let store = Self {
            backend: self.backend.clone(),
            options: self.options.clone(),
            background: Mutex::new(None),
        };
        let save = move || {
            let (weights, optimizer) = (boxed(weights), optimizer.map(boxed));
            let files =
                files.map(|(weights_file, copied)| Files { weights_file, contents: boxed(copied) });
            store.save(index, Checkpoint { weights, optimizer, files, info, score, vocabularies })
        };
        let thread = thread::Builder::new().name("ckpt-store".to_owned()).spawn(save);
        let folder = self.backend.locate("");
        let thread = thread.map_err(|error| Error::io("start a save in", &folder, error))?;
        *slot = Some(BackgroundSave { index, folder, thread });
        Ok(())
    }

    /// Waits for the background save, and gives its outcome; `None` if there is none to report.
    pub fn wait(&self) -> Result<Option<Saved>> {
        let mut slot = self.background.lock().unwrap_or_else(PoisonError::into_inner);
        slot.take().map(BackgroundSave::join).transpose()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        match self.wait() {
            Ok(_) => {}
            // A second panic would abort, and `eprintln!` panics if stderr is closed.
            Err(error) if thread::panicking() => {
                let _ = writeln!(io::stderr(), "{error}: {error:?}");
            }
            Err(error) => panic!("{error}, and `Store::wait` was never called: {error:?}"),
        }
    }
}

struct CopiedTensor {
    dtype: Dtype,
    shape: Vec<usize>,
    data: Vec<u8>,
}

fn copy(tensors: Vec<NamedTensor<'_>>) -> Vec<(String, CopiedTensor)> {
    let copy_one = |view: &dyn View| CopiedTensor {
        dtype: view.dtype(),
        shape: view.shape().to_vec(),
        data: view.data().into_owned(),
    };
    tensors.into_iter().map(|(name, view)| (name, copy_one(&*view))).collect()
}

impl View for CopiedTensor {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        Cow::Borrowed(&self.data)
    }

    fn data_len(&self) -> usize {
        self.data.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_that_panicked_does_not_abort_a_thread_that_is_unwinding() {
        let folder = tempfile::tempdir().unwrap();
        let stores = [(); 2].map(|()| {
            let store = Store::open(folder.path()).unwrap();
            let thread = thread::spawn(|| panic!("in the background"));
            let save = BackgroundSave { index: 7, folder: folder.path().to_owned(), thread };
            *store.background.lock().unwrap() = Some(save);
            store
        });
        // The first store panics, so the second is dropped during unwinding.
        let panic = thread::spawn(|| drop(stores)).join().unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("was never called"));
    }
}
