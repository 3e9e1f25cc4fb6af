//! The handler and the process-wide settings, in real children: this binary again.

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use npu_errors::*;
use regex::Regex;

const COMPACT: &str = "TORCH_NPU_COMPACT_ERROR_OUTPUT";
const FOREIGN: &str =
    "\n[ERROR] 2026-03-01-14:05:09 (PID:1, Device:0, RankID:0) ERR00006 PTA memory error";
const DELAY: Duration = Duration::from_millis(1500);

fn act(step: &str) -> Result<(), Box<dyn std::error::Error>> {
    let timeout = || format!("error code is 107020{}", pta_error(ErrorKind::Acl));
    match step {
        "force" => set_force_stop(true),
        "interactive" => set_interactive(true),
        "set" => {
            set_device(2);
            set_rank(5);
        }
        "callbacks" => {
            set_device_with(|| Some(7).filter(|_| !pta_error(ErrorKind::Acl).is_empty()));
            set_rank_with(|| panic!("no process group"));
        }
        "print" => {
            let makers = [pta_error, ops_error, dist_error, graph_error, prof_error];
            print!("{}", makers.map(|make| make(ErrorKind::Hccl)).concat());
        }
        "error" => Err("plain")?,
        "tagged" => Err("cause").tag(Submodule::Ops, ErrorKind::Memory, "tagged")?,
        "foreign" => Err(FOREIGN)?,
        "timeout" => Err(timeout())?,
        "bare-timeout" => Err("error code is 107020")?,
        "panic" => panic!("plain"),
        "panic-timeout" => panic!("{}", timeout()),
        "caught" => drop(panic::catch_unwind(|| panic!("{}", timeout()))),
        "joined" => thread::spawn(move || panic!("{}", timeout())).join().unwrap(),
        "scoped" => thread::scope(|scope| drop(scope.spawn(|| panic!("{}", timeout())))),
        _ => {}
    }
    Ok(())
}

#[test]
#[ignore = "the other tests run it as a process"]
fn child() {
    let Ok(steps) = env::var("STEPS") else { return };
    panic::set_hook(Box::new(|info| eprintln!("earlier hook: {}", info.payload_as_str().unwrap())));
    let handler =
        if steps.contains("default") { Handler::new() } else { Handler::new().exit_delay(DELAY) };
    print!("<start>");
    let start = Instant::now();
    let code = handler.run(|| steps.split(' ').try_for_each(act));
    eprint!("<end>{} {}", start.elapsed().as_millis(), last_failure().unwrap_or_default());
    std::process::exit((0..=255).find(|&number| ExitCode::from(number) == code).unwrap().into());
}

struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
    took: Duration,
    remembered: String,
}

/// What varies between runs is replaced, once it has been checked.
fn run(steps: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "processes::child", "--ignored", "--nocapture"]);
    command.env("STEPS", steps).env_remove("RANK").env_remove(COMPACT).envs(variables.to_vec());
    let child = command
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let head =
        Regex::new(&format!(r"\[ERROR\] \d{{4}}-\d\d-\d\d-\d\d:\d\d:\d\d \(PID:{}, ", child.id()))
            .unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let steady = |text: &str| {
        if variables.iter().any(|(name, _)| *name == "TZ") {
            text.to_owned()
        } else {
            head.replace_all(text, "(").into_owned()
        }
    };
    let (stderr, end) = stderr.split_once("<end>").unwrap();
    let (millis, remembered) = end.split_once(' ').unwrap();
    Outcome {
        code: output.status.code().unwrap(),
        stdout: steady(stdout.split_once("<start>").unwrap().1),
        stderr: steady(stderr),
        took: Duration::from_millis(millis.parse().unwrap()),
        remembered: steady(remembered),
    }
}

const UNCODED: &str = "(Device:-1, RankID:-1) ERR99999 UNKNOWN applicaiton exception\n";
const ACL: &str = "\n(Device:-1, RankID:-1) ERR00100 PTA call acl api failed";

#[test]
fn each_failure_ends_as_it_should() {
    let cases = [
        // Steps, compact output, exit code, stdout, whether it waits.
        ("nothing", "0", 0, "", false),
        ("force", "1", 0, "", false),
        ("caught", "1", 0, "", false),
        ("force caught", "0", 0, "", false),
        ("caught error", "0", 1, UNCODED, false),
        ("caught panic", "0", 101, UNCODED, false),
        ("error", "yes", 1, UNCODED, false),
        ("error", "1", 1, "", false),
        ("interactive error", "0", 1, "", false),
        ("bare-timeout", "0", 1, UNCODED, false),
        ("tagged", "0", 1, "", false),
        ("foreign", "0", 1, "", false),
        ("foreign", "1", 1, "", true),
        ("timeout", "0", 1, "", true),
        ("panic-timeout", "0", 101, "", true),
        ("joined", "0", 101, "", true),
        ("scoped", "0", 101, "", true),
        ("force timeout", "0", 1, "", false),
        ("force panic", "0", 101, "", false),
    ];
    thread::scope(|scope| {
        for (steps, compact, code, stdout, waits) in cases {
            scope.spawn(move || {
                let outcome = run(steps, &[(COMPACT, compact)]);
                assert_eq!(
                    (outcome.code, &*outcome.stdout, outcome.took >= DELAY),
                    (code, stdout, waits),
                    "{steps}"
                );
                assert_eq!(outcome.remembered.is_empty(), code == 0, "{steps}");
            });
        }
    });
}

#[test]
fn the_wait_is_three_seconds_by_default() {
    assert!(run("default timeout", &[]).took >= Duration::from_secs(3));
}

#[test]
fn the_failure_is_reported_once_and_remembered() {
    let forced = format!("FORCE STOP.{ACL}");
    let tagged = "tagged\n(Device:-1, RankID:-1) ERR01006 OPS memory error\nCaused by: cause";
    for (steps, stderr, remembered) in [
        ("nothing", String::new(), ""),
        ("panic", "earlier hook: plain\n".to_owned(), "plain"),
        ("tagged", format!("Error: {tagged}\n"), tagged),
        ("force error", format!("Error: {forced}\n"), &forced),
        ("force panic", format!("earlier hook: plain\nError: {forced}\n"), &forced),
    ] {
        let outcome = run(steps, &[]);
        assert_eq!((outcome.stderr, &*outcome.remembered), (stderr, remembered));
    }
}

#[test]
fn lines_follow_the_settings() {
    let lines = |device: i32, rank: i32| {
        let codes = ["00200 PTA", "01200 OPS", "02200 DIST", "03200 GRAPH", "04200 PROF"];
        codes
            .map(|code| {
                format!("\n(Device:{device}, RankID:{rank}) ERR{code} call hccl api failed")
            })
            .concat()
    };
    for (steps, variable, expected) in [
        ("print", ("RANK", "3"), lines(-1, 3)),
        ("print", ("RANK", "three"), lines(-1, -1)),
        ("set print", ("RANK", "3"), lines(2, 5)),
        ("callbacks print", ("RANK", "3"), lines(7, 3)),
        ("print", (COMPACT, "true"), lines(-1, -1)),
        ("print", (COMPACT, "nan"), lines(-1, -1)),
        ("print", (COMPACT, "00"), lines(-1, -1)),
        ("print", (COMPACT, " -2"), String::new()),
        ("interactive print", (COMPACT, ""), String::new()),
    ] {
        assert_eq!(run(steps, &[variable]).stdout, expected, "{steps} {variable:?}");
    }
}

#[test]
fn the_time_is_local() {
    let east = jiff::tz::TimeZone::fixed(jiff::tz::offset(8));
    let now = || east.to_datetime(jiff::Timestamp::now()).strftime("%F-%T").to_string();
    let (before, outcome) = (now(), run("print", &[("TZ", "CST-8")]));
    assert!(
        (before..=now()).contains(&find_lines(&outcome.stdout).next().unwrap().time.to_string())
    );
}
