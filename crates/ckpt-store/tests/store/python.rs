//! Python's `safetensors` reads our files, and we read its.

use std::path::Path;

use ckpt_store::{Checkpoint, Dtype, Store, TensorView};

use crate::marked::fresh;
use crate::shards::save_together;

const DTYPES: [Dtype; 22] = {
    use Dtype::*;
    [
        BOOL,
        F4,
        F6_E2M3,
        F6_E3M2,
        U8,
        I8,
        F8_E5M2,
        F8_E4M3,
        F8_E8M0,
        F8_E4M3FNUZ,
        F8_E5M2FNUZ,
        I16,
        U16,
        F16,
        BF16,
        I32,
        U32,
        F32,
        C64,
        F64,
        I64,
        U64,
    ]
};

#[test]
fn files_pass_both_ways() {
    let (folder, store) = fresh(Store::options());
    let bytes = Vec::from_iter(0..=255);
    let every_dtype = DTYPES.map(|dtype| {
        (dtype.to_string(), TensorView::new(dtype, vec![2, 4], &bytes[..dtype.bitsize()]).unwrap())
    });
    store.save(1, Checkpoint::new(every_dtype.clone()).step(10).metadata("note", "é")).unwrap();
    let ours = store.load(1).unwrap();
    every_dtype
        .iter()
        .for_each(|(name, view)| assert_eq!(ours.weights().get(name).as_ref(), Some(view)));
    save_together(&store, 2);

    let Some(mut python) = test_oracles::python() else { return };
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python/exchange.py");
    assert!(python.arg(script).arg(folder.path()).status().unwrap().success());

    assert_eq!(store.indices().unwrap(), [1, 2, 3, 4]);
    for index in [3, 4] {
        let theirs = store.load(index).unwrap();
        let weight = theirs.weights().get("weight").unwrap();
        assert_eq!((weight.dtype(), weight.shape()), (Dtype::F32, &[1, 2][..]));
        assert_eq!(weight.data(), [1.5f32, -2.0].map(f32::to_le_bytes).concat());
        assert!(theirs.weights().get("empty").unwrap().data().is_empty());
        assert_eq!(theirs.info().metadata["from"], "python");
    }
    let report = store.verify().unwrap();
    assert_eq!((report.without_checksum.len(), report.damaged), (2, vec![]));
}
