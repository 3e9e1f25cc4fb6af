//! The cache on disk: many processes, killed writers, damage and limits.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, fs, thread};

use outlines_vocab::{Cache, CacheBuilder, Index};

use crate::small_vocabulary;

fn open(builder: CacheBuilder) -> (Cache, Receiver<String>) {
    let (sender, warnings) = mpsc::channel();
    (builder.on_warning(move |warning| drop(sender.send(warning.to_owned()))).build(), warnings)
}

fn bounded(folder: &Path) -> (Cache, Receiver<String>) {
    open(Cache::builder().disk_folder(folder).max_disk_bytes(1 << 30))
}

/// Asks for the index numbered `number`, and checks it against one built afresh.
fn ask(cache: &Cache, number: usize) {
    let (regex, vocabulary) = (format!("{number}.{{1,9}}"), small_vocabulary());
    let fresh = Index::new(&regex, &vocabulary).unwrap();
    assert_eq!(cache.index(&regex, &vocabulary).unwrap().to_stored(), fresh.to_stored());
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn start_worker(folder: &Path, count: usize) -> Child {
    start_worker_with(Command::new(env::current_exe().unwrap()), folder, count)
}

fn start_worker_with(mut command: Command, folder: &Path, count: usize) -> Child {
    command.args(["disk::worker", "--exact", "--ignored", "--nocapture"]);
    command.env("VLLM_V1_USE_OUTLINES_CACHE", "1").env("OUTLINES_CACHE_DIR", folder);
    command.env("WORKER_COUNT", count.to_string()).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
#[ignore = "the other tests run this as their child process"]
fn worker() {
    let Ok(count) = env::var("WORKER_COUNT") else { return };
    let (cache, warnings) = open(Cache::builder());
    for number in 0..count.parse().unwrap() {
        ask(&cache, number);
        println!("\nbuilds: {}", cache.stats().builds);
    }
    warnings.try_iter().for_each(|warning| println!("warning: {warning}"));
}

fn builds(line: &str) -> Option<usize> {
    line.strip_prefix("builds: ")?.parse().ok()
}

#[test]
fn eight_processes_build_each_entry_once() {
    let folder = tempfile::tempdir().unwrap();
    let outputs = [(); 8].map(|()| start_worker(folder.path(), 12)).map(Child::wait_with_output);
    let counts = outputs.map(|output| {
        let output = output.unwrap();
        assert!(output.status.success());
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(
            report.matches("warning: ").count() == 1 && report.contains("unbounded"),
            "{report}"
        );
        report.lines().rev().find_map(builds).unwrap()
    });
    assert_eq!(counts.iter().sum::<usize>(), 12, "{counts:?}");
}

#[test]
fn a_killed_writer_costs_at_most_its_own_entry() {
    for round in 0..12 {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = start_worker(folder.path(), usize::MAX);
        let mut lines = BufReader::new(writer.stdout.take().unwrap()).lines();
        lines.find(|line| builds(line.as_ref().unwrap()) == Some(2)).unwrap().unwrap();
        thread::sleep(Duration::from_micros(round * 2500));
        writer.kill().unwrap();
        writer.wait().unwrap();
        let done = lines.filter_map(|line| builds(&line.unwrap())).max().unwrap_or(2);

        let (cache, _) = bounded(folder.path());
        (0..done + 2).for_each(|number| ask(&cache, number));
        assert!(cache.stats().disk_hits >= done as u64);
        let (cache, warnings) = bounded(folder.path());
        (0..done + 2).for_each(|number| ask(&cache, number));
        assert_eq!((cache.stats().builds, warnings.try_recv().ok()), (0, None));
    }
}

#[test]
fn damage_costs_a_warning_and_a_rebuild() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(0));
    let mut rebuilds = 0;
    ask(&bounded(folder.path()).0, 0);
    for _ in 0..env::var("DAMAGE_ROUNDS").map_or(80, |rounds| rounds.parse().unwrap()) {
        let mut files = files(folder.path());
        files.retain(|file| fs::metadata(file).is_ok_and(|metadata| metadata.len() > 0));
        files.sort();
        let file = random.choice(files).unwrap();
        let Ok(mut content) = fs::read(&file) else { continue };
        let at = random.usize(..content.len().min(200));
        match random.u8(..4) {
            0 => content.truncate(at),
            1 => content[at] ^= 1 << random.u8(..8),
            2 => content[at..].fill(0xff),
            _ => random.fill(&mut content[at..]),
        }
        fs::write(&file, content).unwrap();

        let (cache, warnings) = bounded(folder.path());
        ask(&cache, 0);
        assert_eq!(warnings.try_iter().count() as u64, cache.stats().builds);
        rebuilds += cache.stats().builds;
    }
    assert!(rebuilds > 10);
}

#[test]
fn a_folder_that_cannot_be_written_costs_one_warning() {
    // Permissions do not bind root, but nobody can make a folder inside a file.
    let file = tempfile::NamedTempFile::new().unwrap();
    let (cache, warnings) = bounded(file.path());
    (0..3).for_each(|number| ask(&cache, number));
    assert_eq!(warnings.try_iter().filter(|text| text.contains("cannot use")).count(), 1);
}

#[cfg(unix)]
#[test]
fn a_full_disk_costs_one_warning() {
    // A limit on the size of files makes writes fail part of the way, as a full disk does.
    for blocks in [0, 1, 8] {
        let (folder, mut shell) = (tempfile::tempdir().unwrap(), Command::new("sh"));
        shell.arg("-c").arg(format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$0" "$@""#));
        shell.arg(env::current_exe().unwrap());
        let output = start_worker_with(shell, folder.path(), 3).wait_with_output().unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && !report.contains("stuck"), "{report}");
        assert_eq!(report.matches("warning: cannot use").count(), 1, "{report}");
    }
}

#[test]
fn the_limit_holds_and_keeps_what_was_used_last() {
    let folder = tempfile::tempdir().unwrap();
    let size = || files(folder.path()).iter().map(|f| fs::metadata(f).unwrap().len()).sum::<u64>();
    ask(&bounded(folder.path()).0, 0);
    let limit = size() * 9 / 2;
    let (cache, warnings) =
        open(Cache::builder().capacity(0).disk_folder(folder.path()).max_disk_bytes(limit));
    for number in 1..10 {
        ask(&cache, number);
        assert!(size() <= limit);
        ask(&cache, 0);
    }
    assert_eq!((cache.stats().builds, cache.stats().disk_hits), (9, 9));
    assert_eq!(warnings.try_recv().ok(), None);
}

#[test]
fn clearing_spares_the_files_of_pythons_outlines() {
    let folder = tempfile::tempdir().unwrap();
    let (theirs, old) = (folder.path().join("cache.db"), folder.path().join("outlines-vocab/v0"));
    fs::write(&theirs, "theirs").unwrap();
    fs::create_dir_all(old.join("entry")).unwrap();
    let unbounded = || open(Cache::builder().disk_folder(folder.path()));
    let (cache, warnings) = unbounded();
    assert!(!old.exists());
    assert!(warnings.try_recv().unwrap().contains("untrusted clients"));
    assert!(unbounded().1.try_recv().is_err());

    fs::write(folder.path().join("vocab.json"), r#"{"a": 0}"#).unwrap();
    let load = |cache: &Cache| cache.vocabulary(folder.path(), &[1.into()]).unwrap().hash();
    let (hash, second) = (load(&cache), unbounded().0);
    assert_eq!((load(&second), second.stats().disk_hits), (hash, 1));
    cache.clear();
    assert_eq!((load(&cache), cache.stats().builds), (hash, 2));
    assert_eq!(fs::read_to_string(theirs).unwrap(), "theirs");
}
