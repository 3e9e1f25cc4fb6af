use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// The exit code and stdout of `tokenrail npu <line>`, run in a folder.
fn npu(folder: &Path, line: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
    let output = command.current_dir(folder).arg("npu").args(line.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn explain() {
    let run = |line| npu(Path::new("."), line);
    let (code, text) = run("explain err02200");
    assert!(code == 0 && text.starts_with("ERR02200 DIST call hccl api failed\n"), "{text}");
    let (code, text) = run("explain el0004");
    assert!(code == 0 && text.contains("Memory could not be allocated"), "{text}");
    for (line, words) in [
        ("explain 507035", "vector core"),
        ("explain code:161002,", "refused an argument"),
        ("explain EI0009", "link to another device"),
        ("explain EZ9903:507048", "usually a collective"),
    ] {
        let (code, text) = run(line);
        assert!(code == 0 && text.contains(words), "{text}");
    }
    assert_eq!((run("explain EZ0777").0, run("explain 507777").0), (1, 1));
    assert_eq!((run("explain ERR02777").0, run("explain hccl").0), (1, 2));
}

#[test]
fn triage() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line| npu(folder.path(), line);
    for rank in 0..6 {
        let error = if rank == 3 {
            "ERR00006 PTA memory error"
        } else {
            "ERR02200 DIST call hccl api failed"
        };
        let log =
            format!("why\n[ERROR] 2026-03-01-14:05:09 (PID:42, Device:1, RankID:{rank}) {error}\n");
        fs::write(folder.path().join(format!("{rank}.log")), log).unwrap();
    }
    let report: Value = serde_json::from_str(&run("triage 2.log 3.log --json").1).unwrap();
    let first =
        ["code", "rank", "device", "pid", "time", "file", "line"].map(|key| &report["first"][key]);
    assert_eq!(json!(first), json!(["ERR00006", 3, 1, 42, "2026-03-01-14:05:09", "3.log", 2]));
    let cause = json!({"text": "why (ERR00006 PTA memory error)", "file": "3.log", "line": 2});
    assert_eq!(report["cause"], cause);
    assert_eq!(report["counts"], json!({"ERR00006": 1, "ERR02200": 1}));

    let (code, text) = run("triage .");
    assert!(
        code == 0 && text.contains("3.log:2\n  why\n") && text.ends_with("ranks 0-2, 4-5\n"),
        "{text}"
    );

    let empty: Value = serde_json::from_str(&run("triage - --json").1).unwrap();
    assert_eq!((empty.get("first"), &empty["counts"]), (Some(&Value::Null), &json!({})));
    assert_eq!(run("triage typo").0, 2);
}
