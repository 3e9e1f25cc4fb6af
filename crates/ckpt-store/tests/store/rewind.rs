//! Going back to an earlier checkpoint.

use ckpt_store::{Checkpoint, Id, Loaded, Shard, Store};

use crate::marked::{best_marks, fresh, mark_of, marked, tensor};
use crate::shards::save_together;

#[test]
fn later_checkpoints_are_set_aside_and_the_ranks_close_up() {
    let (folder, store) = fresh(Store::options().keep_last(3));
    // An index counts epochs, of 100 steps each.
    for (index, score) in [(1, 1.0), (2, 4.0), (3, 2.0), (4, 5.0), (5, 3.0)] {
        store.save(index, marked(index).step(100 * index).score(score)).unwrap();
    }
    store.set_served("best_model_0").unwrap();
    assert_eq!(store.save(3, marked(3).step(300)).unwrap().newer, [4, 5]);

    let rewound = store.rewind(3).unwrap();
    assert_eq!((rewound.latest, store.resume().unwrap().unwrap().index), (3, 3));
    assert_eq!((best_marks(&store), store.scores().unwrap()), (vec![2, 3, 1], vec![4.0, 2.0, 1.0]));
    let aside = rewound.set_aside.iter().map(|one| {
        (one.id, mark_of(&Loaded::from_file(folder.path().join(&one.file)).unwrap()), one.score)
    });
    let expected = [
        (Id::Recent(4), 4, None),
        (Id::Recent(5), 5, None),
        (Id::Best(0), 4, Some(5.0)),
        (Id::Best(2), 5, Some(3.0)),
    ];
    assert_eq!(Vec::from_iter(aside), expected);
    assert_eq!(mark_of(&store.load_served().unwrap().unwrap()), 4);
    assert_eq!(store.verify().unwrap().damaged, []);
    assert_eq!(store.rewind(3).unwrap().set_aside, []);

    // The second time, the first's files stay as they are.
    assert!(store.save(4, marked(44).step(400)).unwrap().newer.is_empty());
    assert_eq!(store.rewind(3).unwrap().set_aside[0].file, "rewound_2_model_4.safetensors");
    assert!(store.rewind(2).is_err());
}

#[test]
fn a_rank_stands_in_for_a_step_that_was_removed() {
    let (_folder, store) = fresh(Store::options().keep_last(1));
    for (step, score) in [(10, 1.0), (20, 2.0)] {
        store.save(step, marked(step).step(step).score(score)).unwrap();
    }
    store.set_served("best_model_1").unwrap();
    store.rewind(10).unwrap();
    assert_eq!(
        (mark_of(&store.resume().unwrap().unwrap().checkpoint), best_marks(&store)),
        (10, vec![10])
    );
    assert_eq!(mark_of(&store.load_served().unwrap().unwrap()), 10);
}

#[test]
fn shards_without_a_step_are_set_aside_together() {
    let (folder, store) = fresh(Store::options());
    (1..=2).for_each(|index| save_together(&store, index));
    for aside in store.rewind(1).unwrap().set_aside {
        assert_eq!(Loaded::from_file(folder.path().join(aside.file)).unwrap().weights().len(), 6);
    }
    assert_eq!((store.indices().unwrap(), store.scores().unwrap()), (vec![1], vec![1.0]));
}

#[test]
fn the_nearest_step_below_is_taken_even_if_only_a_rank_has_it() {
    let (_folder, store) = fresh(Store::options().keep_last(1).keep_every(10));
    for step in [10, 13, 15, 27, 31] {
        store.save(step, marked(step).step(step).score(step as f64)).unwrap();
    }
    assert_eq!(store.rewind(20).unwrap().latest, 15);
    assert_eq!(mark_of(&store.resume().unwrap().unwrap().checkpoint), 15);
    assert_eq!(best_marks(&store), [15, 13, 10]);
}

#[test]
fn a_step_is_not_taken_for_an_index_that_counts_epochs() {
    let (_folder, store) = fresh(Store::options());
    for epoch in 1..=3 {
        store.save(epoch, marked(epoch).step(100 * epoch).score(epoch as f64)).unwrap();
    }
    assert_eq!(store.rewind(100).unwrap().latest, 3);
    assert_eq!(store.indices().unwrap(), [1, 2, 3]);
}

#[test]
fn a_shard_of_the_abandoned_run_completes_no_checkpoint() {
    let (_folder, store) = fresh(Store::options());
    let save = |rank: usize, mark| {
        let shard = Shard::new(rank, 2, "job").unwrap();
        store.save_shard(20, &shard, Checkpoint::new(tensor(&rank.to_string(), mark))).unwrap()
    };
    store.save(10, marked(10)).unwrap();
    save(0, 1);
    store.rewind(10).unwrap();
    assert_eq!(store.incomplete().unwrap(), []);
    assert!(save(1, 2).is_none() && save(0, 2).is_some());
    assert!(store.load(20).unwrap().weights().iter().all(|(_, view)| view.data()[0] == 2));
}

#[test]
fn a_wide_policy_that_was_never_recorded_outlasts_a_rewind() {
    let (folder, store) = fresh(Store::options().keep_last(9));
    (1..=9).for_each(|index| drop(store.save(index, marked(index)).unwrap()));
    std::fs::remove_file(folder.path().join(".ckpt/policy-model.json")).unwrap();
    let plain = Store::open(folder.path()).unwrap();
    plain.rewind(5).unwrap();
    assert!(plain.save(6, marked(6)).unwrap().removed.is_empty());
}
