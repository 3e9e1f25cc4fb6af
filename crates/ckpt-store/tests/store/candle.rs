use candle_core::{DType, Device};
use candle_nn::{Init, VarMap};
use ckpt_store::{Checkpoint, Error, Store};

use crate::marked::fresh;

fn model(variables: &[(&str, usize)], value: f64) -> VarMap {
    let map = VarMap::new();
    for &(name, len) in variables {
        map.get(len, name, Init::Const(value), DType::F32, &Device::Cpu).unwrap();
    }
    map
}

fn values(map: &VarMap, name: &str) -> Vec<f32> {
    map.data().lock().unwrap()[name].to_vec1().unwrap()
}

#[test]
fn a_var_map_is_restored_or_the_differences_are_named() {
    let (_folder, store) = fresh(Store::options());
    let layout = [("same", 2), ("old", 1), ("resized", 3)];
    store.save(0, Checkpoint::from_var_map(&model(&layout, 1.5))).unwrap();
    let (loaded, twin) = (store.load(0).unwrap(), model(&layout, 0.0));
    loaded.weights().restore(&twin).unwrap();
    assert_eq!(values(&twin, "resized"), [1.5; 3]);

    let other = model(&[("same", 2), ("new", 1), ("resized", 4)], 0.0);
    let Err(Error::Mismatch(mismatch)) = loaded.weights().restore(&other) else {
        panic!("it fits")
    };
    assert_eq!(
        mismatch.to_string(),
        "the checkpoint does not fit the model; missing: new; extra: old; resized is [3], and the model has [4]"
    );
    assert_eq!(values(&other, "same"), [0.0; 2]);
    assert_eq!(loaded.weights().restore_matching(&other).unwrap(), *mismatch);
    assert_eq!(values(&other, "same"), [1.5; 2]);
}
