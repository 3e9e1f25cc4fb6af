//! Writing `model.safetensors`.

use ckpt_store::{Checkpoint, Loaded, Store};

use crate::marked::{fresh, tensor};

#[test]
fn a_wrappers_prefix_is_taken_off_if_every_name_has_it() {
    let (folder, store) = fresh(Store::options());
    for (saved, exported) in [
        (["module.a", "module.b"], ["a", "b"]),
        (["_orig_mod.module.a", "_orig_mod.module.b"], ["a", "b"]),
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
