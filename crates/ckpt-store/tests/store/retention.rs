//! Holds the store to a model that is a map and a list.

use std::collections::BTreeMap;

use ckpt_store::{Better, Id, Options, Store};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::marked::{best_marks, fresh, mark_of, marked};

#[derive(Clone, Debug)]
enum Action {
    Save(u64, Option<i8>),
    SaveBest(i8),
    ServeRecent(u64),
    ServeBest(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Served {
    Index(u64),
    Mark(u64),
}

#[derive(Default)]
struct Model {
    recent: BTreeMap<u64, u64>,
    /// Each score and mark.
    best: Vec<(i8, u64)>,
    served: Option<Served>,
}

impl Model {
    fn save(&mut self, index: u64, mark: u64, keep: usize) {
        if self.recent.insert(index, mark).is_none() {
            let others = self.recent.keys().rev().filter(|other| **other != index);
            let kept: Vec<_> = others.take(keep - 1).copied().chain([index]).collect();
            self.recent.retain(|other, _| {
                kept.contains(other) || self.served == Some(Served::Index(*other))
            });
        }
    }

    fn rank(&mut self, score: i8, mark: u64, keep: usize, is_lower: bool) -> Option<usize> {
        self.best.push((score, mark));
        self.best.sort_by_key(|&(score, mark)| (if is_lower { score } else { -score }, mark));
        self.best.truncate(keep);
        self.best.iter().position(|(_, other)| *other == mark)
    }
}

pub fn check_against_model(cases: u32, open: impl Fn(Options, &str) -> Store) {
    let action = prop_oneof![
        4 => (0..12u64, prop::option::of(-3..3i8)).prop_map(|(index, score)| Action::Save(index, score)),
        2 => (-3..3i8).prop_map(Action::SaveBest),
        1 => (0..12u64).prop_map(Action::ServeRecent),
        1 => (0..3usize).prop_map(Action::ServeBest),
    ];
    let runs = (1..4usize, 1..4usize, any::<bool>(), prop::collection::vec(action, 5..25));
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&runs, |(keep, keep_best, is_lower, actions)| {
        let better = if is_lower { Better::Lower } else { Better::Higher };
        let options = Store::options().keep_last(keep).keep_best(keep_best).better(better);
        let store = open(options, &fastrand::u64(..).to_string());
        let mut model = Model::default();
        for (mark, action) in (0..).zip(actions) {
            match action {
                Action::Save(index, score) => {
                    let checkpoint =
                        score.into_iter().fold(marked(mark), |it, score| it.score(score.into()));
                    model.save(index, mark, keep);
                    let rank = score.and_then(|score| model.rank(score, mark, keep_best, is_lower));
                    prop_assert_eq!(store.save(index, checkpoint)?.rank, rank);
                }
                Action::SaveBest(score) => {
                    let rank = model.rank(score, mark, keep_best, is_lower);
                    prop_assert_eq!(store.save_best(score.into(), marked(mark))?, rank);
                }
                Action::ServeRecent(index) => {
                    let served = model.recent.get(&index).map(|_| Served::Index(index));
                    prop_assert_eq!(
                        store.set_served(&format!("model_{index}")).is_ok(),
                        served.is_some()
                    );
                    model.served = served.or(model.served);
                }
                Action::ServeBest(rank) => {
                    let served = model.best.get(rank).map(|(_, mark)| Served::Mark(*mark));
                    let name = format!("best_model_{rank}.safetensors");
                    prop_assert_eq!(store.set_served(&name).is_ok(), served.is_some());
                    model.served = served.or(model.served);
                }
            }
            compare(&store, &model)?;
        }
        Ok(())
    });
    result.unwrap();
}

fn compare(store: &Store, model: &Model) -> Result<(), TestCaseError> {
    let (scores, marks): (Vec<_>, Vec<_>) =
        model.best.iter().map(|&(score, mark)| (f64::from(score), mark)).unzip();
    let mut ids: Vec<_> = model
        .recent
        .keys()
        .copied()
        .map(Id::Recent)
        .chain((0..marks.len()).map(Id::Best))
        .collect();
    if matches!(model.served, Some(Served::Mark(mark)) if !marks.contains(&mark)) {
        ids.push(Id::Demoted);
    }
    prop_assert_eq!(Vec::from_iter(store.list()?.iter().map(|entry| entry.id)), ids);
    prop_assert_eq!((store.scores()?, best_marks(store)), (scores, marks));
    for (&index, &mark) in &model.recent {
        prop_assert_eq!(mark_of(&store.load(index)?), mark);
    }
    let served = model.served.map(|served| match served {
        Served::Index(index) => model.recent[&index],
        Served::Mark(mark) => mark,
    });
    prop_assert_eq!(store.load_served()?.as_ref().map(mark_of), served);
    Ok(())
}

#[test]
fn a_folder_follows_the_model() {
    let root = tempfile::tempdir().unwrap();
    check_against_model(64, |options, name| options.open(root.path().join(name)).unwrap());
}

#[test]
fn only_a_save_that_wins_a_rank_evicts() {
    let (folder, wide) = fresh(Store::options().keep_best(8));
    for step in 1..=8 {
        wide.save(step, marked(step).score(step as f64)).unwrap();
    }
    let narrow = Store::options().keep_best(5).open(folder.path()).unwrap();
    for score in [0.1, 2.5] {
        let saved = narrow.save(9, marked(9).score(score)).unwrap();
        assert_eq!((saved.rank, saved.evicted), (None, vec![]));
        assert_eq!(best_marks(&narrow), [8, 7, 6, 5, 4, 3, 2, 1]);
    }
    assert_eq!(narrow.save(10, marked(10).score(10.0)).unwrap().evicted, [4, 5, 6, 7]);
    assert_eq!(best_marks(&narrow), [10, 8, 7, 6, 5]);
}

#[test]
fn a_repeated_step_and_score_keeps_one_rank() {
    let (_folder, store) = fresh(Store::options().keep_best(3));
    let save = |step, mark, score| store.save(step, marked(mark).step(step).score(score)).unwrap();
    for (step, score) in [(1, 5.0), (2, 5.0), (3, 1.0)] {
        save(step, step, score);
    }
    let again = save(1, 11, 5.0);
    assert_eq!((again.rank, again.evicted), (Some(0), vec![]));
    assert_eq!(best_marks(&store), [11, 2, 3]);

    store.set_served("best_model_1").unwrap();
    save(2, 22, 5.0);
    assert_eq!(best_marks(&store), [11, 22, 3]);
    assert_eq!(mark_of(&store.load_served().unwrap().unwrap()), 2);
}

#[test]
fn damaged_bookkeeping_names_a_remedy_that_works() {
    for (file, bytes, remedy) in [
        (".serve.txt", &b"\xff"[..], "delete it"),
        (".ckpt/journal.json", b"", "delete it"),
        (".model_score.txt", b"[]", "JSON array"),
        (".model_score.txt", b"", "JSON array"),
    ] {
        let (folder, store) = fresh(Store::options());
        let (path, save) = (folder.path().join(file), || store.save(1, marked(1).score(1.0)));
        save().unwrap();
        std::fs::write(&path, bytes).unwrap();
        let error = save().unwrap_err().to_string();
        assert!(error.contains(remedy), "{error}");
        match remedy {
            "delete it" => std::fs::remove_file(path).unwrap(),
            _ => std::fs::write(path, "[1.0]").unwrap(),
        }
        save().unwrap();
    }
}

#[test]
fn other_weights_never_take_the_name_of_served_ones_that_were_deleted() {
    let (folder, store) = fresh(Store::options());
    (1..=3).for_each(|step| drop(store.save(step, marked(step).score(step as f64)).unwrap()));
    store.set_served("best_model_1").unwrap();
    std::fs::remove_file(folder.path().join("best_model_1.safetensors")).unwrap();
    store.save(4, marked(4).score(0.0)).unwrap();
    assert_eq!(best_marks(&store), [3, 1, 4]);
    assert!(store.load_served().unwrap_err().to_string().contains("not in the folder"));
}

#[cfg(unix)]
#[test]
fn a_model_that_is_served_through_a_link_stays() {
    for target in ["model_1.safetensors", "best_model_0.safetensors"] {
        let (folder, store) = fresh(Store::options().keep_last(1).keep_best(1));
        store.save(1, marked(1).score(1.0)).unwrap();
        std::os::unix::fs::symlink(target, folder.path().join("prod.safetensors")).unwrap();
        store.set_served("prod.safetensors").unwrap();
        store.save(2, marked(2).score(2.0)).unwrap();
        assert_eq!(mark_of(&store.load_served().unwrap().unwrap()), 1);
    }
}

#[test]
fn a_store_remembers_its_policy_until_an_option_changes_it() {
    let (folder, store) = fresh(Store::options().keep_last(8).keep_best(7).keep_every(10));
    let save = |store: &Store, index| store.save(index, marked(index).score(index as f64)).unwrap();
    (1..=20).for_each(|index| drop(save(&store, index)));
    let plain = Store::open(folder.path()).unwrap();
    assert_eq!(save(&plain, 21).removed, [13]);
    assert_eq!((plain.indices().unwrap()[0], plain.scores().unwrap().len()), (10, 7));

    // As a release that remembered no policy left it.
    std::fs::remove_file(folder.path().join(".ckpt/policy-model.json")).unwrap();
    assert_eq!((save(&plain, 22).removed.len(), plain.scores().unwrap().len()), (0, 8));

    save(&Store::options().keep_last(1).open(folder.path()).unwrap(), 23);
    assert_eq!(save(&plain, 24).removed, [23]);
}

#[test]
fn a_folder_that_remembers_no_policy_gets_the_default_only_if_it_fits() {
    for (held, served, removed) in [(5, None, 1), (6, Some("model_0"), 1), (6, None, 0)] {
        let (folder, store) = fresh(Store::options().keep_last(9));
        (0..held).for_each(|index| drop(store.save(index, marked(index)).unwrap()));
        served.into_iter().for_each(|name| store.set_served(name).unwrap());
        std::fs::remove_file(folder.path().join(".ckpt/policy-model.json")).unwrap();
        let plain = Store::open(folder.path()).unwrap();
        for index in 10..13 {
            assert_eq!(plain.save(index, marked(index)).unwrap().removed.len(), removed);
        }
    }
}
