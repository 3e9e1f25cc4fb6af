//! Kills a real writer at random moments.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use ckpt_store::Store;

use crate::marked::{best_marks, file_names, mark_of, marked, tensor};

const FOLDER: &str = "CKPT_STORE_TEST_FOLDER";

/// Rises, with setbacks, so that every rank is won now and then.
fn score(index: u64) -> u64 {
    index + index * 7919 % 5
}

fn open(folder: impl Into<std::path::PathBuf>) -> Store {
    Store::options().keep_last(2).keep_best(3).open(folder).unwrap()
}

fn write_until_killed(store: &Store) {
    for index in store.latest().unwrap().map_or(0, |latest| latest + 1).. {
        store
            .save(index, marked(index).score(score(index) as f64).optimizer(tensor("m", index)))
            .unwrap();
        println!("\ncommitted {index}");
    }
}

#[test]
fn a_killed_writer_loses_nothing() {
    if let Some(folder) = std::env::var_os(FOLDER) {
        return write_until_killed(&open(folder));
    }
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let mut writer = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "kill::a_killed_writer_loses_nothing", "--nocapture"])
            .env(FOLDER, folder.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(writer.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut reports =
            lines.filter_map(|line| line.strip_prefix("committed ")?.parse::<u64>().ok());
        let first = reports.next().expect("the writer saves");
        std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
        writer.kill().unwrap();
        writer.wait().unwrap();
        let committed = reports.last().unwrap_or(first);

        let store = open(folder.path());
        let resumed = store.resume().unwrap().unwrap();
        let latest = resumed.index;
        assert!(latest == committed || latest == committed + 1, "{latest} after {committed}");
        assert_eq!(mark_of(&resumed.checkpoint), latest);
        assert_eq!(store.indices().unwrap(), Vec::from_iter(latest.saturating_sub(1)..=latest));

        let mut best = Vec::from_iter(0..=latest);
        best.sort_by_key(|&index| std::cmp::Reverse(score(index)));
        best.truncate(3);
        assert_eq!(best_marks(&store), best);
        assert_eq!(
            store.scores().unwrap(),
            Vec::from_iter(best.iter().map(|&index| score(index) as f64))
        );
        assert_eq!(store.verify().unwrap().damaged, []);
        let checkpoints = best.len() + store.indices().unwrap().len();
        assert_eq!(file_names(folder.path()).len(), 2 + 2 * checkpoints);
    }
}
