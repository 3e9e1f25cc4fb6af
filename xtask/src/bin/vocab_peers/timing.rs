//! The best of several rounds, with the contenders taking turns.

use std::time::Instant;

use anyhow::Result;
use outlines_vocab::{Index, Vocabulary};
use toktrie_hf_tokenizers::ByteTokenizer;

use crate::Contest;

pub fn measure(contest: &Contest) -> Result<()> {
    println!("{:14}{:>12}{:>12}{:>8}", "", "ours, ms", "peer, ms", "ratio");
    let load = || {
        let vocabulary = Vocabulary::from_file(&contest.path)?;
        vocabulary.trie();
        Ok(vocabulary)
    };
    race("load to a trie", load, || ByteTokenizer::from_file(&contest.path)?.into_tok_env(None))?;

    let mut product = 1.0;
    for (name, regex) in &contest.patterns {
        let theirs = || Ok(outlines_core::index::Index::new(regex, &contest.theirs)?);
        product *= race(name, || Ok(Index::new(regex, &contest.ours)?), theirs)?;
    }
    println!(
        "Index::new, geometric mean: {:.1}",
        product.powf(1.0 / contest.patterns.len() as f64)
    );
    Ok(())
}

fn race<A, B>(
    name: &str,
    ours: impl Fn() -> Result<A>,
    peer: impl Fn() -> Result<B>,
) -> Result<f64> {
    let (mut our_best, mut peer_best) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..7 {
        our_best = our_best.min(milliseconds(&ours)?);
        peer_best = peer_best.min(milliseconds(&peer)?);
    }
    println!("{name:14}{our_best:12.2}{peer_best:12.2}{:8.1}", peer_best / our_best);
    Ok(peer_best / our_best)
}

/// The time to make a value, without the time to drop it.
fn milliseconds<T>(make: impl Fn() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    let _value = std::hint::black_box(make()?);
    Ok(start.elapsed().as_secs_f64() * 1e3)
}
