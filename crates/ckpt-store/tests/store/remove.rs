//! Deleting checkpoints on request.

use ckpt_store::{Error, Store};

use crate::marked::{SPOILERS, best_marks, file_names, fresh, mark_of, marked, spoil};
use crate::shards::save_together;

#[test]
fn a_step_leaves_both_lists_and_the_ranks_close_up() {
    let (_folder, store) = fresh(Store::options().keep_last(3));
    let _ = [1, 2, 3, 4].map(|step| store.save(step, marked(step).step(step).score(step as f64)));
    store.set_served("best_model_2").unwrap();
    assert_eq!(store.remove(3).unwrap(), ["model_3.safetensors", "best_model_1.safetensors"]);
    assert_eq!(store.remove(1).unwrap(), ["best_model_2.safetensors"]);
    assert_eq!((best_marks(&store), store.scores().unwrap()), (vec![4, 2], vec![4.0, 2.0]));
    assert_eq!(mark_of(&store.load_served().unwrap().unwrap()), 2);
    assert!(store.remove(2).unwrap_err().to_string().contains("being served"));
    assert!(matches!(store.remove(3), Err(Error::NotFound(_))));
    assert_eq!(store.remove_named("model_2").unwrap(), "model_2.safetensors");
    assert_eq!(store.verify().unwrap().damaged, []);
}

#[test]
fn the_last_intact_checkpoint_stays() {
    for spoiler in SPOILERS {
        let (folder, store) = fresh(Store::options());
        let _ = [10, 20].map(|step| store.save(step, marked(step)).unwrap());
        store.save_best(1.0, marked(5)).unwrap();
        spoil(&folder.path().join("model_20.safetensors"), spoiler);
        assert!(store.remove(10).unwrap_err().to_string().contains("last intact"));
        spoil(&folder.path().join("model_10.safetensors"), spoiler);
        assert!(
            store.remove_named("best_model_0").unwrap_err().to_string().contains("last intact")
        );
        assert!(store.remove(20).is_ok() && store.remove(10).is_ok());
    }
}

#[test]
fn what_was_set_aside_is_removed_by_its_name() {
    let (folder, store) = fresh(Store::options());
    (1..=2).for_each(|index| save_together(&store, index));
    for aside in store.rewind(1).unwrap().set_aside {
        assert_eq!(store.remove_named(&aside.file).unwrap(), aside.file);
    }
    let left = file_names(folder.path()).into_iter().filter(|name| name.starts_with("rewound"));
    assert_eq!(Vec::from_iter(left), ["rewound_1_scores.json"]);
    for name in ["rewound_1_model_2", ".model_score.txt", "model_1-00001-of-00004.safetensors"] {
        assert!(matches!(store.remove_named(name), Err(Error::NotFound(_))), "{name}");
    }
}
