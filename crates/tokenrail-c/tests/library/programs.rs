//! C programs, built with the system's compiler.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::{CRATE, header};

const WARNINGS: &str = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror";

/// Runs a shell script in a new folder, and returns what it prints. `$CRATE` is this crate's folder,
/// and `$BUILT` that of its libraries. `None` if one of the tools is missing.
fn run(name: &str, tools: &[&str], script: &str) -> Option<String> {
    let is_missing = |tool: &&&str| Command::new(tool).arg("--version").output().is_err();
    if let Some(tool) = tools.iter().find(is_missing) {
        test_oracles::missing(tool);
        return None;
    }
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("tokenrail-c").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(&folder).env("CRATE", CRATE).env("WARNINGS", WARNINGS);
    // Cargo's path may hold a library from an older build.
    shell.env_remove("LD_LIBRARY_PATH");
    let output =
        shell.env("BUILT", env::current_exe().unwrap().parent().unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::remove_dir_all(folder).unwrap();
    String::from_utf8(output.stdout).ok()
}

/// A script that builds `test.c` as `test`, under AddressSanitizer, which also looks for leaks.
const SANITIZE: &str = r#"
export ASAN_OPTIONS=detect_leaks=1
cc -g -fsanitize=address,undefined -fno-sanitize-recover=all $WARNINGS -o test test.c \
    -I"$CRATE/include" -I"$CRATE/tests/library" -L"$BUILT" -Wl,-rpath,"$BUILT" -ltokenrail_c -pthread
"#;

fn run_sanitized(name: &str, source: &str, command: &str) -> Option<String> {
    run(name, &["cc"], &format!("cat > test.c <<'END'\n{source}\nEND\n{SANITIZE}{command}"))
}

#[test]
fn the_header_compiles_without_warnings_as_c99_and_as_cpp() {
    let script = r#"
        cc -std=c99 -Wstrict-prototypes $WARNINGS -fsyntax-only -x c "$CRATE/include/tokenrail.h"
        c++ -std=c++11 $WARNINGS -fsyntax-only -x c++ "$CRATE/include/tokenrail.h"
    "#;
    run("header", &["cc", "c++"], script);
}

#[test]
fn the_interface_works_under_address_sanitizer() {
    run_sanitized("interface", "#include \"interface.c\"", "./test scratch.tiktoken");
}

#[test]
fn the_sanitizer_sees_a_handle_that_is_not_freed() {
    let source = "#include \"check.h\"
        int main(void) {
            tokenrail_options *options;
            for (int i = 0; i < 9; i++) OK(tokenrail_options_new(&options, &error));
        }";
    if let Some(printed) = run_sanitized("leak", source, "! ./test 2>&1") {
        assert!(printed.contains("detected memory leaks"), "{printed}");
    }
}

#[test]
fn every_function_survives_null_pointers() {
    let call = |declaration: &str| {
        let (start, parameters) = declaration.split_once('(').unwrap();
        let name = start.rsplit([' ', '*']).next().unwrap();
        let argument = |parameter: &str| match parameter {
            _ if parameter.contains("**error") => "&error",
            _ if parameter.contains('*') || parameter.contains("encode") => "NULL",
            _ if parameter.starts_with("void)") => "",
            _ => "1",
        };
        let call =
            format!("{name}({})", Vec::from_iter(parameters.split(',').map(argument)).join(", "));
        match name {
            "tokenrail_error_new" => format!("tokenrail_error_free({call});\n"),
            _ if call.contains("&error") => format!("FAILS(NULL_POINTER, \"is NULL\", {call});\n"),
            _ => format!("{call};\n"),
        }
    };
    let calls: String = header::functions().iter().map(|one| call(&one.declaration)).collect();
    run_sanitized(
        "nulls",
        &format!("#include \"check.h\"\nint main(void) {{\n{calls}}}"),
        "./test",
    );
}

#[test]
fn the_example_builds_through_pkg_config_with_either_library() {
    let script = r#"
        make -s -C "$CRATE" install-built BUILT="$BUILT" PREFIX="$PWD/prefix"
        export PKG_CONFIG_PATH="$PWD/prefix/lib/pkgconfig"
        pkg-config --modversion tokenrail
        c++ $WARNINGS -x c++ "$CRATE/examples/decode.c" $(pkg-config --cflags --libs tokenrail) -o shared
        LD_LIBRARY_PATH=prefix/lib ./shared
        rm prefix/lib/*.so
        cc -std=c99 $WARNINGS "$CRATE/examples/decode.c" $(pkg-config --static --cflags --libs tokenrail) -o static
        ./static
    "#;
    let Some(printed) = run("example", &["cc", "c++", "make", "pkg-config"], script) else {
        return;
    };
    let lines: Vec<&str> = printed.lines().collect();
    assert_eq!((lines.len(), lines[0]), (3, env!("CARGO_PKG_VERSION")));
    for line in &lines[1..] {
        assert!((18..100).any(|age| *line == format!("{{\"age\":{age}}}")), "{line}");
    }
}
