//! Layered masks and plans from pairs, on the CPU.

use logits_mask::{BatchPlan, Error, LayeredMask, RowPair};

use crate::{is_allowed, random_words};

/// Random layers, and masks over them. An id is an index.
pub struct Masks {
    layers: Vec<Vec<i32>>,
    masks: Vec<Parts>,
}

struct Parts {
    layers: Vec<usize>,
    holes: Vec<u32>,
    listed: Vec<u32>,
}

impl Masks {
    pub fn random(random: &mut fastrand::Rng, words: usize, count: usize) -> Self {
        let layers: Vec<_> = (0..count).map(|_| random_words(random, words)).collect();
        let tokens = |random: &mut fastrand::Rng| -> Vec<u32> {
            let len = [0, 1, 5, 40, 600][random.usize(..5)];
            (0..len).map(|_| random.u32(..words as u32 * 32 + 5)).collect()
        };
        let mask = |_| {
            let layers = (0..random.usize(..=4)).map(|_| random.usize(..count)).collect();
            let (holes, mut listed) = (tokens(random), tokens(random));
            listed.extend(holes.iter().step_by(3));
            Parts { layers, holes, listed }
        };
        Self { masks: (0..count).map(mask).collect(), layers }
    }

    /// Every third has no id.
    pub fn get(&self, index: usize) -> LayeredMask<'_> {
        let Parts { layers, holes, listed } = &self.masks[index];
        let layers = layers.iter().map(|&layer| (layer as u64, &self.layers[layer][..]));
        let mask = LayeredMask::new(layers).unwrap().holes(holes).listed(listed);
        if index % 3 == 2 { mask } else { mask.id(index as u64) }
    }

    fn allows(&self, index: usize, token: u32) -> bool {
        let Parts { layers, holes, listed } = &self.masks[index];
        let is_in = |&layer: &usize| is_allowed(&self.layers[layer], token as usize);
        listed.contains(&token) || (layers.iter().any(is_in) && !holes.contains(&token))
    }
}

#[test]
fn a_written_mask_is_its_layers_less_its_holes_plus_its_list() {
    let mut random = fastrand::Rng::with_seed(1);
    let masks = Masks::random(&mut random, 20, 60);
    for index in 0..60 {
        let mut words = vec![0x55; random.usize(18..23)];
        masks.get(index).write(&mut words);
        for token in 0..words.len() * 32 {
            assert_eq!(is_allowed(&words, token), masks.allows(index, token as u32));
        }
    }
}

#[test]
fn layers_are_few_and_of_one_length() {
    assert_eq!(LayeredMask::new([(1, &[0][..]); 5]).unwrap_err(), Error::Layers);
    assert_eq!(LayeredMask::new([(1, &[0][..]), (2, &[0, 0])]).unwrap_err(), Error::Layers);
}

#[test]
fn a_plan_from_pairs_is_sorted_and_checked() {
    let plan = |pairs: &[(usize, usize)]| {
        let pairs = pairs.iter().map(|&(mask, logits)| RowPair { mask, logits });
        BatchPlan::from_pairs(pairs, 2, 3).map_err(|error| error.to_string())
    };
    let expected = BatchPlan::new([("a", 0), ("b", 0), ("c", 0)], [("c", 0), ("a", 0)]).unwrap();
    assert_eq!(plan(&[(0, 2), (1, 0)]), Ok(expected));
    assert_eq!(plan(&[(2, 0)]).unwrap_err(), "there is no row 2 of bitmask: there are 2 rows");
    assert_eq!(plan(&[(0, 3)]).unwrap_err(), "there is no row 3 of logits: there are 3 rows");
    assert_eq!(plan(&[(0, 1), (1, 1)]).unwrap_err(), "row 1 of the logits is given two masks");
}
