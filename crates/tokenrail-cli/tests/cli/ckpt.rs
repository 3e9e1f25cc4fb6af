use std::fs;
use std::path::Path;
use std::process::Command;

/// The exit code and stdout of `tokenrail ckpt <line>`, run in a folder.
fn ckpt(folder: &Path, line: &str) -> (i32, String) {
    run_with(Command::new(env!("CARGO_BIN_EXE_tokenrail")), folder, line)
}

fn run_with(mut command: Command, folder: &Path, line: &str) -> (i32, String) {
    let output = command.current_dir(folder).arg("ckpt").args(line.split(' ')).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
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
    for refused in ["add run source", "add run absent --step 8", "verify typo"] {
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

/// Every command in turn on a `Trainer`'s folders. `STORE` stands for the store.
fn check_session(folder: &Path, run: impl Fn(&str) -> (i32, String)) {
    for (step, byte) in [(10, 1), (20, 2), (30, 3)] {
        let trainers = folder.join(format!("checkpoint-{step}"));
        fs::create_dir(&trainers).unwrap();
        let header = br#"{"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}"#;
        let weights = [&(header.len() as u64).to_le_bytes()[..], header, &[byte]].concat();
        fs::write(trainers.join("model.safetensors"), weights).unwrap();
        fs::write(trainers.join("trainer_state.json"), format!("{{\"global_step\": {step}}}"))
            .unwrap();
    }
    let written = |verb: &str, source: &str| {
        let line =
            |name| format!("{verb} {} from {source}\n", Path::new("out").join(name).display());
        line("model.safetensors") + &line("trainer_state.json")
    };
    for (line, code, printed) in [
        ("latest STORE", 1, ""),
        ("verify STORE", 2, "0 intact, 0 well formed but without a checksum\n"),
        ("remove STORE --step 10", 2, ""),
        ("add STORE checkpoint-10 --score 1", 0, "saved model_10.safetensors\nwon rank 0\n"),
        ("add STORE checkpoint-20 --score nan", 0, "saved model_20.safetensors\nwon no rank\n"),
        ("add STORE checkpoint-20", 0, "saved model_20.safetensors\n"),
        (
            "add STORE checkpoint-30 --step 20",
            0,
            "saved model_20.safetensors\nset aside rewound_1_model_20.safetensors\n",
        ),
        ("latest STORE", 0, "20\n"),
        ("verify STORE", 0, "3 intact, 0 well formed but without a checksum\n"),
        ("export STORE out --best", 0, &written("wrote", "best_model_0.safetensors")),
        (
            "rewind STORE --to 10",
            0,
            "set aside rewound_2_model_20.safetensors\nthe newest checkpoint is now 10\n",
        ),
        ("remove STORE --step 10", 2, ""),
        ("add STORE STORE/rewound_1_model_20.safetensors", 0, "saved model_20.safetensors\n"),
        ("remove STORE rewound_1_model_20", 0, "removed rewound_1_model_20.safetensors\n"),
        ("remove STORE 10", 0, "removed model_10.safetensors\nremoved best_model_0.safetensors\n"),
        ("export STORE out", 0, &written("replaced", "model_20.safetensors")),
        ("export STORE s3://runs/out", 2, ""),
        ("add gs://runs/a checkpoint-10", 2, ""),
        ("list https://example.com/a", 2, ""),
    ] {
        assert_eq!(run(line), (code, printed.to_owned()), "{line}");
    }
    assert_eq!(run("list STORE").1.lines().count(), 1);
    let read = |name: &str| fs::read(folder.join(name)).unwrap();
    assert_eq!(read("out/trainer_state.json"), read("checkpoint-20/trainer_state.json"));
    assert_eq!(read("out/model.safetensors").last(), Some(&2));
    assert!(!folder.join("s3:").exists() && !folder.join("gs:").exists());
}

#[test]
fn every_command_works_in_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    check_session(folder.path(), |line| ckpt(folder.path(), &line.replace("STORE", "run")));
}

#[cfg(feature = "s3")]
#[test]
fn every_command_works_on_s3() {
    let Some(server) = test_oracles::seaweedfs::Server::start() else { return };
    let folder = tempfile::tempdir().unwrap();
    check_session(folder.path(), |line| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
        command.env_clear().env("AWS_ENDPOINT_URL", server.endpoint());
        command.envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")]);
        run_with(command, folder.path(), &line.replace("STORE", "s3://runs/team/a"))
    });
}

#[cfg(not(feature = "s3"))]
#[test]
fn s3_is_refused_without_its_feature() {
    let folder = folder_with("expected.safetensors");
    assert_eq!(ckpt(folder.path(), "add s3://runs/a source --step 1").0, 2);
    assert!(!folder.path().join("s3:").exists());
}
