//! The heap that each index takes at its peak, and keeps.

use anyhow::Result;
use outlines_vocab::{Index, Vocabulary};
use peak_alloc::PeakAlloc;

use crate::{Contest, for_outlines};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

pub fn measure(contest: &Contest) -> Result<()> {
    println!("{:14}{:>20}{:>20}", "KiB", "ours: peak, kept", "peer: peak, kept");
    contest.ours.trie();
    let ours = heap(|| Ok(Vocabulary::from_file(&contest.path).inspect(|v| _ = v.trie())?))?;
    println!("{:14}{ours}{}", "vocabulary", heap(|| for_outlines(&contest.ours))?);
    for (name, regex) in &contest.patterns {
        let ours = heap(|| Ok(Index::new(regex, &contest.ours)?))?;
        let theirs = heap(|| Ok(outlines_core::index::Index::new(regex, &contest.theirs)?))?;
        println!("{name:14}{ours}{theirs}");
    }
    Ok(())
}

fn heap<T>(make: impl FnOnce() -> Result<T>) -> Result<String> {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let _value = make()?;
    let [peak, kept] = [HEAP.peak_usage(), HEAP.current_usage()].map(|now| (now - before) >> 10);
    Ok(format!("{peak:10}{kept:10}"))
}
