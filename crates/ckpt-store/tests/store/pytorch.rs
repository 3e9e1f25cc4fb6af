//! `tests/python/make_state_dicts.py` wrote the fixtures with PyTorch.

use std::fs;
use std::path::{Path, PathBuf};

use ckpt_store::{Loaded, StateDict, Store};

use crate::marked::fresh;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pytorch").join(name)
}

#[test]
fn both_formats_import_exactly() {
    let (_folder, store) = fresh(Store::options());
    let expected = Loaded::from_file(fixture("expected.safetensors")).unwrap();
    for (index, name, absent, skipped) in
        [(0, "archive.pt", "", &["epoch"][..]), (1, "stream.pkl", "float8", &[])]
    {
        let state = StateDict::from_file(fixture(name)).unwrap();
        assert_eq!(state.skipped(), skipped);
        store.save(index, state.to_checkpoint()).unwrap();
        let wanted = Vec::from_iter(expected.weights().iter().filter(|(name, _)| *name != absent));
        assert_eq!(Vec::from_iter(store.load(index).unwrap().weights().iter()), wanted);
    }
    let error = StateDict::from_file(fixture("sparse.pt")).unwrap_err().to_string();
    assert!(error.contains("`sparse` is not a dense tensor"), "{error}");
}

#[test]
fn the_model_is_found_beside_the_trainers_state() {
    let (_folder, store) = fresh(Store::options());
    let check = |state: StateDict, prefixes: &[&str], skipped: &[&str]| {
        store.save(0, state.to_checkpoint()).unwrap();
        let loaded = store.load(0).unwrap();
        let keys = [
            "0.bias",
            "0.weight",
            "1.bias",
            "1.num_batches_tracked",
            "1.running_mean",
            "1.running_var",
            "1.weight",
        ];
        let expected = prefixes.iter().flat_map(|prefix| keys.map(|key| [prefix, key].concat()));
        assert_eq!(
            Vec::from_iter(loaded.weights().iter().map(|(name, _)| name)),
            Vec::from_iter(expected)
        );
        assert_eq!(state.skipped(), skipped);
    };
    check(
        StateDict::from_file(fixture("trainer.pt")).unwrap(),
        &[""],
        &["adam", "best_loss", "losses", "rng", "seen"],
    );
    let pair = fixture("pair.pt");
    check(StateDict::from_file(&pair).unwrap(), &["average.", "generator."], &["adam"]);
    check(StateDict::from_entry(&pair, "average").unwrap(), &[""], &["adam", "generator"]);
    let error = StateDict::from_entry(&pair, "ema").unwrap_err().to_string();
    assert!(error.contains("no entry `ema`") && error.contains("generator"), "{error}");
}

#[test]
fn no_tensor_of_the_model_is_left_out() {
    let (_folder, store) = fresh(Store::options());
    for (file, key, names) in [
        ("layouts.pt", Some("nested"), &["encoder.w", "gates.0", "upscaler.w"][..]),
        ("layouts.pt", Some("scaled"), &["encoder.w", "logit_scale"]),
        ("tuple.pt", None, &["w"]),
        ("upscaler.pt", None, &["w"]),
        ("npu.pt", None, &["w"]),
    ] {
        let state = match key {
            Some(key) => StateDict::from_entry(fixture(file), key),
            None => StateDict::from_file(fixture(file)),
        };
        store.save(0, state.unwrap().to_checkpoint()).unwrap();
        let loaded = store.load(0).unwrap();
        assert_eq!(Vec::from_iter(loaded.weights().iter().map(|(name, _)| name)), names, "{file}");
        let ones = [1f32; 2].map(f32::to_le_bytes).concat();
        assert!(loaded.weights().get("w").is_none_or(|weight| weight.data() == ones));
    }
    let error = StateDict::from_file(fixture("module.pt")).unwrap_err().to_string();
    assert!(error.contains("its `model` is no state dict"), "{error}");
}

#[test]
fn pickles_that_call_nest_or_multiply_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let magic = &fs::read(fixture("stream.pkl")).unwrap()[..15];
    let cases = [
        (b"cbuiltins\nprint\n)R".to_vec(), "no state dict"),
        ([&b"}X\x04\0\0\0seed\x8a\x09"[..], &[1; 9], b"s"].concat(), r#"its keys are ["seed"]"#),
        ([&b"}K\0N"[..], &[0x85; 100_000], b"s"].concat(), "no tensors"),
        (b"}q\0K\0h\0s".to_vec(), "no tensors"),
        ([&b"}K\0N"[..], &b"q\0h\0\x86".repeat(60), b"s"].concat(), "limit of work"),
    ];
    for (pickle, reason) in cases {
        let path = folder.path().join("model.pkl");
        fs::write(&path, [magic, b"N.N.", &pickle, b".]."].concat()).unwrap();
        let error = StateDict::from_file(path).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn mangled_files_never_panic() {
    let (folder, store) = fresh(Store::options());
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["archive.pt", "stream.pkl", "trainer.pt"] {
        let intact = fs::read(fixture(name)).unwrap();
        for round in 0..200 {
            let (mut bytes, path) = (intact.clone(), folder.path().join(format!("{round}{name}")));
            bytes[random.usize(..intact.len())] = random.u8(..);
            fs::write(&path, &bytes).unwrap();
            if let Ok(state) = StateDict::from_file(&path)
                && store.save(0, state.to_checkpoint()).is_ok()
            {
                store.load(0).unwrap();
            }
            fs::write(&path, &intact[..random.usize(..intact.len() - 1)]).unwrap();
            assert!(StateDict::from_file(&path).is_err());
        }
    }
}

#[test]
fn the_trainers_state_alone_is_no_model() {
    let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pytorch");
    for name in ["optimizer.pt", "rng_state.pth"] {
        let error = StateDict::from_file(fixtures.join(name)).unwrap_err().to_string();
        assert!(error.contains("not a model"), "{error}");
    }
}
