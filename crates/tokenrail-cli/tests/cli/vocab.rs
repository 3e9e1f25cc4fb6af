//! `tokenrail vocab`

use std::fs;
use std::process::Command;

/// Runs in a folder that holds `ranks`, a tiktoken file. Gives the exit code, stdout and stderr.
fn vocab(args: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ranks"), "/w== 0\nYg== 1\nIGE= 5\n").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
    command.current_dir(&folder).env("HF_HUB_CACHE", folder.path()).env("HF_HUB_OFFLINE", "1");
    let output = command.arg("vocab").args(args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn prints_a_summary_or_the_text_tokens() {
    let (code, summary, _) = vocab(&["ranks", "--eos", "9", "--eos", "1"]);
    let (facts, hash) = summary.split_once("hash: ").unwrap();
    assert_eq!((code, facts, hash.trim().len()), (0, "kind: tiktoken\nsize: 10\neos: 1, 9\n", 64));
    let (_, dump, _) = vocab(&["ranks", "--eos", "1", "--dump"]);
    assert_eq!(dump, "{\"id\": 0, \"hex\": \"ff\"}\n{\"id\": 5, \"hex\": \"2061\"}\n");
}

#[test]
fn bad_input_gets_one_message_and_exit_2() {
    let uncached = if cfg!(feature = "hub") { "is not in the cache" } else { "no such file" };
    for (args, expected) in [
        (&["ranks"][..], "give its id with --eos"),
        (&["ranks", "--eos", "4000000000"], "past the limit"),
        (&["absent/tokenizer.json"], "no such file or folder"),
        (&["."], "has none of tokenizer.json"),
        (&["openai-community/gpt2"], uncached),
    ] {
        let (code, stdout, stderr) = vocab(args);
        assert_eq!((code, stdout.as_str(), stderr.lines().count()), (2, "", 1), "{stderr}");
        assert!(stderr.contains(expected), "{stderr}");
    }
}
