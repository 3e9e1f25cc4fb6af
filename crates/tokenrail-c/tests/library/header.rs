//! `include/tokenrail.h`, against the source.

use std::{env, fs};

use crate::CRATE;

pub fn committed() -> String {
    fs::read_to_string(format!("{CRATE}/include/tokenrail.h")).unwrap()
}

pub struct Function {
    pub comment: String,
    /// On one line.
    pub declaration: String,
}

pub fn functions() -> Vec<Function> {
    let header = committed();
    let (_, declarations) = header.split_once("extern \"C\" {").unwrap();
    let function = |paragraph: &str| {
        let (comment, code): (Vec<_>, Vec<_>) =
            paragraph.lines().map(str::trim).partition(|line| line.starts_with("//"));
        Function { comment: comment.join(" "), declaration: code.join(" ") }
    };
    declarations.split("\n\n").filter(|part| part.ends_with(");")).map(function).collect()
}

#[test]
fn it_is_current() {
    let config = cbindgen::Config::from_file(format!("{CRATE}/cbindgen.toml")).unwrap();
    let builder =
        cbindgen::Builder::new().with_config(config).with_src(format!("{CRATE}/src/lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    if env::var_os("TOKENRAIL_BLESS").is_some() {
        fs::write(format!("{CRATE}/include/tokenrail.h"), &generated).unwrap();
    }
    assert!(
        committed().as_bytes() == generated,
        "tokenrail.h is out of date: run `TOKENRAIL_BLESS=1 cargo test -p tokenrail-c`"
    );
}

#[test]
fn each_function_says_who_owns_what_and_which_threads_may_call_it() {
    let functions = functions();
    assert!(functions.len() > 40);
    for Function { comment, declaration } in functions {
        assert!(comment.contains("Ownership:") && comment.contains("Threads:"), "{declaration}");
    }
}
