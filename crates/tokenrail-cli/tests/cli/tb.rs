use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

/// The exit code, stdout and stderr of `tokenrail tb <line>`, run in a folder.
fn tb(folder: &Path, line: &str, input: &str) -> (i32, String, String) {
    fs::write(folder.join("input"), input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
    command.current_dir(folder).env("RANK", "0").stdin(File::open(folder.join("input")).unwrap());
    let output = command.arg("tb").args(line.split(' ')).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

/// The rows of an export, less their times.
fn rows(folder: &Path) -> Vec<String> {
    let csv = tb(folder, "export logs", "").1;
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
        "{'loss': 1}\r\n",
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
