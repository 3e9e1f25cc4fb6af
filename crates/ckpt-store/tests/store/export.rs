//! Writing `model.safetensors`.

use ckpt_store::{Checkpoint, Loaded, Store, TensorNames};

use crate::marked::{fresh, tensor};

#[test]
fn what_a_wrapper_added_to_the_names_is_taken_out() {
    let (folder, store) = fresh(Store::options());
    for (saved, exported) in [
        (["module.a", "module.b"], ["a", "b"]),
        (["_orig_mod.module.a", "_orig_mod.module.b"], ["a", "b"]),
        (["h.0._orig_mod.a", "head"], ["h.0.a", "head"]),
        (["module.h._checkpoint_wrapped_module._orig_mod.a", "module.z"], ["h.a", "z"]),
        (["a_orig_mod.b", "h.module.a"], ["a_orig_mod.b", "h.module.a"]),
        (["head", "module.b"], ["head", "module.b"]),
        (["model.a", "model.b"], ["model.a", "model.b"]),
    ] {
        let checkpoint = Checkpoint::new(saved.into_iter().flat_map(|name| tensor(name, 1)));
        store.save(0, checkpoint.metadata("format", "candle")).unwrap();
        let path = store.load(0).unwrap().export(folder.path().join("out")).unwrap();
        let loaded = Loaded::from_file(path).unwrap();
        assert_eq!(Vec::from_iter(loaded.weights().iter().map(|(name, _)| name)), exported);
        assert_eq!(loaded.info().metadata["format"], "pt");
    }
}

#[test]
fn two_tensors_never_share_a_name() {
    let (folder, store) = fresh(Store::options());
    store.save(0, Checkpoint::new([tensor("_orig_mod.a", 1), tensor("a", 2)].concat())).unwrap();
    let (loaded, out) = (store.load(0).unwrap(), folder.path().join("out"));
    assert!(loaded.export(&out).unwrap_err().to_string().contains("both be named `a`"));
    assert_eq!(loaded.export_with(&out, TensorNames::AsSaved).unwrap().renamed, 0);
    assert_eq!(Loaded::from_file(out.join("model.safetensors")).unwrap().weights().len(), 2);
}
