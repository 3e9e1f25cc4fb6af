use ckpt_store::{Checkpoint, Error, Id, Loaded, Saved, Shard, Store};

use crate::marked::{file_names, fresh, marked, tensor};

fn save(
    store: &Store,
    index: u64,
    rank: usize,
    attempt: &str,
    mark: u64,
) -> Result<Option<Saved>, Error> {
    let tensors = || (0..rank).flat_map(|layer| tensor(&format!("w{rank}.{layer}"), mark));
    let checkpoint = Checkpoint::new(tensors()).optimizer(tensors()).score(index as f64);
    store.save_shard(index, &Shard::new(rank, 4, attempt)?, checkpoint)
}

/// Four ranks save at once. The first has no tensors.
pub fn save_together(store: &Store, index: u64) {
    let commits = std::thread::scope(|scope| {
        let ranks = [0, 1, 2, 3]
            .map(|rank| scope.spawn(move || save(store, index, rank, "job", index).unwrap()));
        ranks.into_iter().filter_map(|rank| rank.join().unwrap()).count()
    });
    assert_eq!(commits, 1);
    assert_eq!(marks(&store.load(index).unwrap()), [index as u8; 6]);
}

fn marks(loaded: &Loaded) -> Vec<u8> {
    loaded.weights().iter().map(|(_, view)| view.data()[0]).collect()
}

#[test]
fn shards_rotate_and_rank_together() {
    let (folder, store) = fresh(Store::options().keep_last(1).keep_best(2));
    (0..3).for_each(|index| save_together(&store, index));
    assert_eq!(file_names(folder.path()).len(), 2 + 3 * 9);
    let by_path =
        Loaded::from_file(folder.path().join("best_model_1.safetensors.index.json")).unwrap();
    assert_eq!(marks(&by_path), [1; 6]);

    let loaded = store.load(Id::Best(0)).unwrap();
    let names = Vec::from_iter(loaded.weights().iter().map(|(name, _)| name));
    for readers in 1..9 {
        let shares = Vec::from_iter((0..readers).map(|reader| {
            Vec::from_iter(loaded.weights().share(reader, readers).map(|(name, _)| name))
        }));
        assert_eq!(shares.concat(), names);
        assert!(shares.iter().all(|share| share.len() <= names.len().div_ceil(readers)));
    }
}

#[test]
fn a_dead_attempt_never_completes_a_checkpoint() {
    let (folder, store) = fresh(Store::options().keep_last(1));
    store.save(0, marked(0)).unwrap();
    for (rank, attempt, mark) in
        [(1, "dead", 1), (2, "dead", 1), (0, "live", 2), (3, "live", 2), (1, "live", 2)]
    {
        assert_eq!(save(&store, 5, rank, attempt, mark).unwrap(), None);
        assert_eq!(store.indices().unwrap(), [0]);
    }
    assert!(matches!(save(&store, 5, 1, "live", 3), Err(Error::Invalid(_))));
    assert_eq!(save(&store, 5, 2, "live", 2).unwrap().unwrap().removed, [0]);
    assert_eq!(marks(&store.load(5).unwrap()), [2; 6]);
    assert!(!file_names(&folder.path().join(".ckpt")).iter().any(|name| name.starts_with("shard")));
}

#[test]
fn ranks_must_agree() {
    let (_folder, store) = fresh(Store::options());
    let save =
        |rank, checkpoint| store.save_shard(0, &Shard::new(rank, 2, "a").unwrap(), checkpoint);
    save(0, marked(0).score(1.0)).unwrap();
    assert!(save(1, marked(0)).unwrap_err().to_string().contains("`mark`"));
    assert!(
        save(1, Checkpoint::new(tensor("b", 0)).score(2.0))
            .unwrap_err()
            .to_string()
            .contains("1 and 2")
    );
    assert_eq!(store.latest().unwrap(), None);
    assert!(Shard::new(2, 2, "a").is_err() && Shard::new(0, 2, "../a").is_err());
}

#[test]
fn each_ranks_metadata_is_kept_and_a_missing_rank_is_reported() {
    let (folder, store) = fresh(Store::options().lock_timeout(std::time::Duration::ZERO));
    let save = |rank: usize| {
        let checkpoint =
            Checkpoint::new(tensor(&format!("w{rank}"), 7)).metadata("offset", rank.to_string());
        store.save_shard(5, &Shard::new(rank, 3, "job-2").unwrap(), checkpoint).unwrap()
    };
    save(2);
    // A rank that is not the last needs no lock.
    let lock = std::fs::File::create(folder.path().join(".ckpt/lock")).unwrap();
    lock.lock().unwrap();
    save(0);
    lock.unlock().unwrap();
    let [waiting] = &store.verify().unwrap().incomplete[..] else { panic!() };
    assert_eq!((waiting.index, &*waiting.attempt, &*waiting.missing), (5, "job-2", &[1][..]));

    save(1).unwrap();
    assert_eq!(store.incomplete().unwrap(), []);
    let loaded = store.load(5).unwrap();
    assert_eq!(
        Vec::from_iter(loaded.shard_info().iter().map(|info| &info.metadata["offset"])),
        ["0", "1", "2"]
    );

    let exported = std::fs::read(loaded.export(folder.path().join("out")).unwrap()).unwrap();
    let joined = safetensors::SafeTensors::deserialize(&exported).unwrap();
    assert!(
        joined.len() == 3
            && loaded.weights().iter().all(|(name, view)| joined.tensor(name).unwrap() == view)
    );
}
