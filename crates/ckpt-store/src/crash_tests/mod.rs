//! Fails each file operation of each kind of change in turn, and looks at what is left.

mod disk;
mod faults;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::disk::Disk;
use self::faults::{Fault, Faulty};
use crate::backend::{Area, Backend, Folder};
use crate::checkpoint::Files;
use crate::transaction::Transaction;
use crate::{Checkpoint, Dtype, Error, Result, Shard, Store, TensorView, Vocabularies};

type Step = fn(&Store) -> Result<()>;

fn checkpoint(name: &str, bytes: &'static [u8]) -> Checkpoint<'static> {
    let tensors =
        || [(name.to_owned(), TensorView::new(Dtype::U8, vec![bytes.len()], bytes).unwrap())];
    Checkpoint::new(tensors()).optimizer(tensors())
}

fn vocabularies(word: &str) -> Vocabularies {
    Vocabularies::new((".en", &word), (".vi", &word)).unwrap().force(true)
}

fn save_shard(store: &Store, index: u64, rank: usize, score: f64) -> Result<()> {
    let checkpoint = checkpoint(&format!("w{rank}"), b"shard").score(score).step(index);
    store.save_shard(index, &Shard::new(rank, 2, "a")?, checkpoint).map(drop)
}

/// Both lists are full, the worst rank is served, and checkpoint 7 lacks one shard.
fn set_up(store: &Store) -> Result<()> {
    store.save(1, checkpoint("w", b"one").score(1.0).vocabularies(vocabularies("old")))?;
    save_shard(store, 2, 0, 2.0)?;
    save_shard(store, 2, 1, 2.0)?;
    store.set_served("best_model_1.safetensors")?;
    save_shard(store, 7, 0, 9.0)
}

const CHANGES: [(&str, Step); 11] = [
    ("rotate and re-rank", |store| {
        store
            .save(3, checkpoint("w", b"new").score(3.0).vocabularies(vocabularies("new")))
            .map(drop)
    }),
    ("rotate", |store| store.save(3, checkpoint("w", b"new")).map(drop)),
    ("replace shards by one file", |store| store.save(2, checkpoint("w", b"new")).map(drop)),
    ("re-rank", |store| store.save_best(1.5, checkpoint("w", b"new")).map(drop)),
    ("commit the last shard", |store| save_shard(store, 7, 1, 9.0)),
    ("import a folder", |store| {
        let contents = checkpoint("config.json", b"{}").weights;
        let files = Some(Files { weights_file: None, contents });
        store.save(3, Checkpoint { files, ..checkpoint("w", b"new").score(3.0) }).map(drop)
    }),
    ("replace a rank", |store| store.save(2, checkpoint("w", b"new").score(2.0).step(2)).map(drop)),
    ("remove", |store| store.remove(2).map(drop)),
    ("rewind", |store| store.rewind(1).map(drop)),
    ("serve", |store| store.set_served("model_1")),
    ("force vocabularies", |store| store.save_vocabularies(&vocabularies("new")).map(drop)),
];

/// A store that has not looked for unfinished work, like a reader that may not write.
fn store(backend: Arc<dyn Backend>) -> Store {
    Store {
        backend,
        options: Store::options().keep_last(2).keep_best(2),
        background: Mutex::new(None),
    }
}

/// All that a user can see. Loading checks every checksum.
fn observe(backend: Arc<dyn Backend>) -> Result<String> {
    let store = store(backend);
    let mut seen = format!("{:?} {:?}\n", store.scores()?, store.served()?);
    for entry in store.list()? {
        let loaded = store.load(entry.id)?;
        let tensors: Vec<_> =
            loaded.weights().iter().chain(loaded.optimizer().unwrap().iter()).collect();
        seen += &format!("{entry:?} {tensors:?} {:?}\n", Vec::from_iter(loaded.files()));
    }
    Ok(format!("{seen}{:?}", store.load_vocabularies::<String, String>(".en", ".vi")?))
}

/// What a user sees, and the names that other programs see once a writer has come by.
fn outcome(backend: Arc<dyn Backend>) -> Result<(String, Vec<String>)> {
    let seen = observe(backend.clone())?;
    drop(Transaction::begin(&*backend, Duration::ZERO)?);
    assert_eq!(observe(backend.clone())?, seen, "recovery changed what readers see");
    assert!(!backend.list(Area::Work)?.iter().any(|name| name.contains("staged")));
    let mut names = backend.list(Area::Public)?;
    names.sort();
    Ok((seen, names))
}

/// `fresh` gives the state after `set_up`; `aftermath` is what happens to it after the fault.
fn check<B: Backend + 'static>(
    (name, change): (&str, Step),
    fault: Fault,
    can_link: bool,
    fresh: impl Fn() -> Arc<B>,
    mut aftermath: impl FnMut(&Arc<B>),
) {
    let before = outcome(fresh()).unwrap();
    let untroubled = fresh();
    let counter = Faulty::new(untroubled.clone(), fault, usize::MAX, can_link);
    change(&store(counter.clone())).unwrap();
    aftermath(&untroubled);
    let after = outcome(untroubled).unwrap();
    assert_ne!(before, after, "{name} must be durable when it returns");

    let mut ends = Vec::new();
    for at in 0..counter.operations() {
        let context = format!("{name}, {fault:?} at operation {at}, links: {can_link}");
        let backend = fresh();
        let result = change(&store(Faulty::new(backend.clone(), fault, at, can_link)));
        aftermath(&backend);
        let end = outcome(backend.clone()).expect(&context);
        if matches!(result, Ok(()) | Err(Error::Unfinished(_))) {
            assert_eq!(end, after, "{context}");
        } else if end != after {
            assert_eq!(end, before, "{context}");
            change(&store(backend.clone())).expect(&context);
            assert_eq!(outcome(backend).expect(&context), after, "{context}, repeated");
        }
        ends.push(end);
    }
    assert!(ends.contains(&before) && ends.contains(&after), "{name}: both outcomes should occur");
}

fn simulated() -> impl Fn() -> Arc<Disk> {
    let template = Arc::new(Disk::default());
    set_up(&store(template.clone())).unwrap();
    move || Arc::new(template.duplicate())
}

fn check_all(fault: Fault, mut aftermath: impl FnMut(&Arc<Disk>)) {
    for change in CHANGES {
        for can_link in [true, false] {
            check(change, fault, can_link, simulated(), &mut aftermath);
        }
    }
}

#[test]
fn one_operation_fails() {
    check_all(Fault::Once, |_| {});
}

#[test]
fn the_disk_fills() {
    check_all(Fault::Full, |_| {});
}

#[test]
fn the_power_fails() {
    let mut random = fastrand::Rng::with_seed(1);
    check_all(Fault::Stop, |disk| disk.lose_power(&mut random));
}

#[test]
fn the_process_stops_and_the_power_fails_during_recovery() {
    let mut random = fastrand::Rng::with_seed(2);
    check_all(Fault::Stop, |disk| {
        let recovering = Faulty::new(disk.clone(), Fault::Stop, random.usize(..30), true);
        let _ = Transaction::begin(&*recovering, Duration::ZERO);
        disk.lose_power(&mut random);
    });
}

#[test]
fn the_process_stops_in_a_real_folder() {
    let root = tempfile::tempdir().unwrap();
    let template = simulated()();
    let fresh = || {
        let folder = Arc::new(Folder(root.path().join(crate::transaction::unique())));
        std::fs::create_dir_all(folder.locate(".ckpt")).unwrap();
        for (name, bytes) in template.files() {
            std::fs::write(folder.locate(&name), bytes).unwrap();
        }
        folder
    };
    for can_link in [true, false] {
        check(CHANGES[0], Fault::Stop, can_link, fresh, |_| {});
    }
}

#[cfg(feature = "object-store")]
#[test]
fn the_process_stops_in_an_object_store() {
    let template = simulated()();
    let fresh = || {
        let objects = Arc::new(object_store::memory::InMemory::new());
        let bucket =
            crate::backend::Bucket::new(objects, "run".into(), Duration::from_secs(60), u64::MAX)
                .unwrap();
        template.files().iter().for_each(|(name, bytes)| bucket.write(name, bytes).unwrap());
        Arc::new(bucket)
    };
    check(CHANGES[0], Fault::Stop, true, fresh, |_| {});
}

#[test]
fn ranks_move_without_copying_where_there_are_no_links() {
    static LARGE: [u8; 100_000] = [1; 100_000];
    let disk = Arc::new(Disk::default());
    store(disk.clone()).save_best(1.0, checkpoint("w", &LARGE)).unwrap();
    let counter = Faulty::new(disk, Fault::Once, usize::MAX, false);
    assert_eq!(store(counter.clone()).save_best(2.0, checkpoint("w", b"small")).unwrap(), Some(0));
    assert!(counter.bytes_written() < LARGE.len());
}
