//! The hub client, against a server of the test's own that only ever refuses.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use outlines_vocab::HubModel;

/// Answers every request with this status, and returns its address.
fn serve(status: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
            );
        }
    });
    address
}

/// Puts a tokenizer of one token into the cache, as `huggingface_hub` lays it out.
fn cache(folder: &Path, revision: &str, token: char) {
    let (model, commit) = (folder.join("models--owner--name"), token.to_string().repeat(40));
    let snapshot = model.join("snapshots").join(&commit);
    fs::create_dir_all(&snapshot).unwrap();
    fs::create_dir_all(model.join("refs")).unwrap();
    fs::write(model.join("refs").join(revision), commit).unwrap();
    fs::write(
        snapshot.join("tokenizer.json"),
        format!(r#"{{"model": {{"vocab": {{"{token}": 0}}}}}}"#),
    )
    .unwrap();
    fs::write(snapshot.join("config.json"), r#"{"eos_token_id": 1}"#).unwrap();
}

#[test]
fn a_busy_hub_falls_back_to_the_cached_revision() {
    // The client is set up by the environment, so the test runs itself again.
    let Ok(status) = env::var("TEST_HUB_STATUS") else {
        let folder = tempfile::tempdir().unwrap();
        cache(folder.path(), "main", 'a');
        cache(folder.path(), "v2", 'b');
        for status in ["429 Too Many Requests", "503 Service Unavailable"] {
            let output = Command::new(env::current_exe().unwrap())
                .args(["--exact", "hub::a_busy_hub_falls_back_to_the_cached_revision"])
                .env_clear()
                .envs([("TEST_HUB_STATUS", &status[..3]), ("HF_ENDPOINT", &serve(status))])
                .envs([("HF_HOME", folder.path()), ("HF_HUB_CACHE", folder.path())])
                .output()
                .unwrap();
            let report = String::from_utf8_lossy(&output.stdout);
            assert!(report.contains("1 passed"), "{report}");
        }
        return;
    };
    let model = || HubModel::new("owner/name").unwrap();
    let first_token = |model: HubModel| {
        let vocabulary = model.tokenizer()?.build()?;
        Ok::<_, outlines_vocab::Error>(vocabulary.token_bytes(0.into()).unwrap().to_vec())
    };
    assert_eq!(first_token(model()).unwrap(), b"a");
    assert_eq!(first_token(model().revision("v2").unwrap()).unwrap(), b"b");
    let error = first_token(model().revision("v3").unwrap()).unwrap_err().to_string();
    assert!(error.contains(&status) && error.contains("not in the cache"), "{error}");
    assert!(model().revision("../main").is_err());
}
