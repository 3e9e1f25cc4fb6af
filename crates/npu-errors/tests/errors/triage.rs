use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use npu_errors::{Report, Triage};
use proptest::prelude::*;

fn line(second: u8, rank: i32, code: &str) -> String {
    format!("[ERROR] 2026-03-01-14:05:{second:02} (PID:9, Device:0, RankID:{rank}) ERR{code} X y\n")
}

fn triage(log: impl AsRef<[u8]>) -> Report {
    let mut triage = Triage::new();
    triage.read("log", log.as_ref()).unwrap();
    triage.finish()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_device_timeout_is_an_echo_too() {
    let log = ["error code is 107020\n", &line(1, 0, "00100"), &line(1, 1, "00100")].concat();
    assert_eq!(triage(log).first.unwrap().error.rank, 1);
}

#[test]
fn the_context_is_the_ranks_own_message() {
    let (echo, cause) = (line(2, 0, "02200"), line(1, 1, "00006"));
    for (log, expected) in [
        (format!("\u{feff}a\r\n\r\n\x1b[31mb\x07\r\n{cause}"), &["a", "b"][..]),
        (format!("old\n{echo}new\n{cause}"), &["new"]),
        (
            format!("[rank1]: a\n[rank0]: x\n[rank0]: {echo}[rank1]: b\n[rank1]: {cause}"),
            &["[rank1]: a", "[rank1]: b"],
        ),
        (format!("a\n{{\"error\": \"b\\n{cause}"), &["a", "{\"error\": \"b\\n"]),
        (format!("{}{cause}", "a\n".repeat(50)), &["a"; 10]),
    ] {
        assert_eq!(triage(&log).first.unwrap().context, expected, "{log}");
    }
}

#[test]
fn a_line_is_found_once_wherever_the_buffer_ends() {
    for padding in (288 << 10) - 120..(288 << 10) + 3200 {
        if padding % 1024 > 900 || padding % 1024 < 10 {
            let report = triage(
                ["x".repeat(padding), "\nwhy\n".into(), line(1, 1, "00006"), " ".repeat(2000)]
                    .concat(),
            );
            let first = report.first.unwrap();
            assert_eq!((first.line, &*first.error.message, &*first.context[1]), (3, "y", "why"));
            assert_eq!(report.groups[0].count, 1);
        }
    }
}

#[test]
fn folders_gzip_and_damage() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::create_dir(path("node")).unwrap();
    let utf16 = format!("\u{feff}{}", line(5, 0, "02200"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let cut = gzip(&(line(4, 2, "02200") + &"x".repeat(100_000)));
    for (name, bytes) in [
        ("a.log", utf16),
        ("b.gz", cut[..cut.len() - 20].to_vec()),
        ("c.zst", b"\x28\xb5\x2f\xfd".to_vec()),
        ("empty", Vec::new()),
        ("node/1", [gzip("why\n"), gzip(&line(3, 1, "00006"))].concat()),
    ] {
        fs::write(path(name), bytes).unwrap();
    }
    let (mut triage, mut problems) = (Triage::new(), Vec::new());
    for name in ["", "a.log"] {
        triage.read_path(path(name), |problem| problems.push(problem.to_string())).unwrap();
    }
    assert!(triage.read_path(path("typo"), drop).is_err());
    assert!(
        matches!(&problems[..], [b, c] if b.ends_with("b.gz") && c.ends_with("c.zst")),
        "{problems:?}"
    );

    let report = serde_json::to_value(triage.finish()).unwrap();
    assert_eq!(report["counts"], serde_json::json!({"ERR00006": 1, "ERR02200": 2}));
    assert_eq!((&report["first"]["rank"], &report["first"]["line"]), (&1.into(), &2.into()));
    assert_eq!(path("node/1"), std::path::Path::new(report["first"]["file"].as_str().unwrap()));
}

/// Each with whether it ranks behind at equal times.
const CODES: &[(&str, bool)] = &[
    ("00006", false),
    ("00100", false),
    ("77777", false),
    ("00011", true),
    ("02011", true),
    ("02200", true),
    ("99999", true),
];

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn triage_agrees_with_a_sort(errors in prop::collection::vec((0..3u8, -1..3, prop::sample::select(CODES), 0..9000usize), 0..30)) {
        let (mut log, mut number, mut order, mut groups) = (String::new(), 0, Vec::new(), BTreeMap::new());
        for (second, rank, (code, is_echo), noise) in errors {
            log += &("RankID?\n".repeat(noise % 3) + &"step 1\n".repeat(noise) + &line(second, rank, code));
            number += (noise % 3 + noise + 1) as u64;
            order.push((second, is_echo, number));
            *groups.entry((format!("ERR{code}"), rank)).or_insert(0) += 1;
        }
        let report = triage(log);
        prop_assert_eq!(report.first.map(|first| first.line), order.iter().min().map(|first| first.2));
        let found = report.groups.iter().map(|group| ((group.code.to_string(), group.rank), group.count));
        prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(groups));
    }
}

#[test]
fn a_device_timeout_is_found_anywhere_in_its_own_message() {
    let (zero, one) = (line(1, 0, "00100"), line(1, 1, "00100"));
    let timeout = "error code is 107020";
    for (log, first) in [
        (format!("{timeout}\n{}{zero}{one}", "a frame\n".repeat(3000)), 1),
        (format!("[rank0]: {timeout}\n[rank1]: bad shape\n[rank0]: {zero}[rank1]: {one}"), 1),
        (format!("[rank0]: bad shape\n[rank1]: {timeout}\n[rank0]: {zero}[rank1]: {one}"), 0),
    ] {
        assert_eq!(triage(&log).first.unwrap().error.rank, first, "{log}");
    }
}

#[test]
fn timeouts_that_interleave_without_a_prefix_are_all_echoes() {
    let lines = [line(1, 0, "00100"), line(1, 2, "00100"), "oom\n".into(), line(1, 1, "00006")];
    let first = triage("error code is 107020\n".repeat(2) + &lines.concat()).first.unwrap();
    assert_eq!((first.error.rank, first.context), (1, vec!["oom".to_owned()]));
}

#[test]
fn a_prefix_may_hold_the_time() {
    let log = [
        "14:05:08.999Z [rank0]: error code is 107020\n",
        "14:05:09.1Z [rank1]: bad shape\n",
        &format!("14:05:09.103Z [rank0]: {}", line(9, 0, "00100")),
        &format!("14:05:09.104Z [rank1]: {}", line(9, 1, "00100")),
    ];
    let first = triage(log.concat()).first.unwrap();
    assert_eq!((first.error.rank, first.context), (1, vec![log[1].trim_end().to_owned()]));
}

#[test]
fn bzip2_is_refused_at_every_level() {
    for level in 1..=9 {
        let error = Triage::new().read("log", format!("BZh{level}1AY&SY").as_bytes()).unwrap_err();
        assert!(format!("{error:?}").contains("bzip2"), "{error:?}");
    }
}
