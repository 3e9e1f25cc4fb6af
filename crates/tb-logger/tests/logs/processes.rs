//! What takes real processes: ranks, races and kills. The children are this binary again.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tb_logger::{Embedding, Logger, Writer};
use tempfile::tempdir;

use crate::readback::{names, scalars};
use crate::tensorboard;

#[allow(dead_code, reason = "its `main`")]
#[path = "../../examples/resume.rs"]
mod example;

const VARIABLES: [&str; 4] = ["RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "LOCAL_RANK"];

fn spawn(role: &str, folder: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "processes::child", "--ignored", "--nocapture"]);
    command.env("ROLE", role).env("FOLDER", folder).stdout(Stdio::piped());
    VARIABLES.iter().fold(&mut command, Command::env_remove);
    command
}

#[test]
#[ignore = "the other tests run it as a process"]
fn child() -> Result<(), Box<dyn std::error::Error>> {
    let (Ok(role), Some(folder)) = (env::var("ROLE"), env::var_os("FOLDER").map(PathBuf::from))
    else {
        return Ok(());
    };
    if let Ok(steps) = role.parse() {
        return example::train(&folder, steps);
    }
    let options = Writer::options().flush_interval(Duration::MAX);
    let logger = Logger::builder(folder).writer_options(options).build()?;
    logger.log_hyperparams(&serde_json::json!({"a": 1}))?;
    logger.writer()?.add_scalars("group", [("a", 1)], 0)?;
    logger.writer()?.add_embedding("points", &Embedding::new(&[1.0], 1)?, 0)?;
    (0..1000).try_for_each(|step| logger.log_metrics([("loss", 1)], step))?;
    if role == "hang" {
        logger.save()?;
        println!("saved");
        thread::sleep(Duration::from_secs(120));
    }
    Ok(logger.finalize("success")?)
}

#[test]
fn only_rank_zero_creates_anything() {
    for (values, writes) in [
        (["", "", "", ""], true),
        (["0", "1", "1", "1"], true),
        (["1", "0", "0", "0"], false),
        (["", "0", "1", "1"], true),
        (["", "2", "0", "0"], false),
        (["", "", "0", "1"], true),
        (["", "", "3", "0"], false),
        (["", "", "", "1"], false),
        (["", "", "", "-1"], true),
    ] {
        let folder = tempdir().unwrap();
        let output =
            spawn("log", folder.path()).envs(VARIABLES.into_iter().zip(values)).output().unwrap();
        assert!(output.status.success());
        assert_eq!(!names(folder.path()).is_empty(), writes, "{values:?}");
    }
    let output = spawn("log", tempdir().unwrap().path()).env("RANK", "one").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("not a rank"));
}

#[test]
fn processes_that_start_together_get_different_versions() {
    let folder = tempdir().unwrap();
    let children = [(); 8].map(|()| spawn("log", folder.path()).spawn().unwrap());
    assert!(children.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
    let versions = Vec::from_iter((0..8).map(|number| format!("version_{number}")));
    assert_eq!(names(&folder.path().join("default")), versions);
}

#[test]
fn a_kill_after_save_loses_nothing() {
    let folder = tempdir().unwrap();
    let mut child = spawn("hang", folder.path()).spawn().unwrap();
    let is_saved = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .any(|line| line.unwrap().ends_with("saved"));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(is_saved);
    let run = folder.path().join("default/version_0");
    assert_eq!((scalars(&run).len(), scalars(&run.join("group_a")).len()), (1000, 1));
    assert_eq!(std::fs::read_to_string(run.join("meta_tags.csv")).unwrap(), "key,value\na,1\n");
}

#[test]
fn the_example_resumes_with_an_unbroken_curve() {
    let folder = tempdir().unwrap();
    let store = || ckpt_store::Store::open(folder.path().join("checkpoints")).unwrap();
    let mut child = spawn("1000000", folder.path()).spawn().unwrap();
    let start = Instant::now();
    while store().latest().unwrap() < Some(100) && start.elapsed().as_secs() < 120 {
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    // As if the kill had come between saving the log and saving the checkpoint.
    let latest = store().latest().unwrap().unwrap();
    std::fs::remove_file(folder.path().join(format!("checkpoints/model_{latest}.safetensors")))
        .unwrap();
    let steps = latest as i64 + 100;
    assert!(spawn(&steps.to_string(), folder.path()).output().unwrap().status.success());

    let run = folder.path().join("logs/sine/version_0");
    let mut curve = Vec::new();
    let points = scalars(&run);
    for (_, step, loss) in &points {
        match curve.get(*step as usize) {
            Some(earlier) => assert_eq!(loss, earlier, "the same weights give the same loss"),
            None => {
                assert_eq!(*step as usize, curve.len(), "a gap");
                curve.push(*loss);
            }
        }
    }
    assert!(curve.len() == steps as usize && points.len() >= curve.len() + 50);
    tensorboard::check("curve", &run, &[&steps.to_string()]);
}
