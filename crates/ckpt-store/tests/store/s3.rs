//! The store on a real S3 server: SeaweedFS, started here on loopback.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ckpt_store::{Checkpoint, Dtype, Error, Id, Store, TensorView};
use object_store::aws::AmazonS3Builder;
use object_store::{ObjectStore, ObjectStoreExt};
use tempfile::TempDir;

use crate::marked::marked;
use crate::{concurrency, retention, shards};

const IDENTITY: &str = r#"{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
    "credentials": [{"accessKey": "test", "secretKey": "test"}]}]}"#;

struct Server {
    process: Child,
    port: u16,
    folder: TempDir,
}

impl Server {
    fn start() -> Option<Self> {
        let installed = test_oracles::workspace_root().join("target/seaweedfs/bin/weed");
        let runs = |program: &PathBuf| Command::new(program).arg("version").output().is_ok();
        let Some(weed) = [installed, "weed".into()].into_iter().find(runs) else {
            test_oracles::missing("SeaweedFS (`.ci/install-seaweedfs` installs it)");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("s3.json"), IDENTITY).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let mut command = Command::new(weed);
        command.current_dir(folder.path()).stdout(log.try_clone().unwrap()).stderr(log);
        command.args([
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
        ]);
        command.args([
            "-master.peers=none",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=64",
            "-volume.minFreeSpace=0",
        ]);
        command.args(["-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=s3.json", "-s3.port.iceberg=0"]);
        command.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]);

        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        for (service, pair) in ["s3", "master", "volume", "filer"].iter().zip(ports.chunks(2)) {
            command.args([
                format!("-{service}.port={}", pair[0]),
                format!("-{service}.port.grpc={}", pair[1]),
            ]);
        }
        let mut server = Self { process: command.spawn().unwrap(), port: ports[0], folder };
        let start = Instant::now();
        while TcpStream::connect(("127.0.0.1", server.port)).is_err() {
            let is_starting =
                server.process.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 120;
            assert!(
                is_starting,
                "{}",
                fs::read_to_string(server.folder.path().join("log")).unwrap()
            );
            std::thread::sleep(Duration::from_millis(100));
        }
        Some(server)
    }

    /// The server creates the bucket at an administrator's first upload.
    fn client(&self) -> Arc<dyn ObjectStore> {
        #[allow(
            deprecated,
            reason = "no TLS is spoken on loopback; the client only wants a provider"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = AmazonS3Builder::new()
            .with_endpoint(format!("http://127.0.0.1:{}", self.port))
            .with_allow_http(true)
            .with_region("us-east-1")
            .with_bucket_name("runs")
            .with_access_key_id("test")
            .with_secret_access_key("test");
        Arc::new(builder.build().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("{}", fs::read_to_string(self.folder.path().join("log")).unwrap_or_default());
        }
    }
}

#[test]
fn the_store_works_on_s3() {
    let Some(server) = Server::start() else { return };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let plain = server.client();
    // The first sizeable upload waits about 15 s for the server's volumes, and would outlast a lease.
    runtime.block_on(plain.put(&"warm-up".into(), vec![0; 1 << 20].into())).unwrap();
    // As a writer that died would leave it.
    runtime.block_on(plain.put(&"large/.ckpt/lock".into(), "1000 dead".into())).unwrap();
    let impatient =
        Store::options().lock_timeout(Duration::ZERO).open_in(server.client(), "large").unwrap();
    assert!(matches!(impatient.save(0, marked(0)), Err(Error::Locked { .. })));

    let store = Store::options().open_in(server.client(), "large").unwrap();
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

    retention::check_against_model(2, |options, name| {
        options.open_in(server.client(), name).unwrap()
    });
    concurrency::race(&Store::options().keep_last(1).open_in(server.client(), "race").unwrap(), 6);
}
