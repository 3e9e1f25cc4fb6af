//! The real TensorBoard reads what we write, and we read what it writes.

use std::path::Path;

use serde_json::json;
use tb_logger::{Audio, Data, Embedding, Histogram, Image, Logger, PrCurve, Reader, Table, Writer};
use tempfile::tempdir;

use crate::readback::event_files;

/// Runs one check of `tests/python/oracle.py`, and says whether it could.
pub fn check(name: &str, folder: &Path, arguments: &[&str]) -> bool {
    let Some(mut python) = test_oracles::python() else { return false };
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python/oracle.py");
    let output = python.arg(script).arg(name).arg(folder).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    true
}

fn write_everything(folder: &Path) -> Result<(), tb_logger::Error> {
    let open = || Logger::builder(folder).name("").version(0).rank(0).build();
    let logger = open()?;
    logger.log_hyperparams(&json!({"optimizer": {"lr": 0.1, "name": "adam"}, "layers": 2}))?;
    for step in 0..20 {
        logger.log_metrics([("loss", 1.0 / (step + 1) as f64)], step)?;
    }
    logger.save()?;
    logger.log_hyperparams_with_metrics(&json!({"layers": 4, "amp": true}), ["loss"])?;

    let writer = logger.writer()?;
    for (step, value) in (0..).zip([f64::NAN, f64::INFINITY, f64::NEG_INFINITY]) {
        writer.add_scalar("odd", value, step)?;
    }
    writer.add_scalars("accuracy", [("train", 0.75), ("test", 0.5)], 1)?;
    let values: Vec<_> = (0..1000).map(|index| f64::from(index).sin()).collect();
    writer.add_histogram("weights", &Histogram::new(&values)?, 1)?;
    writer.add_image("pixels", &Image::from_pixels(2, 1, &[255, 0, 51, 0, 255, 255])?, 1)?;
    writer.add_image("planes", &Image::from_planes(2, 1, &[1.0, -1.0, 0.0, 2.0, 0.2, 1.0])?, 1)?;
    writer.add_text("note", "**é**", 1)?;
    writer.add_audio("sound", &Audio::new(&[0.0, 1.0, -2.0, 0.5], 2, 8000)?, 1)?;
    let (labels, probabilities) = ([true, false, true, false, true], [0.9, 0.6, 0.4, 0.0, 1.0]);
    writer.add_pr_curve("pr", &PrCurve::new(&labels, &probabilities)?, 1)?;
    let points = Embedding::new(&[1.0, 2.0, 3.0, 4.5], 2)?.labels("word", ["a\tb", ""])?;
    writer.add_embedding("one", &points, 1)?;
    for _ in 0..2 {
        writer.add_embedding("t\"w/é", &points.clone().labels("id", [1, 2])?, 2)?;
    }
    logger.finalize("failed")?;

    let resumed = open()?;
    resumed.log_hyperparams(&json!({"sizes": [1, 2]}))?;
    resumed.log_hyperparams(&std::collections::BTreeMap::from([("clip", f64::INFINITY)]))?;
    resumed.finalize("success")
}

#[test]
fn the_package_reads_every_kind() {
    let folder = tempdir().unwrap();
    write_everything(folder.path()).unwrap();
    check("kinds", &folder.path().join("version_0"), &[]);
}

#[test]
fn the_server_gives_the_scalars_and_the_table() {
    let folder = tempdir().unwrap();
    write_everything(folder.path()).unwrap();
    check("server", folder.path(), &[]);
}

#[test]
fn scalar_tensors_of_every_type_are_read() {
    let folder = tempdir().unwrap();
    if check("tensors", folder.path(), &[]) {
        let entries = Reader::open(&event_files(folder.path())[0]).unwrap().map(Result::unwrap);
        let checked = entries.inspect(|entry| {
            assert_eq!(entry.data, Data::Scalar(entry.step as f64), "{}", entry.tag)
        });
        assert_eq!(checked.count(), 24);
    }
}

#[test]
fn the_packages_hyperparameters_are_exported() {
    let (folder, mut csv) = (tempdir().unwrap(), Vec::new());
    if check("hyperparameters", folder.path(), &[]) {
        Table::Hyperparameters
            .export_csv(&folder, &mut csv, |problem| panic!("{problem}"))
            .unwrap();
        let expected = "run,key,value\n.,amp,false\n.,layers,12\n.,lr,0.0003\n.,name,\"a,b\"\n";
        assert_eq!(String::from_utf8(csv).unwrap(), expected);
    }
}

#[test]
fn both_loaders_hide_what_a_resumed_run_has_purged() -> Result<(), tb_logger::Error> {
    let folder = tempdir().unwrap();
    let writer = Writer::create(folder.path())?;
    for step in 0..20 {
        writer.add_scalar("loss", 1, step)?;
        writer.add_scalar("never_again", 1, step)?;
        writer.add_scalars("group", [("a", 1)], step)?;
        writer.add_histogram("weights", &Histogram::new(&[1.0])?, step)?;
        writer.add_text("note", "a", step)?;
    }
    drop(writer);
    let resumed = Writer::options().purge_step(10).create(folder.path())?;
    resumed.add_scalar("loss", 2, 14)?;
    resumed.add_scalars("group", [("a", 2)], 14)?;
    resumed.flush()?;
    check("purged", folder.path(), &[]);

    let entries = Reader::open(&event_files(folder.path())[1])?.map(|entry| entry.unwrap().data);
    assert_eq!(Vec::from_iter(entries), [Data::Restart, Data::Restart, Data::Scalar(2.0)]);
    Ok(())
}
