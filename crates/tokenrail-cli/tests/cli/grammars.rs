//! `tokenrail check`, `mask` and `generate`

use std::fs;
use std::process::Command;

const SCHEMA: &str = r#"{"properties": {"a": {"type": "integer"}, "b": {"enum": ["x", "y"]}}, "required": ["a"], "additionalProperties": false}"#;

/// Runs in a folder with the files `grammar`, `text` and `ranks`. Gives the exit code, stdout and stderr.
fn run(args: &str, grammar: &str, text: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    // The tokens `a`, `b`, `ab` and the first byte of `é`.
    for (name, content) in
        [("grammar", grammar), ("text", text), ("ranks", "YQ== 0\nYg== 1\nYWI= 2\nww== 3\n")]
    {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
    command.current_dir(&folder).env("HF_HUB_CACHE", folder.path()).env("HF_HUB_OFFLINE", "1");
    let output = command.args(args.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn check_exits_0_1_or_2_and_says_why() {
    let cases = [
        ("", SCHEMA, "\u{feff} {\"a\": 1}\r\n", 0, ""),
        ("", SCHEMA, "\n{\"a\": 1, \"b\": \"z\"}", 1, "line 2, column 16: found `z`"),
        (
            " --generation",
            SCHEMA,
            "\n{\"a\": 1, \"b\": \"z\"}",
            1,
            "line 2, column 16: found `z` where `x\"` or `y\"` was expected",
        ),
        ("", SCHEMA, r#"{"b": "x", "a": 1}"#, 0, "a model could not generate it"),
        (" --generation", SCHEMA, r#"{"b": "x", "a": 1}"#, 1, "the text with --any-order"),
        (" --generation --any-order", SCHEMA, r#"{"b": "x", "a": 1}"#, 0, ""),
        (" --whitespace compact", SCHEMA, r#"{"a": 1}"#, 1, "column 6"),
        (" --strict-objects", r#"{"properties": {"a": {}}}"#, r#"{"b": 1}"#, 1, "column 3"),
        ("", "root ::= \"ab\"", "ab\n", 1, "only the final newline"),
        ("", "root ::= \"ab\"", "a", 1, "found the end of the text where `b` was expected"),
        ("", r#"{"type": "structural_tag", "format": {"value": "a"}}"#, "1", 1, "`a` was expected"),
        (" --syntax structural-tag", r#"{"value": "a"}"#, "a", 0, ""),
        (" --style qwen_xml", SCHEMA, "<parameter=a>1</parameter>", 0, ""),
        (" --syntax regex", "a+\n", "aa", 0, ""),
        (" --syntax python-regex", "(?!ab)a{,2}b\\Z\r\n", "aab", 0, ""),
        (" --syntax llguidance", "start: /a|ab/\n", "ab", 0, ""),
        ("", "start[lazy]: /.*;/\n", "a;;", 1, "column 3"),
        (
            "",
            r#"{"$id": "https://example.org/s/a.json", "items": {"$ref": "text"}}"#,
            "[[]]",
            2,
            "a schema must be an object",
        ),
        (" --exact", r#"{"format": "regex"}"#, "1", 2, "would be lost"),
        (" --exact --ignore-format regex", r#"{"format": "regex"}"#, r#""a""#, 0, ""),
        ("", r#"{"x-guidance": {"whitespace_flexible": false}}"#, "[1, 2]", 1, "column 4"),
        ("", r#"{"name": "f", "inputSchema": {}}"#, "1", 2, "`inputSchema`"),
        ("", "root ::= root \"a\"", "", 2, "no sentence"),
        ("", r#"{"pattern": "(a)\\1"}"#, "", 2, "#/pattern"),
    ];
    for (flags, grammar, text, expected, words) in cases {
        let (code, _, stderr) = run(&format!("check --grammar grammar text{flags}"), grammar, text);
        assert!(
            code == expected && stderr.contains(words),
            "{grammar} on {text:?}: {code} {stderr}"
        );
    }
}

#[test]
fn mask_lists_tokens_or_shows_why_the_prefix_fails() {
    let mask = |prefix| {
        run(
            &format!("mask --tokenizer ranks --eos 4 --grammar grammar --prefix={prefix}"),
            "root ::= \"a\" [bé]?",
            "",
        )
    };
    assert_eq!(mask("").1, "0\t\"a\"\n2\t\"ab\"\n");
    assert_eq!(mask("a").1, "1\t\"b\"\n3\t\"\\xc3\"\n4\t(EOS)\n");
    let (code, stdout, stderr) = mask("aa");
    assert!(code == 1 && stdout.is_empty() && stderr.contains("column 2: found `a`"), "{stderr}");
}

#[cfg(feature = "generate")]
#[test]
fn generate_refuses_bad_input_with_one_message() {
    let cases = [
        ("--schema absent.json", "", "cannot read absent.json"),
        ("--grammar grammar", "root ::= (", "line 1"),
        ("--schema grammar", "false", "no sentence"),
        ("--choice a", "", "is not in the cache"),
        ("--choice a --model .", "", "config.json"),
        ("--choice a --temperature -1", "", "temperature"),
    ];
    for (flags, grammar, words) in cases {
        let (code, stdout, stderr) = run(&format!("generate --prompt hi {flags}"), grammar, "");
        assert_eq!(
            (code, stdout.as_str(), stderr.matches("error:").count()),
            (2, "", 1),
            "{stderr}"
        );
        assert!(stderr.contains(words), "{stderr}");
    }
}

#[cfg(feature = "generate")]
#[test]
fn the_real_models_output_passes_independent_validators() {
    let binary = env!("CARGO_BIN_EXE_tokenrail");
    let too_few = Command::new(binary)
        .args(["generate", "--prompt=hi", r"--regex=\d{9}", "--max-tokens=8"])
        .output()
        .unwrap();
    let message = String::from_utf8(too_few.stderr).unwrap();
    if message.contains("is not in the cache") {
        return test_oracles::missing("the default model");
    }
    assert!(too_few.status.code() == Some(2) && message.contains("needs at least 9"), "{message}");
    for (regex, is_cut) in [(r"--regex=\d{3}", false), (r"--regex=\d{3,}", true)] {
        let arguments = ["generate", "--prompt=hi", regex, "--max-tokens=3"];
        let stderr = Command::new(binary).args(arguments).output().unwrap().stderr;
        assert_eq!(String::from_utf8(stderr).unwrap().contains("cut short"), is_cut, "{regex}");
    }
    let Some(mut python) = test_oracles::python() else { return };
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/validate_generate.py");
    assert!(python.args([script, binary, "1", "1"]).status().unwrap().success());
}
