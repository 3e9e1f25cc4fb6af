//! Both indexes allow the same tokens, in every state that tokens can reach.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use outlines_vocab::{Index, Vocabulary};

use crate::{Contest, for_outlines};

pub fn check(contest: &Contest) -> Result<()> {
    let simple = [r"\d+(\.\d+)?", "yes|yes sir|no", r"[a-z]+@[a-z]+(\.[a-z]{2,3})+", "(?i)é.{0,3}"];
    let mut states = 0;
    for regex in contest.patterns.iter().map(|(_, regex)| regex.as_str()).chain(simple) {
        states += check_regex(regex, &contest.ours, &contest.theirs)?;
    }
    println!("the same tokens in all {states} states of 8 patterns");

    let tokens = ["a", "b", "c", "aa", "ab", "ab", "abc", "ba", "bcb", "cc", "cab"];
    let small = Vocabulary::builder().tokens(tokens.into_iter().zip(0..)).eos([20]).build()?;
    let (theirs, mut random) = (for_outlines(&small)?, fastrand::Rng::with_seed(0));
    for _ in 0..20_000 {
        check_regex(&random_regex(&mut random, 4), &small, &theirs)?;
    }
    println!("the same tokens in every state of 20,000 random regexes");
    Ok(())
}

fn check_regex(
    regex: &str,
    vocabulary: &Vocabulary,
    their_vocabulary: &outlines_core::vocabulary::Vocabulary,
) -> Result<usize> {
    let ours = Index::new(regex, vocabulary).context(regex.to_owned())?;
    let theirs = outlines_core::index::Index::new(regex, their_vocabulary)?;
    let mut pending = vec![(ours.initial_state(), theirs.initial_state())];
    let mut seen: HashSet<_> = pending.iter().copied().collect();
    while let Some((state, their_state)) = pending.pop() {
        let mut expected = theirs.allowed_tokens(&their_state).unwrap_or_default();
        expected.sort_unstable();
        ensure!(ours.allowed_tokens(state).map(u32::from).eq(expected), "{regex}: other tokens");
        ensure!(ours.is_final_state(state) == theirs.is_final_state(&their_state), "{regex}");
        for token in ours.allowed_tokens(state) {
            let next =
                ours.next_state(state, token).zip(theirs.next_state(&their_state, &token.get()));
            pending.extend(next.filter(|&pair| seen.insert(pair)));
        }
    }
    Ok(seen.len())
}

fn random_regex(random: &mut fastrand::Rng, depth: u32) -> String {
    if depth == 0 {
        return ["a", "b", "c", "[ab]", "[bc]"][random.usize(..5)].into();
    }
    let (left, right) = (random_regex(random, depth - 1), random_regex(random, depth - 1));
    match random.u8(..4) {
        0 | 1 => left + &right,
        2 => format!("({left}|{right})"),
        _ => format!("({left}){}", ["?", "*", "+", "*?", "{1,2}"][random.usize(..5)]),
    }
}
