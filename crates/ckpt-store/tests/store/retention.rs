//! Holds the store to a model that is a map and a list.

use std::collections::BTreeMap;

use ckpt_store::{Better, Id, Options, Store};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::marked::{best_marks, mark_of, marked};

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
