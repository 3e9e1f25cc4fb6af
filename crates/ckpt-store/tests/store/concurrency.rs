use std::fs::{self, File};
use std::thread;
use std::time::Duration;

use ckpt_store::{Checkpoint, Dtype, Error, Store, TensorView};

use crate::marked::{best_marks, fresh, mark_of, marked};

/// Two writers rotate and re-rank while a reader checks that each thing it sees is whole.
pub fn race(store: &Store, saves: u64) {
    let save = |index| store.save(index, marked(index).step(index).score(index as f64)).unwrap();
    save(0);
    store.set_served("best_model_0").unwrap();
    thread::scope(|scope| {
        let writers = [1, 2].map(|first| {
            scope.spawn(move || (first..=saves).step_by(2).for_each(|index| drop(save(index))))
        });
        while !writers.iter().all(|writer| writer.is_finished()) {
            for entry in store.list().unwrap() {
                assert_eq!(entry.damage, None);
                assert!(entry.score.is_none_or(|score| Some(score as u64) == entry.info.step));
            }
            assert_eq!(mark_of(&store.load_served().unwrap().unwrap()), 0);
            let resumed = store.resume().unwrap().unwrap();
            assert_eq!((mark_of(&resumed.checkpoint), resumed.skipped), (resumed.index, vec![]));
            assert_eq!(store.verify().unwrap().damaged, []);
        }
    });
    assert_eq!(best_marks(store), Vec::from_iter((saves - 4..=saves).rev()));
}

#[test]
fn readers_are_safe_during_rotation() {
    race(&fresh(Store::options().keep_last(1)).1, 100);
}

#[test]
fn a_second_writer_waits_or_is_told() {
    let (folder, store) = fresh(Store::options().lock_timeout(Duration::from_millis(30)));
    store.save(0, marked(0)).unwrap();
    let other_writer = File::open(folder.path().join(".ckpt/lock")).unwrap();
    other_writer.lock().unwrap();
    assert!(matches!(store.save(1, marked(1)), Err(Error::Locked { .. })));
    assert_eq!(mark_of(&store.load(0).unwrap()), 0);

    // The background save cannot have read the weights before they change: it has no lock yet.
    let patient = Store::open(folder.path()).unwrap();
    let mut weights = 7u64.to_le_bytes();
    let view = TensorView::new(Dtype::U64, vec![1], &weights).unwrap();
    patient.save_in_background(1, Checkpoint::new([("mark", view)]).score(1.0)).unwrap();
    weights.fill(0);
    other_writer.unlock().unwrap();
    assert_eq!(patient.wait().unwrap().unwrap().rank, Some(0));
    assert_eq!(mark_of(&patient.load(1).unwrap()), 7);
}

#[test]
fn a_background_error_cannot_be_lost() {
    let (folder, store) = fresh(Store::options());
    fs::create_dir(folder.path().join("model_1.safetensors")).unwrap();
    let next_calls: [fn(&Store) -> Option<Error>; 3] = [
        |store| store.wait().err(),
        |store| store.save(2, marked(2)).err(),
        |store| store.save_in_background(2, marked(2)).err(),
    ];
    for next_call in next_calls {
        store.save_in_background(1, marked(1)).unwrap();
        assert!(matches!(next_call(&store), Some(Error::Background { index: 1, .. })));
    }
    store.save_in_background(1, marked(1)).unwrap();
    assert!(thread::spawn(move || drop(store)).join().is_err());
}
