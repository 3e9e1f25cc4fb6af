//! `tokenrail convert`

use std::fs;
use std::process::Command;

/// Runs in a folder that holds these files. Gives the exit code, stdout and stderr.
fn convert(files: &[(&str, &[u8])], args: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_tokenrail"));
    let output =
        command.current_dir(&folder).arg("convert").args(args.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn prints_any_syntax_in_any_dialect() {
    let utf16: Vec<u8> =
        "\u{feff}start: \"é\"\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, &[u8]); 6] = [
        ("sub/main.lark", b"%import .words.my_word\nstart: my_word+\n"),
        ("sub/words.lark", b"my_word: \"a\"\n"),
        ("sub/schema.json", br#"{"$ref": "no%20value.json"}"#),
        ("sub/no value.json", br#"{"type": "null"}"#),
        ("regex", b"\\d+ \r\n \r\n"),
        ("notepad.txt", &utf16),
    ];
    for (args, expected) in [
        ("sub/main.lark --to gbnf", "root ::= my-word+\nmy-word ::= \"a\"\n"),
        ("regex --to lark", "start: /[0-9]/+ \" \"\n"),
        ("notepad.txt --to ebnf", "root ::= \"é\"\n"),
        ("notepad.txt --from regex --to lark", "start: \"start: \\\"é\\\"\"\n"),
    ] {
        assert_eq!(convert(&files, args), (0, expected.to_owned(), String::new()));
    }
    let (code, printed, _) = convert(&files, "sub/schema.json --to gbnf");
    assert!(code == 0 && printed.contains("\"null\"") && !printed.contains("true"), "{printed}");
}

#[test]
fn bad_input_names_the_file_and_exits_2() {
    let files: [(&str, &[u8]); 4] = [
        ("latin1", b"start: a\na: \"\xe9\""),
        ("blank", b"\n"),
        ("broken.lark", b"start \"a\""),
        ("endless", b"root ::= root \"a\""),
    ];
    for (name, cause) in [
        ("absent", "cannot read absent"),
        ("latin1", "latin1: line 2 is not UTF-8"),
        ("blank", "blank: the grammar is empty"),
        ("broken.lark", "broken.lark: expected `:`"),
        ("endless", "endless: the grammar has no sentence"),
    ] {
        let (code, stdout, stderr) = convert(&files, &format!("{name} --to gbnf"));
        assert_eq!((code, stdout.as_str()), (2, ""), "{stderr}");
        assert!(stderr.contains(cause), "{stderr}");
    }
}
