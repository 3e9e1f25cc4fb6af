use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

/// The exit code, stdout and stderr of `tokenrail tb <line>`, run in a folder as rank 3 of a job.
fn tb(folder: &Path, line: &str, input: &str) -> (i32, String, String) {
    fs::write(folder.join("input"), input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
    command.current_dir(folder).env("RANK", "3").stdin(File::open(folder.join("input")).unwrap());
    let output = command.arg("tb").args(line.split(' ')).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

/// The rows of an export, less their times.
fn rows(folder: &Path) -> Vec<String> {
    rows_of(folder, "export logs")
}

fn rows_of(folder: &Path, line: &str) -> Vec<String> {
    let csv = tb(folder, line, "").1;
    let cells = csv.lines().map(|row| row.split(',').collect::<Vec<_>>());
    cells.map(|cells| [0, 1, 2, 4].map(|index| cells[index]).join(",")).collect()
}

#[test]
fn log_then_export() {
    let folder = tempfile::tempdir().unwrap();
    let input = [
        "\u{feff}{\"hparams\": {\"note\": \"\\\" NaN\"}}",
        "",
        r#"{"step": 3.0, "metrics": {"a": 0.1, "b": NaN, "c": {"d": -Infinity}}}"#,
    ];
    let (code, printed, _) = tb(folder.path(), "log logs", &input.join("\r\n"));
    assert_eq!((code, Path::new(printed.trim_end())), (0, Path::new("logs/default/version_0")));
    let table = fs::read_to_string(folder.path().join(printed.trim_end()).join("meta_tags.csv"));
    assert_eq!(table.unwrap(), "key,value\nnote,\"\"\" NaN\"\n");
    tb(folder.path(), "log logs --name x --version 7", r#"{"metrics": {"a": 1}}"#);
    let expected = [
        "run,tag,step,value",
        "default/version_0,a,3,0.1",
        "default/version_0,b,3,NaN",
        "default/version_0,c/d,3,-inf",
        "x/version_7,a,0,1.0",
    ];
    assert_eq!(rows(folder.path()), expected);

    let file = folder.path().join("logs/other.tfevents");
    for (contents, code) in [("torn", 0), ("not an event file", 1)] {
        fs::write(&file, contents).unwrap();
        let (status, _, warning) = tb(folder.path(), "export logs", "");
        assert!(status == code && warning.contains("at byte 0"), "{warning}");
        assert_eq!(rows(folder.path()), expected);
    }
    assert_eq!(tb(folder.path(), "export typo", "").0, 2);
}

#[test]
fn a_bad_line_is_named_and_the_ones_before_it_are_kept() {
    for bad in [
        "{",
        "[]",
        "{}",
        r#"{"loss": 1}"#,
        r#"{"metrics": {"a": 1, "b": "x"}}"#,
        r#"{"step": 1.5, "metrics": {}}"#,
    ] {
        let folder = tempfile::tempdir().unwrap();
        let input = format!("{{\"metrics\": {{\"a\": 2}}}}\n\n{bad}\n");
        let (code, _, message) = tb(folder.path(), "log logs --version v", &input);
        assert!(code == 2 && message.starts_with("error: line 3: "), "{message}");
        assert_eq!(rows(folder.path())[1..], ["default/v,a,0,2.0"]);
    }
}

#[test]
fn lenient_passes_other_lines_through_and_reads_to_the_end() {
    let folder = tempfile::tempdir().unwrap();
    let others = [
        "Loading\n\n",
        " 10%\r",
        "{'loss', 1}\r\n",
        "{\"note\": \"a\"}\n{\n",
        &"{".repeat(17 << 20),
    ];
    let records = [
        "{\"step\": 3, \"loss\": 0.5, \"note\": null, \"ok\": true, \"eval\": {\"f1\": NaN}}\n",
        "{\"step\": 4, \"metrics\": {\"loss\": 0.25, \"split\": \"dev\"}}\r\n",
        "",
        "",
        "",
    ];
    let input: String =
        others.iter().zip(records).flat_map(|(other, record)| [other, record]).collect();
    let (code, printed, _) = tb(folder.path(), "log logs --version v --lenient", &input);
    assert!(code == 0 && printed.split_once('\n').unwrap().1 == others.concat());
    let mut logged = rows(folder.path()).split_off(1);
    logged.sort();
    assert_eq!(
        logged,
        ["default/v,eval/f1,3,NaN", "default/v,loss,3,0.5", "default/v,loss,4,0.25"]
    );

    // `input` is a file, so no folder can be made in it.
    let (code, printed, warning) = tb(folder.path(), "log input --lenient", &input);
    assert!(code == 2 && printed == input && warning.starts_with("warning: "), "{warning}");
}

#[test]
fn lenient_hides_no_line_that_may_be_a_message() {
    let folder = tempfile::tempdir().unwrap();
    let message = "{\"error\": \"cannot reach the data\", \"code\": 503}\r\n";
    let input = format!("{message}{{\"global_step\": 7, \"loss\": 0.5}}\n");
    let printed = tb(folder.path(), "log logs --version v --lenient", &input).1;
    assert_eq!(printed.split_once('\n').unwrap().1, message);
    assert_eq!(rows(folder.path())[1..], ["default/v,code,0,503.0", "default/v,loss,7,0.5"]);
}

/// Logs `input` leniently, and compares the rows and what is left on stdout.
#[track_caller]
fn check_lenient(options: &str, input: &str, expected: &[&str], shown: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (code, printed, _) =
        tb(folder.path(), &format!("log logs --name  --version v --lenient{options}"), input);
    let logged = rows(folder.path()).split_off(1);
    assert_eq!(Vec::from_iter(logged.iter().map(|row| &row[2..])), expected);
    assert_eq!((code, printed.split_once('\n').unwrap().1), (0, shown));
}

#[test]
fn lenient_finds_a_record_behind_other_text() {
    let bar = "\r 10%|█         | 1/10 [00:01<00:09,  1.00it/s, set={1}]";
    for before in [bar, "\r3it [00:01, 2.9it/s]\x1b[A", "[default0]:", "INFO done: "] {
        for end in ["\n", "\r\n", ""] {
            let input = format!("{before}{{\"step\": 4, \"loss\": 0.5}}{end}");
            check_lenient("", &input, &["loss,4,0.5"], &format!("{before}{end}"));
        }
    }
    let (first, second) = (r#"{"step": 1, "a": 1}"#, r#"{"step": 2, "a": 2}"#);
    check_lenient(
        "",
        &format!("{first}{second}\n"),
        &["a,1,1.0", "a,2,2.0"],
        &format!("{first}\n"),
    );
    let input = format!("Config: {{'lr': 0.1}}\n{bar}{{'loss': 2}}\n{bar}\r    \r{{'loss': 1}}\n");
    check_lenient("", &input, &["loss,0,2.0", "loss,1,1.0"], &input);
}

#[test]
fn lenient_reads_pythons_dicts() {
    for (dict, expected) in [
        (
            "{'epoch': '0.02', 'loss': '2.31', 'lr': '5e-05'}",
            &["epoch,0,0.02", "loss,0,2.31", "lr,0,5e-5"][..],
        ),
        (
            "{'a': nan, 'b': -inf, 'c': 'nan', 'ok': True, 'no': None}",
            &["a,0,NaN", "b,0,-inf", "c,0,NaN"],
        ),
        (
            "{'a': np.float64(0.5), 'b': tensor(2., device='npu:0', grad_fn=<AddBackward0>)}",
            &["a,0,0.5", "b,0,2.0"],
        ),
        (r#"{'f1': {0: 1}, 'shape': (1,), "it's": 'a \'}\' b', 'eta': '1m 3s'}"#, &["f1/0,0,1.0"]),
        ("{'loss': 1} is what it printed", &[]),
        (&"{'a': ".repeat(100_000), &[]),
    ] {
        check_lenient("", dict, expected, dict);
    }
}

#[test]
fn a_step_is_read_from_any_key() {
    for (key, record, step) in [
        ("iter", r#"{"Iter": 7, "loss": 1}"#, 7),
        ("epoch", "{'epoch': '2.5', 'loss': '1'}", 2),
        ("train/n", r#"{"train": {"n": 7}, "loss": 1}"#, 7),
        ("global_step/max_steps", "{'loss': 1, 'global_step/max_steps': '5/100'}", 5),
    ] {
        check_lenient(&format!(" --step-key {key}"), record, &[&format!("loss,{step},1.0")], "");
    }
    let folder = tempfile::tempdir().unwrap();
    let input = "{\"iter\": 7, \"metrics\": {\"a\": 1}}\n{\"metrics\": {\"a\": 2, \"iter\": 9}}";
    tb(folder.path(), "log logs --version v --step-key iter", input);
    assert_eq!(rows(folder.path())[1..], ["default/v,a,7,1.0", "default/v,a,9,2.0"]);
    let warning = tb(folder.path(), "log logs --step-key typo", r#"{"metrics": {"a": 1}}"#).2;
    assert!(warning.contains("no record had \"typo\""), "{warning}");
}

#[test]
fn records_are_counted_across_restarts_and_purged_ones_can_be_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let log = |options: &str, values: &[u8]| {
        let lines = values.iter().map(|value| format!("{{\"metrics\": {{\"a\": {value}}}}}\n"));
        tb(folder.path(), &format!("log logs{options}"), &String::from_iter(lines));
    };
    log(" --version other", &[1, 1, 1]);
    log(" --version v", &[1, 2]);
    log(" --version v", &[3, 4]);
    log(" --version v --purge-step 3", &[5]);
    log(" --version v --purge-step 1", &[6]);
    log(" --version v", &[7]);
    let points = |line| {
        let rows = rows_of(folder.path(), line).split_off(4);
        Vec::from_iter(rows.iter().map(|row| &row["default/v,a,".len()..])).join(" ")
    };
    assert_eq!(points("export logs"), "0,1.0 1,2.0 2,3.0 3,4.0 3,5.0 1,6.0 2,7.0");
    assert_eq!(points("export logs --skip-purged"), "0,1.0 1,6.0 2,7.0");
}

#[test]
fn the_current_hyperparameters_are_exported() {
    let folder = tempfile::tempdir().unwrap();
    let first = r#"{"hparams": {"lr": 0.1, "net": {"depth": 100, "bias": true}, "f": "=1,2"}}"#;
    for input in [first, r#"{"hparams": {"lr": 1e-8}}"#] {
        assert_eq!(tb(folder.path(), "log logs --name  --version v", input).2, "");
    }
    let expected = "run,key,value\nv,f,\"'=1,2\"\nv,lr,1e-8\nv,net/bias,true\nv,net/depth,100\n";
    assert_eq!(tb(folder.path(), "export logs --hparams", "").1, expected);
}

#[test]
fn it_says_when_it_logs_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let record = r#"{"step": 1, "metrics": {"a": 1}}"#;
    for (line, code, words) in [
        ("log logs --rank-zero-only", 0, "rank 3, so nothing is logged"),
        ("log s3://bucket/logs", 2, "is a URL"),
        ("log gs://bucket/logs --lenient", 2, "is a URL"),
        ("export s3://bucket/logs", 2, "is a URL"),
    ] {
        let (status, printed, message) = tb(folder.path(), line, record);
        assert!(
            status == code && printed.is_empty() && message.contains(words),
            "{line}: {message}"
        );
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert!(tb(folder.path(), "log logs --lenient", "Loading\n").2.contains("nothing was logged"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_does_not_close_the_pipe() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    for options in [&[][..], &["--lenient"]] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
        command.current_dir(folder.path()).args(["tb", "log", "logs"]).args(options);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let interrupt = format!("kill -INT {}", child.id());
        assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
        let last_words = b"Saving\n{\"step\": 9, \"metrics\": {\"a\": 1}}\n";
        child.stdin.take().unwrap().write_all(last_words).unwrap();
        assert!(child.wait().unwrap().success());
        assert_eq!(rows(folder.path())[1..], ["default/version_0,a,9,1.0"]);
    }
}
