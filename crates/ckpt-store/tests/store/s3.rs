//! The store on a real S3 server: SeaweedFS, started here on loopback.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ckpt_store::{Checkpoint, Dtype, Error, Id, Options, Store, TensorView};
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3Builder;
use test_oracles::seaweedfs::Server;

use crate::marked::{marked, tensor};
use crate::{concurrency, retention, shards};

fn client(endpoint: &str) -> AmazonS3Builder {
    AmazonS3Builder::new()
        .with_endpoint(endpoint)
        .with_allow_http(true)
        .with_region("us-east-1")
        .with_bucket_name("runs")
        .with_access_key_id("test")
        .with_secret_access_key("test")
}

#[test]
fn the_store_works_on_s3() {
    let Some(server) = Server::start() else { return };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let open = |options: Options, prefix: &str| {
        options.open_s3(client(&server.endpoint()), prefix).unwrap()
    };
    let impatient = open(Store::options().lock_timeout(Duration::ZERO), "large");
    let plain = client(&server.endpoint()).build().unwrap();
    // As a writer that died would leave it.
    runtime.block_on(plain.put(&"large/.ckpt/lock".into(), "1000 dead".into())).unwrap();
    assert!(matches!(impatient.save(0, marked(0)), Err(Error::Locked { .. })));

    let store = open(Store::options(), "large");
    let mut bytes = vec![0; 17 << 20];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let view = TensorView::new(Dtype::U8, vec![bytes.len()], &bytes).unwrap();
    store.save(0, Checkpoint::new([("w", view.clone())]).score(0.0)).unwrap();
    runtime.block_on(async { shards::save_together(&store, 1) });
    assert!(store.load(Id::Best(1)).unwrap().weights().get("w").unwrap() == view);

    let object = runtime
        .block_on(async { plain.get(&"large/model_0.safetensors".into()).await?.bytes().await });
    let mut object = object.unwrap().to_vec();
    assert!(safetensors::SafeTensors::deserialize(&object).unwrap().tensor("w").unwrap() == view);
    object[1 << 20] ^= 1;
    runtime.block_on(plain.put(&"large/model_0.safetensors".into(), object.into())).unwrap();
    assert!(matches!(store.load(0), Err(Error::Damaged(_))));

    retention::check_against_model(2, open);
    concurrency::race(&open(Store::options().keep_last(1), "race"), 6);
}

/// Every file counts as too large for one copy request, as those of real models are.
#[test]
fn a_new_best_passes_through_the_client_once() {
    let Some(server) = Server::start() else { return };
    let (endpoint, traffic) = server.metered_endpoint();
    let options = || Store::options().largest_copy(1 << 20);
    let store = options().open_s3(client(&endpoint), "a run+").unwrap();
    let mut bytes = vec![0; 9 << 20];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let view = TensorView::new(Dtype::U8, vec![bytes.len()], &bytes).unwrap();
    let save = |store: &Store, step: u64| {
        let before = traffic.load(Relaxed);
        let weights = tensor("mark", step).into_iter().chain([("w".to_owned(), view.clone())]);
        let saved = store.save(step, Checkpoint::new(weights).score(step as f64)).unwrap();
        assert_eq!(saved.rank, Some(0));
        (traffic.load(Relaxed) - before) as f64 / bytes.len() as f64
    };
    (1..=5).for_each(|step| _ = save(&store, step));
    let in_server = save(&store, 6);
    // The same layout serves a client that cannot copy parts.
    let plain = options().open_in(Arc::new(client(&endpoint).build().unwrap()), "a run+").unwrap();
    let streamed = save(&plain, 7);
    println!(
        "checkpoints through the client: {in_server:.2} with `open_s3`, {streamed:.2} with `open_in`"
    );
    assert!(in_server < 1.1, "{in_server}");
    assert_eq!(crate::marked::best_marks(&store), [7, 6, 5, 4, 3]);
    assert_eq!(store.verify().unwrap().intact.len(), 10);
}
