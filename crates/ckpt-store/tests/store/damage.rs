use std::fs;

use ckpt_store::{Error, Store};

use crate::marked::{SPOILERS, best_marks, file_names, fresh, marked, spoil, tensor};

fn damaged_files(store: &Store) -> Vec<String> {
    let damaged = store.verify().unwrap().damaged;
    damaged
        .iter()
        .map(|damage| damage.path.file_name().unwrap().to_str().unwrap().to_owned())
        .collect()
}

#[test]
fn every_flipped_bit_and_every_cut_is_found() {
    let (folder, store) = fresh(Store::options());
    store.save(0, marked(0).step(3)).unwrap();
    let path = folder.path().join("model_0.safetensors");
    let intact = fs::read(&path).unwrap();
    let flipped = (0..intact.len() * 8).map(|bit| {
        let mut bytes = intact.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        bytes
    });
    for bytes in flipped.chain((0..intact.len()).map(|len| intact[..len].to_vec())) {
        fs::remove_file(&path).unwrap();
        fs::write(&path, &bytes).unwrap();
        assert!(matches!(store.load(0), Err(Error::Damaged(_))), "{}", bytes.escape_ascii());
    }
}

#[test]
fn resuming_falls_back_and_says_so() {
    let (folder, store) = fresh(Store::options());
    let path = |name: &str| folder.path().join(name);
    (0..4).for_each(|index| {
        drop(store.save(index, marked(index).optimizer(tensor("m", index))).unwrap())
    });
    fs::write(path("model_3.safetensors"), "").unwrap();
    fs::remove_file(path("model_2.optimizer.safetensors")).unwrap();
    fs::copy(path("model_0.optimizer.safetensors"), path("model_1.optimizer.safetensors")).unwrap();
    let resumed = store.resume().unwrap().unwrap();
    assert_eq!((resumed.index, resumed.skipped.len()), (0, 3));
    let expected =
        ["model_1.optimizer.safetensors", "model_2.optimizer.safetensors", "model_3.safetensors"];
    assert_eq!(damaged_files(&store), expected);

    drop(resumed);
    fs::write(path("model_0.safetensors"), "").unwrap();
    assert!(matches!(store.resume(), Err(Error::NoneIntact(all)) if all.len() == 4));
}

#[test]
fn ranks_and_scores_that_were_edited_apart() {
    let (folder, store) = fresh(Store::options());
    (1..4)
        .for_each(|mark| assert_eq!(store.save_best(mark as f64, marked(mark)).unwrap(), Some(0)));
    let scores = folder.path().join(".model_score.txt");
    for text in ["[3, 2]", "[1, 2, 3]", "[3, 2,", ""] {
        fs::write(&scores, text).unwrap();
        assert_eq!(damaged_files(&store), [".model_score.txt"]);
        assert!(matches!(store.save_best(9.0, marked(9)), Err(Error::Damaged(_))));
    }
    fs::write(&scores, "\u{feff}[3, 2, 1]\r\n").unwrap();
    fs::remove_file(folder.path().join("best_model_1.safetensors")).unwrap();
    assert_eq!(damaged_files(&store), ["best_model_1.safetensors"]);
    assert_eq!(store.save_best(0.0, marked(0)).unwrap(), Some(2));
    assert_eq!(best_marks(&store), [3, 1, 0]);
    assert!(damaged_files(&store).is_empty());
}

#[test]
fn stored_names_cannot_leave_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("run"), root.path().join("model_0.safetensors"));
    Store::open(root.path()).unwrap().save(0, marked(0)).unwrap();
    let store = Store::open(&folder).unwrap();
    store.save(0, marked(0)).unwrap();

    let index = r#"{"weight_map": {"mark": "../model_0.safetensors"}}"#;
    fs::write(folder.join("model_1.safetensors.index.json"), index).unwrap();
    assert!(matches!(store.load(1), Err(Error::Damaged(_))));

    let journal =
        r#"{"version":1,"generation":"","park":[],"put":[],"remove":["../model_0.safetensors"]}"#;
    fs::write(folder.join(".ckpt/journal.json"), journal).unwrap();
    assert!(matches!(store.save(2, marked(2)), Err(Error::Damaged(_))));
    assert_eq!(damaged_files(&store), ["journal.json"]);
    assert!(outside.exists());
}

#[test]
fn a_damaged_checkpoint_holds_no_place() {
    for spoiler in SPOILERS {
        let (folder, store) = fresh(Store::options().keep_last(2).keep_best(2));
        let save = |step| store.save(step, marked(step).score(step as f64)).unwrap();
        let _ = [10, 20].map(save);
        for name in ["model_20.safetensors", "best_model_0.safetensors"] {
            spoil(&folder.path().join(name), spoiler);
        }
        let saved = save(30);
        assert_eq!((saved.removed, saved.evicted, saved.damaged.len()), (vec![], vec![], 2));
        assert_eq!(saved.set_aside, ["rewound_1_best_model_0.safetensors"]);
        assert_eq!(
            (store.indices().unwrap(), best_marks(&store)),
            (vec![10, 20, 30], vec![30, 10])
        );
        assert_eq!(save(40).removed, [10, 20]);
    }
}

#[test]
fn a_rank_that_was_cut_short_keeps_no_lower_score_out() {
    let (folder, store) = fresh(Store::options().keep_best(2));
    let _ = [3, 2].map(|mark| store.save_best(mark as f64, marked(mark)).unwrap());
    store.set_served("best_model_1").unwrap();
    spoil(&folder.path().join("best_model_0.safetensors"), SPOILERS[0]);
    assert_eq!(store.save_best(1.0, marked(1)).unwrap(), Some(1));
    assert_eq!(
        (best_marks(&store), store.served().unwrap()),
        (vec![2, 1], Some("best_model_0".into()))
    );
}

#[test]
fn a_rewind_to_a_damaged_checkpoint_changes_nothing() {
    for spoiler in SPOILERS {
        let (folder, store) = fresh(Store::options());
        let _ = [10, 20, 30].map(|step| store.save(step, marked(step)).unwrap());
        spoil(&folder.path().join("model_20.safetensors"), spoiler);
        let names = file_names(folder.path());
        for step in [20, 25] {
            let error = store.rewind(step).unwrap_err().to_string();
            assert!(error.ends_with("the nearest intact checkpoint below is 10"), "{error}");
        }
        assert_eq!(file_names(folder.path()), names);
        assert_eq!(store.rewind(10).unwrap().set_aside.len(), 2);
    }
}
