//! Taking in a `Trainer`'s folder, and writing it back.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ckpt_store::{Error, Id, Import, Loaded, Store, TensorNames};

use crate::marked::{SPOILERS, file_names, fresh, spoil, tensor};

const INDEX: &str = r#"{"metadata": {}, "weight_map": {
    "a": "model-00001-of-00002.safetensors", "b": "model-00002-of-00002.safetensors"}}"#;
const STATE: [(&str, &[u8]); 5] = [
    ("config.json", b"\xef\xbb\xbf{}\r\n"),
    ("empty", b""),
    ("global_step7/rank 0.pt", b"\x00\xff"),
    ("optimizer.pt", b"PK not read"),
    ("trainer_state.json", br#"{"best_metric": NaN, "global_step": 7}"#),
];

fn write(folder: &Path, name: &str, bytes: &[u8]) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), bytes).unwrap();
}

fn write_tensor(folder: &Path, name: &str, tensor_name: &str) {
    write(folder, name, &safetensors::serialize(tensor(tensor_name, 1), None).unwrap());
}

fn trainers_folder(root: &Path) -> PathBuf {
    let folder = root.join("checkpoint-7");
    STATE.iter().for_each(|(name, bytes)| write(&folder, name, bytes));
    write(&folder, "model.safetensors.index.json", INDEX.as_bytes());
    write_tensor(&folder, "model-00001-of-00002.safetensors", "a");
    write_tensor(&folder, "model-00002-of-00002.safetensors", "b");
    folder
}

/// Exports it, and checks the folder against the one that `trainers_folder` makes.
pub fn check_export(loaded: &Loaded) {
    let out = tempfile::tempdir().unwrap();
    let joined = fs::read(loaded.export(out.path()).unwrap()).unwrap();
    assert_eq!(safetensors::SafeTensors::deserialize(&joined).unwrap().len(), 2);
    assert_eq!(file_names(out.path()).len(), STATE.len() + 1);
    for (name, bytes) in STATE {
        assert_eq!(fs::read(out.path().join(name)).unwrap(), bytes, "{name}");
    }
}

#[test]
fn a_trainers_files_follow_their_checkpoint() {
    let source = tempfile::tempdir().unwrap();
    let import = Import::open(trainers_folder(source.path())).unwrap();
    assert_eq!((import.step(), import.warnings()), (Some(7), vec![]));
    let (folder, store) = fresh(Store::options().keep_last(2).keep_best(2));
    for step in 1..=3 {
        let checkpoint = import.to_checkpoint().unwrap().step(step).score(step as f64);
        store.save_in_background(step, checkpoint).unwrap();
    }
    store.wait().unwrap();
    assert_eq!(file_names(folder.path()).len(), 2 + 4 * 2);
    check_export(&store.load(Id::Best(1)).unwrap());

    let aside = folder.path().join(&store.rewind(2).unwrap().set_aside[0].file);
    store.save(3, Import::open(aside).unwrap().to_checkpoint().unwrap()).unwrap();
    check_export(&store.load(3).unwrap());

    spoil(&folder.path().join("model_3.files.safetensors"), SPOILERS[1]);
    assert_eq!(store.resume().unwrap().unwrap().index, 2);
    fs::remove_file(folder.path().join("model_2.files.safetensors")).unwrap();
    assert!(matches!(store.resume(), Err(Error::NoneIntact(_))));
}

#[test]
fn weights_keep_the_name_and_format_that_their_loader_needs() {
    for name in [
        "adapter_model.safetensors",
        "pytorch_model.bin",
        "global_step7/mp_rank_00_model_states.pt",
    ] {
        let (folder, store) = fresh(Store::options());
        let (source, out) = (folder.path().join("source"), folder.path().join("out"));
        write_tensor(&source, name, "a");
        write_tensor(&source, "checkpoint-1/model.safetensors", "a");
        write_tensor(&out, "model.safetensors", "earlier");
        let import = Import::open(&source).unwrap();
        assert!(import.warnings().concat().contains("left out checkpoint-1/"));
        store.save(0, import.to_checkpoint().unwrap()).unwrap();
        let export = || store.load(0).unwrap().export_with(&out, TensorNames::Unwrapped).unwrap();
        let (first, second) = (export(), export());
        assert_eq!(Vec::from_iter(first.weights.iter().chain(&first.files)), [name]);
        assert_eq!((first.replaced, first.stale), (vec![], vec!["model.safetensors".to_owned()]));
        assert_eq!(second.replaced, [name]);
    }
}

#[test]
fn a_part_is_not_taken_for_a_model() {
    let root = tempfile::tempdir().unwrap();
    let folder = trainers_folder(root.path());
    let index = BTreeMap::from([("weight_map", BTreeMap::from([("a", "x.st"), ("b", "y.st")]))]);
    write(&folder, "other.index.json", &serde_json::to_vec(&index).unwrap());
    for (name, refusal) in [
        ("model-00002-of-00002.safetensors", Some("one shard of 2")),
        ("Model.safetensors-00003-OF-00094.safetensors", Some("one shard of 94")),
        ("y.st", Some("one shard of 2")),
        ("optimizer.safetensors", Some("optimiser's state")),
        ("model_3.optimizer.safetensors", Some("optimiser's state")),
        ("model_3.files.safetensors", Some("the files that go with")),
        ("model-00001-of-00001.safetensors", None),
        ("epoch-3-of-10.safetensors", None),
        ("no_optimizer.safetensors", None),
    ] {
        write_tensor(&folder, name, "b");
        let error = Import::open(folder.join(name)).err().map(|error| error.to_string());
        assert_eq!(error.is_some(), refusal.is_some(), "{name}: {error:?}");
        assert!(error.unwrap_or_default().contains(refusal.unwrap_or_default()), "{name}");
    }
    let error = || Import::open(&folder).unwrap_err().to_string();
    write(&folder, "trainer_state.json", b"{");
    assert!(error().contains("trainer_state.json is damaged"), "{}", error());
    fs::remove_file(folder.join("model-00002-of-00002.safetensors")).unwrap();
    assert!(error().contains("00002.safetensors is damaged: it is missing"), "{}", error());
    fs::remove_file(folder.join("model.safetensors.index.json")).unwrap();
    assert!(error().contains("has no model"), "{}", error());
}
