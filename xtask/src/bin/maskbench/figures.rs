//! What the runs add up to.

use std::fmt;

use serde::Serialize;

use crate::replay::Run;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Times {
    pub mean: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
    /// Shown in the tables only.
    #[serde(skip)]
    pub p99_9: f64,
}

impl Times {
    pub fn of(times: impl IntoIterator<Item = f64>) -> Self {
        let mut times: Vec<f64> = times.into_iter().collect();
        times.sort_by(f64::total_cmp);
        let Some(&max) = times.last() else { return Self::default() };
        let quantile = |per_mille: usize| times[(times.len() * per_mille).div_ceil(1000) - 1];
        Self {
            mean: times.iter().sum::<f64>() / times.len() as f64,
            p50: quantile(500),
            p99: quantile(990),
            p99_9: quantile(999),
            max,
        }
    }

    fn named(self) -> [(&'static str, f64); 5] {
        [
            ("mean", self.mean),
            ("p50", self.p50),
            ("p99", self.p99),
            ("p99.9", self.p99_9),
            ("max", self.max),
        ]
    }
}

/// The counts are of schemas.
#[derive(Serialize)]
pub struct Figures {
    pub schemas: usize,
    pub passing: usize,
    pub refused: usize,
    pub valid_refused: usize,
    pub invalid_accepted: usize,
    pub first_mask_us: Times,
    pub step_us: Times,
    pub cold_step_us: Times,
}

impl Figures {
    pub fn new<'a>(
        counted: impl IntoIterator<Item = &'a Run>,
        timed: impl IntoIterator<Item = &'a Run>,
    ) -> Self {
        let (counted, timed): (Vec<&Run>, Vec<&Run>) =
            (counted.into_iter().collect(), timed.into_iter().collect());
        let count = |test: fn(&Run) -> bool| counted.iter().filter(|run| test(run)).count();
        Self {
            schemas: counted.len(),
            passing: count(Run::passes),
            refused: count(|run| run.error.is_some()),
            valid_refused: count(|run| run.valid_refused),
            invalid_accepted: count(|run| run.invalid_accepted),
            first_mask_us: Times::of(timed.iter().map(|run| run.first_mask_us)),
            step_us: Times::of(timed.iter().flat_map(|run| &run.steps_us).copied()),
            cold_step_us: Times::of(
                timed.iter().flat_map(|run| &run.steps_us[..run.cold_steps]).copied(),
            ),
        }
    }

    fn counts(&self) -> [(&'static str, usize); 5] {
        [
            ("schemas", self.schemas),
            ("passing", self.passing),
            ("refused", self.refused),
            ("a valid instance refused", self.valid_refused),
            ("an invalid instance accepted", self.invalid_accepted),
        ]
    }

    fn times(&self) -> impl Iterator<Item = (String, f64)> {
        let groups = [
            ("first mask", self.first_mask_us),
            ("step", self.step_us),
            ("cold step", self.cold_step_us),
        ];
        groups.into_iter().flat_map(|(group, times)| {
            times.named().map(|(name, time)| (format!("{group}, {name} (µs)"), time))
        })
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.times().try_for_each(|(name, time)| writeln!(f, "| {name:28} | {time:9.1} |"))
    }
}

pub fn table(peer: &str, ours: &Figures, theirs: &Figures) -> String {
    let mut table =
        format!("| {:28} | {:>9} | {peer:>10} | ratio |\n|---|--:|--:|--:|\n", "", "ours");
    for ((name, ours), (_, theirs)) in ours.counts().into_iter().zip(theirs.counts()) {
        table += &format!("| {name:28} | {ours:9} | {theirs:10} |       |\n");
    }
    for ((name, ours), (_, theirs)) in ours.times().zip(theirs.times()) {
        table += &format!("| {name:28} | {ours:9.1} | {theirs:10.1} | {:5.1} |\n", theirs / ours);
    }
    table
}
