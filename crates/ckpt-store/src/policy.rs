//! Which checkpoints a store keeps.

use serde::{Deserialize, Serialize};

/// Which of two scores wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    /// As for accuracy or BLEU.
    #[default]
    Higher,
    /// As for a loss.
    Lower,
}

impl Better {
    pub(crate) fn beats(self, score: f64, other: f64) -> bool {
        match self {
            Self::Higher => score > other,
            Self::Lower => score < other,
        }
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Higher => "higher",
            Self::Lower => "lower",
        }
    }
}

pub(crate) const DEFAULT_KEEP: usize = 5;

/// What the folder remembers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Policy {
    pub keep_last: usize,
    pub keep_best: usize,
    /// 0 for none.
    pub keep_every: u64,
}

impl Policy {
    pub fn is_milestone(self, index: u64) -> bool {
        self.keep_every > 0 && index.is_multiple_of(self.keep_every)
    }
}
