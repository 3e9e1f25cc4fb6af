use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use serde_json::json;
use tb_logger::{Logger, LoggerBuilder, Version};
use tempfile::{TempDir, tempdir};

use crate::readback::{names, scalars};

fn builder(folder: &TempDir) -> LoggerBuilder {
    Logger::builder(folder.path()).rank(0)
}

fn saved_csv(logger: &Logger) -> String {
    logger.save().unwrap();
    fs::read_to_string(logger.log_dir().join("meta_tags.csv")).unwrap()
}

#[test]
fn folders_follow_the_name_and_the_version() {
    let folder = tempdir().unwrap();
    let new = || builder(&folder);
    for (builder, expected) in [
        (new(), "default/version_0"),
        (new(), "default/version_1"),
        (new().name(""), "version_0"),
        (new().name(None), "version_1"),
        (new().name("a/b").version(7), "a/b/version_7"),
        (new().version("7"), "default/7"),
    ] {
        let logger = builder.build().unwrap();
        assert_eq!(logger.log_dir(), folder.path().join(expected));
        assert_eq!(logger.root_dir(), folder.path().join(logger.name()));
    }
    assert_eq!(names(&folder.path().join("default")), ["version_0", "version_1"]);
    assert!(names(&folder.path().join("version_0")).is_empty(), "the writer opens at first use");
    for escaping in [new().name("../x"), new().name("/x"), new().version("..")] {
        assert!(escaping.build().is_err());
    }
}

#[test]
fn strays_do_not_upset_the_next_version() {
    let folder = tempdir().unwrap();
    for name in ["version_2", "version_old", "version_", "version_+9", "version_-1", "version_8_b"]
    {
        fs::create_dir(folder.path().join(name)).unwrap();
    }
    let next = || builder(&folder).name("").build().unwrap().version().clone();
    fs::write(folder.path().join("version_50"), "").unwrap();
    assert_eq!(next(), Version::Number(3));
    fs::write(folder.path().join("version_4"), "").unwrap();
    assert_eq!(next(), Version::Number(5));
    fs::create_dir(folder.path().join("version_10")).unwrap();
    assert_eq!(next(), Version::Number(11));
}

#[test]
fn dropping_flushes() {
    let folder = tempdir().unwrap();
    let logger = builder(&folder).name("").version("").build().unwrap();
    logger.log_metrics([("a", 1.5)], 7).unwrap();
    logger.log_metrics(BTreeMap::from([("b".to_owned(), 2)]), None).unwrap();
    drop(logger);
    assert_eq!(scalars(folder.path()), [("a".into(), 7, 1.5), ("b".into(), 0, 2.0)]);
}

#[test]
fn any_serializable_value_is_flattened() {
    #[derive(serde::Serialize)]
    enum Choice {
        Plain,
        Adam { beta: f32 },
        Pair(i8, char),
    }
    #[derive(serde::Serialize)]
    struct Config {
        a: (Choice, Option<u8>),
        b: Choice,
        c: Choice,
        d: BTreeMap<(u8, bool), u128>,
        e: f64,
        f: Option<u8>,
    }
    let folder = tempdir().unwrap();
    let logger = builder(&folder).build().unwrap();
    assert_eq!(saved_csv(&logger), "key,value\n");
    let config = Config {
        a: (Choice::Plain, Some(1)),
        b: Choice::Adam { beta: 0.1 },
        c: Choice::Pair(-1, 'x'),
        d: [((1, true), u128::MAX)].into(),
        e: f64::NAN,
        f: None,
    };
    logger.log_hyperparams(&config).unwrap();
    let expected = r#"key,value
a,"[""Plain"", 1]"
b/Adam/beta,0.1
c/Pair,"[-1, ""x""]"
"d/[1, true]",340282366920938463463374607431768211455
e,NaN
f,None
"#;
    assert_eq!(saved_csv(&logger), expected);
}

#[test]
fn formulas_stay_text_and_a_resumed_run_adds_to_the_table() {
    let folder = tempdir().unwrap();
    for values in [json!({"=k": "@x", "n": 1, "s": "-5"}), json!({"n": -5, "t": " =1+1"})] {
        let logger = builder(&folder).version(0).build().unwrap();
        logger.log_hyperparams(&values).unwrap();
        logger.save().unwrap();
    }
    let logger = builder(&folder).version(0).build().unwrap();
    assert_eq!(saved_csv(&logger), "key,value\n'=k,'@x\nn,-5\ns,'-5\nt,' =1+1\n");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn text_survives_the_csv(table in prop::collection::btree_map("[a-c,\"][a,\"\r\né]{0,5}", "([a,\"é][a ,\"\r\n]{0,6})?", 0..6)) {
        let folder = tempdir().unwrap();
        let logger = builder(&folder).build().unwrap();
        let mut text = saved_csv(&logger);
        for (key, value) in &table {
            logger.log_hyperparams(&BTreeMap::from([(key, value)])).unwrap();
            text = saved_csv(&logger);
        }
        let rows: csv::Result<BTreeMap<String, String>> = csv::Reader::from_reader(text.as_bytes()).deserialize().collect();
        prop_assert_eq!(rows.unwrap(), table);
    }
}

#[test]
fn ragged_rows_of_an_edited_csv_are_read() {
    let folder = tempdir().unwrap();
    let logger = builder(&folder).build().unwrap();
    fs::create_dir_all(logger.log_dir()).unwrap();
    fs::write(logger.log_dir().join("meta_tags.csv"), "key,value\na\nb,2,\n").unwrap();
    logger.log_hyperparams(&std::collections::BTreeMap::from([("c", 3)])).unwrap();
    assert_eq!(saved_csv(&logger), "key,value\na,\nb,2\nc,3\n");
}
