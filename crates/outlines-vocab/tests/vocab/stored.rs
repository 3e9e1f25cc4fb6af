//! The stored forms, and serde.

use outlines_vocab::{Error, Guide, Index, TokenId, Vocabulary};

use crate::small_vocabulary;

const VOCABULARY: &[u8] = include_bytes!("fixtures/vocabulary-v1.bin");
const INDEX: &[u8] = include_bytes!("fixtures/index-v1.bin");

#[test]
fn version_1_still_opens() {
    let vocabulary = Vocabulary::from_stored(VOCABULARY).unwrap();
    assert_eq!(vocabulary.hash(), small_vocabulary().hash());
    assert_eq!(vocabulary.special_token("<pad>"), Some(TokenId::new(299)));
    assert!(!vocabulary.drops_leading_space());
    let index = Index::from_stored(INDEX, &vocabulary).unwrap();
    assert_eq!(index.regex(), "ab[a-z]+");
    let mut guide = Guide::new(&index);
    assert!(guide.allowed_tokens().map(TokenId::get).eq([97, 256, 257, 258]));
    guide.advance(258.into()).unwrap();
    assert_eq!(guide.allowed_tokens().count(), 26 + 7 + 1);
}

#[test]
fn version_2_has_what_the_decoder_does_with_a_first_token() {
    let stored = include_bytes!("fixtures/vocabulary-v2.bin");
    let vocabulary = Vocabulary::from_stored(stored).unwrap();
    assert_eq!(vocabulary.decode(&[0u32, 1, 0]), b"going go");
    assert_eq!(vocabulary.never_first(), [TokenId::new(1)]);
    assert_eq!(vocabulary.to_stored(), stored);
}

#[test]
fn damage_and_another_vocabulary_are_refused() {
    let vocabulary = small_vocabulary();
    for at in 0..INDEX.len() {
        let mut damaged = INDEX.to_vec();
        damaged[at] ^= 1;
        assert!(Index::from_stored(&damaged, &vocabulary).is_err());
        assert!(Index::from_stored(&INDEX[..at], &vocabulary).is_err());
    }
    assert!(Vocabulary::from_stored(INDEX).is_err());
    let other = Vocabulary::builder().token("a", 0).eos([300]).build().unwrap();
    assert!(matches!(Index::from_stored(INDEX, &other), Err(Error::OtherVocabulary)));
}

#[test]
fn a_guide_goes_through_serde_with_its_history() {
    let mut guide = Guide::new(&Index::new("ab[a-z]+", &small_vocabulary()).unwrap());
    guide.advance(258.into()).unwrap();
    let mut copy: Guide = serde_json::from_str(&serde_json::to_string(&guide).unwrap()).unwrap();
    assert!(copy.is_finished() && copy.allowed_tokens().eq(guide.allowed_tokens()));
    copy.rollback(1).unwrap();
    assert_eq!(copy.allowed_tokens().count(), 4);
}
