//! The index against the `regex` crate. `cargo xtask peers vocab` holds it to `outlines-core`.

use std::collections::BTreeSet;

use outlines_vocab::{Error, Guide, Index, IndexOptions, TokenId, Vocabulary};

use crate::small_vocabulary;

/// A regex over `abc`, and the length of its longest match.
fn random_regex(random: &mut fastrand::Rng, depth: u32) -> (String, usize) {
    if depth == 0 {
        return (["a", "b", "c", "[ab]", "[b-c]"][random.usize(..5)].into(), 1);
    }
    let ((left, m), (right, n)) =
        (random_regex(random, depth - 1), random_regex(random, depth - 1));
    match random.u8(..5) {
        0 | 1 => (format!("{left}{right}"), m + n),
        2 => (format!("({left}|{right})"), m.max(n)),
        3 => (format!("({left})?{right}"), m + n),
        _ => (format!("({left}){{0,2}}"), m * 2),
    }
}

#[test]
fn every_match_allows_exactly_the_prefixes_of_matches() {
    let vocabulary = small_vocabulary();
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..150 {
        let (regex, longest) = random_regex(&mut random, 3);
        let whole = regex::bytes::Regex::new(&format!("^(?:{regex})$")).unwrap();
        let texts = (0..=longest as u32).flat_map(|len| {
            let letter = |number: u32, place| b'a' + (number / 3_u32.pow(place) % 3) as u8;
            (0..3_u32.pow(len)).map(move |n| (0..len).map(|at| letter(n, at)).collect::<Vec<_>>())
        });
        let matches: Vec<_> = texts.filter(|text| whole.is_match(text)).collect();
        let prefixes: BTreeSet<_> =
            matches.iter().flat_map(|text| (0..=text.len()).map(|len| &text[..len])).collect();

        let options = IndexOptions::default().every_match(true);
        let mut guide = Guide::new(&Index::with_options(&regex, &vocabulary, options).unwrap());
        let mut text = Vec::new();
        loop {
            let fits = |(_, bytes): &(_, &[u8])| prefixes.contains(&[&text, *bytes].concat()[..]);
            let fitting: Vec<_> = vocabulary.tokens().filter(fits).collect();
            let eos = whole.is_match(&text).then_some(TokenId::new(300));
            let expected: Vec<_> = fitting.iter().map(|(id, _)| *id).chain(eos).collect();
            assert_eq!(guide.allowed_tokens().collect::<Vec<_>>(), expected, "{regex} {text:?}");
            let Some((id, bytes)) = random.choice(fitting) else { break };
            guide.advance(id).unwrap();
            text.extend(bytes);
        }
    }
}

#[test]
fn the_default_leaves_out_what_outlines_core_does() {
    let vocabulary = small_vocabulary();
    let accepts = |regex, every_match, tokens: &[&str]| {
        let options = IndexOptions::default().every_match(every_match);
        let guide = Guide::new(&Index::with_options(regex, &vocabulary, options).unwrap());
        guide.accepts_tokens(&tokens.iter().map(|t| vocabulary.token_ids(t)[0]).collect::<Vec<_>>())
    };
    assert!(!accepts("a|ab", false, &["ab"]) && accepts("a|ab", true, &["ab"]));
    let number = r"\d+(\.\d+)?";
    assert!(!accepts(number, false, &["1", "."]) && accepts(number, true, &["1", "."]));
    assert!(accepts(number, false, &["1", ".5"]) && accepts("^é+$", false, &["é", "é"]));
}

#[test]
fn a_guide_advances_rolls_back_and_writes_masks() {
    let vocabulary = small_vocabulary();
    let mut guide = Guide::new(&Index::new("ab.*", &vocabulary).unwrap());
    let mask = |guide: &Guide| {
        let mut words = [-1; 12];
        guide.fill_mask(&mut words).unwrap();
        let set = (0..12 * 32).filter(|bit| words[bit / 32] >> (bit % 32) & 1 == 1);
        set.map(|bit| TokenId::new(bit as u32)).collect::<Vec<_>>()
    };
    let at_start = [97, 256, 257, 258].map(TokenId::new);
    assert_eq!(mask(&guide), at_start);
    for refused in [98, 299, 300, u32::MAX] {
        assert!(matches!(guide.advance(refused.into()), Err(Error::TokenRefused(_))));
    }
    assert!(!guide.is_finished());
    guide.advance(257.into()).unwrap();
    assert!(guide.is_finished() && guide.allowed_tokens().eq(mask(&guide)));
    guide.advance(300.into()).unwrap();
    assert!(matches!(guide.rollback(3), Err(Error::RollbackTooFar { asked: 3, accepted: 2, .. })));
    guide.rollback(2).unwrap();
    assert_eq!(mask(&guide), at_start);
    assert!(matches!(guide.fill_mask(&mut [0; 9]), Err(Error::MaskTooShort { .. })));
}

#[test]
fn refusals_are_named() {
    let vocabulary = Vocabulary::builder().tokens([("a", 0), ("b", 1)]).eos([2]).build().unwrap();
    let options = IndexOptions::default().max_bytes(1 << 20);
    for (regex, expected) in [
        ("a(", "unclosed group"),
        (r"(a)\1", "backreferences"),
        (r"\bx", "word boundar"),
        ("a$b", "matches no text"),
        ("a[c-e]", "any of `cde`"),
        ("[ab]*a[ab]{30}", "max_bytes of 1048576"),
        ("((a{1000}){1000}){1000}", "max_bytes"),
        (&"(".repeat(5000), "invalid regex"),
    ] {
        let error = Index::with_options(regex, &vocabulary, options).unwrap_err().to_string();
        assert!(error.contains(expected), "{regex}: {error}");
    }
}

#[test]
fn each_kind_of_work_is_charged() {
    let vocabulary = small_vocabulary();
    let options = IndexOptions::default().every_match(true).max_work(1_000_000);
    for (kind, regex) in [
        ("walks of the trie", "[ab]{9000}".to_owned()),
        ("case folding", r"(?i)[\x00-\x{10ffff}]".to_owned()),
        ("Unicode's classes", format!("(?:{}){{0}}", r"\pL".repeat(100))),
        ("large states", "(a?){1000}".to_owned()),
        ("empty branches", format!("(a({})){{30}}", "|".repeat(1000))),
    ] {
        let error = Index::with_options(&regex, &vocabulary, options).expect_err(kind).to_string();
        assert!(error.contains("max_work of 1000000"), "{kind}: {error}");
    }
}
