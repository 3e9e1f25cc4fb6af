use std::collections::BTreeMap;
use std::fs;

use ckpt_store::{Better, Checkpoint, Error, Id, Loaded, Store, Vocabularies};

use crate::marked::{best_marks, file_names, fresh, mark_of, marked, tensor};

#[test]
fn reading_a_missing_folder_creates_nothing() {
    let root = tempfile::tempdir().unwrap();
    let store = Store::open(root.path().join("a/b")).unwrap();
    assert_eq!(store.latest().unwrap(), None);
    assert!(store.resume().unwrap().is_none() && store.served().unwrap().is_none());
    assert!(matches!(store.load(0), Err(Error::NotFound(_))));
    assert!(file_names(root.path()).is_empty());
    store.save(0, marked(0)).unwrap();
    assert_eq!(store.latest().unwrap(), Some(0));
}

#[test]
fn only_exact_names_count() {
    let (folder, store) = fresh(Store::options().keep_last(1));
    let others = [
        "model_3.safetensors.bak",
        "model_ema_3.safetensors",
        "model_03.safetensors",
        "model_+3.safetensors",
        "model_.safetensors",
        "xmodel_3.safetensors",
        "model_3.pt",
        "model_99999999999999999999.safetensors",
    ];
    others.iter().for_each(|name| fs::write(folder.path().join(name), "theirs").unwrap());
    fs::create_dir(folder.path().join("model_1.safetensors")).unwrap();
    assert!(store.save(1, marked(1)).is_err());
    for index in [3, 10, 9] {
        store.save(index, marked(index)).unwrap();
        assert_eq!(store.indices().unwrap(), [index]);
    }
    others
        .iter()
        .for_each(|name| assert_eq!(fs::read(folder.path().join(name)).unwrap(), b"theirs"));
}

#[test]
fn the_checkpoint_just_saved_stays() {
    let (_folder, store) = fresh(Store::options());
    (3..=7).for_each(|index| assert!(store.save(index, marked(index)).unwrap().removed.is_empty()));
    assert_eq!(store.save(0, marked(0)).unwrap().removed, [3]);
    assert!(store.save(5, marked(55)).unwrap().removed.is_empty());
    assert_eq!(store.indices().unwrap(), [0, 4, 5, 6, 7]);
    assert_eq!(mark_of(&store.load(5).unwrap()), 55);
}

#[test]
fn lower_is_remembered() {
    let (folder, store) = fresh(Store::options().better(Better::Lower));
    store.save(0, marked(0)).unwrap();
    let later = Store::open(folder.path()).unwrap();
    let ranks = [(1, 0.5), (2, -3.0), (3, 0.5)]
        .map(|(mark, score)| later.save_best(score, marked(mark)).unwrap());
    assert_eq!(ranks, [Some(0), Some(0), Some(2)]);
    assert_eq!(
        fs::read_to_string(folder.path().join(".model_score.txt")).unwrap(),
        "[-3.0,0.5,0.5]"
    );

    let contrary = Store::options().better(Better::Higher).open(folder.path()).unwrap();
    assert!(matches!(contrary.save_best(9.0, marked(4)), Err(Error::Invalid(_))));
    for score in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert_eq!(later.save(9, marked(9).score(score)).unwrap().rank, None);
    }
    assert_eq!((best_marks(&later), later.indices().unwrap()), (vec![2, 1, 3], vec![0, 9]));
}

#[cfg(unix)]
#[test]
fn a_checkpoint_is_written_once() {
    use std::os::unix::fs::MetadataExt;
    let (folder, store) = fresh(Store::options());
    store.save(0, marked(0).score(0.0)).unwrap();
    store.save(1, marked(1).score(1.0)).unwrap();
    let inode = |name: &str| folder.path().join(name).metadata().unwrap().ino();
    assert_eq!(inode("model_0.safetensors"), inode("best_model_1.safetensors"));
    assert_eq!(inode("model_1.safetensors"), inode("best_model_0.safetensors"));
}

#[test]
fn a_serve_file_written_by_hand_counts() {
    for text in ["model_0", "\u{feff}model_0.safetensors\r\n\r\n", " run/model_0.safetensors\n"] {
        let (folder, store) = fresh(Store::options().keep_last(1));
        store.save(0, marked(0)).unwrap();
        fs::write(folder.path().join(".serve.txt"), text).unwrap();
        store.save(1, marked(1)).unwrap();
        assert_eq!(mark_of(&store.load_served().unwrap().unwrap()), 0, "{text:?}");
    }
}

#[test]
fn vocabularies_are_a_pair() {
    let (folder, store) = fresh(Store::options());
    let pair =
        |id: u32| Vocabularies::new((".en", &BTreeMap::from([("a", id)])), (".vi", &[id])).unwrap();
    let load = || store.load_vocabularies::<BTreeMap<String, u32>, Vec<u32>>(".en", ".vi").unwrap();
    let ids = || load().map(|(source, target)| (source["a"], target[0]));
    assert_eq!(ids(), None);
    store.save(0, marked(0).vocabularies(pair(1))).unwrap();
    assert!(!store.save_vocabularies(&pair(2)).unwrap());
    assert_eq!(ids(), Some((1, 1)));
    assert!(store.save_vocabularies(&pair(3).force(true)).unwrap());
    assert_eq!(ids(), Some((3, 3)));
    fs::remove_file(folder.path().join("vocab.vi.json")).unwrap();
    assert_eq!(ids(), None);
    assert!(store.save_vocabularies(&pair(4)).unwrap());
    assert_eq!(ids(), Some((4, 4)));
    assert!(Vocabularies::new((".en", &1), (".en", &2)).is_err());
}

#[test]
fn details_and_optimizer_state_come_back() {
    let (folder, store) = fresh(Store::options());
    let checkpoint =
        marked(1).step(u64::MAX).metric("loss", 0.1 + 0.2).metric("norm", f64::INFINITY);
    store.save(1, checkpoint.metadata("note", "\"é\"\n").optimizer(tensor("m", 2))).unwrap();
    let loaded = Loaded::from_file(folder.path().join("model_1.safetensors")).unwrap();
    assert_eq!(loaded.info().step, Some(u64::MAX));
    assert_eq!(Vec::from_iter(loaded.info().metrics.values().copied()), [0.1 + 0.2, f64::INFINITY]);
    assert_eq!(loaded.info().metadata, [("note".to_owned(), "\"é\"\n".to_owned())].into());
    assert_eq!(loaded.optimizer().unwrap().get("m").unwrap().data(), 2u64.to_le_bytes());

    drop(loaded);
    let replacing = Store::options().keep_replaced(false).open(folder.path()).unwrap();
    replacing.save(1, marked(1)).unwrap();
    assert_eq!(file_names(folder.path()), [".ckpt", "model_1.safetensors"]);
}

#[test]
fn names_can_be_changed() {
    let options = Store::options()
        .prefix("a.b")
        .best_prefix("top")
        .vocab_prefix("v")
        .score_file("s")
        .serve_file("now");
    let (folder, store) = fresh(options);
    store
        .save(
            1,
            marked(1).score(1.0).vocabularies(Vocabularies::new(("1", &1), ("2", &2)).unwrap()),
        )
        .unwrap();
    store.set_served("top_0").unwrap();
    let expected =
        [".ckpt", "a.b_1.safetensors", "now", "s", "top_0.safetensors", "v1.json", "v2.json"];
    assert_eq!(file_names(folder.path()), expected);
    assert_eq!(mark_of(&store.load(Id::Best(0)).unwrap()), 1);
}

#[test]
fn bad_input_is_refused_and_changes_nothing() {
    fn refused<T: std::fmt::Debug>(result: Result<T, Error>) {
        assert!(matches!(result, Err(Error::Invalid(_))), "{result:?}");
    }
    let (folder, store) = fresh(Store::options());
    for name in ["../x", "/x", "a\\b", "C:x", "..", "", "a\0", ".ckpt"] {
        refused(Store::options().prefix(name).open(folder.path()));
        refused(Store::options().score_file(name).open(folder.path()));
        refused(store.set_served(name));
    }
    refused(store.save_vocabularies(&Vocabularies::new(("/../x", &1), (".vi", &2)).unwrap()));
    refused(Store::options().keep_last(0).open(folder.path()));
    refused(Store::options().best_prefix("model").open(folder.path()));
    refused(store.save(0, marked(0).metadata("ckpt_store.step", "1")));
    refused(store.save(0, Checkpoint::new([tensor("a", 1), tensor("a", 2)].concat())));
    assert!(matches!(store.set_served("model_0"), Err(Error::NotFound(_))));
    assert_eq!(file_names(folder.path()), [".ckpt"]);
}

#[test]
fn a_url_is_never_taken_for_a_folder() {
    let (_folder, store) = fresh(Store::options());
    store.save(0, marked(0)).unwrap();
    for url in ["gs://b/run", "https://example.com/run", "s3:/b/run", "s3://", "cache::s3://b/run"]
    {
        assert!(matches!(Store::open(url), Err(Error::Invalid(_))), "{url}");
        assert!(matches!(Loaded::from_file(format!("{url}/a")), Err(Error::Invalid(_))), "{url}");
        assert!(matches!(store.load(0).unwrap().export(url), Err(Error::Invalid(_))), "{url}");
    }
    assert_eq!(Store::open("./s3:/b/run").unwrap().latest().unwrap(), None);
}

#[test]
fn other_weights_for_an_index_set_the_old_ones_aside() {
    let (folder, store) = fresh(Store::options().keep_last(1));
    let save = |index, checkpoint: Checkpoint<'_>| {
        let names = store.save(index, checkpoint.step(index)).unwrap().set_aside;
        let open = |name: &String| Loaded::from_file(folder.path().join(name)).unwrap();
        Vec::from_iter(names.iter().map(|name| (name.clone(), mark_of(&open(name)))))
    };
    let aside = |name: &str, mark| [(format!("rewound_{name}.safetensors"), mark)];
    assert_eq!(save(1, marked(1).score(0.5)), []);
    assert_eq!(save(1, marked(1).score(0.5).metadata("note", "again")), []);
    assert_eq!(save(1, marked(2).optimizer(tensor("m", 1))), aside("1_model_1", 1));
    // The optimiser's state would be lost.
    assert_eq!(save(1, marked(2)), aside("2_model_1", 2));
    // Only the rank has the first weights now.
    save(2, marked(3));
    assert_eq!(save(1, marked(4).score(0.5)), aside("3_best_model_0", 1));
    assert_eq!(best_marks(&store), [4]);

    let careless = Store::options().keep_replaced(false).open(folder.path()).unwrap();
    assert!(careless.save(1, marked(5)).unwrap().set_aside.is_empty());
}
