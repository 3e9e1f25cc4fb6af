use std::fs;
use std::path::Path;
use std::process::Command;

/// The exit code and stdout of `tokenrail ckpt <line>`, run in a folder.
fn ckpt(folder: &Path, line: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
    let output = command.current_dir(folder).arg("ckpt").args(line.split(' ')).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn folder_with(fixture: &str) -> tempfile::TempDir {
    let fixtures = test_oracles::workspace_root().join("crates/ckpt-store/tests/fixtures/pytorch");
    let folder = tempfile::tempdir().unwrap();
    fs::copy(fixtures.join(fixture), folder.path().join("source")).unwrap();
    folder
}

#[test]
fn add_list_verify() {
    let folder = folder_with("expected.safetensors");
    let run = |line| ckpt(folder.path(), line);
    let source = fs::read(folder.path().join("source")).unwrap();
    assert_eq!(run("add run source --step 0 --score -1.5").0, 0);
    let second = run("add run source --step 7 --score -2e-1 --keep 1");
    assert_eq!(second.1, "saved model_7.safetensors\nwon rank 0\nremoved checkpoint 0\n");
    for refused in ["add run source --step 8 --score nan", "add run absent --step 8", "verify typo"]
    {
        assert_eq!(run(refused).0, 2, "{refused}");
    }

    let listed: serde_json::Value = serde_json::from_str(&run("list run --json").1).unwrap();
    assert_eq!((listed[0]["index"].as_u64(), listed[2]["score"].as_f64()), (Some(7), Some(-1.5)));
    assert_eq!(run("list run").1.lines().count(), 3);
    assert_eq!(run("verify run").0, 0);

    let victim = folder.path().join("run/best_model_1.safetensors");
    let mut bytes = fs::read(&victim).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(victim, bytes).unwrap();
    let (code, report) = run("verify run");
    assert!(code == 1 && report.contains("best_model_1.safetensors is damaged"), "{report}");
    assert_eq!(fs::read(folder.path().join("source")).unwrap(), source);
}

#[test]
fn a_state_dict_is_imported_where_the_feature_is_on() {
    let folder = folder_with("archive.pt");
    let code = ckpt(folder.path(), "add run source --step 1").0;
    let is_saved = folder.path().join("run/model_1.safetensors").exists();
    assert_eq!((code, is_saved), if cfg!(feature = "pytorch") { (0, true) } else { (2, false) });
}

#[test]
fn add_names_the_ranks_that_it_evicts() {
    let folder = folder_with("expected.safetensors");
    ckpt(folder.path(), "add run source --step 1 --score 1");
    let printed = ckpt(folder.path(), "add run source --step 2 --score 2 --keep-best 1").1;
    assert!(printed.ends_with("won rank 0\nevicted the checkpoint that had rank 0\n"), "{printed}");
}

#[test]
fn add_refuses_stdin() {
    let folder = folder_with("expected.safetensors");
    fs::rename(folder.path().join("source"), folder.path().join("-")).unwrap();
    assert_eq!(ckpt(folder.path(), "add run - --step 1").0, 2);
}

#[test]
fn a_run_is_rewound_and_exported_and_its_policy_is_remembered() {
    let folder = folder_with("expected.safetensors");
    let run = |line: &str| ckpt(folder.path(), line);
    run("add run source --step 1 --keep 9");
    for step in 2..=9 {
        assert!(
            !run(&format!("add run source --step {step} --score {step}")).1.contains("removed")
        );
    }
    assert!(run("rewind run --to 7").1.ends_with("the newest checkpoint is now 7\n"));
    for (options, source) in
        [("", "model_7"), (" --step 2", "model_2"), (" --best", "best_model_0")]
    {
        let printed = run(&format!("export run out{options}")).1;
        assert!(printed.ends_with(&format!(" from {source}.safetensors\n")), "{printed}");
    }
    assert_eq!(run("add again out/model.safetensors --step 0").0, 0);
    assert_eq!(run("add run run/rewound_1_model_9.safetensors --step 9").0, 0);
    for refused in [
        "export run out --step 8",
        "rewind run --to 0",
        "rewind typo --to 1",
        "add run source --step 1 --key a",
    ] {
        assert_eq!(run(refused).0, 2, "{refused}");
    }
}
