//! The cache in memory.

use std::sync::Barrier;
use std::{fs, thread};

use outlines_vocab::{Cache, TokenId, Vocabulary};

use crate::small_vocabulary;

fn cache_in_memory() -> Cache {
    let builder = Cache::builder();
    #[cfg(feature = "disk")]
    let builder = builder.disk(false);
    builder.build()
}

#[test]
fn the_least_recently_used_of_128_goes_first() {
    let (cache, vocabulary) = (cache_in_memory(), small_vocabulary());
    let builds_after = |number: u32| {
        cache.index(&number.to_string(), &vocabulary).unwrap();
        cache.stats().builds
    };
    assert_eq!((0..128).map(builds_after).max(), Some(128));
    assert_eq!([0, 128, 0, 2, 1].map(builds_after), [128, 129, 129, 129, 130]);
    cache.clear();
    assert_eq!(builds_after(1), 131);
}

#[test]
fn many_threads_share_one_build_and_an_error_blocks_none() {
    let (cache, vocabulary, barrier) = (cache_in_memory(), small_vocabulary(), Barrier::new(8));
    let ask = |regex| {
        barrier.wait();
        cache.index(regex, &vocabulary).is_ok()
    };
    let all_ask = |regex| {
        thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(|| ask(regex))).map(|t| t.join().unwrap())
        })
    };
    assert_eq!(all_ask(".{200}"), [true; 8]);
    assert_eq!((cache.stats().builds, cache.stats().memory_hits), (1, 7));
    assert_eq!(all_ask("("), [false; 8]);
}

#[test]
fn a_key_covers_all_that_its_entry_depends_on() {
    let (cache, folder) = (cache_in_memory(), tempfile::tempdir().unwrap());
    let write = |name: &str, content: &str| fs::write(folder.path().join(name), content).unwrap();
    let allowed = |eos: &[TokenId]| {
        let vocabulary = cache.vocabulary(folder.path(), eos).unwrap();
        let index = cache.index("a?", &vocabulary).unwrap();
        index.allowed_tokens(index.initial_state()).map(TokenId::get).collect::<Vec<_>>()
    };
    write("vocab.json", r#"{"a": 0}"#);
    write("config.json", r#"{"eos_token_id": 5}"#);
    assert_eq!((allowed(&[]), allowed(&[]), cache.stats().builds), (vec![0, 5], vec![0, 5], 2));
    assert_eq!(allowed(&[TokenId::new(3)]), [0, 3]);
    write("config.json", r#"{"eos_token_id": 6}"#);
    assert_eq!(allowed(&[]), [0, 6]);
    write("vocab.json", r#"{"a": 1}"#);
    assert_eq!(allowed(&[]), [1, 6]);

    let wider = Vocabulary::builder().token("a", 1).eos([6]).size(64).build().unwrap();
    let index = cache.index("a?", &wider).unwrap();
    assert!(index.fill_mask(index.initial_state(), &mut [0]).is_err());
}
