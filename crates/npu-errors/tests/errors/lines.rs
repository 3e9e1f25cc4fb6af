use std::error::Error as _;

use npu_errors::{Code, ErrorKind, Line, Submodule, Tag, find_lines};
use proptest::prelude::*;

#[test]
fn the_table_is_torch_npus() {
    let submodules =
        Submodule::ALL.iter().map(|each| format!("{} {}", each.as_str(), each.number()));
    assert_eq!(
        Vec::from_iter(submodules).join(", "),
        "PTA 0, OPS 1, DIST 2, GRAPH 3, PROF 4, UNKNOWN 99"
    );
    let kinds = ErrorKind::ALL.iter().map(|each| format!("{} {}", each.number(), each.as_str()));
    assert_eq!(
        Vec::from_iter(kinds).join(", "),
        "0 success, 1 invalid parameter, 2 invalid type, 3 invalid value, 4 invalid pointer, \
         5 internal error, 6 memory error, 7 feature not supported, 8 resource not found, \
         9 resource unavailable, 10 system call failed, 11 timeout error, 12 permission error, \
         100 call acl api failed, 200 call hccl api failed, 300 call ge api failed, \
         999 applicaiton exception"
    );
    for bad in ["", "ERR", "ERR0220", "ERR022000", "ERR+2200", "ERRé200"] {
        assert!(bad.parse::<Code>().is_err(), "{bad}");
    }
}

const HEAD: &str = "[ERROR] 2026-03-01-14:05:09 (PID:7, Device:1, RankID:-1)";

/// The shapes are those of bug reports against vLLM, SGLang, verl and torch_npu.
#[test]
fn lines_are_read_in_the_shapes_that_logs_have() {
    let acl = "ERR00100 PTA call acl api failed";
    for shape in [
        "{}.\r\n",
        "worker-1: {}.",
        "[rank12]: {}\n[Error]: Model execution failed.",
        "(Server pid=1) (Worker_TP1 pid=7) ERROR 03-01 14:05:09 [executor.py:671] {}.",
        "\x1b[1;36m(EngineCore pid=7)\x1b[0;0m \x1b[31m{}\x1b[0m",
        r#"{"message":"copy failed, error code is 161002\n{}.\n[PID: 7] too many dimensions"}"#,
        "RuntimeError('bad\\n{}')",
        " 45%|████▌     | 9/20 [00:03<00:04]{}Traceback (most recent call last):",
    ] {
        let text = [b"\xff\xfe", shape.replace("{}", &format!("{HEAD} {acl}")).as_bytes(), b"\xc3"]
            .concat();
        assert_eq!(
            Vec::from_iter(find_lines(&text).map(|line| line.to_string())),
            [format!("{HEAD} {acl}")],
            "{shape}"
        );
    }
    for (text, expected) in [
        (
            "{} ERR99999 UNKNOWN application exception{} ERR99999 UNKNOWN applicaiton exception",
            &["UNKNOWN application exception", "UNKNOWN applicaiton exception"][..],
        ),
        ("{} ERR07042 NEW call some api failed.\r\n", &["NEW call some api failed"]),
        ("{} \x1b[01;31m\x1b[KERR00006\x1b[m\x1b[K PTA \x1b[1mmemory error", &["PTA memory error"]),
        ("{}\u{a0}ERR00006\u{a0}PTA memory\u{a0}error", &["PTA memory error"]),
        ("{} ERR00006\nPTA", &[" "]),
        ("{} ERR0000 PTA success {} ERR000001 PTA success", &[]),
        ("{} ERR00000 PTA success, says RankID:3", &["PTA success"]),
    ] {
        let text = text.replace("{}", HEAD);
        let found = find_lines(&text).map(|line| format!("{} {}", line.submodule, line.message));
        assert_eq!(Vec::from_iter(found), expected, "{text}");
    }
    let coloured = "[\x1b[31mERROR\x1b[0m] \x1b[2m2026-03-01-14:05:09\x1b[0m (PID:\x1b[1m7\x1b[0m, Device:, RankID:\x1b[1m3\x1b[0m) ERR00006";
    let line = find_lines(coloured).next().unwrap();
    assert_eq!((line.pid, line.device, line.rank), (7, -1, 3));
}

#[test]
fn a_tagged_result_keeps_its_source() {
    let error =
        "x".parse::<u8>().tag(Submodule::Ops, ErrorKind::InvalidValue, "bad size").unwrap_err();
    assert_eq!(error.code(), "ERR01003".parse().ok());
    assert!(error.source().unwrap().is::<std::num::ParseIntError>());
    assert!(error.to_string().starts_with("bad size\n[ERROR] "));
    assert!(
        format!("{error:?}")
            .ends_with("OPS invalid value\nCaused by: invalid digit found in string")
    );
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn formatting_then_parsing_is_the_identity(
        submodule in prop::sample::select(Submodule::ALL),
        kind in prop::sample::select(ErrorKind::ALL),
        time in "[0-9]{4}(-[0-9]{2}){3}(:[0-9]{2}){2}",
        (pid, device, rank) in any::<(u32, i32, i32)>(),
        newer in prop::option::of(("[0-9]{2}5[0-9]{2}", "[A-Z]{1,8}", "[a-z]{1,9}( [a-z]{1,9}){0,4}")),
        before: Vec<u8>,
        after: Vec<u8>,
    ) {
        let mut line = Line::now(submodule, kind);
        (line.time, line.pid, line.device, line.rank) = (time.parse().unwrap(), pid, device, rank);
        if let Some((code, submodule, message)) = newer {
            (line.code, line.submodule, line.message) = (code.parse().unwrap(), submodule, message);
        }
        let text = [&before, &b" "[..], line.to_string().as_bytes(), b"\n", &after].concat();
        prop_assert_eq!(Vec::from_iter(find_lines(&text)), [line.clone()]);
        prop_assert_eq!(serde_json::from_str::<Line>(&serde_json::to_string(&line).unwrap()).unwrap(), line);
    }

    #[test]
    fn a_mangled_line_never_panics(cut in 0..90usize, len in 0..9usize, noise in "[\\[\x1b0-9:,() mé-]{0,14}") {
        let mut text = format!("{HEAD} ERR02200 DIST call hccl api failed").into_bytes();
        text.splice(cut..(cut + len).min(text.len()), noise.bytes());
        prop_assert!(find_lines(&text).count() <= 1);
    }
}
