//! The builder, the trie and the hash.

use std::collections::{BTreeMap, BTreeSet};

use outlines_vocab::{Error, TokenId, Vocabulary};

#[test]
fn the_trie_is_the_sorted_list_of_prefixes() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut builder, mut reduced) = (Vocabulary::builder().eos([0]), BTreeMap::new());
        for id in (1..random.u32(1..120)).step_by(2).map(TokenId::new) {
            let mut bytes = vec![0; random.usize(..2) * 7];
            bytes.extend((0..random.usize(..4)).map(|_| [0, b'a', 0xff][random.usize(..3)]));
            builder = builder.token(&bytes, id);
            reduced.entry(bytes).or_insert_with(Vec::new).push(id);
        }
        reduced.remove(&[][..]);
        let vocabulary = builder.build().unwrap();
        assert!(vocabulary.reduced().eq(reduced.iter().map(|(bytes, ids)| (&**bytes, &**ids))));

        let prefixes = reduced.keys().flat_map(|bytes| (1..=bytes.len()).map(|len| &bytes[..len]));
        let (prefixes, trie) = (prefixes.collect::<BTreeSet<_>>(), vocabulary.trie());
        assert_eq!(trie.nodes().len(), prefixes.len());
        assert_eq!(trie.max_depth(), prefixes.iter().map(|p| p.len()).max().unwrap_or(0));
        for (index, (node, &prefix)) in trie.nodes().iter().zip(&prefixes).enumerate() {
            assert_eq!((node.depth(), node.byte()), (prefix.len(), prefix[prefix.len() - 1]));
            assert_eq!(
                node.subtree_len(),
                prefixes.iter().filter(|p| p.starts_with(prefix)).count()
            );
            assert_eq!(trie.tokens_at(index), reduced.get(prefix).map_or(&[][..], |ids| ids));
            assert_eq!(vocabulary.token_ids(prefix), trie.tokens_at(index));
            assert_eq!(vocabulary.token_ids([prefix, b"b"].concat()), []);
        }
    }
}

#[test]
fn size_and_limits() {
    let builder = || Vocabulary::builder().token("a", 5).special_token("<pad>", 9).eos([1]);
    assert_eq!(builder().build().unwrap().size(), 10);
    assert_eq!(builder().size(64).build().unwrap().size(), 64);
    assert_eq!(builder().size(6).build().unwrap().special_tokens().count(), 0);
    assert_eq!(builder().eos([5]).build().unwrap().tokens().count(), 0);
    assert_eq!(builder().build().unwrap().token_bytes(TokenId::new(u32::MAX)), None);
    assert!(matches!(builder().size(5).build(), Err(Error::PastSize { .. })));
    assert!(matches!(builder().max_tokens(9).build(), Err(Error::TooManyTokens { .. })));
    assert!(matches!(builder().eos([u32::MAX]).build(), Err(Error::TooManyTokens { .. })));
    assert!(matches!(builder().token([0; 1 << 16], 0).build(), Err(Error::Unconvertible { .. })));
}

#[test]
fn the_hash_is_that_of_the_documented_form() {
    let builder = Vocabulary::builder().tokens([(" b", 3), ("a", 0)]).eos([7, 5]);
    let vocabulary = builder.special_token("<pad>", 1).size(64).build().unwrap();
    // printf 'outlines-vocab 1\n\2\0\0\0\5\0\0\0\7\0\0\0\0\0\0\0\1\0\0\0a\3\0\0\0\2\0\0\0 b' | sha256sum
    let expected = "30dda676007992aee0b878c98eebcb3e949bd93dd9bec8b9676dd3a03fcd0718";
    assert_eq!(vocabulary.hash().to_string(), expected);
}
