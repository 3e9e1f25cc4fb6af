//! A real S3 server on loopback.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

const IDENTITY: &str = r#"{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
    "credentials": [{"accessKey": "test", "secretKey": "test"}]}]}"#;

/// A server with the bucket `runs`, whose access key and secret are both `test`.
pub struct Server {
    process: Child,
    port: u16,
    folder: TempDir,
}

impl Server {
    /// `None` if SeaweedFS is not installed.
    pub fn start() -> Option<Self> {
        let installed = crate::workspace_root().join("target/seaweedfs/bin/weed");
        let runs = |program: &PathBuf| Command::new(program).arg("version").output().is_ok();
        let Some(weed) = [installed, "weed".into()].into_iter().find(runs) else {
            crate::missing("SeaweedFS (`.ci/install-seaweedfs` installs it)");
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
        make_bucket(ports[6]);
        Some(server)
    }

    /// Its URL.
    pub fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Another URL for it, and the count of the bytes that pass through that in both directions.
    pub fn metered_endpoint(&self) -> (String, Arc<AtomicU64>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let (bytes, port) = (Arc::new(AtomicU64::new(0)), self.port);
        let total = bytes.clone();
        thread::spawn(move || -> io::Result<()> {
            loop {
                let (client, _) = listener.accept()?;
                let server = TcpStream::connect(("127.0.0.1", port))?;
                for (from, to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
                    let total = total.clone();
                    thread::spawn(move || relay(from, to, &total));
                }
            }
        });
        (endpoint, bytes)
    }
}

fn relay(mut from: TcpStream, mut to: TcpStream, total: &AtomicU64) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        total.fetch_add(count as u64, Ordering::Relaxed);
        to.write_all(&buffer[..count])?;
    }
    to.shutdown(Shutdown::Write)
}

/// A bucket is a folder of the filer, which needs no signature.
fn make_bucket(filer_port: u16) {
    let mut filer = TcpStream::connect(("127.0.0.1", filer_port)).unwrap();
    filer.write_all(b"PUT /buckets/runs/first HTTP/1.0\r\nContent-Length: 1\r\n\r\n1").unwrap();
    let answer = io::read_to_string(filer).unwrap();
    assert!(answer.starts_with("HTTP/1.0 201"), "{answer}");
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
