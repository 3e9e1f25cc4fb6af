//! Conditions on the text that has not been read yet, which look-ahead leaves behind.
//!
//! A condition is a Boolean function of questions of the form "does the rest of the text match
//! from this node?". It is kept as a binary decision diagram, so equal functions have one id and an
//! automaton has finitely many.

use foldhash::HashMap;
use grammar_core::{Fuel, OutOfFuel};

/// Operations recurse once for each question of a condition.
const MAX_QUESTIONS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Condition(u32);

impl Condition {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

/// The question about the highest node of a condition, and what remains after each answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Decision {
    pub node: usize,
    pub yes: Condition,
    pub no: Condition,
}

#[derive(Clone, Copy)]
struct Entry {
    decision: Decision,
    /// The most questions on a path from here to a constant.
    questions: usize,
}

#[derive(Default)]
pub(super) struct Conditions {
    /// Indexed by id, less 2: the two constants have no entry.
    entries: Vec<Entry>,
    ids: HashMap<Decision, Condition>,
    selections: HashMap<[Condition; 3], Condition>,
}

impl Conditions {
    /// `None` for a constant.
    pub fn decision(&self, condition: Condition) -> Option<Decision> {
        self.entry(condition).map(|entry| entry.decision)
    }

    fn entry(&self, condition: Condition) -> Option<Entry> {
        condition.0.checked_sub(2).map(|index| self.entries[index as usize])
    }

    /// That the rest of the text matches from a node.
    pub fn matches_from(&mut self, node: usize) -> Result<Condition, OutOfFuel> {
        self.intern(Decision { node, yes: Condition::TRUE, no: Condition::FALSE })
    }

    fn intern(&mut self, decision: Decision) -> Result<Condition, OutOfFuel> {
        if decision.yes == decision.no {
            return Ok(decision.yes);
        }
        let questions = |answer| self.entry(answer).map_or(0, |entry| entry.questions);
        let questions = 1 + questions(decision.yes).max(questions(decision.no));
        if questions > MAX_QUESTIONS {
            return Err(OutOfFuel);
        }
        Ok(*self.ids.entry(decision).or_insert_with(|| {
            self.entries.push(Entry { decision, questions });
            Condition(self.entries.len() as u32 + 1)
        }))
    }

    /// `yes` where `test` holds, and `no` elsewhere.
    pub fn select(
        &mut self,
        [test, yes, no]: [Condition; 3],
        fuel: &Fuel,
    ) -> Result<Condition, OutOfFuel> {
        match (test, yes, no) {
            (Condition::TRUE, ..) => return Ok(yes),
            (Condition::FALSE, ..) => return Ok(no),
            (_, Condition::TRUE, Condition::FALSE) => return Ok(test),
            _ if yes == no => return Ok(yes),
            _ => fuel.spend(2)?,
        }
        let operands = [test, yes, no];
        if let Some(&known) = self.selections.get(&operands) {
            return Ok(known);
        }
        fuel.spend(6)?;
        let decisions = operands.map(|operand| self.decision(operand));
        let node = decisions.iter().flatten().map(|decision| decision.node).max().unwrap_or(0);
        let (mut if_yes, mut if_no) = (operands, operands);
        for (index, decision) in decisions.into_iter().enumerate() {
            if let Some(decision) = decision.filter(|decision| decision.node == node) {
                (if_yes[index], if_no[index]) = (decision.yes, decision.no);
            }
        }
        let (yes, no) = (self.select(if_yes, fuel)?, self.select(if_no, fuel)?);
        let selection = self.intern(Decision { node, yes, no })?;
        self.selections.insert(operands, selection);
        Ok(selection)
    }
}
