//! An unordered list as rules: one for each way that the list can have progressed.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use grammar_core::OutOfFuel;
use grammar_core::ir::{Expr, Progress, Schedule, Unordered};

use super::draft::{Draft, RULE_WORK};
use crate::Warning;
use crate::automaton::Network;

/// The members are left as they are, in rules of their own.
pub(super) fn expand(list: &Unordered, name: &str, draft: &mut Draft) -> Result<Expr, OutOfFuel> {
    let start_of =
        |schedule: &Schedule| schedule.start(|member| !list.members[member].is_nothing());
    let mut schedule = Cow::Borrowed(&*list.schedule);
    if let (Some(most), Some(start)) = (list.max_printed_states, start_of(&schedule))
        && has_more_states(&schedule, start, most as usize, draft)?
    {
        draft.fuel.spend(list.members.len().pow(2) / 64)?;
        schedule = Cow::Owned(schedule.in_listed_order());
        let message = "an object's orders cannot all be printed, so its keys come in the schema's";
        draft.warn(Warning::at(format!("`{name}`"), message));
    }
    let Some(start) = start_of(&schedule) else { return Ok(Expr::nothing()) };
    let member_name = format!("{name}_member");
    let members: Vec<Expr> =
        list.members.iter().map(|member| draft.name(&member_name, member.clone())).collect();
    let separator = match &list.separator {
        short @ Expr::Literal(_) => short.clone(),
        other => draft.name("separator", other.clone()),
    };

    let mut network = Network::default();
    let mut pending = vec![(network.add_state(start.is_complete()), start)];
    let mut states: HashMap<Progress, usize> = HashMap::default();
    // A choice among members is the first of them or the choice among the rest. Keys in a fixed
    // order share those rests, so `n` optional keys take about `n` rules, not `n * n` alternatives.
    let mut choices: HashMap<(usize, usize, Option<usize>), usize> = HashMap::default();
    while let Some((state, progress)) = pending.pop() {
        draft.fuel.spend(RULE_WORK + members.len() * (2 + members.len() / 256))?;
        let before = if state == 0 { Expr::empty() } else { separator.clone() };
        let mut rest = None;
        for member in (0..members.len()).rev() {
            let Some(next) = schedule.step(&progress, member) else { continue };
            let target = *states.entry(next).or_insert_with_key(|next| {
                let target = network.add_state(next.is_complete());
                pending.push((target, next.clone()));
                target
            });
            if target == state {
                network.add_edge(
                    state,
                    Expr::seq([before.clone(), members[member].clone()]),
                    state,
                );
                continue;
            }
            let known = choices.len();
            rest = Some(*choices.entry((member, target, rest)).or_insert_with(|| {
                let choice = network.add_state(false);
                network.add_edge(choice, members[member].clone(), target);
                rest.inspect(|&rest| network.add_edge(choice, Expr::empty(), rest));
                choice
            }));
            draft.fuel.spend(RULE_WORK * (choices.len() - known))?;
        }
        if let Some(choice) = rest {
            network.add_edge(state, before, choice);
        }
    }
    Ok(network.rules(&format!("{name}_rest"), &mut draft.rules))
}

fn has_more_states(
    schedule: &Schedule,
    start: Progress,
    most: usize,
    draft: &mut Draft,
) -> Result<bool, OutOfFuel> {
    let (mut seen, mut pending) = (HashSet::default(), vec![start]);
    while let Some(progress) = pending.pop() {
        for next in
            schedule.allowed(&progress).filter_map(|member| schedule.step(&progress, member))
        {
            draft.fuel.spend(2 + next.heap_bytes() / 64)?;
            if seen.insert(next.clone()) {
                pending.push(next);
            }
            if seen.len() > most {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
