//! The crate through its public API.

#[cfg(feature = "triage")]
mod causes;
mod lines;
mod processes;
#[cfg(feature = "triage")]
mod triage;

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
