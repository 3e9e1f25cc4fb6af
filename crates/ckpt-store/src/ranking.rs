//! The best checkpoints and their scores.

use serde::{Deserialize, Serialize};

use crate::aside::Aside;
use crate::backend::WORK_DIR;
use crate::health::Depth;
use crate::journal::{self, Snapshot};
use crate::transaction::Transaction;
use crate::{Better, Damage, Error, Id, Result, Store};

#[derive(Serialize, Deserialize)]
struct Order {
    better: Better,
}

/// What a save does to the ranks.
#[derive(Default)]
pub(crate) struct Room {
    pub won: Option<usize>,
    /// By their ranks before the save.
    pub evicted: Vec<usize>,
    /// The rank of an earlier save of this step and score, which is about to be removed.
    pub repeated: Option<usize>,
    /// Of the ranks that were set aside.
    pub damaged: Vec<Damage>,
}

impl Store {
    /// The scores of the ranks, from best to worst.
    pub fn scores(&self) -> Result<Vec<f64>> {
        self.read(|snapshot| self.read_scores(snapshot))
    }

    pub(crate) fn read_scores(&self, snapshot: &Snapshot<'_>) -> Result<Vec<f64>> {
        match snapshot.read_json(&self.layout().score_file) {
            Err(Error::Damaged(Damage { path, reason })) => Err(Error::damaged(
                path,
                format!("{reason}; write the ranks' scores there as a JSON array, best first"),
            )),
            scores => Ok(scores?.unwrap_or_default()),
        }
    }

    fn order_file(&self) -> String {
        format!("{WORK_DIR}/order-{}.json", self.layout().score_file)
    }

    fn remembered_order(&self, snapshot: &Snapshot<'_>) -> Result<Option<Better>> {
        let name = self.order_file();
        let Some(bytes) = snapshot.read(&name)? else { return Ok(None) };
        journal::decode(snapshot.backend, &name, &bytes).map(|Order { better }| Some(better))
    }

    /// The scores, provided that they are in order and that every ranked checkpoint has one.
    pub(crate) fn checked_scores(&self, snapshot: &Snapshot<'_>) -> Result<Vec<f64>> {
        let (layout, scores) = (self.layout(), self.read_scores(snapshot)?);
        let damaged = |reason| Err(Error::damaged(self.backend.locate(&layout.score_file), reason));
        let better = self.remembered_order(snapshot)?.or(self.options.better).unwrap_or_default();
        if !scores.is_sorted_by(|earlier, later| !better.beats(*later, *earlier)) {
            return damaged(format!(
                "its scores are not from best to worst, where {} is better",
                better.word()
            ));
        }
        match layout.ids(&snapshot.names).range(Id::Best(scores.len())..Id::Demoted).next() {
            Some(&id) => damaged(format!(
                "it has no score for {}; write the ranks' scores there as a JSON array, best first, \
                 or move the checkpoints that have none out of the folder",
                layout.stem(id)
            )),
            None => Ok(scores),
        }
    }

    /// Settles which scores win, and has the folder remember it.
    fn settle_order(&self, transaction: &mut Transaction<'_>) -> Result<Better> {
        let remembered = self.remembered_order(&transaction.before)?;
        let better = self.options.better.or(remembered).unwrap_or_default();
        if remembered == Some(better) {
            return Ok(better);
        }
        if let Some(remembered) = remembered
            && !self.read_scores(&transaction.before)?.is_empty()
        {
            return Err(Error::Invalid(format!(
                "{} ranks {} scores first, and cannot change to {}",
                self.backend.locate("").display(),
                remembered.word(),
                better.word()
            )));
        }
        self.checked_scores(&transaction.before)?;
        transaction.put_bytes(self.order_file(), &journal::encode(&Order { better }))?;
        Ok(better)
    }

    /// Frees the rank that `score` wins, if any, by moving the worse ones down.
    pub(crate) fn make_room(
        &self,
        transaction: &mut Transaction<'_>,
        aside: &mut Aside,
        keep_best: usize,
        score: Option<f64>,
        step: Option<u64>,
    ) -> Result<Room> {
        let Some(score) = score else {
            if self.options.better.is_some() {
                self.settle_order(transaction)?;
            }
            return Ok(Room::default());
        };
        let layout = self.layout();
        let better = self.settle_order(transaction)?;
        let old_scores = self.checked_scores(&transaction.before)?;
        let served = self.read_served(&transaction.before)?;

        // Each score with its old rank. One whose checkpoint was deleted by hand gives up its place.
        let mut ranks: Vec<_> = (old_scores.iter().enumerate())
            .filter(|(rank, _)| layout.entry(&transaction.before.names, Id::Best(*rank)).is_some())
            .map(|(rank, score)| (Some(rank), *score))
            .collect();
        // Served weights that were deleted by hand stay missing: others must not take their name.
        let is_gone = |&rank: &usize| ranks.iter().all(|(old, _)| *old != Some(rank));
        for rank in (0..old_scores.len()).filter(is_gone) {
            if served.as_ref().is_some_and(|name| name.suffix_of(layout, Id::Best(rank)).is_some())
            {
                self.discard(transaction, Id::Demoted);
                transaction
                    .put_bytes(layout.serve_file.clone(), layout.stem(Id::Demoted).as_bytes())?;
            }
        }

        let place_in =
            |ranks: &[(_, f64)]| ranks.partition_point(|(_, other)| !better.beats(score, *other));
        let repeat = self.find_repeat(&transaction.before, &ranks, score, step)?;
        let mut room = Room::default();
        if repeat.is_none() && ranks.len() >= keep_best {
            let evicts = place_in(&ranks) < keep_best;
            let depth = if evicts { self.routine_depth() } else { Depth::Headers };
            room.damaged = self.drop_damaged(transaction, aside, &mut ranks, depth)?;
        }
        let (mut kept, place) = (ranks.len(), place_in(&ranks));
        if let Some(place) = repeat {
            // The earlier save gives its rank to this one, and leaves as if it were the worst.
            let earlier = std::mem::replace(&mut ranks[place], (None, score));
            let is_served = |&rank: &usize| {
                served.as_ref().is_some_and(|name| name.suffix_of(layout, Id::Best(rank)).is_some())
            };
            (room.won, room.repeated) = (Some(place), earlier.0.filter(|rank| !is_served(rank)));
            ranks.push(earlier);
        } else if place < keep_best {
            ranks.insert(place, (None, score));
            (room.won, kept) = (Some(place), keep_best);
            room.evicted = ranks.iter().skip(kept).filter_map(|(rank, _)| *rank).collect();
        }

        // From the worst up, so that a file has its new name before its old one is taken.
        for (rank, (old_rank, _)) in ranks.iter().enumerate().rev() {
            let Some(old) = old_rank.map(Id::Best) else { continue };
            let served_suffix = served.as_ref().and_then(|served| served.suffix_of(layout, old));
            let new = match served_suffix {
                _ if rank < kept => Id::Best(rank),
                Some(_) => Id::Demoted,
                None => {
                    self.discard(transaction, old);
                    continue;
                }
            };
            if new != old {
                self.relabel(transaction, old, new)?;
                if let Some(suffix) = served_suffix {
                    let name = format!("{}{suffix}", layout.stem(new));
                    transaction.put_bytes(layout.serve_file.clone(), name.as_bytes())?;
                }
            }
        }

        let scores: Vec<_> = ranks.iter().take(kept).map(|(_, score)| *score).collect();
        if room.won.is_some() || scores != old_scores {
            let text = serde_json::json!(scores).to_string();
            transaction.put_bytes(layout.score_file.clone(), text.as_bytes())?;
        }
        Ok(room)
    }

    /// Sets the damaged ranks aside, so that they keep no intact checkpoint out.
    fn drop_damaged(
        &self,
        transaction: &mut Transaction<'_>,
        aside: &mut Aside,
        ranks: &mut Vec<(Option<usize>, f64)>,
        depth: Depth,
    ) -> Result<Vec<Damage>> {
        let mut damaged = Vec::new();
        for (rank, score) in std::mem::take(ranks) {
            if let Some(id) = rank.map(Id::Best)
                && let Some(damage) = self.damage_of(&transaction.before, id, depth)?
            {
                let stem = aside.take(self, transaction, id, Some(score))?;
                self.keep_serving(transaction, id, &stem)?;
                damaged.push(damage);
            } else {
                ranks.push((rank, score));
            }
        }
        Ok(damaged)
    }

    /// Moves up the ranks behind those that leave. The caller disposes of those.
    pub(crate) fn close_ranks(
        &self,
        transaction: &mut Transaction<'_>,
        scores: &[f64],
        leaves: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let mut kept = Vec::new();
        for rank in (0..scores.len()).filter(|&rank| !leaves(rank)) {
            let (old, new) = (Id::Best(rank), Id::Best(kept.len()));
            if old != new {
                self.relabel(transaction, old, new)?;
                self.keep_serving(transaction, old, &self.layout().stem(new))?;
            }
            kept.push(scores[rank]);
        }
        let text = serde_json::json!(kept).to_string();
        transaction.put_bytes(self.layout().score_file.clone(), text.as_bytes())
    }

    /// The place in `ranks` of an earlier save with this step and score.
    fn find_repeat(
        &self,
        snapshot: &Snapshot<'_>,
        ranks: &[(Option<usize>, f64)],
        score: f64,
        step: Option<u64>,
    ) -> Result<Option<usize>> {
        for (place, &(rank, other)) in ranks.iter().enumerate() {
            let Some(rank) = rank.filter(|_| step.is_some() && other == score) else { continue };
            if self.origin(snapshot, Id::Best(rank))?.step == step {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }
}
