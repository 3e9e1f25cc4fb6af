//! Each version of every stored format must keep opening.

use std::fs;
use std::path::Path;

use ckpt_store::{Checkpoint, Error, Id, Shard, Store};

use crate::marked::{best_marks, file_names, mark_of, marked, tensor};

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for name in file_names(from) {
        if from.join(&name).is_dir() {
            copy_tree(&from.join(&name), &to.join(&name));
        } else {
            fs::copy(from.join(&name), to.join(&name)).unwrap();
        }
    }
}

/// Lower is better; checkpoint 2 has two shards; checkpoint 3 lacks its second; and a writer died
/// just after it committed a change of the served model.
#[test]
fn the_version_1_folder_opens() {
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1"), folder.path());
    let store = Store::open(folder.path()).unwrap();
    assert_eq!(fs::read_to_string(folder.path().join(".serve.txt")).unwrap(), "best_model_0");
    assert_eq!(store.verify().unwrap().intact.len(), 3);
    let first = store.load(1).unwrap();
    assert_eq!(
        (mark_of(&first), first.info().step, first.info().metrics["loss"]),
        (1, Some(100), 0.5)
    );
    assert_eq!(first.optimizer().unwrap().len(), 1);
    assert_eq!(store.load(2).unwrap().weights().len(), 2);
    assert_eq!(store.load_vocabularies(".en", ".vi").unwrap(), Some((['a'], ['b'])));

    let second = Checkpoint::new(tensor("other", 3)).score(0.25);
    store.save_shard(3, &Shard::new(1, 2, "job").unwrap(), second).unwrap();
    assert_eq!(best_marks(&store), [3, 1]);
}

#[test]
fn a_later_version_is_refused() {
    let (folder, store) = crate::marked::fresh(Store::options());
    store.save(0, marked(0)).unwrap();
    fs::write(folder.path().join(".ckpt/journal.json"), r#"{"version":2}"#).unwrap();
    assert!(matches!(store.save(1, marked(1)), Err(Error::Unsupported { .. })));
}

/// Checkpoint 7 is a `Trainer`'s folder.
#[test]
fn a_version_2_checkpoint_opens_and_shares_a_folder_with_version_1() {
    let (folder, fixtures) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"),
    );
    for version in ["v1", "v2"] {
        copy_tree(&fixtures.join(version), folder.path());
    }
    let store = Store::open(folder.path()).unwrap();
    let loaded = store.load(7).unwrap();
    store.save(8, loaded.to_checkpoint().score(0.0)).unwrap();
    for id in [Id::Recent(7), Id::Best(0)] {
        crate::import::check_export(&store.load(id).unwrap());
    }
    assert_eq!(mark_of(&store.load(Id::Best(1)).unwrap()), 1);
    assert_eq!(store.verify().unwrap().intact.len(), 6);
}
