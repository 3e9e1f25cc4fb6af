//! The batch step against a naive version.

use logits_mask::{BatchPlan, Bitmask, Error, Logits};

use crate::{is_allowed, random_words};

/// The request and the draft position of each row.
fn rows(requests: &[(u8, usize)]) -> Vec<(u8, usize)> {
    requests.iter().flat_map(|&(id, drafts)| (0..=drafts).map(move |at| (id, at))).collect()
}

#[test]
fn random_batches() {
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..500 {
        let mut requests: Vec<_> = (0..7).map(|id| (id, random.usize(..4))).collect();
        let [batch, constrained] = [1, 0].map(|least| {
            random.shuffle(&mut requests);
            requests[..random.usize(least..7)].to_vec()
        });
        let (logit_rows, mask_rows) = (rows(&batch), rows(&constrained));
        let width = random.usize(1..150);
        let (stride, words_wide) =
            (width + random.usize(..3), random.usize(1..=width.div_ceil(32)));
        let words = random_words(&mut random, mask_rows.len() * (words_wide + 1));
        let before: Vec<f32> = (0..logit_rows.len() * stride).map(|_| random.f32()).collect();

        let (mut expected, mut sorted, mut indices) = (before.clone(), Vec::new(), Vec::new());
        for (index, row) in logit_rows.iter().enumerate() {
            let Some(at) = mask_rows.iter().position(|other| other == row) else {
                sorted.extend(vec![-1; words_wide]);
                continue;
            };
            let mask = &words[at * (words_wide + 1)..][..words_wide];
            for token in (0..width).filter(|&token| !is_allowed(mask, token)) {
                expected[index * stride + token] = f32::NEG_INFINITY;
            }
            sorted.extend(mask);
            indices.push(index);
        }

        let plan = BatchPlan::new(batch, constrained).unwrap();
        let bitmask = Bitmask::strided(&words, words_wide, words_wide + 1).unwrap();
        assert_eq!(plan.sorted_bitmask(bitmask).unwrap(), (sorted, indices));
        let check = |apply: &dyn Fn(&mut [f32]) -> Result<(), Error>| {
            let mut after = before.clone();
            apply(&mut after).unwrap();
            assert_eq!(after, expected);
        };
        check(&|values| plan.apply(bitmask, Logits::strided(values, width, stride)?));
        #[cfg(feature = "parallel")]
        check(&|values| plan.par_apply(bitmask, Logits::strided(values, width, stride)?));
        #[cfg(feature = "ndarray")]
        check(&|values| {
            let array = ndarray::ArrayViewMut2::from_shape((logit_rows.len(), stride), values);
            plan.apply_to_array(bitmask, array.unwrap().split_at(ndarray::Axis(1), width).0)
        });
        #[cfg(feature = "candle")]
        check(&|values| {
            let tensor = candle_core::Tensor::new(&*values, &candle_core::Device::Cpu).unwrap();
            let matrix = tensor.reshape(((), stride)).unwrap().narrow(1, 0, width).unwrap();
            plan.apply_to_tensor(bitmask, &matrix)?;
            values.copy_from_slice(&tensor.to_vec1::<f32>().unwrap());
            Ok(())
        });
    }
}

#[test]
fn disagreements_are_found_before_any_logit_changes() {
    let error = |batch: &[(&str, usize)], constrained: &[(&str, usize)], words, width| {
        let (words, mut logits) = (vec![0; words], [1.0_f32; 8]);
        let outcome = BatchPlan::new(batch.to_vec(), constrained.to_vec()).and_then(|plan| {
            plan.apply(Bitmask::new(&words, width)?, Logits::new(&mut logits, 4)?)
        });
        assert_eq!(logits, [1.0; 8]);
        outcome.unwrap_err().to_string()
    };
    let (a, b) = (("a", 0), ("b", 0));
    assert!(error(&[a, a], &[a], 1, 1).contains("entries 0 and 1 of the batch"));
    assert!(error(&[a, b], &[b, a, b], 3, 1).contains("entries 0 and 2 of the bitmask"));
    assert!(error(&[a, b], &[("b", 1)], 2, 1).contains("0 draft tokens, but 1"));
    assert!(error(&[a, b], &[a, b], 1, 1).contains("2 rows of bitmask"));
    assert!(error(&[a], &[a], 1, 1).contains("1 rows of logits"));
    assert!(error(&[a, b], &[a], 2, 2).contains("too wide"));
    assert!(error(&[a, b], &[a], 3, 2).contains("not whole rows"));
    assert!(error(&[a, b], &[a], 3, 0).contains("not whole rows"));
    assert!(error(&[("a", usize::MAX)], &[a], 1, 1).contains("limit"));
}
