//! Going back to an earlier checkpoint.

use ckpt_store::{Id, Loaded, Store};

use crate::marked::{best_marks, fresh, mark_of, marked};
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
